//! JSON Schema, cut down to the part that OpenAPI v2, v3 and Kubernetes' tools all understand.

use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use crate::apiserver::catalog::KindSchema;

/// The schema of a kind, with no references.
pub fn of(kind: &KindSchema) -> Value {
    let mut generator = SchemaSettings::draft2020_12()
        .for_serialize()
        .with(|settings| settings.inline_subschemas = true)
        .into_generator();
    simplify((kind.schema)(&mut generator).as_value())
}

/// The schema of a list of `item`.
pub fn list(kind: &KindSchema, item: Value) -> Value {
    json!({
        "description": format!("A list of {} objects.", kind.name),
        "type": "object",
        "required": ["items"],
        "properties": {
            "apiVersion": {"type": "string"},
            "kind": {"type": "string"},
            "metadata": {
                "type": "object",
                "properties": {
                    "continue": {"type": "string"},
                    "remainingItemCount": {"type": "integer", "format": "int64"},
                    "resourceVersion": {"type": "string"},
                },
            },
            "items": {"type": "array", "items": item},
        },
    })
}

/// Keeps only known keywords, so a recursive type's reference becomes "anything".
fn simplify(schema: &Value) -> Value {
    let mut simple = merge_alternatives(schema);
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        let (keyword, value) = match (keyword.as_str(), value) {
            ("description" | "required", _) => (keyword.as_str(), value.clone()),
            ("format", Value::String(format)) if format.contains("int") && format != "int32" => {
                ("format", "int64".into())
            }
            ("format", _) => ("format", value.clone()),
            ("type", Value::Array(types)) => {
                ("type", json!(types.iter().find(|name| *name != "null")))
            }
            ("type", _) => ("type", value.clone()),
            ("const", _) => ("enum", json!([value])),
            ("enum", Value::Array(values)) => {
                let values = values.iter().filter(|value| !value.is_null());
                ("enum", values.cloned().collect())
            }
            ("properties", Value::Object(fields)) => {
                let fields = fields.iter().map(|(name, field)| (name, simplify(field)));
                ("properties", fields.collect())
            }
            ("items", _) | ("additionalProperties", Value::Object(_) | Value::Bool(true)) => {
                (keyword.as_str(), simplify(value))
            }
            _ => continue,
        };
        simple.insert(keyword.to_owned(), value);
    }
    if !simple.contains_key("type") {
        simple.insert("x-kubernetes-preserve-unknown-fields".into(), true.into());
    }
    simple.into()
}

/// OpenAPI v2 has no alternatives. An optional value becomes the value, and documented variants
/// become one `enum`.
fn merge_alternatives(schema: &Value) -> Map<String, Value> {
    let alternatives = schema.get("anyOf").or(schema.get("oneOf"));
    let alternatives: Vec<_> = (alternatives.and_then(Value::as_array).into_iter().flatten())
        .filter(|alternative| alternative["type"] != "null")
        .map(simplify)
        .collect();
    let variants: Option<Vec<_>> = alternatives
        .iter()
        .map(|alternative| alternative["enum"].as_array().cloned())
        .collect();
    match (alternatives.as_slice(), variants) {
        ([Value::Object(only)], _) => only.clone(),
        ([first, ..], Some(variants)) => Map::from_iter([
            ("type".into(), first["type"].clone()),
            ("enum".into(), variants.concat().into()),
        ]),
        _ => Map::new(),
    }
}
