//! What `simulate` costs after loading, in clusters of every awkward shape.

use queuelens::{model::Change, store::Simulation};
use serde_json::Value;

use crate::{
    backtest::{fair_sharing, preempting, writer},
    bench::{Target, apply, figure, millis, timed},
    cost::NOW,
    data::Shape,
};

/// Every queue gets preemption policies and a quarter more quota, under fair sharing.
pub fn measure(shape: Shape, pending: usize) {
    let mut changes = Vec::new();
    let objects = shape.objects(pending).inspect(|object| {
        if object["kind"] == "ClusterQueue" {
            changes.push(apply(&with_more_quota(preempting(object.clone()))));
        }
    });
    // A shape's own Configuration comes later, and wins.
    let mut simulation = Simulation::new(writer([fair_sharing()].into_iter().chain(objects), NOW));
    let mut basis = String::new();
    let took = timed(|| {
        for change in changes {
            if let Change::Apply(object) = change {
                simulation.apply(object);
            }
        }
        let difference = simulation.difference();
        let (admitted, preempted) = (difference.admitted.len(), difference.preempted.len());
        basis = format!("of {pending} pending, {admitted} start; {preempted} are preempted");
    });
    let name = format!("simulate, {}", shape.name());
    figure(&name, millis(took), " ms", Target::AtMost(2000.0), &basis);
}

fn with_more_quota(mut queue: Value) -> Value {
    let flavors = queue.pointer_mut("/spec/resourceGroups/0/flavors");
    for flavor in flavors.and_then(Value::as_array_mut).into_iter().flatten() {
        for resource in flavor["resources"].as_array_mut().into_iter().flatten() {
            let quota = &mut resource["nominalQuota"];
            let count = quota.as_u64().or_else(|| quota.as_str()?.parse().ok());
            if let Some(count) = count {
                *quota = (count + count.div_ceil(4)).to_string().into();
            }
        }
    }
    queue
}
