//! Ray's clusters, with the containers and pods that KubeRay adds.

use serde_json::{Value, json};

use super::{PodSetSpec, PodSets};
use crate::{
    jobs::field::Field,
    model::{Quantity, ResourceRequirements},
};

pub fn cluster(cluster: &Field<'_>) -> PodSets {
    groups(cluster, &cluster.get("spec"))
}

pub fn service(service: &Field<'_>) -> PodSets {
    groups(service, &service.at("spec.rayClusterConfig"))
}

pub fn job(job: &Field<'_>) -> PodSets {
    let mut sets = groups(job, &job.at("spec.rayClusterSpec"))?;
    let resources = json!({
        "requests": {"cpu": "500m", "memory": "200Mi"},
        "limits": {"cpu": "1", "memory": "1Gi"},
    });
    match job.at("spec.submissionMode").text() {
        None | Some("K8sJobMode") => {
            let default = json!({"spec": {"containers": [{"resources": resources}]}});
            let own = Some(job.at("spec.submitterPodTemplate")).filter(Field::is_set);
            let template = own.unwrap_or(Field::root(&default));
            sets.push(PodSetSpec::new("submitter", 1, &template)?);
        }
        Some("SidecarMode") => sets[0].add_container(resources),
        Some(_) => {}
    }
    Ok(sets)
}

/// The head, and then the workers.
fn groups(object: &Field<'_>, spec: &Field<'_>) -> PodSets {
    let mut head = PodSetSpec::new("head", 1, &spec.at("headGroupSpec.template"))?;
    let tolerates_faults = object.annotation("ray.io/ft-enabled").text();
    if tolerates_faults.is_some_and(|value| value.eq_ignore_ascii_case("true"))
        || spec.get("gcsFaultToleranceOptions").is_set()
    {
        make_room_for_redis_cleanup(&mut head);
    }
    if *spec.get("enableInTreeAutoscaling").value == true {
        let own = spec.at("autoscalerOptions.resources");
        own.check::<Option<ResourceRequirements>>()?;
        head.add_container(if own.is_set() {
            own.value.clone()
        } else {
            let default = json!({"cpu": "500m", "memory": "512Mi"});
            json!({"requests": default, "limits": default})
        });
    }
    let mut sets = vec![head];
    for group in spec.get("workerGroupSpecs").items()? {
        let hosts = group.get("numOfHosts").count_or(1)?.max(1);
        let count = group.get("replicas").count_or(0)?.saturating_mul(hosts);
        let name = group.get("groupName").required_text()?;
        sets.push(PodSetSpec::new(name, count, &group.get("template"))?);
    }
    Ok(sets)
}

/// The job that cleans Redis runs on the head's quota, once the head has gone.
fn make_room_for_redis_cleanup(head: &mut PodSetSpec) {
    let quantity = |value: &Value| serde_json::from_value::<Quantity>(value.clone()).ok();
    let mut requests = head.template.pointer_mut("/spec/containers/0");
    for field in ["resources", "requests"] {
        let object = requests.and_then(Value::as_object_mut);
        requests = object.map(|object| object.entry(field).or_insert(json!({})));
    }
    let Some(Value::Object(requests)) = requests else {
        return;
    };
    for (resource, least) in [("cpu", json!("200m")), ("memory", json!("256Mi"))] {
        if requests.get(resource).and_then(quantity) < quantity(&least) {
            requests.insert(resource.into(), least);
        }
    }
}
