//! What a pod template's annotations ask of the topology.

use serde_json::{Map, Value};

use crate::jobs::field::{Field, InvalidField};

/// A pod set's `topologyRequest`, without the fields that only describe its pods.
pub(super) fn request(template: &Field<'_>) -> Result<Map<String, Value>, InvalidField> {
    let annotation = |name| template.annotation(&format!("kueue.x-k8s.io/podset-{name}"));
    let mut request = Map::new();
    let mut set = |field: &str, value: Value| request.insert(field.into(), value);

    let required = annotation("required-topology").text();
    let preferred = annotation("preferred-topology").text();
    if let Some(level) = required.or(preferred) {
        let field = if required.is_some() {
            "required"
        } else {
            "preferred"
        };
        set(field, level.into());
        if let Some(group) = annotation("group-name").text() {
            set("podSetGroupName", group.into());
        }
    } else if let Some(value) =
        annotation("unconstrained-topology").parse::<bool>("true or false")?
    {
        set("unconstrained", value.into());
    }

    let layers = annotation("slice-required-topology-constraints");
    if let Some(json) = layers.text() {
        let list: Vec<Value> = serde_json::from_str(json).map_err(|error| layers.invalid(error))?;
        set("podsetSliceRequiredTopologyConstraints", list.into());
    } else if let Some(level) = annotation("slice-required-topology").text()
        && let Some(size) = annotation("slice-size").parse::<i32>("a number")?
    {
        set("podSetSliceRequiredTopology", level.into());
        set("podSetSliceSize", size.into());
    }
    Ok(request)
}
