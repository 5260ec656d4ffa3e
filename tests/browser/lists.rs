//! Lists of jobs, on saved objects.

use itertools::Itertools;
use serde_json::json;

use crate::{
    assert_no_faults,
    chromium::Browser,
    fixtures::{PHONE, few_jobs, long_line, open, serve},
    sees_in_sight, sees_line,
    support::{eventually, eventually_eq, objects::*},
};

/// Waits until this job is the first in sight.
#[track_caller]
fn sees_at_top(browser: &Browser, name: &str) {
    let top = "(() => {
        const box = document.querySelector('.heading')?.getBoundingClientRect();
        const row = box && document.elementFromPoint(box.x + 9, box.bottom + 26)?.closest('.row');
        return row?.querySelector('b')?.textContent;
    })()";
    eventually_eq("the first row", json!(name), || browser.run(top));
}

#[test]
fn filters_keep_true_positions_and_can_be_shared() {
    let server = serve(few_jobs());
    let browser = open(&server, "/queues/gpus");
    let everyone = ["0 first", "1 second", "2 huge", "3 nightly", "– paused"];
    sees_line(&browser, &everyone);

    browser.press("n");
    browser.type_text("b");
    browser.press("Enter");
    sees_line(&browser, &["1 second", "3 nightly", "– paused"]);
    browser.click("#local-queue", "");
    browser.type_text("main");
    browser.press("Enter");
    sees_line(&browser, &["1 second", "– paused"]);
    browser.run("reason.value = 'Deactivated'; reason.dispatchEvent(new Event('change'))");
    sees_line(&browser, &["– paused"]);

    browser.visit(browser.run("location.href").as_str().unwrap());
    sees_line(&browser, &["– paused"]);
    browser.click("#search", "");
    browser.type_text("nothing,like=this");
    browser.sees(".state", "No waiting job matches");
    browser.click("a", "Clear filters");
    sees_line(&browser, &["1 second", "3 nightly", "– paused"]);
    assert_no_faults(&browser);
}

#[test]
fn a_search_works_straight_after_long_scrolling() {
    let server = serve(long_line(300));
    let browser = open(&server, "/queues/gpus");
    browser.sees("#row-0 b", "job-0");
    browser.run(
        "const list = document.querySelector('.line');
        for (let step = 0; step < 400; step++) list.dispatchEvent(new Event('scroll'));
        search.value = 'job-277';
        search.dispatchEvent(new Event('input'))",
    );
    sees_line(&browser, &["277 job-277"]);
    assert_no_faults(&browser);
}

#[test]
fn the_keyboard_reaches_any_depth() {
    let server = serve(long_line(2500));
    let browser = open(&server, "/queues/gpus");
    let sees_selected = |name: &str| {
        let selected = "(() => {
            const row = document.querySelector('[aria-selected]');
            const box = row?.getBoundingClientRect();
            const isInSight = row?.contains(document.elementFromPoint(box.x + 9, box.y + 26));
            return isInSight && row.querySelector('b')?.textContent;
        })()";
        eventually_eq("the selected row", json!(name), || browser.run(selected));
    };
    browser.sees(".matches", "2,500 jobs");

    browser.press("End");
    sees_selected("job-2499");
    browser.press("g");
    browser.type_text("1234");
    browser.press("Enter");
    sees_selected("job-1234");
    assert!(browser.texts(".row").len() < 60, "only rows in sight exist");
    browser.sees("[aria-selected] .position", "1,234");

    let hash = || browser.run("location.hash");
    eventually_eq("the depth", json!("#/queues/gpus?row=1234"), hash);
    browser.press("j");
    browser.press("Enter");
    browser.sees("h1", "job-1235");
    browser.run("history.back()");
    browser.sees(".row", "job-1234");

    browser.visit(&format!("{}/#/queues/gpus?row=99999", server.http.url()));
    browser.sees(".row", "job-2499");
    assert_no_faults(&browser);
}

#[test]
fn the_place_outlasts_a_namespace_and_a_visit_to_a_job() {
    let server = serve(long_line(15_200));
    let browser = open(&server, "/queues/gpus");
    let go_to = |position: &str| {
        browser.press("g");
        browser.type_text(position);
        browser.press("Enter");
    };
    browser.sees(".matches", "15,200 jobs");
    go_to("15000");
    sees_at_top(&browser, "job-15000");
    browser.press("Enter");
    browser.sees("h1", "job-15000");
    browser.run("history.back()");
    sees_at_top(&browser, "job-15000");

    browser.press("n");
    browser.type_text("b");
    browser.press("Enter");
    browser.sees(".matches", "7,600 jobs");
    sees_at_top(&browser, "job-15001");
    // A position means the same under a filter.
    go_to("700");
    sees_at_top(&browser, "job-701");
    browser.click(".row a", "job-705");
    browser.sees("h1", "job-705");
    browser.run("history.back()");
    sees_at_top(&browser, "job-701");
    assert_no_faults(&browser);
}

#[test]
fn each_row_tells_its_reason_and_cause_by_keyboard_and_on_a_phone() {
    let server = serve(few_jobs());
    let browser = open(&server, "/queues/gpus?search=huge");
    let cause = "the queue can never have more than 8";
    sees_in_sight(&browser, "#row-0 .cause", cause);
    browser.press("j");
    sees_in_sight(&browser, ".selection", cause);

    browser.resize(PHONE.0, PHONE.1);
    for (fragment, row) in [("/queues/gpus", "#row-2"), ("/?namespace=a", ".item")] {
        browser.go(fragment);
        browser.sees("main", "first");
        browser.point(&format!("{row} a"), "huge");
        browser.run("scrollBy(0, 100)");
        sees_in_sight(&browser, &format!("{row} .pill"), "Exceeds max quota");
        sees_in_sight(&browser, &format!("{row} .cause"), cause);
    }
    assert_no_faults(&browser);
}

#[test]
fn escape_leaves_text_and_filter_in_agreement() {
    let server = serve(few_jobs());
    let browser = open(&server, "/jobs");
    browser.sees(".matches", "5 jobs");
    browser.type_text("night");
    sees_line(&browser, &["3 nightly"]);
    browser.press("Escape");
    browser.sees(".matches", "5 jobs");
    assert_eq!(browser.run("search.value"), "");

    // These filter only on Enter, so Escape takes back what was typed.
    for field in ["#local-queue", "#namespace"] {
        browser.click(field, "");
        browser.type_text("ni");
        browser.press("Escape");
        let text = browser.run(&format!("document.querySelector('{field}').value"));
        assert_eq!(text, "");
    }
    assert_eq!(browser.run("location.hash"), "#/jobs");
    assert_no_faults(&browser);
}

#[test]
fn no_rows_stay_under_a_filter_that_got_no_answer() {
    let server = serve(few_jobs());
    let browser = open(&server, "/jobs");
    browser.sees(".matches", "5 jobs");
    drop(server);
    browser.sees("#status", "Offline");
    assert_eq!(browser.texts(".rows [data-key]").len(), 5);

    browser.type_text("night");
    sees_line(&browser, &[]);
    assert_eq!(browser.texts(".matches, .empty"), ["", ""]);
    assert_no_faults(&browser);
}

#[test]
fn the_names_of_a_sweep_can_be_told_apart() {
    const SWEEP: &str = "pytorchjob-hyperparameter-sweep-of-resnet50-on-imagenet-with-mixup";
    /// The characters of each name that are not cut off or under an ellipsis.
    const LEGIBLE: &str = "Array.from(document.querySelectorAll('.row .name'), (name) =>
        Array.from(name.children, (part) => [...part.textContent].filter((_, index) => {
            const range = new Range();
            range.setStart(part.firstChild, index);
            range.setEnd(part.firstChild, index + 1);
            const ellipsis = part.scrollWidth > part.clientWidth ? 14 : -1;
            const edge = Math.min(...[part, name].map((box) => box.getBoundingClientRect().right));
            return range.getBoundingClientRect().right <= edge - ellipsis;
        }).join('')).join(''))";
    let runs = ["lr-1-seed-1", "lr-1-seed-2", "lr-3-seed-1", "lr-3-seed-2"];
    let job = |(order, run)| {
        workload(
            "a",
            &format!("{SWEEP}-{run}-on-all-of-the-data-set"),
            "main",
        )
        .created(order)
    };
    let server = serve((0..).zip(runs).map(job));
    let browser = open(&server, "/queues/gpus");
    for (width, height) in [(1440, 900), PHONE] {
        browser.resize(width, height);
        for fragment in ["/?namespace=a", "/queues/gpus"] {
            browser.go(fragment);
            browser.sees(
                "h1",
                if fragment == "/queues/gpus" {
                    "gpus"
                } else {
                    "a"
                },
            );
            eventually("each run to be legible", || {
                let names: Vec<String> = serde_json::from_value(browser.run(LEGIBLE)).unwrap();
                let told = names
                    .iter()
                    .zip(runs)
                    .filter(|(name, run)| name.contains(run));
                if told.count() == runs.len() {
                    Ok(())
                } else {
                    Err(names.iter().join(" "))
                }
            });
        }
    }
    assert_no_faults(&browser);
}

#[test]
fn an_unknown_queue_or_namespace_is_only_said_to_be_unknown() {
    let stray = local_queue("a", "stray", "planned");
    let server = serve([stray, workload("a", "early", "stray")]);
    let browser = open(&server, "/");
    for (fragment, text) in [
        ("/queues/typo", "No such ClusterQueue"),
        ("/?namespace=typo", "Nothing is known of typo"),
        (
            "/queues/typo?namespace=a&show=running",
            "No such ClusterQueue",
        ),
        ("/jobs?namespace=other", "Nothing is known of other"),
        ("/queues/gpus?namespace=typo", "Nothing is known of typo"),
    ] {
        browser.go(fragment);
        browser.sees(".state h2", text);
        let shown = browser.run("view.innerText").to_string();
        let says_more = ["aiting", "unning", "0 jobs"]
            .iter()
            .any(|more| shown.contains(more));
        assert!(!says_more, "{fragment}: {shown}");
    }

    // Jobs can wait for a queue that does not exist.
    browser.go("/queues/planned");
    browser.sees(".title", "No such ClusterQueue");
    sees_in_sight(&browser, ".row", "early");
    assert_no_faults(&browser);
}
