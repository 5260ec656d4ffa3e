//! The page on saved objects and on the demo, which need no control plane.

use serde_json::{Value, json};

use crate::{
    assert_no_faults,
    chromium::Browser,
    sees_line,
    support::{Server, eventually, eventually_eq, objects::*},
};

/// `gpus` owns 4 GPUs and borrows 2 of `spare`'s 4, so two are left for the waiting jobs.
fn queues() -> Vec<Value> {
    let in_cohort = |queue: Value| queue.with("/spec/cohortName", "lab");
    vec![
        flavor(FLAVOR),
        namespace("a"),
        namespace("b"),
        in_cohort(cluster_queue("gpus", 4)),
        in_cohort(cluster_queue("spare", 4)),
        local_queue("a", "main", "gpus"),
        local_queue("b", "main", "gpus"),
        local_queue("b", "night", "gpus"),
        workload("a", "running", "main").gpus(6).admitted("gpus", 0),
    ]
}

fn serve(workloads: impl IntoIterator<Item = Value>) -> Server {
    Server::from_objects(queues().into_iter().chain(workloads))
}

fn small() -> Server {
    serve([
        workload("a", "first", "main").gpus(4).created(0),
        workload("b", "second", "main").gpus(3).created(60),
        workload("a", "huge", "main").gpus(64).created(120),
        workload("b", "nightly", "night").gpus(5).created(600),
        workload("b", "paused", "main").with("/spec/active", false),
    ])
}

fn open(server: &Server, fragment: &str) -> Browser {
    let browser = Browser::start();
    browser.visit(&format!("{}/#{fragment}", server.http.url()));
    browser
}

#[test]
fn the_overview_leads_to_a_job_and_its_story() {
    let server = small();
    let browser = open(&server, "/");

    browser.sees("[data-key=gpus] .figure", "4 queued");
    browser.sees("[data-key=gpus] .facts", "Oldest wait10m");
    browser.sees("[data-key=gpus] .meter", "6 of 42 borrowed2 free");
    browser.sees("[data-key=spare] .meter", "0 of 42 free");
    browser.sees("#status", "Snapshot");

    browser.click("a.key", "Waiting for quota");
    sees_line(&browser, &["0 first", "1 second", "3 nightly"]);
    browser.click(".row a", "nightly");
    browser.sees("[data-key=Place] .figure", "3 ahead of it in gpus");
    browser.sees("[data-key='Work ahead'] .figure", "7 GPUs");
    browser.sees("[data-key=Quota] .fit", "5 asked, 2 free3 short");
    browser.sees("[data-key='Holding the quota']", "running");
    let ahead = browser.texts("[data-key='Just ahead'] b");
    assert_eq!(ahead, ["first", "second", "huge", "nightly"]);

    let elsewhere = "performance.getEntriesByType('resource')
        .map((it) => it.name).filter((url) => !url.startsWith(location.origin))";
    assert_eq!(browser.run(elsewhere), json!([]));
    assert_no_faults(&browser);
}

#[test]
fn filters_keep_true_positions_and_can_be_shared() {
    let server = small();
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
    let job = |index| workload("a", &format!("job-{index}"), "main").created(index);
    let server = serve((0..300).map(job));
    let browser = open(&server, "/queues/gpus");
    browser.sees("#row-0 b", "job-0");
    browser.run(
        "const list = document.querySelector('.scroller');
        for (let step = 0; step < 400; step++) list.dispatchEvent(new Event('scrollend'));
        search.value = 'job-277';
        search.dispatchEvent(new Event('input'))",
    );
    sees_line(&browser, &["277 job-277"]);
    assert_no_faults(&browser);
}

#[test]
fn the_keyboard_reaches_any_depth() {
    let job = |index| workload("a", &format!("job-{index}"), "main").created(index);
    let server = serve((0..2500).map(job));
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
fn markup_stays_text() {
    const MARKUP: &str = r#"<img src=x onerror="document.title='run'"><script>x()</script>"#;
    let name = "<b id=bold>#?&";
    let server = serve([workload("a", name, MARKUP).owned_by_job(MARKUP)]);
    let browser = open(&server, "/jobs");
    let injected = || browser.texts("main img, main script, #bold");

    browser.sees(".row small", MARKUP);
    assert_eq!(injected(), [""; 0]);
    browser.click(".row a", name);
    browser.sees("#message", MARKUP);
    browser.sees(".title .tag", MARKUP);
    assert_eq!(browser.texts("h1"), [name]);
    assert_eq!(injected(), [""; 0]);
    assert_no_faults(&browser);

    // Were the page ever to try, the policy would stop it.
    let attempt = "try { document.body.innerHTML = '<i>' } catch (error) { error.name }";
    assert_eq!(browser.run(attempt), "TypeError");
}

#[test]
fn every_dead_end_explains_itself() {
    let server = small();
    let browser = open(&server, "/queues/spare");
    browser.sees(".state", "Nothing is waiting");
    for (fragment, text) in [
        ("/queues/typo", "No such ClusterQueue"),
        ("/?namespace=typo", "Nothing in typo"),
        ("/jobs/a/running", "running has started"),
        ("/jobs/a/%zz", "%zz is not waiting"),
        ("/jobs/b/paused", "Not queued"),
        ("/jobs/a/huge", "8 at most"),
    ] {
        browser.run(&format!("location.hash = '{fragment}'"));
        browser.sees("main", text);
    }

    drop(server);
    browser.sees("#status", "Offline");
    browser.sees("#notices", "did not answer");
    browser.sees("h1", "huge");
    browser.press("o");
    browser.sees(".state", "Cannot load the queues");
    assert_no_faults(&browser);
}

#[test]
fn the_demo_fits_a_phone_in_either_theme() {
    let server = Server::demo();
    let browser = open(&server, "/");
    browser.resize(360, 740);
    let fits = || {
        let overflow =
            "document.documentElement.scrollWidth - document.documentElement.clientWidth";
        assert_eq!(browser.run(overflow), 0, "{}", browser.run("location.hash"));
    };

    browser.sees("#status", "Live");
    fits();
    browser.click("h3 a", "research");
    browser.sees(".side", "Largest holders");
    fits();
    // The back of the line will not start during the test.
    browser.run("location.hash = '/queues/research?reason=WaitingForQuota&row=60'");
    browser.sees(".row", "Waiting for quota");
    browser.run("[...document.querySelectorAll('.row a')].at(-1).click()");
    browser.sees("[data-key=Nodes] .fit", "with room");
    browser.sees("[data-key=Start] .scale", "9 in 10 by");
    fits();

    let background = || browser.run("getComputedStyle(document.body).backgroundColor");
    let before = background();
    browser.press("t");
    let after = background();
    assert_ne!(before, after);
    browser.visit(&format!("{}/", server.http.url()));
    eventually("the theme to be remembered", || background() == after);
    assert_no_faults(&browser);
}
