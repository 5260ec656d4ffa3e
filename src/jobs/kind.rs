//! The kinds that Kueue queues.

use serde_json::Value;

use super::{
    end::{self, End},
    field::Field,
    pod_sets::{self, PodSets},
};
use crate::model::api_group;

#[derive(Debug)]
pub struct JobKind {
    /// The version that Kueue reads.
    pub api_version: &'static str,
    pub name: &'static str,
    pub short_names: &'static [&'static str],
    /// Its name in the Configuration's `integrations.frameworks`.
    pub framework: &'static str,
    pub(super) hold: HoldMethod,
    pub(super) end: fn(&Value) -> Option<End>,
    pub(super) pod_sets: fn(&Field<'_>) -> PodSets,
}

/// How Kueue keeps a job from running until it is admitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum HoldMethod {
    /// It sets the field at this JSON pointer.
    Suspend(&'static str),
    /// It gives the pod a scheduling gate.
    Gate,
    /// It gates the pods that the job's controller makes.
    GatePods,
}

const SPEC: HoldMethod = HoldMethod::Suspend("/spec/suspend");
const RUN_POLICY: HoldMethod = HoldMethod::Suspend("/spec/runPolicy/suspend");
const RAY_CLUSTER: HoldMethod = HoldMethod::Suspend("/spec/rayClusterConfig/suspend");

macro_rules! kinds {
    ($($name:literal $short:tt: $version:literal, $framework:literal, $hold:expr, $end:ident, $($pod_sets:ident)::+;)*) => {
        pub static KINDS: &[JobKind] = &[$(JobKind {
            api_version: $version,
            name: $name,
            short_names: &$short,
            framework: $framework,
            hold: $hold,
            end: end::$end,
            pod_sets: pod_sets::$($pod_sets)::+,
        },)*];
    };
}

// A job comes before the kinds that it makes, which often have its name.
kinds! {
    "AppWrapper" ["aw"]: "workload.codeflare.dev/v1beta2", "workload.codeflare.dev/appwrapper", SPEC, of_app_wrapper, app_wrapper;
    "TrainJob" []: "trainer.kubeflow.org/v1alpha1", "trainer.kubeflow.org/trainjob", SPEC, by_conditions, train_job;
    "JobSet" ["js"]: "jobset.x-k8s.io/v1alpha2", "jobset.x-k8s.io/jobset", SPEC, by_conditions, job_set;
    "PyTorchJob" []: "kubeflow.org/v1", "kubeflow.org/pytorchjob", RUN_POLICY, by_conditions, kubeflow::pytorch;
    "TFJob" []: "kubeflow.org/v1", "kubeflow.org/tfjob", RUN_POLICY, by_conditions, kubeflow::tensorflow;
    "XGBoostJob" []: "kubeflow.org/v1", "kubeflow.org/xgboostjob", RUN_POLICY, by_conditions, kubeflow::xgboost;
    "PaddleJob" []: "kubeflow.org/v1", "kubeflow.org/paddlejob", RUN_POLICY, by_conditions, kubeflow::paddle;
    "JAXJob" []: "kubeflow.org/v1", "kubeflow.org/jaxjob", RUN_POLICY, by_conditions, kubeflow::jax;
    "MPIJob" []: "kubeflow.org/v2beta1", "kubeflow.org/mpijob", RUN_POLICY, by_conditions, kubeflow::mpi;
    "RayJob" []: "ray.io/v1", "ray.io/rayjob", SPEC, of_ray_job, ray::job;
    "RayService" []: "ray.io/v1", "ray.io/rayservice", RAY_CLUSTER, never, ray::service;
    "RayCluster" []: "ray.io/v1", "ray.io/raycluster", SPEC, never, ray::cluster;
    "SparkApplication" ["sparkapp"]: "sparkoperator.k8s.io/v1beta2", "sparkoperator.k8s.io/sparkapplication", SPEC, of_spark_application, spark::application;
    "LeaderWorkerSet" ["lws"]: "leaderworkerset.x-k8s.io/v1", "leaderworkerset.x-k8s.io/leaderworkerset", HoldMethod::GatePods, never, leader_worker_set;
    "StatefulSet" ["sts"]: "apps/v1", "statefulset", HoldMethod::GatePods, never, stateful_set;
    "Deployment" ["deploy"]: "apps/v1", "deployment", HoldMethod::GatePods, never, deployment;
    "Job" []: "batch/v1", "batch/job", SPEC, by_conditions, job;
    "Pod" ["po"]: "v1", "pod", HoldMethod::Gate, of_pod, pods::single;
}

impl JobKind {
    /// The kind that an object's `apiVersion` and `kind` name, in any version.
    pub fn of(api_version: &str, kind: &str) -> Option<&'static Self> {
        let group = api_group(api_version);
        KINDS
            .iter()
            .find(|known| known.name == kind && known.group() == group)
    }

    /// The kind that kubectl would take a word such as `jobs` or `sts` for.
    pub fn named(word: &str) -> Option<&'static Self> {
        let word = word.to_lowercase();
        KINDS.iter().find(|kind| {
            kind.name.eq_ignore_ascii_case(&word)
                || kind.plural() == word
                || kind.short_names.contains(&&*word)
        })
    }

    pub fn group(&self) -> &'static str {
        api_group(self.api_version)
    }

    pub fn plural(&self) -> String {
        self.name.to_lowercase() + "s"
    }

    /// Whether Kueue holds its pods one by one, rather than suspending it.
    pub fn is_made_of_gated_pods(&self) -> bool {
        self.hold == HoldMethod::GatePods
    }
}
