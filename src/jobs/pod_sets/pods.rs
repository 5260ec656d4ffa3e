//! Plain pods, alone and in groups.

use serde_json::{Value, json};

use super::{MAIN, PodSetSpec, PodSets};
use crate::jobs::{
    field::Field,
    job::{GROUP_FAST_ADMISSION, GROUP_TOTAL_COUNT, ROLE_HASH},
};

pub fn single(pod: &Field<'_>) -> PodSets {
    Ok(vec![PodSetSpec::new(MAIN, 1, pod)?])
}

/// One pod set for each role. Kueue names it by a hash, and we by its first pod.
pub fn group(first: &Field<'_>, pods: &[Field<'_>]) -> PodSets {
    let size = first.annotation(GROUP_TOTAL_COUNT).parse("a number")?;
    let size: u32 = size.unwrap_or(1);
    let pod_set = |pod: &Field<'_>, count| {
        let name = pod.at("metadata.name").text();
        PodSetSpec::new(name.unwrap_or(MAIN), count, pod)
    };
    let is_fast = first.annotation(GROUP_FAST_ADMISSION);
    if is_fast.text() == Some("true") {
        return Ok(vec![pod_set(first, size)?]);
    }
    let (mut roles, mut sets) = (Vec::new(), Vec::<PodSetSpec>::new());
    // Kueue deletes the pods that are too many.
    for pod in pods.iter().take(size as usize) {
        let role = role(pod);
        if let Some(at) = roles.iter().position(|known| *known == role) {
            sets[at].count += 1;
            continue;
        }
        let mut set = pod_set(pod, 1)?;
        if sets.iter().any(|other| other.name == set.name) {
            set.name += &sets.len().to_string();
        }
        roles.push(role);
        sets.push(set);
    }
    Ok(sets)
}

/// What Kueue's `SpecShape` hashes.
fn role(pod: &Field<'_>) -> Value {
    if let Some(hash) = pod.annotation(ROLE_HASH).text() {
        return hash.into();
    }
    let spec = &pod.value["spec"];
    let shape = |container: &Value| {
        // The API server gives a pod its limits as the requests that it lacks.
        let stated = ["limits", "requests"].map(|list| container["resources"][list].as_object());
        let requests = stated.into_iter().flatten().flatten();
        let requests: Value = requests
            .map(|(name, amount)| (name, amount.clone()))
            .collect();
        json!([requests, container["ports"]])
    };
    let containers = ["initContainers", "containers"].map(|field| {
        let containers = spec[field].as_array().into_iter().flatten();
        containers.map(shape).collect::<Value>()
    });
    let rules = [
        "nodeSelector",
        "affinity",
        "tolerations",
        "runtimeClassName",
        "priorityClassName",
        "topologySpreadConstraints",
        "overhead",
        "resourceClaims",
        "resources",
    ];
    json!([containers, rules.map(|field| &spec[field])])
}
