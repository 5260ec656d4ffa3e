//! The dashboard in real Chromium, and the proxy through which it reads a cluster.

#[path = "../support/mod.rs"]
mod support;

mod accessibility;
mod chromium;
mod cluster;
mod fixtures;
mod jobs;
mod kueue;
mod lists;
mod overview;
mod proxy;
mod saved;
mod sign_in;
mod tenants;

use chromium::Browser;
use serde_json::json;
use support::{eventually, eventually_eq};

/// Waits until the line shows these jobs, each as `POSITION NAME`, with `·` for no such cell.
#[track_caller]
fn sees_line(browser: &Browser, expected: &[&str]) {
    let rows = "Array.from(document.querySelectorAll('.rows [data-key]'), (row) =>
        `${row.querySelector('.position')?.textContent ?? '·'} ${row.querySelector('b').textContent}`)";
    let expected = json!(expected);
    eventually_eq("the line", expected, || browser.run(rows));
}

#[track_caller]
fn assert_no_faults(browser: &Browser) {
    let faults = browser.faults();
    assert!(faults.is_empty(), "{faults:#?}");
}

/// Waits until an element that contains `text` is on screen, with nothing over its middle.
#[track_caller]
fn sees_in_sight(browser: &Browser, selector: &str, text: &str) {
    let (all, part) = (json!(selector), json!(text));
    let is_in_sight = format!(
        "[...document.querySelectorAll({all})].some((element) => {{
            const box = element.getBoundingClientRect();
            const top = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
            const row = element.closest('.row') ?? element;
            return element.textContent.includes({part}) && box.height > 9 && row.contains(top);
        }})"
    );
    eventually(&format!("{text:?} in {selector} to be in sight"), || {
        let is_seen = browser.run(&is_in_sight) == true;
        if is_seen {
            Ok(())
        } else {
            Err(browser.texts(selector))
        }
    });
}
