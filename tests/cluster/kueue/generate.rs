//! Seeded clusters that use every part of Kueue's quota arithmetic.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::objects::*;

const NAMESPACES: [&str; 3] = ["plain", "defaulted", "bounded"];
const QUEUES: usize = 8;
/// A flavor with a taint, one that tolerates its own, and one whose taint is only a preference.
const GPU_FLAVORS: [&str; 3] = ["spot", "h100", "a100"];
const CPU_FLAVORS: [&str; 2] = ["east", "west"];
const SLICE: &str = "nvidia.com/mig-1g.10gb";
const CREDITS: &str = "example.com/credits";

/// The part of Kueue's Configuration that changes requests.
pub fn resources() -> Value {
    json!({
        "excludeResourcePrefixes": ["rdma/", "ephemeral-storage"],
        "transformations": [
            {"input": SLICE, "strategy": "Replace", "outputs": {GPU: "250m", CREDITS: "1"}},
            {"input": GPU, "strategy": "Retain", "outputs": {CREDITS: "4"}},
            {"input": "example.com/cores", "strategy": "Replace", "multiplyBy": GPU,
             "outputs": {CREDITS: "500m"}},
        ],
    })
}

pub fn cluster(seed: u64, workloads: usize) -> Vec<Value> {
    let mut dice = Dice(Rng::with_seed(seed));
    let mut objects = surroundings();
    for (name, parent) in [
        ("root", None),
        ("left", Some("root")),
        ("leaf", Some("left")),
    ] {
        objects.push(dice.cohort(name, parent));
    }
    for number in 0..QUEUES {
        let name = format!("queue-{number}");
        objects.push(dice.cluster_queue(&name, number));
        objects.extend(NAMESPACES.map(|namespace| local_queue(namespace, &name, &name)));
    }
    objects.extend((0..workloads).map(|number| dice.workload(number)));
    objects
}

fn surroundings() -> Vec<Value> {
    let taint = |key, effect| json!([{"key": key, "value": "7", "effect": effect}]);
    let labelled = |name, key: &str| flavor(name).with("/spec/nodeLabels", json!({key: name}));
    let limit_range = |namespace, name, limits| {
        let range = object("v1", "LimitRange", name).in_namespace(namespace);
        range.with("/spec/limits", limits)
    };
    let defaults = json!([{
        "type": "Container",
        "default": {"cpu": "6"},
        "defaultRequest": {"cpu": "1500m", "memory": "3Gi"},
    }]);
    let bounds = json!([
        {"type": "Container", "max": {"memory": "16Gi"}, "min": {"cpu": "400m"}},
        {"type": "Pod", "max": {"cpu": "9"}},
    ]);
    vec![
        namespace("plain").label("tier", "gold"),
        namespace("defaulted").label("tier", "gold"),
        namespace("bounded"),
        limit_range("defaulted", "defaults", defaults),
        limit_range("bounded", "bounds", bounds),
        object("node.k8s.io/v1", "RuntimeClass", "sandbox")
            .with("/handler", "sandbox")
            .with(
                "/overhead/podFixed",
                json!({"cpu": "250m", "memory": "120Mi"}),
            ),
        labelled("spot", "model").with("/spec/nodeTaints", taint("spot", "NoSchedule")),
        labelled("h100", "model")
            .with("/spec/nodeTaints", taint("gpu", "NoExecute"))
            .with(
                "/spec/tolerations",
                json!([{"key": "gpu", "operator": "Exists"}]),
            ),
        labelled("a100", "model").with("/spec/nodeTaints", taint("old", "PreferNoSchedule")),
        labelled("east", "zone"),
        labelled("west", "zone"),
        flavor("budget"),
    ]
}

struct Dice(Rng);

impl Dice {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        self.0.choice(choices).unwrap().clone()
    }

    fn one_in(&mut self, times: u32) -> bool {
        self.0.u32(..times) == 0
    }

    fn cohort(&mut self, name: &str, parent: Option<&str>) -> Value {
        let has_parent = parent.is_some();
        let groups = [
            self.group(&GPU_FLAVORS, &[GPU], has_parent),
            self.group(&CPU_FLAVORS[..1], &["cpu", "memory"], has_parent),
        ];
        let cohort = cohort(name).with("/spec/resourceGroups", groups);
        match parent {
            Some(parent) => cohort.with("/spec/parentName", parent),
            None => cohort,
        }
    }

    fn cluster_queue(&mut self, name: &str, number: usize) -> Value {
        // No object describes the cohort `implicit`.
        let cohorts = [
            "leaf", "leaf", "left", "left", "root", "implicit", "implicit", "",
        ];
        let (cohort, shares) = (cohorts[number], !cohorts[number].is_empty());
        let mut gpu_flavors = GPU_FLAVORS;
        self.0.shuffle(&mut gpu_flavors);
        let gpu_flavors = &gpu_flavors[..self.0.usize(1..=3)];
        let general = &["cpu", "memory", "pods"][..self.0.usize(2..=3)];
        let mut groups = vec![self.group(&["budget"], &[CREDITS], shares)];
        if self.one_in(2) {
            groups.push(self.group(gpu_flavors, &[general, &[GPU]].concat(), shares));
        } else {
            groups.push(self.group(&CPU_FLAVORS, general, shares));
            groups.push(self.group(gpu_flavors, &[GPU], shares));
        }
        let mut spec = json!({
            "resourceGroups": groups,
            "queueingStrategy": if number == 3 { "StrictFIFO" } else { "BestEffortFIFO" },
            "namespaceSelector": if number == 5 { json!({"matchLabels": {"tier": "gold"}}) } else { json!({}) },
            "flavorFungibility": {"whenCanBorrow": self.pick(&["MayStopSearch", "TryNextFlavor"])},
        });
        if shares {
            spec["cohortName"] = cohort.into();
        }
        object(KUEUE, "ClusterQueue", name).with("/spec", spec)
    }

    fn group(&mut self, flavors: &[&str], resources: &[&str], shares: bool) -> Value {
        let flavors = flavors.iter().map(|flavor| {
            let quotas = resources
                .iter()
                .map(|resource| self.quota(resource, shares));
            json!({"name": flavor, "resources": quotas.collect::<Vec<_>>()})
        });
        json!({"coveredResources": resources, "flavors": flavors.collect::<Vec<_>>()})
    }

    fn quota(&mut self, resource: &str, shares: bool) -> Value {
        let (most, unit) = match resource {
            "cpu" => (40, ""),
            "memory" => (160, "Gi"),
            CREDITS => (120, ""),
            _ => (12, ""),
        };
        let nominal = self.0.u32(most / 8..=most);
        let mut quota = json!({"name": resource, "nominalQuota": format!("{nominal}{unit}")});
        for limit in ["borrowingLimit", "lendingLimit"] {
            if shares && self.one_in(2) {
                quota[limit] = format!("{}{unit}", self.0.u32(..=nominal)).into();
            }
        }
        quota
    }

    fn workload(&mut self, number: usize) -> Value {
        let names = &["main", "workers", "helpers"][..self.pick(&[1, 1, 1, 2, 2, 3])];
        let mut pod_sets: Vec<_> = names.iter().map(|name| self.pod_set(name)).collect();
        let last = pod_sets.last_mut().unwrap();
        let count = last["count"].as_u64().unwrap();
        let mut workload = object(KUEUE, "Workload", &format!("job-{number:03}"));
        if count > 1 && self.one_in(4) {
            last["minCount"] = self.0.u64(1..count).into();
        } else if count > 1 && self.one_in(8) {
            workload["status"] = json!({"reclaimablePods": [{"name": last["name"], "count": 1}]});
        }
        workload
            .in_namespace(self.pick(&NAMESPACES))
            .created(self.0.i64(0..60))
            .priority(self.pick(&[0, 0, 100]))
            .with(
                "/spec/queueName",
                format!("queue-{}", self.0.usize(..QUEUES)),
            )
            .with("/spec/podSets", pod_sets)
    }

    fn pod_set(&mut self, name: &str) -> Value {
        let mut pod = json!({"containers": [self.container("main", true)]});
        for name in ["first", "second"] {
            if self.one_in(8) {
                let mut container = self.container(name, false);
                if self.one_in(2) {
                    container["restartPolicy"] = "Always".into();
                }
                pod = pod.with("/initContainers/-", container);
            }
        }
        let rule = |key, operator, values: &[&str]| json!({"matchExpressions": [{"key": key, "operator": operator, "values": values}]});
        let terms = [
            json!([rule("model", "In", &["h100", "a100"])]),
            json!([rule("model", "NotIn", &["h100"])]),
            json!([rule("model", "In", &["l4"]), rule("rack", "In", &["1"])]),
            json!([rule("zone", "DoesNotExist", &[])]),
        ];
        let tolerations = [
            json!({"key": "spot", "operator": "Exists"}),
            json!({"key": "spot", "value": "7", "effect": "NoSchedule"}),
            json!({"key": "spot", "value": "8"}),
            json!({"key": "spot", "operator": "Gt", "value": "5"}),
            json!({"operator": "Exists"}),
        ];
        let selectors = [
            json!({"model": "h100"}),
            json!({"zone": "west"}),
            json!({"disk": "ssd"}),
        ];
        let affinity = "/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms";
        for (odds, pointer, value) in [
            (8, affinity, self.pick(&terms)),
            (2, "/tolerations/-", self.pick(&tolerations)),
            (8, "/nodeSelector", self.pick(&selectors)),
            (6, "/runtimeClassName", json!("sandbox")),
            (20, "/overhead", json!({"cpu": "100m"})),
            (12, "/resources", json!({"limits": {"cpu": "7"}})),
        ] {
            if self.one_in(odds) {
                pod = pod.with(pointer, value);
            }
        }
        json!({"name": name, "count": self.pick(&[1, 1, 2, 3, 4, 8]), "template": {"spec": pod}})
    }

    fn container(&mut self, name: &str, has_devices: bool) -> Value {
        let mut container = json!({"name": name});
        for (odds, resource, quantities) in [
            (
                1,
                "cpu",
                &[
                    "500m", "1", "1", "2", "2", "3", "4", "1000500u", "300m", "8",
                ][..],
            ),
            (2, "memory", &["2Gi", "4Gi", "8Gi", "5G", "1.5Gi", "20Gi"]),
            (2, GPU, &["0", "1", "1", "2", "4"]),
            (8, SLICE, &["1", "3", "5"]),
            (10, "example.com/cores", &["3"]),
            (10, "rdma/hca", &["1"]),
            (40, "example.com/fpga", &["0", "1"]),
        ] {
            let is_device = resource.contains('/');
            if self.one_in(odds) && (has_devices || !is_device) {
                let side = if is_device || self.one_in(5) {
                    "limits"
                } else {
                    "requests"
                };
                container["resources"][side][resource] = self.pick(quantities).into();
            }
        }
        if self.one_in(30) {
            container["resources"]["limits"]["cpu"] = "1".into();
        }
        container
    }
}
