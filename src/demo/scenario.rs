//! Who works in the demo's cluster, and on what.

use fastrand::Rng;

/// A stream of similar jobs into one LocalQueue.
pub struct Team {
    pub namespace: &'static str,
    pub local_queue: &'static str,
    pub cluster_queue: &'static str,
    pub projects: &'static [&'static str],
    /// Pods, and GPUs for each. One is picked at random.
    pub sizes: &'static [(u32, u32)],
    pub median_minutes: f64,
    /// How many wait at the start. It never submits more while twice as many do.
    pub backlog: usize,
    pub jobs_per_hour: f64,
}

const MIXED: &[(u32, u32)] = &[(1, 1), (1, 2), (1, 2), (1, 4), (1, 4), (1, 8), (2, 4)];
const SMALL: &[(u32, u32)] = &[(1, 1), (1, 1), (1, 1), (1, 2)];

pub const TEAMS: &[Team] = &[
    Team {
        namespace: "vision",
        local_queue: "training",
        cluster_queue: "research",
        projects: &["segment", "depth", "detector", "clip-tune"],
        sizes: MIXED,
        median_minutes: 14.0,
        backlog: 60,
        jobs_per_hour: 64.0,
    },
    Team {
        namespace: "speech",
        local_queue: "training",
        cluster_queue: "research",
        projects: &["asr", "vocoder", "diarize"],
        sizes: MIXED,
        median_minutes: 10.0,
        backlog: 45,
        jobs_per_hour: 60.0,
    },
    Team {
        namespace: "robotics",
        local_queue: "training",
        cluster_queue: "research",
        projects: &["grasp", "sim2real", "policy"],
        sizes: MIXED,
        median_minutes: 20.0,
        backlog: 25,
        jobs_per_hour: 24.0,
    },
    Team {
        namespace: "language",
        local_queue: "pretraining",
        cluster_queue: "pretraining",
        projects: &["ablation", "long-context", "moe"],
        sizes: &[(1, 8), (2, 8), (2, 8), (4, 8), (8, 8)],
        median_minutes: 25.0,
        backlog: 18,
        jobs_per_hour: 9.0,
    },
    Team {
        namespace: "ranking",
        local_queue: "retrain",
        cluster_queue: "production",
        projects: &["embeddings", "reranker"],
        sizes: &[(1, 2), (1, 4)],
        median_minutes: 12.0,
        backlog: 1,
        jobs_per_hour: 24.0,
    },
    Team {
        namespace: "language",
        local_queue: "evals",
        cluster_queue: "evaluation",
        projects: &["eval-code", "eval-math", "eval-safety"],
        sizes: SMALL,
        median_minutes: 3.0,
        backlog: 50,
        jobs_per_hour: 320.0,
    },
    Team {
        namespace: "vision",
        local_queue: "evals",
        cluster_queue: "evaluation",
        projects: &["benchmark", "export"],
        sizes: SMALL,
        median_minutes: 4.0,
        backlog: 20,
        jobs_per_hour: 120.0,
    },
];

/// An accelerator, how many nodes have it, and how many GPUs each has.
pub const NODE_POOLS: [(&str, u32, u32); 3] = [("h100", 28, 8), ("a100", 22, 8), ("l4", 12, 4)];

pub const PRIORITIES: [(&str, i32); 3] = [("low", 0), ("normal", 100), ("high", 1000)];

/// A job as its owner wrote it.
#[derive(Clone)]
pub struct DemoJob {
    pub namespace: &'static str,
    pub local_queue: &'static str,
    pub name: String,
    pub project: &'static str,
    pub priority: (&'static str, i32),
    pub pods: u32,
    pub gpus_per_pod: u32,
    /// The accelerator that its node selector names, if any.
    pub accelerator: Option<&'static str>,
    pub runtime_seconds: i64,
    pub variant: Option<Variant>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Variant {
    TrainJob,
    Gated,
    Deactivated,
}

impl Team {
    pub fn usual_flavor(&self) -> &'static str {
        match self.cluster_queue {
            "pretraining" => "h100",
            "evaluation" => "l4",
            _ => "a100",
        }
    }

    pub fn job(&self, number: u32, random: &mut Rng) -> DemoJob {
        let project = self.projects[random.usize(..self.projects.len())];
        let (pods, gpus_per_pod) = self.sizes[random.usize(..self.sizes.len())];
        // Roughly log-normal, as real runtimes are.
        let spread = (0..3).map(|_| random.f64() - 0.5).sum::<f64>() * 1.3;
        let needs_h100 = self.cluster_queue == "research" && random.u8(..5) == 0;
        DemoJob {
            namespace: self.namespace,
            local_queue: self.local_queue,
            name: format!("{project}-{number}"),
            project,
            priority: PRIORITIES[match random.u8(..20) {
                0 => 2,
                1 => 0,
                _ => 1,
            }],
            pods,
            gpus_per_pod,
            accelerator: needs_h100.then_some("h100"),
            runtime_seconds: (self.median_minutes * 60.0 * spread.exp()) as i64,
            variant: None,
        }
    }
}

/// A job that has just come, and preempts others to start.
pub fn preemptor() -> DemoJob {
    DemoJob {
        namespace: "speech",
        local_queue: "training",
        name: "hotfix".into(),
        project: "asr",
        priority: PRIORITIES[2],
        pods: 1,
        gpus_per_pod: 8,
        accelerator: None,
        runtime_seconds: 15 * 60,
        variant: None,
    }
}

/// Jobs with names that stay the same, most of them stuck in the ways that real jobs get stuck.
pub fn named_jobs() -> [DemoJob; 7] {
    let job = |namespace, name: &'static str, pods, gpus_per_pod| DemoJob {
        namespace,
        local_queue: "training",
        name: name.into(),
        project: name,
        priority: PRIORITIES[1],
        pods,
        gpus_per_pod,
        accelerator: None,
        runtime_seconds: 40 * 60,
        variant: None,
    };
    [
        job("vision", "train-42", 1, 8),
        DemoJob {
            variant: Some(Variant::TrainJob),
            ..job("vision", "vit-finetune", 2, 4)
        },
        job("vision", "video-xl", 32, 8),
        DemoJob {
            local_queue: "trainng",
            ..job("speech", "tts-sweep", 1, 2)
        },
        DemoJob {
            accelerator: Some("b200"),
            ..job("robotics", "world-model", 1, 8)
        },
        DemoJob {
            variant: Some(Variant::Gated),
            ..job("speech", "multilingual", 2, 8)
        },
        DemoJob {
            variant: Some(Variant::Deactivated),
            ..job("robotics", "legged-rl", 1, 4)
        },
    ]
}
