//! A SparkApplication, whose pods Kueue puts together from single fields.

use serde_json::{Value, json};

use super::{PodSetSpec, PodSets};
use crate::{
    jobs::field::{Field, InvalidField},
    model::Quantity,
};

pub fn application(application: &Field<'_>) -> PodSets {
    let spec = application.get("spec");
    let executors = spec.at("executor.instances").count_or(0)?;
    let pod_set = |(role, count)| {
        let template = template(&spec.get(role))?;
        PodSetSpec::new(role, count, &Field::root(&template))
    };
    let roles = [("driver", 1), ("executor", executors)];
    roles.into_iter().map(pod_set).collect()
}

fn template(role: &Field<'_>) -> Result<Value, InvalidField> {
    let mut resources = json!({});
    for (list, resource, field) in [
        ("requests", "cpu", "coreRequest"),
        ("limits", "cpu", "coreLimit"),
        ("requests", "memory", "memory"),
        ("limits", "memory", "memoryLimit"),
    ] {
        let field = role.get(field);
        if field.is_set() {
            let mut text = field.required_text()?.to_owned();
            if resource == "memory" {
                text = from_java(&text).unwrap_or(text);
            }
            text.parse::<Quantity>()
                .map_err(|error| field.invalid(error))?;
            resources[list][resource] = text.into();
        }
    }
    if let Some(name) = role.at("gpu.name").text()
        && let gpus @ 1.. = role.at("gpu.quantity").count_or(0)?
    {
        resources["limits"][name] = gpus.into();
    }

    let mut containers = vec![json!({"resources": resources})];
    containers.extend(
        role.get("sidecars")
            .items()?
            .iter()
            .map(|sidecar| sidecar.value.clone()),
    );
    let mut template = json!({"metadata": {}, "spec": {"containers": containers}});
    let copied = [
        "initContainers",
        "priorityClassName",
        "nodeSelector",
        "affinity",
        "tolerations",
    ];
    for field in copied.into_iter().filter(|field| role.get(field).is_set()) {
        template["spec"][field] = role.value[field].clone();
    }
    for field in ["labels", "annotations"] {
        let maps = [&role.value["template"]["metadata"], role.value];
        let entries = maps
            .iter()
            .filter_map(|map| map[field].as_object())
            .flatten();
        template["metadata"][field] = entries.map(|(key, value)| (key, value.clone())).collect();
    }
    Ok(template)
}

/// Java's `512m` is Kubernetes' `512Mi`.
fn from_java(size: &str) -> Option<String> {
    let (number, unit) = size.split_at(size.find(|c: char| !c.is_ascii_digit())?);
    match unit.strip_suffix('b').unwrap_or(unit) {
        "" => Some(number.into()),
        unit @ ("k" | "m" | "g" | "t" | "p") => Some(format!("{number}{}i", unit.to_uppercase())),
        _ => None,
    }
}
