//! The scheduler's model, filled from objects as the server fills it.

use std::sync::Arc;

use queuelens::explain::Explainer;
use queuelens::model::{Change, Coverage, Kind, Object};
use queuelens::queue::Overrides;
use queuelens::store::{Clock, Writer};
use serde_json::Value;

/// A writer that has listed these objects, and found no others.
pub fn writer(objects: impl IntoIterator<Item = Value>) -> Writer {
    let objects: Vec<_> = objects.into_iter().map(|object| decode(&object)).collect();
    let mut writer = Writer::new(Overrides::default(), Coverage::default(), Clock::Running);
    for &kind in Kind::ALL {
        if !matches!(kind, Kind::Node | Kind::Pod) {
            let listed = objects.iter().filter(|object| object.kind() == kind);
            writer.apply([Change::Replace(kind, listed.cloned().collect())]);
        }
    }
    writer
}

pub fn explainer(writer: &Writer) -> Explainer {
    writer.state().explainer(Arc::default())
}

pub fn decode(object: &Value) -> Object {
    let [version, kind] = ["apiVersion", "kind"].map(|key| object[key].as_str().unwrap());
    let kind = Kind::of(version, kind).unwrap();
    kind.decode(&object.to_string()).unwrap()
}
