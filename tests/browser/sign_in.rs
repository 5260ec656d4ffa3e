//! Who gets into the dashboard, and what they see there.

mod issuer;
mod oauth2_proxy;
mod secret;
mod shared;

use crate::{
    chromium::Browser,
    fixtures::viewer,
    support::{Cluster, ClusterBuilder, Server, eventually, objects::*, queuelens},
};

/// Waits for this text, through any number of page loads.
#[track_caller]
fn shows(browser: &Browser, text: &str) {
    eventually(&format!("{text:?} on the page"), || {
        let page = browser.try_run("document.body.innerText");
        let page = page.unwrap_or_default();
        let page = page.as_str().unwrap_or_default();
        if page.contains(text) {
            Ok(())
        } else {
            Err(page.to_owned())
        }
    });
}

/// Hidden elements and attributes count too.
#[track_caller]
fn assert_lacks(browser: &Browser, text: &str) {
    let page = browser.run("document.documentElement.outerHTML");
    assert!(!page.to_string().contains(text), "{text:?} in {page}");
}

fn address(browser: &Browser) -> String {
    browser.run("location.href").as_str().unwrap().to_owned()
}

/// The jobs of `vision` and `speech` alternate in a queue that is full. `archive` has none.
fn two_teams() -> ClusterBuilder {
    let namespaces = ["archive", "speech", "vision"];
    Cluster::builder()
        .seed([flavor(FLAVOR), cluster_queue("gpus", 1)])
        .seed(namespaces.map(namespace))
        .seed(namespaces.map(|name| local_queue(name, "main", "gpus")))
        .seed([
            workload("speech", "whisper-0", "main").admitted("gpus", 0),
            workload("speech", "whisper-1", "main").created(1),
            workload("vision", "resnet-1", "main").created(2),
            workload("speech", "whisper-2", "main").created(3),
            workload("vision", "resnet-2", "main").created(4),
        ])
}

/// The API server, and the shared dashboard as the chart runs it.
fn install(cluster: &Cluster) -> (Server, Server) {
    let server = Server::on(cluster, &[]);
    cluster.register(LENS, server.port());
    let mut command = queuelens();
    command.args(["dashboard", "--shared", "--listen=127.0.0.1:0"]);
    command.args(["--server", &cluster.api().url()]);
    command.args(["--certificate-authority", &cluster.pki.ca.file]);
    (server, Server::spawn(&mut command, None))
}
