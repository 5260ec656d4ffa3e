//! The page on saved objects and on the demo, which need no control plane.

use serde_json::json;

use crate::{
    assert_no_faults,
    fixtures::{PHONE, few_jobs, open, queues, serve},
    sees_in_sight, sees_line,
    support::{Scratch, Server, eventually, free_port, objects::*, queuelens},
};

#[test]
fn the_overview_leads_to_a_job_and_its_story() {
    let server = serve(few_jobs());
    let browser = open(&server, "/");

    browser.sees("[data-key=gpus] .figure", "4 queued");
    browser.sees("[data-key=gpus] .facts", "Oldest wait10m");
    browser.sees("[data-key=gpus] .meter", "6 of 42 borrowed2 free");
    browser.sees("[data-key=spare] .meter", "0 of 42 lent2 free");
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
        .map((entry) => entry.name).filter((url) => !url.startsWith(location.origin))";
    assert_eq!(browser.run(elsewhere), json!([]));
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
    let server = serve(few_jobs());
    let browser = open(&server, "/queues/spare");
    browser.sees(".state", "Nothing is waiting");
    for (fragment, text) in [
        ("/queues/spare?show=running", "Nothing is running"),
        ("/queues/spare?show=fix", "No job needs a fix"),
        ("/jobs/a/%zz", "%zz neither waits nor runs"),
        ("/?namespace=a%2Fb", "No namespace can be named a/b"),
        ("/jobs?reason=Typo", "is not a reason"),
        ("/jobs/b/paused", "Not queued"),
        ("/jobs/a/huge", "8 at most"),
    ] {
        browser.go(fragment);
        browser.sees("main", text);
    }

    browser.resize(PHONE.0, PHONE.1);
    browser.run("scrollTo(0, 900)");
    drop(server);
    browser.sees("#status", "Offline");
    assert_eq!(browser.run("scrollY > 500"), true);
    sees_in_sight(&browser, "#notices p", "did not answer");
    browser.sees("h1", "huge");
    browser.press("o");
    browser.sees(".state", "Cannot load the queues");
    assert_no_faults(&browser);
}

#[test]
fn a_newer_saved_file_is_a_snapshot_with_its_time() {
    let (folder, listen) = (
        Scratch::new(),
        format!("--listen=127.0.0.1:{}", free_port()),
    );
    let serve = |days: i64| {
        let job = workload("a", "only", "main").created(days * 86_400);
        let file = folder.write("cluster.json", list(queues().into_iter().chain([job])));
        Server::spawn(queuelens().args(["serve", &listen, "--from", &file]), None).ready()
    };
    let server = serve(1);
    let browser = open(&server, "/");
    browser.call(
        "Emulation.setTimezoneOverride",
        json!({"timezoneId": "UTC"}),
    );
    browser.call("Emulation.setLocaleOverride", json!({"locale": "en-US"}));
    browser.visit(&format!("{}/", server.http.url()));
    browser.sees("#notices", "saved objects, as of Dec 2, 2025");

    drop(server);
    let _server = serve(9);
    browser.sees("#notices", "saved objects, as of Dec 10, 2025");
    assert_eq!(browser.texts("#status"), ["Snapshot"]);
    assert_eq!(browser.texts(".trend"), [""; 0]);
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
    for (fragment, text) in [
        ("/?namespace=vision", "Running jobs"),
        ("/jobs?show=running", "GPU"),
        ("/jobs?show=fix", "No matching flavor"),
        ("/cohorts", "weight 2"),
        (
            "/try?namespace=vision&localQueue=training&gpus=8",
            "Alternatives",
        ),
    ] {
        browser.go(fragment);
        browser.sees("main", text);
        fits();
    }

    let background = || browser.run("getComputedStyle(document.body).backgroundColor");
    let before = background();
    browser.press("t");
    let after = background();
    assert_ne!(before, after);
    browser.visit(&format!("{}/", server.http.url()));
    eventually("the theme to be remembered", || background() == after);
    assert_no_faults(&browser);
}
