//! The dashboard in real Chromium, and the proxy through which it reads a cluster.

#[path = "../support/mod.rs"]
mod support;

mod chromium;
mod cluster;
mod proxy;
mod saved;
mod sign_in;

use chromium::Browser;
use support::eventually_eq;

/// Waits until the line shows these jobs, each as `POSITION NAME`.
#[track_caller]
fn sees_line(browser: &Browser, expected: &[&str]) {
    let rows = "Array.from(document.querySelectorAll('.rows [data-key]'), (row) =>
        `${row.querySelector('.position').textContent} ${row.querySelector('b').textContent}`)";
    let expected = serde_json::json!(expected);
    eventually_eq("the line", expected, || browser.run(rows));
}

#[track_caller]
fn assert_no_faults(browser: &Browser) {
    let faults = browser.faults();
    assert!(faults.is_empty(), "{faults:#?}");
}
