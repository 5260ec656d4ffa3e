//! The base install asks for nothing that it may not have.

use std::{
    env, thread,
    time::{Duration, Instant},
};

use itertools::Itertools;
use serde_json::Value;

use super::{
    proxy::ServiceProxy,
    rig::{PENDING, Rig},
};
use crate::{
    fixtures::{audited, requests_by},
    support::{
        Crds,
        objects::{LENS_GROUP, cluster_queue, local_queue, namespace, rule, workload},
    },
    webhooks::install_crds,
};

fn describe(event: &Value) -> String {
    let resource = event["objectRef"]["resource"].as_str();
    let verb = event["verb"].as_str().unwrap();
    let code = &event["responseStatus"]["code"];
    format!("{code} {verb} {}", resource.unwrap_or("discovery"))
}

#[test]
fn the_base_is_never_forbidden_beside_trainer_and_jobset() {
    let seconds = env::var("AUDIT_SECONDS").map_or(10, |text| text.parse().unwrap());
    let rig = Rig {
        cluster: audited(Crds::Default),
        service: ServiceProxy::start(),
    };
    let cluster = &rig.cluster;
    install_crds(cluster);
    cluster.create_all([
        namespace("kueue-system"),
        namespace("team"),
        cluster_queue("gpus", 0),
        local_queue("team", "main", "gpus"),
    ]);
    let alice = cluster.tenant("alice");
    let read = rule(LENS_GROUP, &["pendingworkloads"], &["list"]);
    cluster.grant(alice, Some("team"), &[read]);

    let replicas = rig.install(2, &[]);
    rig.finish_a_job();
    let (start, mut jobs) = (Instant::now(), 0);
    while start.elapsed() < Duration::from_secs(seconds) {
        jobs += 1;
        cluster.create(&workload("team", &format!("job-{jobs}"), "main"));
        alice.api.get(PENDING).ok();
        replicas[jobs % 2].as_user(alice).get(PENDING).ok();
        thread::sleep(Duration::from_secs(1));
    }
    for replica in &replicas {
        replica.process.signal("TERM");
    }
    for replica in replicas {
        replica.process.wait().ok();
    }

    let counts = requests_by(cluster, "queuelens")
        .iter()
        .map(describe)
        .counts();
    for (request, count) in counts.iter().sorted() {
        println!("{count:5} {request}");
    }
    let is_refused = |request: &&String| request.starts_with("401") || request.starts_with("403");
    assert_eq!(counts.keys().find(is_refused), None);
    for expected in [
        "200 list workloads",
        "200 patch apiservices",
        "200 update configmaps",
        "201 create selfsubjectaccessreviews",
        "201 create subjectaccessreviews",
        "201 create tokenreviews",
    ] {
        assert!(counts.contains_key(expected), "no {expected}");
    }
}
