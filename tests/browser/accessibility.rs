//! axe-core on every view. It comes from `npm ci` in the page's folder.

use std::fs;

use serde_json::json;

use crate::{
    chromium::Browser,
    fixtures::{PHONE, few_jobs, open, serve},
    support::objects::*,
};

const AXE: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/src/dashboard/web/node_modules/axe-core/axe.min.js"
);

/// Checks what is on screen, in both themes.
#[track_caller]
pub fn assert_accessible(browser: &Browser) {
    if browser.run("'axe' in window") == false {
        let axe = fs::read_to_string(AXE).expect("run `npm ci` in src/dashboard/web");
        browser.run(&format!("{axe}; 0"));
    }
    for theme in ["light", "dark"] {
        let findings = browser.run(&format!(
            "document.documentElement.dataset.theme = '{theme}';
            axe.run({{ resultTypes: ['violations'] }}).then(({{ violations }}) => violations
                .filter(({{ impact }}) => impact === 'serious' || impact === 'critical')
                .map(({{ id, nodes: [node] }}) => `${{id}}: ${{node.html}} ${{node.failureSummary}}`))"
        ));
        let view = browser.run("`${location.hash} at ${innerWidth} px`");
        assert_eq!(findings, json!([]), "{view}, {theme}");
    }
}

#[test]
fn no_view_has_a_serious_finding_with_axe() {
    let stuck = workload("b", "stuck", "main").admitted("gpus", 0);
    let more = [
        cluster_queue("closed", 1).with("/spec/stopPolicy", "Hold"),
        local_queue("b", "spare", "spare"),
        workload("b", "owner", "spare").gpus(4),
        stuck.condition("Evicted", true, "Preempted", 1),
    ];
    let server = serve(few_jobs().into_iter().chain(more));
    let browser = open(&server, "/");
    // Each view, what shows that it is drawn, and whether a phone lays it out differently.
    let views = [
        ("/", "ClusterQueues", true),
        ("/?namespace=a", "Running jobs", false),
        ("/jobs?show=running", "Preemptible", false),
        ("/jobs?show=fix", "Quota held idle", false),
        ("/jobs?search=nothing", "No waiting job matches", false),
        ("/queues/typo", "have none named", false),
        ("/jobs/b/nightly", "Just ahead", true),
        ("/jobs/b/paused", "kubectl patch", false),
        ("/jobs/b/owner", "Kueue's rules", false),
        ("/jobs/a/running", "Who may preempt it", false),
        ("/jobs/a/typo", "neither waits nor runs", false),
        ("/cohorts", "borrows", false),
        (
            "/try?namespace=a&localQueue=main&pods=4&gpus=1",
            "Alternatives",
            false,
        ),
        ("/queues/gpus", "Largest holders", true),
    ];
    for (fragment, text, differs) in views {
        browser.go(fragment);
        browser.sees("main", text);
        browser.press("j");
        assert_accessible(&browser);
        if differs {
            browser.resize(PHONE.0, PHONE.1);
            assert_accessible(&browser);
            browser.resize(1440, 900);
        }
    }
    drop(server);
    browser.sees("#status", "Offline");
    assert_accessible(&browser);
    browser.press("?");
    assert_accessible(&browser);
}
