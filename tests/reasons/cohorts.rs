//! Seeded trees of cohorts that use every setting of Kueue's scheduler, and workloads for them.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::objects::*;

const GPU_FLAVORS: [&str; 3] = ["h100", "a100", "l4"];
const CPU_FLAVORS: [&str; 2] = ["east", "west"];

pub fn flavors() -> impl Iterator<Item = Value> {
    GPU_FLAVORS.into_iter().chain(CPU_FLAVORS).map(flavor)
}

pub fn configuration(fair_sharing: bool) -> Value {
    let mut settings = json!({
        "apiVersion": "config.kueue.x-k8s.io/v1beta2",
        "kind": "Configuration",
    });
    if fair_sharing {
        let strategies = ["LessThanOrEqualToFinalShare", "LessThanInitialShare"];
        settings["fairSharing"] = json!({"preemptionStrategies": strategies});
    }
    settings
}

/// Queues that share quota. Their workloads are in a namespace of the tree's name.
pub struct Tree {
    pub name: String,
    pub objects: Vec<Value>,
    pub queues: Vec<String>,
    pub dice: Rng,
    /// The resources and flavors of each resource group.
    groups: Vec<(&'static [&'static str], &'static [&'static str])>,
    /// What its workloads ask of each pod. It is short, so that twins are common.
    sizes: Vec<(u32, u32)>,
    arrivals: i64,
}

impl Tree {
    pub fn new(name: &str, seed: u64) -> Self {
        let mut dice = Rng::with_seed(seed);
        let gpu_flavors = &GPU_FLAVORS[..dice.usize(1..=3)];
        let groups = if dice.u32(..4) == 0 {
            vec![(&["cpu"][..], &CPU_FLAVORS[..]), (&[GPU], gpu_flavors)]
        } else {
            vec![(&["cpu", GPU][..], gpu_flavors)]
        };
        let mut tree = Self {
            name: name.into(),
            objects: vec![namespace(name)],
            queues: Vec::new(),
            sizes: (0..4).map(|_| (dice.u32(1..=4), dice.u32(1..=3))).collect(),
            dice,
            groups,
            arrivals: 0,
        };
        // With none, the queues only name their cohort.
        let described = tree.pick(&[0, 0, 1, 2, 3, 4]);
        for number in 0..described {
            tree.add_cohort(number);
        }
        for number in 0..tree.dice.usize(2..=5) {
            let cohort = tree.dice.usize(..described.max(1));
            tree.add_queue(number, cohort);
        }
        tree
    }

    /// The next workload to arrive, a second after the last.
    pub fn workload(&mut self) -> Value {
        self.arrivals += 1;
        let mut pod_sets = vec![self.pod_set("main")];
        if self.one_in(5) {
            pod_sets.push(self.pod_set("workers"));
        }
        if self.one_in(6) {
            let last = pod_sets.last_mut().unwrap();
            last["count"] = self.dice.u32(3..=6).into();
            last["minCount"] = self.dice.u32(1..=2).into();
        }
        let queue = self.dice.usize(..self.queues.len());
        object(KUEUE, "Workload", &format!("job-{:02}", self.arrivals))
            .in_namespace(&self.name)
            .created(self.arrivals)
            .priority(self.pick(&[0, 0, 10, 20, 30]))
            .with("/spec/queueName", &self.queues[queue])
            .with("/spec/podSets", pod_sets)
    }

    fn pod_set(&mut self, name: &str) -> Value {
        let (cpus, gpus) = self.sizes[self.dice.usize(..self.sizes.len())];
        let mut requests = json!({"cpu": cpus.to_string(), GPU: gpus.to_string()});
        if self.one_in(10) {
            requests.as_object_mut().unwrap().remove(GPU);
        }
        let container = json!({"name": "main", "resources": {"requests": requests}});
        let template = json!({"spec": {"containers": [container]}});
        json!({"name": name, "count": self.pick(&[1, 1, 1, 2]), "template": template})
    }

    fn add_cohort(&mut self, number: usize) {
        let mut cohort = cohort(&self.cohort_name(number));
        if number > 0 {
            let parent = self.dice.usize(..number);
            cohort["spec"]["parentName"] = self.cohort_name(parent).into();
            cohort["spec"]["fairSharing"] = self.weight();
        }
        if self.one_in(2) {
            cohort["spec"]["resourceGroups"] = self.resource_groups(2, number > 0);
        }
        self.objects.push(cohort);
    }

    fn add_queue(&mut self, number: usize, cohort: usize) {
        let name = format!("{}-queue-{number}", self.name);
        let spec = json!({
            "cohortName": self.cohort_name(cohort),
            "namespaceSelector": {},
            "queueingStrategy": if self.one_in(4) { "StrictFIFO" } else { "BestEffortFIFO" },
            "resourceGroups": self.resource_groups(4, true),
            "preemption": self.preemption(),
            "flavorFungibility": self.fungibility(),
            "fairSharing": self.weight(),
        });
        let queue = object(KUEUE, "ClusterQueue", &name).with("/spec", spec);
        self.objects.push(queue);
        self.objects.push(local_queue(&self.name, &name, &name));
        self.queues.push(name);
    }

    fn cohort_name(&self, number: usize) -> String {
        format!("{}-cohort-{number}", self.name)
    }

    fn preemption(&mut self) -> Value {
        let within = self.pick(&["Never", "LowerPriority", "LowerOrNewerEqualPriority"]);
        let reclaim = self.pick(&["Never", "LowerPriority", "Any", "Any"]);
        let mut policies = json!({"withinClusterQueue": within, "reclaimWithinCohort": reclaim});
        if reclaim != "Never" && self.one_in(2) {
            policies["borrowWithinCohort"] = json!({"policy": "LowerPriority"});
            if self.one_in(2) {
                policies["borrowWithinCohort"]["maxPriorityThreshold"] = self.pick(&[0, 10]).into();
            }
        }
        policies
    }

    fn fungibility(&mut self) -> Value {
        let policies = ["MayStopSearch", "TryNextFlavor"];
        let [borrow, preempt] = [self.pick(&policies), self.pick(&policies)];
        let mut fungibility = json!({"whenCanBorrow": borrow, "whenCanPreempt": preempt});
        // Kueue allows a preference only where both go on.
        if borrow == "TryNextFlavor" && preempt == "TryNextFlavor" {
            let preferences = ["BorrowingOverPreemption", "PreemptionOverBorrowing"];
            fungibility["preference"] = self.pick(&preferences).into();
        }
        fungibility
    }

    fn weight(&mut self) -> Value {
        json!({"weight": self.pick(&["0", "500m", "1", "1", "1", "2", "3"])})
    }

    fn resource_groups(&mut self, most_gpus: u32, has_parent: bool) -> Value {
        let mut groups = Vec::new();
        for (resources, names) in self.groups.clone() {
            let mut names = names.to_vec();
            self.dice.shuffle(&mut names);
            if names.len() > 1 && self.one_in(4) {
                names.pop();
            }
            let mut flavors = Vec::new();
            for name in names {
                let quota = |resource: &&str| {
                    let most = most_gpus * if *resource == GPU { 1 } else { 3 };
                    self.quota(resource, most, has_parent)
                };
                let quotas: Vec<_> = resources.iter().map(quota).collect();
                flavors.push(json!({"name": name, "resources": quotas}));
            }
            groups.push(json!({"coveredResources": resources, "flavors": flavors}));
        }
        groups.into()
    }

    fn quota(&mut self, resource: &str, most: u32, has_parent: bool) -> Value {
        let nominal = self.dice.u32(..=most);
        let mut quota = json!({"name": resource, "nominalQuota": nominal.to_string()});
        if has_parent && self.one_in(5) {
            quota["borrowingLimit"] = self.dice.u32(..=most).to_string().into();
        }
        if has_parent && self.one_in(5) {
            quota["lendingLimit"] = self.dice.u32(..=nominal).to_string().into();
        }
        quota
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *self.dice.choice(choices).unwrap()
    }

    fn one_in(&mut self, times: u32) -> bool {
        self.dice.u32(..times) == 0
    }
}
