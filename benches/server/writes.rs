//! What writes to a real control plane cost the readers, and how soon a reorder shows.

use serde_json::{Value, json};

use crate::bench::Target::{self, AtLeast, AtMost};
use crate::bench::{Load, Samples, figure, interleave, millis, timed};
use crate::churn;
use crate::data::{self, QUEUE, TEAMS, team};
use crate::nginx::Nginx;
use crate::rig::{Rig, percent};
use crate::support::objects::*;
use crate::support::{Http, eventually};

pub const WRITES_A_SECOND: u32 = 200;

pub fn read_rate(rig: &Rig) {
    let site = rig.large();
    let cluster = &site.cluster;
    let (_server, http) = site.serve();
    let nginx = Nginx::mirror(site, &http);
    let (ours, theirs) = (site.pages(&http), site.pages(&nginx.http));
    let busy = |load: &Load, d| churn::under(cluster, WRITES_A_SECOND, || load.run(d)).0;
    let [calm, churned, static_calm, static_churned] = interleave(
        rig.each,
        [
            &|d| ours.run(d),
            &|d| busy(&ours, d),
            &|d| theirs.run(d),
            &|d| busy(&theirs, d),
        ],
    );
    // etcd and kube-apiserver take their share of the machine from both sides alike.
    percent(
        "reads under 200 writes a second, of static",
        &churned,
        &static_churned,
        AtLeast(90.0),
    );
    percent("the same without writes", &calm, &static_calm, Target::None);
}

pub fn fair_sharing(rig: &Rig) {
    let site = rig.large();
    let cluster = &site.cluster;
    let set_scope = |scope: Value| {
        let patch = json!({"spec": {"admissionScope": scope}});
        cluster.patch(&object(KUEUE, "ClusterQueue", QUEUE), &patch);
    };
    let set_usage = |index, gpus| {
        let queue = local_queue(&team(index), "main", QUEUE);
        cluster.patch_status(&queue, &data::fair_sharing_status(gpus));
    };
    cluster.apply(&namespace("kueue-system"));
    cluster.apply(&data::fair_sharing_config_map());
    set_scope(data::usage_based_admission());
    (0..TEAMS).for_each(|index| set_usage(index, index));

    let (_server, http) = site.serve();
    // The leading team goes to the back, which moves every workload.
    let reorder = |leader| {
        assert_eq!(head(&http)["namespace"], team(leader));
        set_usage(leader, TEAMS + leader);
        let is_next = || head(&http)["namespace"] == team(leader + 1);
        timed(|| eventually("the next team to lead", is_next))
    };
    let delays: Samples = (0..20).map(reorder).collect();
    figure(
        &format!("a reorder of {} shows within (worst)", site.pending),
        millis(delays.percentile(100)),
        " ms",
        AtMost(250.0),
        &format!("median {:.1} ms", millis(delays.median())),
    );

    set_scope(Value::Null);
    cluster.delete(&data::fair_sharing_config_map());
}

/// The metadata of the queue's first workload.
pub fn head(http: &Http) -> Value {
    let path = format!("{}?limit=1", cluster_queue_page(QUEUE));
    http.get(&path).ok()["items"][0]["metadata"].take()
}
