//! A job's page, and one that is only tried, on saved objects.

use serde_json::json;

use crate::{
    assert_no_faults,
    fixtures::{PHONE, few_jobs, open, serve},
    sees_in_sight, sees_line,
    support::objects::*,
};

#[test]
fn a_job_is_found_by_its_own_name() {
    let server = serve([
        workload("a", "job-train-42-4727a", "main")
            .owned_by_job("train-42")
            .created(0),
        workload("a", "renamed", "main")
            .owned_by_job("evaluate")
            .created(1),
        workload("a", "twin", "main")
            .owned_by_pytorch_job("evaluate")
            .created(2),
        workload("a", "other", "main")
            .owned_by_job("serve")
            .admitted("gpus", 0),
    ]);
    let browser = open(&server, "/jobs");
    browser.sees(".matches", "3 jobs");
    browser.type_text("job/train-42");
    sees_line(&browser, &["0 job-train-42-4727a"]);
    browser.go("/jobs?search=job/evaluate");
    sees_line(&browser, &["1 renamed"]);
    browser.sees(".row small", "Job evaluate");
    browser.go("/jobs?search=serve");
    browser.click("[data-key='Running, not waiting'] .item a", "other");
    browser.sees(".verdict", "Admitted");

    for (name, workload) in [
        ("train-42", "job-train-42-4727a"),
        ("serve", "other"),
        ("pytorchjob/evaluate", "twin"),
    ] {
        browser.go(&format!("/jobs/a/{name}"));
        browser.sees("h1", workload);
    }
    browser.go("/jobs/a/evaluate");
    browser.sees("h1", "evaluate");
    assert_eq!(browser.texts(".item b"), ["renamed", "twin"]);
    assert_no_faults(&browser);
}

#[test]
fn a_preemption_is_told_from_both_sides() {
    let evictions = json!([{"reason": "Preempted", "underlyingCause": "", "count": 2}]);
    let owner = workload("b", "owner", "spare").gpus(4);
    let server = serve([
        local_queue("b", "spare", "spare"),
        owner.with("/status/schedulingStats/evictions", evictions),
    ]);
    let browser = open(&server, "/jobs/b/owner");
    browser.sees(
        "[data-key=Prediction]",
        "preempt 1 job, and then admit it in h100",
    );
    browser.sees("[data-key=Evictions]", "2 times");

    browser.click("[data-key=Prediction] a", "running");
    browser.sees("[data-key=Holds]", "6 GPUs in h100");
    browser.sees("[data-key=Preemption] .figure", "Preemptible");
    let preemptors = browser.texts("[data-key='Who may preempt it'] .entry");
    assert_eq!(
        preemptors,
        ["Jobs of spareto take back lent quotaany priority"]
    );
    browser.click(".crumbs a", "gpus");
    sees_line(&browser, &["· running"]);
    browser.sees("#row-0 .why", "Preemptible");
    assert_no_faults(&browser);
}

#[test]
fn what_would_help_is_on_a_phones_first_screen() {
    let server = serve(few_jobs());
    let browser = open(&server, "/");
    browser.resize(PHONE.0, PHONE.1);
    for (job, advice) in [("b/paused", "kubectl patch"), ("a/huge", "")] {
        browser.go(&format!("/jobs/{job}"));
        browser.sees("h1", &job[2..]);
        sees_in_sight(&browser, ".advice li", advice);
        assert_eq!(
            browser.run("document.documentElement.scrollWidth <= innerWidth"),
            true
        );
    }
    assert_no_faults(&browser);
}

#[test]
fn a_job_can_be_tried() {
    let server = serve([]);
    let browser = open(&server, "/?namespace=a");
    let fill = |field: &str, text: &str| {
        browser.click(&format!("#try-{field}"), "");
        browser.type_text(text);
    };
    browser.sees("h1", "a");
    browser.click("#to-try", "");
    fill("localQueue", "main");
    fill("pods", "4");
    fill("gpus", "1");
    browser.press("Enter");
    browser.sees(".verdict h2", "Waits");
    browser.sees("[data-key=Quota] .fit", "4 asked, 2 free2 short");

    browser.click("[data-key=Alternatives] a", "2 pods");
    browser.sees(".verdict h2", "Starts now");
    assert_eq!(
        browser.run("document.getElementById('try-pods').value"),
        "2"
    );

    fill("memory", "lots");
    browser.press("Enter");
    browser.sees(".outcome [role=alert]", "lots");
    assert_eq!(browser.texts(".verdict"), [""; 0]);
    assert_no_faults(&browser);
}
