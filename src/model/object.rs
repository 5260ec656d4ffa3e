//! Every kind of object that we read.

use std::{fmt, sync::Arc};

use serde::de::DeserializeOwned;

use super::{
    ClusterQueue, Cohort, ConfigMap, Deployment, DeviceClass, LimitRange, LocalQueue, Meta,
    Namespace, PriorityClass, ResourceFlavor, RuntimeClass, Topology, Workload, api_group,
    node::Node,
    pod::{PersistentVolumeClaim, Pod, Service},
    training::{JobSet, TrainingRuntime},
};

/// Kueue's API group.
pub const KUEUE: &str = "kueue.x-k8s.io";
const TRAINER: &str = "trainer.kubeflow.org";

/// Why an object could not be read: the path of the field, and the cause.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct InvalidObject(String);

impl From<serde_path_to_error::Error<serde_json::Error>> for InvalidObject {
    fn from(error: serde_path_to_error::Error<serde_json::Error>) -> Self {
        // The position is within our own copy of the object, which nobody else sees.
        let text = error.to_string();
        let cause = text
            .rsplit_once(" at line 1 column ")
            .map_or(&*text, |(cause, _)| cause);
        Self(cause.to_owned())
    }
}

fn decode<T: DeserializeOwned>(json: &str) -> Result<T, InvalidObject> {
    // Keeping track of the path is slow, so it is done only to name a fault.
    serde_json::from_str(json).or_else(|_| {
        let json = &mut serde_json::Deserializer::from_str(json);
        Ok(serde_path_to_error::deserialize(json)?)
    })
}

macro_rules! kinds {
    ($($kind:ident($type:ty): $group:expr, $plural:literal, namespaced: $namespaced:literal;)*) => {
        /// Listed so that an object comes after those that it refers to.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Kind {
            $($kind,)*
        }

        #[derive(Clone, Debug)]
        pub enum Object {
            $($kind(Arc<$type>),)*
        }

        impl Kind {
            pub const ALL: &[Self] = &[$(Self::$kind,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$kind => stringify!($kind),)* }
            }

            pub fn group(self) -> &'static str {
                match self { $(Self::$kind => $group,)* }
            }

            pub fn plural(self) -> &'static str {
                match self { $(Self::$kind => $plural,)* }
            }

            pub fn is_namespaced(self) -> bool {
                match self { $(Self::$kind => $namespaced,)* }
            }

            /// Reads an object of this kind from its JSON.
            pub fn decode(self, json: &str) -> Result<Object, InvalidObject> {
                Ok(match self {
                    $(Self::$kind => Object::$kind(Arc::new(decode(json)?)),)*
                })
            }
        }

        impl Object {
            pub fn kind(&self) -> Kind {
                match self { $(Self::$kind(_) => Kind::$kind,)* }
            }

            pub fn meta(&self) -> &Meta {
                match self { $(Self::$kind(object) => &object.meta,)* }
            }
        }
    };
}

kinds! {
    ConfigMap(ConfigMap): "", "configmaps", namespaced: true;
    Deployment(Deployment): "apps", "deployments", namespaced: true;
    Namespace(Namespace): "", "namespaces", namespaced: false;
    LimitRange(LimitRange): "", "limitranges", namespaced: true;
    RuntimeClass(RuntimeClass): "node.k8s.io", "runtimeclasses", namespaced: false;
    PriorityClass(PriorityClass): "scheduling.k8s.io", "priorityclasses", namespaced: false;
    WorkloadPriorityClass(PriorityClass): KUEUE, "workloadpriorityclasses", namespaced: false;
    DeviceClass(DeviceClass): "resource.k8s.io", "deviceclasses", namespaced: false;
    Topology(Topology): KUEUE, "topologies", namespaced: false;
    ResourceFlavor(ResourceFlavor): KUEUE, "resourceflavors", namespaced: false;
    Cohort(Cohort): KUEUE, "cohorts", namespaced: false;
    ClusterQueue(ClusterQueue): KUEUE, "clusterqueues", namespaced: false;
    LocalQueue(LocalQueue): KUEUE, "localqueues", namespaced: true;
    Workload(Workload): KUEUE, "workloads", namespaced: true;
    Node(Node): "", "nodes", namespaced: false;
    Pod(Pod): "", "pods", namespaced: true;
    Service(Service): "", "services", namespaced: true;
    PersistentVolumeClaim(PersistentVolumeClaim): "", "persistentvolumeclaims", namespaced: true;
    ClusterTrainingRuntime(TrainingRuntime): TRAINER, "clustertrainingruntimes", namespaced: false;
    TrainingRuntime(TrainingRuntime): TRAINER, "trainingruntimes", namespaced: true;
    JobSet(JobSet): "jobset.x-k8s.io", "jobsets", namespaced: true;
}

impl Kind {
    /// The kind that an object's `apiVersion` and `kind` name, in any version.
    pub fn of(api_version: &str, kind: &str) -> Option<Self> {
        let group = api_group(api_version);
        Self::ALL
            .iter()
            .copied()
            .find(|known| known.name() == kind && known.group() == group)
    }
}

/// As RBAC and kubectl name it: `workloads.kueue.x-k8s.io`.
impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.group() {
            "" => f.write_str(self.plural()),
            group => write!(f, "{}.{group}", self.plural()),
        }
    }
}
