//! One thing that happens to a workload, written as its job's controller would write it.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{cohorts::Tree, peer::condition};
use crate::support::Cluster;

/// Longer lines only take Kueue more cycles.
const MAX_PENDING: usize = 7;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Action {
    Arrive,
    Finish,
    Evict,
    /// An evicted workload's pods have stopped.
    Release,
}

pub struct Step {
    pub action: Action,
    /// As the step left it.
    pub workload: Value,
}

impl Step {
    /// Does something at random in a tree that has these workloads.
    pub fn take(cluster: &Cluster, tree: &mut Tree, workloads: &[Value]) -> Self {
        let (holders, pending): (Vec<_>, Vec<_>) = workloads
            .iter()
            .partition(|workload| condition(workload, "QuotaReserved").is_some());
        let (evicted, running): (Vec<_>, Vec<_>) = holders
            .into_iter()
            .partition(|workload| condition(workload, "Evicted").is_some());
        let is_crowded = pending.len() >= MAX_PENDING;
        let (action, among) = match tree.dice.u32(..20) {
            0..9 if !evicted.is_empty() => (Action::Release, evicted),
            9 if !running.is_empty() => (Action::Evict, running),
            10..14 if !running.is_empty() && !pending.is_empty() => (Action::Finish, running),
            // A job can also end while it waits.
            0..7 if is_crowded => (Action::Finish, pending),
            _ if is_crowded && !running.is_empty() => (Action::Finish, running),
            _ => {
                let (action, workload) = (Action::Arrive, cluster.create(&tree.workload()));
                return Self { action, workload };
            }
        };
        let chosen = tree.dice.choice(among).unwrap();
        let workload = cluster.patch_status(chosen, &status_after(action, chosen));
        if action == Action::Finish {
            cluster.delete(&workload);
        }
        Self { action, workload }
    }
}

fn status_after(action: Action, workload: &Value) -> Value {
    let conditions = workload["status"]["conditions"].as_array();
    let mut conditions = conditions.cloned().unwrap_or_default();
    let mut set = |kind: &str, status: &str, reason: &str| {
        conditions.retain(|condition| condition["type"] != kind);
        conditions.push(json!({
            "type": kind,
            "status": status,
            "reason": reason,
            "message": reason,
            "lastTransitionTime": format!("{:.0}", Timestamp::now()),
        }));
    };
    if action == Action::Release {
        let eviction = condition(workload, "Evicted").unwrap();
        set("Requeued", "True", eviction["reason"].as_str().unwrap());
        set("QuotaReserved", "False", "Pending");
        set("Admitted", "False", "NoReservation");
        return json!({"conditions": conditions, "admission": null});
    }
    if action == Action::Evict {
        set("Evicted", "True", "NodeFailures");
    } else {
        set("Finished", "True", "Succeeded");
    }
    json!({"conditions": conditions})
}
