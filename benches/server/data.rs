//! Seeded clusters of any size, in the usual shape and in awkward ones.

use serde_json::{Value, json};

use crate::support::objects::*;

/// The ClusterQueue that every shape has.
pub const QUEUE: &str = "queue-0";
pub const TEAMS: usize = 50;
/// The size of `team-0`, whatever the size of the cluster.
pub const SMALL_TEAM: usize = 20;
pub const JOB_UID: &str = "kueue.x-k8s.io/job-uid";
pub const HOST: &str = "kubernetes.io/hostname";
pub const ZONE: &str = "topology.kubernetes.io/zone";

/// Each holds eight GPUs and runs one job that takes them all, so nothing pending can start.
const NODES: u32 = 5_000;
/// So many pending workloads ask for more than the queue has, whatever the size of the cluster.
const TOO_LARGE: usize = 60;
/// Finished jobs, for forecasts to learn from.
const HISTORY: usize = 200;
const PRIORITIES: [i32; 6] = [0, 0, 0, 100, 1000, -5];

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    /// One ClusterQueue, fed by 50 namespaces with one LocalQueue each.
    Plain,
    /// Up to 1,000 ClusterQueues under three levels of cohorts.
    Cohorts,
    /// Up to 5,000 namespaces.
    Namespaces,
    /// One LocalQueue for each workload.
    LocalQueues,
    /// No two pod templates alike.
    Templates,
    /// As many finished workloads as pending ones.
    Finished,
    /// Admission fair sharing on.
    FairSharing,
}

impl Shape {
    pub const ALL: [Self; 7] = [
        Self::Plain,
        Self::Cohorts,
        Self::Namespaces,
        Self::LocalQueues,
        Self::Templates,
        Self::Finished,
        Self::FairSharing,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Cohorts => "cohorts",
            Self::Namespaces => "namespaces",
            Self::LocalQueues => "local-queues",
            Self::Templates => "templates",
            Self::Finished => "finished",
            Self::FairSharing => "fair-sharing",
        }
    }

    pub fn objects(self, pending: usize) -> impl Iterator<Item = Value> {
        let finished = match self {
            Self::Finished => pending,
            _ => HISTORY,
        };
        let teams = 0..self.teams(pending);
        let own_queues = (0..pending).filter(move |_| self == Self::LocalQueues);
        let own_queues = own_queues.map(move |index| {
            let place = self.place(index, pending);
            local_queue(&place.namespace, &place.local_queue, QUEUE)
        });
        (self.cluster_scoped(pending).into_iter())
            .chain(teams.flat_map(move |index| self.team(index)))
            .chain(own_queues)
            .chain((0..NODES).flat_map(move |index| self.busy_node(index)))
            .chain((0..finished).map(finished_workload))
            .chain((0..pending).map(move |index| self.pending_workload(index, pending)))
    }

    /// Where the pending workload with this index is.
    pub fn place(self, index: usize, pending: usize) -> Place {
        let team_index = match index % (pending / SMALL_TEAM) {
            0 => 0,
            _ => 1 + index % (self.teams(pending) - 1),
        };
        Place {
            namespace: team(team_index),
            local_queue: match self {
                Self::LocalQueues => format!("own-{index}"),
                _ => "main".into(),
            },
            cluster_queue: self.cluster_queue_of(team_index),
            name: format!("job-train-{index}"),
            owner: format!("train-{index}"),
        }
    }

    /// Where some pending workloads are.
    pub fn places(self, pending: usize) -> Vec<Place> {
        let mut random = fastrand::Rng::with_seed(9);
        let place = |_| self.place(random.usize(..pending), pending);
        (0..200).map(place).collect()
    }

    fn teams(self, pending: usize) -> usize {
        match self {
            Self::Cohorts => pending.min(1_000),
            Self::Namespaces => pending.min(5_000),
            _ => TEAMS,
        }
    }

    fn cluster_queue_of(self, team_index: usize) -> String {
        match self {
            Self::Cohorts => format!("queue-{team_index}"),
            _ => QUEUE.into(),
        }
    }

    fn cluster_scoped(self, pending: usize) -> Vec<Value> {
        let mut queue = cluster_queue(QUEUE, 8 * NODES);
        let mut objects = vec![flavor(FLAVOR)];
        match self {
            Self::Cohorts => {
                queue = queue.with("/spec/cohortName", "root");
                objects.extend(cohort_tree(self.teams(pending)));
            }
            Self::FairSharing => {
                queue = queue.with("/spec/admissionScope", usage_based_admission());
                objects.push(fair_sharing_config_map());
            }
            _ => {}
        }
        objects.push(queue);
        objects
    }

    fn team(self, index: usize) -> [Value; 2] {
        let mut queue = local_queue(&team(index), "main", &self.cluster_queue_of(index));
        if self == Self::FairSharing {
            queue["status"] = fair_sharing_status(index);
        }
        [namespace(&team(index)), queue]
    }

    fn pending_workload(self, index: usize, pending: usize) -> Value {
        let mut random = fastrand::Rng::with_seed(index as u64);
        let place = self.place(index, pending);
        let created = random.i64(7_200..10_800);
        let mut job = workload_of(&place.namespace, &place.owner, &place.local_queue)
            .with("/metadata/generation", 1)
            .label("project", &format!("project-{}", random.u8(..10)))
            .created(created)
            .priority(random.choice(PRIORITIES).unwrap())
            .gpus(1 << random.u8(..4));
        if index % (pending / TOO_LARGE) == 1 {
            job = job.gpus(16 * NODES);
        }
        if self == Self::Templates {
            let toleration = json!({"key": format!("pool-{index}"), "operator": "Exists"});
            job = job
                .request("memory", &format!("{}Ki", 1_000_000 + index))
                .with("/spec/podSets/0/template/spec/tolerations", [toleration]);
        }
        if random.bool() {
            refused(job, created)
        } else {
            job
        }
    }

    /// A node, and the workload and pod that fill it. One zone is far smaller than the others, so
    /// that a spread gang fills them a few pods at a time.
    fn busy_node(self, index: u32) -> [Value; 3] {
        let (node_name, owner) = (format!("node-{index}"), format!("running-{index}"));
        let zone = if index < 10 { 0 } else { 1 + index % 2 };
        let resources = json!({"cpu": "96", "memory": "1Ti", "pods": "110", GPU: "8"});
        let node = object("v1", "Node", &node_name)
            .label(HOST, &node_name)
            .label(ZONE, &format!("zone-{zone}"))
            .with("/status/allocatable", &resources)
            .with("/status/capacity", &resources)
            .condition("Ready", true, "KubeletReady", 0);
        let team_index = 1 + index as usize % (TEAMS - 1);
        let job = workload_of(&team(team_index), &owner, "main")
            .gpus(8)
            .created(9_000);
        let pod = object("v1", "Pod", &owner)
            .in_namespace(&team(team_index))
            .owned_by_pytorch_job(&owner)
            .with("/spec", &job["spec"]["podSets"][0]["template"]["spec"])
            .with("/spec/nodeName", node_name)
            .with("/status/phase", "Running");
        [
            node,
            job.admitted(&self.cluster_queue_of(team_index), 10_000),
            pod,
        ]
    }
}

pub struct Place {
    pub namespace: String,
    pub local_queue: String,
    pub cluster_queue: String,
    pub name: String,
    /// The name of its PyTorchJob.
    pub owner: String,
}

pub fn team(index: usize) -> String {
    format!("team-{index}")
}

/// The Workload of a PyTorchJob, labelled as Kueue labels it.
pub fn workload_of(namespace: &str, job: &str, local_queue: &str) -> Value {
    workload(namespace, &format!("job-{job}"), local_queue)
        .with("/metadata/uid", uid((namespace, job)))
        .owned_by_pytorch_job(job)
        .label(JOB_UID, &uid(job))
}

pub fn usage_based_admission() -> Value {
    json!({"admissionMode": "UsageBasedAdmissionFairSharing"})
}

pub fn fair_sharing_config_map() -> Value {
    kueue_config_map(&json!({
        "apiVersion": "config.kueue.x-k8s.io/v1beta2",
        "kind": "Configuration",
        "admissionFairSharing": {"usageHalfLifeTime": "168h", "usageSamplingInterval": "5m"},
    }))
}

/// The status of a LocalQueue that has consumed this many GPUs.
pub fn fair_sharing_status(gpus: usize) -> Value {
    json!({"fairSharing": {"weightedShare": 0, "admissionFairSharingStatus": {
        "consumedResources": {GPU: gpus.to_string()},
        "lastUpdate": time(10_800),
    }}})
}

/// Adds the status that Kueue leaves on a workload for which it found no quota.
fn refused(job: Value, seconds: i64) -> Value {
    let requests = job.pointer(&format!("{CONTAINER}/resources/requests"));
    let requests = requests.unwrap().clone();
    let message = format!(
        "couldn't assign flavors to pod set main: \
         insufficient unused quota for {GPU} in flavor {FLAVOR}, {} more needed",
        requests[GPU].as_str().unwrap(),
    );
    job.condition("QuotaReserved", false, "Pending", seconds)
        .with("/status/conditions/0/message", message)
        .with("/status/conditions/0/observedGeneration", 1)
        .with(
            "/status/resourceRequests/-",
            json!({"name": "main", "resources": requests}),
        )
}

/// Queues that own no GPUs and borrow from the root, ten to a group and ten groups to a division.
fn cohort_tree(queues: usize) -> Vec<Value> {
    let child = |name: String, parent: String| cohort(&name).with("/spec/parentName", parent);
    let divisions = (0..10).map(|i| child(format!("division-{i}"), "root".into()));
    let groups = (0..100).map(|i| child(format!("group-{i}"), format!("division-{}", i / 10)));
    let queues = (1..queues).map(|i| {
        cluster_queue(&format!("queue-{i}"), 0)
            .with("/spec/cohortName", format!("group-{}", i / 10))
    });
    divisions.chain(groups).chain(queues).collect()
}

fn finished_workload(index: usize) -> Value {
    let mut random = fastrand::Rng::with_seed(!index as u64);
    let started = random.i64(0..3_600);
    workload_of(
        &team(1 + index % (TEAMS - 1)),
        &format!("done-{index}"),
        "main",
    )
    .gpus(1 << random.u8(..4))
    .created(started)
    .admitted(QUEUE, started)
    .finished(started + random.i64(60..3_600))
}
