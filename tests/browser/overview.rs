//! Totals, cohorts and what needs a fix, on saved objects.

use crate::{
    assert_no_faults,
    fixtures::{few_jobs, in_cohort, open, serve},
    sees_line,
    support::{Server, objects::*},
};

fn mixed() -> Server {
    let file = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/recordings/mixed/cluster.json"
    );
    Server::offline(&["--from", file])
}

#[test]
fn the_overview_counts_what_its_lists_hold() {
    let server = mixed();
    let browser = open(&server, "/");
    browser.sees("[data-key=Waiting] b", "210");
    for tile in ["Waiting", "Running", "Need a fix"] {
        let figure = format!(".totals [data-key='{tile}'] b");
        browser.sees(&figure, "");
        let count = browser.texts(&figure).concat();
        browser.click(&figure, "");
        browser.sees(".matches", "job");
        assert_eq!(browser.texts(".matches"), [format!("{count} jobs")]);
        browser.run("history.back()");
    }
    assert_no_faults(&browser);
}

#[test]
fn a_count_by_reason_leads_to_as_many_jobs_whatever_the_namespace() {
    let server = serve(few_jobs());
    let browser = open(&server, "/");
    let cases = [
        // None of these is in the namespace that is chosen.
        (
            "/?namespace=a",
            "[data-key=gpus]",
            "Deactivated1",
            &["– paused"][..],
        ),
        (
            "/queues/gpus?namespace=b",
            ".side",
            "Exceeds max quota1",
            &["2 huge"],
        ),
        (
            "/?namespace=b",
            "[data-key=main]",
            "Waiting for quota1",
            &["1 second"],
        ),
    ];
    for (fragment, card, count, jobs) in cases {
        browser.go(fragment);
        browser.click(&format!("{card} a.key"), count);
        sees_line(&browser, jobs);
    }
    assert_no_faults(&browser);
}

#[test]
fn a_cohort_shows_who_borrows_from_whom() {
    let server = serve([
        in_cohort(cluster_queue("large", 12)),
        in_cohort(cluster_queue("guest", 0)),
        cohort("lab").with(
            "/spec/resourceGroups",
            &cluster_queue("", 2)["spec"]["resourceGroups"],
        ),
        local_queue("b", "guest", "guest"),
        workload("b", "visitor", "guest")
            .gpus(8)
            .admitted("guest", 0),
    ]);
    let browser = open(&server, "/");
    browser.click("#to-cohorts", "");
    browser.sees(".flow", "14 of 22 held");
    let lenders = [
        "largelends 6 GPUs",
        "sparelends 2 GPUs",
        "The cohort as a wholelends 2 GPUs",
    ];
    assert_eq!(browser.texts(".lenders li"), lenders);
    assert_eq!(
        browser.texts(".borrowers li"),
        ["guestborrows 8 GPUs", "gpusborrows 2 GPUs"]
    );
    assert_eq!(browser.texts(".flow path").len(), 5);
    browser.click(".members a", "guest");
    browser.sees(".side", "visitor");
    assert_no_faults(&browser);
}

#[test]
fn a_queue_in_no_cohort_borrows_nothing() {
    let server = Server::from_objects([
        flavor(FLAVOR),
        cluster_queue("lowered", 2),
        local_queue("a", "main", "lowered"),
        workload("a", "large", "main")
            .gpus(6)
            .admitted("lowered", 0),
    ]);
    let browser = open(&server, "/");
    browser.sees(".meter", "6 of 20 free");
    let shown = browser.texts("main").concat().to_lowercase();
    assert!(!shown.contains("borrow"), "{shown}");
    browser.go("/cohorts");
    browser.sees(".state", "No cohorts");
    assert_no_faults(&browser);
}

#[test]
fn one_list_has_the_jobs_the_queues_and_the_idle_quota_that_need_a_fix() {
    let stuck = workload("b", "stuck", "main").gpus(2).admitted("gpus", 0);
    let more = [
        cluster_queue("closed", 1).with("/spec/stopPolicy", "Hold"),
        workload("a", "lost", "no-such-queue"),
        stuck.condition("Evicted", true, "Preempted", 1),
    ];
    let server = serve(few_jobs().into_iter().chain(more));
    let browser = open(&server, "/");
    browser.sees("[data-key=Running]", "8 GPUs held, 2 idle");
    browser.sees("[data-key=gpus] .meter", "2 idle");
    browser.click("[data-key='Need a fix']", "and 1 queue");

    sees_line(&browser, &["2 huge", "– lost", "– paused", "– stuck"]);
    browser.sees(
        "[data-key='Queues that admit nothing']",
        "closed is stopped",
    );
    browser.sees("[data-key='Quota held idle']", "Idle: being evicted");
    browser.click(".side a", "stuck");
    browser.sees(".verdict.red", "Being evicted");
    assert_no_faults(&browser);
}
