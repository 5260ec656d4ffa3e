//! Objects as the changes that a watch would bring.

use queuelens::model::{Change, Kind};
use serde_json::Value;

pub fn apply(object: &Value) -> Change {
    let text = |field: &str| object[field].as_str().unwrap();
    let kind = Kind::of(text("apiVersion"), text("kind")).unwrap();
    Change::Apply(kind.decode(&object.to_string()).unwrap())
}
