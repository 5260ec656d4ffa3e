//! What `why` reads from a large cluster that lacks the server.

use super::kubectl;
use crate::fixtures::{assert_contains, audited_with, grant_reading, requests_by};
use crate::support::objects::*;
use crate::support::{Crds, eventually};

const WARNING: &str = "this reads all 5002 Workloads";

#[test]
fn only_a_job_that_waits_or_runs_is_worth_reading_every_namespace() {
    let mut objects = vec![cluster_queue("gpus", 0)];
    for name in ["mine", "theirs"] {
        objects.extend([namespace(name), local_queue(name, "main", "gpus")]);
    }
    objects.extend((0..5_000).map(|index| workload("theirs", &format!("job-{index}"), "main")));
    let own = |name: &str| workload("mine", &format!("job-{name}"), "main").owned_by_job(name);
    objects.extend([
        own("last").priority(-1),
        own("done").condition("Finished", true, "Succeeded", 60),
    ]);
    let cluster = audited_with(Crds::V1beta2, objects);

    // The command's output, and its requests for a full page of Workloads.
    let why = |name: &str| {
        let user = cluster.service_account("mine", name);
        grant_reading(&cluster, &user);
        let output = kubectl(&user, &format!("queuelens why job/{name} -n mine"));
        let pages = eventually("the audit log", || {
            let events = requests_by(&cluster, name);
            let uris = events.iter().map(|event| event["requestURI"].to_string());
            let is_page = |uri: &String| uri.contains("/workloads?") && uri.contains("limit=500");
            let pages = Vec::from_iter(uris.filter(is_page));
            (!pages.is_empty()).then_some(pages)
        });
        (output, pages)
    };
    for (name, text) in [("done", "Succeeded"), ("lats", "did you mean job/last")] {
        let (output, pages) = why(name);
        assert_contains(&format!("{}{}", output.stdout, output.stderr), text);
        assert!(!output.stderr.contains(WARNING));
        let in_mine = pages.iter().filter(|uri| uri.contains("/namespaces/mine/"));
        assert_eq!(in_mine.count(), 1, "{pages:#?}");
        assert!(pages.iter().all(|uri| uri.contains("/namespaces/")));
    }

    // Its namespace's page, and then each of the cluster's eleven, once.
    let (output, pages) = why("last");
    assert!(pages.len() <= 12, "{pages:#?}");
    assert_contains(&output.stderr, WARNING);
    assert_contains(&output.ok(), "5001st of 5001 in ClusterQueue gpus");
}
