//! One request of each kind that the server answers, for any pending workload.

use serde_json::Value;

use crate::bench::Load;
use crate::data::{JOB_UID, Place, workload_of};
use crate::lookups::{namespace_path, workload_path};
use crate::rig::PAGE;
use crate::support::Http;
use crate::support::objects::{LENS, cluster_queue_page, local_queue_page, uid};

const TABLE: &str = "application/json;as=Table;g=meta.k8s.io;v=v1";

/// Each route's name, and a load of one connection that asks it about these workloads.
pub fn all(http: &Http, places: &[Place]) -> Vec<(&'static str, Load)> {
    let get = |path: &dyn Fn(&Place) -> String| Load::get(http, places.iter().map(path));
    let page = |path: String| format!("{path}?limit={PAGE}");
    let all = |resource| page(format!("/apis/{LENS}/{resource}"));
    let select = |query: &str| format!("{}&{query}", all("pendingworkloads"));
    let field = |selector: &str| select(&format!("fieldSelector={selector}"));
    let job_uid = |place: &Place| format!("labelSelector={JOB_UID}={}", uid(&place.owner));
    let table = http.header("accept", TABLE);
    let previews = format!(
        "/apis/{LENS}/namespaces/{}/workloadpreviews",
        places[0].namespace
    );

    let routes = [
        (
            "ClusterQueue page",
            get(&|place| page(cluster_queue_page(&place.cluster_queue))),
        ),
        (
            "LocalQueue page",
            get(&|place| page(local_queue_page(&place.namespace, &place.local_queue))),
        ),
        ("one workload", get(&workload_path)),
        (
            "a namespace's page",
            get(&|place| page(namespace_path(&place.namespace))),
        ),
        ("the cluster's page", get(&|_| all("pendingworkloads"))),
        (
            "the same as a Table",
            Load::get(&table, [all("pendingworkloads")]),
        ),
        (
            "the same, counted, from an offset",
            get(&|_| select("offset=500")),
        ),
        ("by job UID", get(&|place| select(&job_uid(place)))),
        (
            "by job UID, in its namespace",
            get(&|place| format!("{}?{}", namespace_path(&place.namespace), job_uid(place))),
        ),
        (
            "by owner",
            get(&|place| field(&format!("status.owner.name={}", place.owner))),
        ),
        (
            "by name, in any namespace",
            get(&|place| field(&format!("metadata.name={}", place.name))),
        ),
        (
            "by a common label",
            get(&|_| select("labelSelector=project=project-3")),
        ),
        (
            "by an absent label",
            get(&|_| select("labelSelector=project=none")),
        ),
        (
            "by a rare reason",
            get(&|_| field("status.reason=ExceedsMaxQuota")),
        ),
        (
            "by an absent reason",
            get(&|_| field("status.reason=OnHold")),
        ),
        (
            "by a common reason, counted",
            get(&|_| field("status.reason=WaitingForQuota&offset=0")),
        ),
        (
            "by need of action",
            get(&|_| field("status.needsAction=true")),
        ),
        ("running workloads", get(&|_| all("runningworkloads"))),
        (
            "a running one by job UID",
            get(&|_| {
                format!(
                    "{}&labelSelector={JOB_UID}={}",
                    all("runningworkloads"),
                    uid("running-4000")
                )
            }),
        ),
        ("cohort summaries", get(&|_| all("cohortsummaries"))),
        (
            "a preview",
            Load::post(http, &previews, [preview(&places[0]).to_string()]),
        ),
        ("metrics", get(&|_| "/metrics".into())),
        // Slow requests come last, since they lower their client's priority for a while.
        (
            "ClusterQueue summaries",
            get(&|_| all("clusterqueuesummaries")),
        ),
        ("LocalQueue summaries", get(&|_| all("localqueuesummaries"))),
        (
            "by a search",
            get(&|place| select(&format!("search={}", place.owner))),
        ),
    ];
    routes
        .map(|(name, load)| (name, load.connections(1)))
        .into()
}

fn preview(place: &Place) -> Value {
    let workload = workload_of(&place.namespace, "new", &place.local_queue);
    serde_json::json!({"apiVersion": LENS, "kind": "WorkloadPreview", "spec": workload["spec"]})
}
