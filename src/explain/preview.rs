//! A workload that does not exist yet, and the alternatives that are open to its owner.

use std::{collections::BTreeMap, sync::Arc};

use itertools::Itertools;
use jiff::Timestamp;

use super::{
    Detail, Explainer,
    advice::resize,
    nodes::NodeVerdict,
    report::{
        Alternative, PendingWorkloadStatus, Prediction, PredictionOutcome, Reason,
        WorkloadPreviewStatus,
    },
    words::{self, Count},
};
use crate::model::{Labels, Name, Workload};

/// Each alternative runs the scheduler, so their number is bounded.
const MAX_QUEUES: usize = 8;
const MAX_FLAVORS: usize = 8;

/// One way to change a workload.
enum Variation {
    Queue(Name),
    Flavor {
        name: Name,
        labels: Labels,
        /// The label keys of all the flavors that it is one of.
        keys: Vec<Name>,
        pod_sets: Vec<Name>,
    },
    Count {
        pod_set: usize,
        count: u32,
    },
}

/// What would become of a previewed workload, soonest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Prospect {
    Starts,
    Preempts(usize),
    /// It gets quota, and then waits for this.
    GetsQuota(&'static str),
    Waits(Timestamp),
    WaitsUnforeseeably,
    Unknown,
    NoNode,
    Never,
}

impl Explainer {
    /// What a workload's status would be if it were created now.
    pub fn preview(&self, workload: &Workload) -> Option<PendingWorkloadStatus> {
        self.status_if_created(workload.as_new(), Detail::Full)
    }

    /// Like [`preview`](Self::preview), with alternatives, for a workload that has no status. Once
    /// `is_cancelled`, some are left out.
    pub fn preview_in_full(
        &self,
        workload: &Workload,
        detail: Detail,
        is_cancelled: &dyn Fn() -> bool,
    ) -> Option<WorkloadPreviewStatus> {
        let mut pending = self.status_if_created(workload.clone(), detail)?;
        let prospect = self.prospect(&pending);
        let mut changes = Vec::new();
        if self.sees_all_workloads() && !workload.shape.is_oversized {
            let queues = self.other_queues(workload);
            if queues.len() > MAX_QUEUES {
                let note = format!("only {MAX_QUEUES} of its other LocalQueues were tried");
                pending.notes.push(note);
            }
            changes.extend(queues.into_iter().take(MAX_QUEUES).map(Variation::Queue));
            changes.extend(self.other_flavors(workload, &pending));
            if prospect != Prospect::Starts {
                changes.extend(self.fewer_pods(workload, is_cancelled));
            }
        }
        let changes = changes.into_iter().take_while(|_| !is_cancelled());
        let tried = changes.filter_map(|change| self.attempt(workload, change));
        let tried = tried.sorted_by_key(|(prospect, _)| *prospect);
        Some(WorkloadPreviewStatus {
            summary: prospect.in_words(self.now),
            alternatives: tried.map(|(_, alternative)| alternative).collect(),
            pending,
        })
    }

    fn status_if_created(&self, new: Workload, detail: Detail) -> Option<PendingWorkloadStatus> {
        let mut status = self.status(&self.queues.preview(new.into_newest()), detail)?;
        let totals = [
            &mut status.pending_in_cluster_queue,
            &mut status.pending_in_local_queue,
        ];
        totals.into_iter().flatten().for_each(|total| *total += 1);
        Some(status)
    }

    /// The namespace's LocalQueues that lead to another ClusterQueue. Under admission fair sharing
    /// all count, since each has its own place in the line.
    fn other_queues(&self, workload: &Workload) -> Vec<Name> {
        let lanes = &self.queues.namespace(&workload.meta.namespace).lanes;
        let own = lanes.get_key_value(&workload.queue);
        let distinct = own.into_iter().chain(lanes).unique_by(|(name, lane)| {
            let has_own_place = self.queues.orders_by_usage(&lane.cluster_queue);
            (&lane.cluster_queue, has_own_place.then_some(*name))
        });
        let names = distinct.map(|(name, _)| name);
        names
            .filter(|name| **name != workload.queue)
            .cloned()
            .collect()
    }

    /// The choices for its most prominent resource.
    fn other_flavors(&self, workload: &Workload, status: &PendingWorkloadStatus) -> Vec<Variation> {
        let asked = status.requests.0.iter().filter(|(_, amount)| *amount > 0);
        let Some((main, _)) = asked.min_by_key(|(name, _)| words::prominence(name)) else {
            return Vec::new();
        };
        let fits = status.flavors.iter().filter(|flavor| {
            let mut resources = flavor.resources.iter();
            resources.any(|fit| fit.name == *main && fit.requested > 0)
        });
        let pod_sets = fits.clone().flat_map(|flavor| &flavor.pod_sets);
        let pod_sets = pod_sets.unique().cloned().collect_vec();
        let flavors = fits.map(|flavor| &flavor.name).unique();
        let flavors = flavors
            .filter_map(|name| self.queues.flavors.get(name))
            .collect_vec();
        let labels = flavors
            .iter()
            .flat_map(|flavor| flavor.spec.node_labels.iter());
        let keys = labels.map(|(key, _)| key).unique().cloned().collect_vec();

        let predicted = status
            .prediction
            .iter()
            .flat_map(|prediction| &prediction.flavors)
            .collect_vec();
        let is_selected = |labels: &Labels| {
            let sets = workload.shape.pod_sets.iter();
            sets.filter(|set| pod_sets.contains(&set.name)).all(|set| {
                let mut labels = labels.iter();
                labels.all(|(key, value)| set.spec.node_selector.get(key) == Some(value))
            })
        };
        let others = flavors.iter().filter(|flavor| {
            flavors.len() > 1
                && !predicted.contains(&&flavor.meta.name)
                && !is_selected(&flavor.spec.node_labels)
        });
        let changes = others.take(MAX_FLAVORS).map(|flavor| Variation::Flavor {
            name: flavor.meta.name.clone(),
            labels: flavor.spec.node_labels.clone(),
            keys: keys.clone(),
            pod_sets: pod_sets.clone(),
        });
        changes.collect()
    }

    /// For its largest pod set: the most pods that get quota at once, and half if that is more.
    fn fewer_pods(&self, workload: &Workload, is_cancelled: &dyn Fn() -> bool) -> Vec<Variation> {
        let sets = workload.shape.pod_sets.iter().enumerate();
        let Some((pod_set, largest)) = sets.max_by_key(|(_, set)| set.count) else {
            return Vec::new();
        };
        let is_admitted = |count| {
            let smaller = Variation::Count { pod_set, count }.apply(workload);
            let entry = self.queues.preview(smaller.into_newest());
            let diagnosis = self.causes().find(&entry);
            diagnosis.is_some_and(|diagnosis| diagnosis.admission.is_some())
        };
        let (mut most, mut too_many) = (0, largest.count);
        while too_many - most > 1 && !is_cancelled() {
            let middle = most.midpoint(too_many);
            if is_admitted(middle) {
                most = middle;
            } else {
                too_many = middle;
            }
        }
        let counts = [most.max(largest.count / 2), most].into_iter().dedup();
        let counts = counts.filter(|count| *count > 0);
        counts
            .map(|count| Variation::Count { pod_set, count })
            .collect()
    }

    /// Absent if the changed workload could not start, or we cannot tell.
    fn attempt(&self, workload: &Workload, change: Variation) -> Option<(Prospect, Alternative)> {
        let status = self.status_if_created(change.apply(workload), Detail::Outcome)?;
        let prospect =
            Some(self.prospect(&status)).filter(|prospect| *prospect < Prospect::Unknown)?;
        let mut alternative = Alternative {
            change: String::new(),
            summary: prospect.in_words(self.now),
            local_queue_name: status.local_queue_name,
            flavor: None,
            node_selector: BTreeMap::new(),
            pod_counts: BTreeMap::new(),
            size: status.size,
            reason: status.reason,
            prediction: Prediction {
                victims: Vec::new(),
                ..status.prediction?
            },
            forecast: status.forecast,
        };
        match change {
            Variation::Queue(name) => alternative.change = format!("LocalQueue {name}"),
            Variation::Flavor { name, labels, .. } => {
                // A flavor without labels matches every selector, and may be taken first.
                let given = &alternative.prediction.flavors;
                let mut fits = status.flavors.iter().filter(|flavor| flavor.name == name);
                if fits.any(|flavor| flavor.ineligible.is_some())
                    || !(given.is_empty() || given.contains(&name))
                {
                    return None;
                }
                let selector = labels.iter().map(|(key, value)| format!("{key}={value}"));
                alternative.change = format!("flavor {name} ({})", selector.format(","));
                alternative.node_selector = labels.iter().cloned().collect();
                alternative.flavor = Some(name);
            }
            Variation::Count { pod_set, count } => {
                let sets = &workload.shape.pod_sets;
                let name = &sets[pod_set].name;
                alternative.change = Count(count, "pod").to_string();
                if sets.len() > 1 {
                    alternative.change += &format!(" in pod set {name}");
                }
                alternative.pod_counts.insert(name.clone(), count);
            }
        }
        Some((prospect, alternative))
    }

    fn prospect(&self, status: &PendingWorkloadStatus) -> Prospect {
        let nodes = status.nodes.as_ref().map(|fit| fit.verdict);
        if status.needs_action {
            return Prospect::Never;
        }
        if nodes == Some(NodeVerdict::Never) {
            return Prospect::NoNode;
        }
        let Some(prediction) = &status.prediction else {
            return Prospect::Unknown;
        };
        let is_next = status.reason == Reason::PendingEvaluation;
        if !is_next || prediction.outcome == PredictionOutcome::Wait {
            let start = status
                .forecast
                .as_ref()
                .map(|forecast| forecast.median_start);
            return start.map_or(Prospect::WaitsUnforeseeably, Prospect::Waits);
        }
        let queue = status.cluster_queue_name.as_deref().unwrap_or_default();
        let queue = self.queues.cluster_queue(queue).object.as_ref();
        let has_checks = |flavor| {
            queue.is_some_and(|queue| queue.spec.admission_checks(flavor).next().is_some())
        };
        if prediction.outcome == PredictionOutcome::Preempt {
            Prospect::Preempts(prediction.victim_count)
        } else if prediction.flavors.iter().any(has_checks) {
            Prospect::GetsQuota("its admission checks")
        } else if nodes == Some(NodeVerdict::NotNow) {
            Prospect::GetsQuota("room on the nodes")
        } else {
            Prospect::Starts
        }
    }
}

impl Variation {
    fn apply(&self, workload: &Workload) -> Workload {
        let mut changed = workload.clone();
        match self {
            Self::Queue(name) => changed.queue = name.clone(),
            Self::Count { pod_set, count } => resize(&mut changed, *pod_set, *count),
            Self::Flavor {
                labels,
                keys,
                pod_sets,
                ..
            } => {
                let sets = Arc::make_mut(&mut changed.shape).pod_sets.iter_mut();
                for set in sets.filter(|set| pod_sets.contains(&set.name)) {
                    let selector = &mut Arc::make_mut(&mut set.spec).node_selector;
                    let kept = selector.iter().filter(|(key, _)| !keys.contains(key));
                    *selector = kept.chain(labels.iter()).cloned().collect();
                }
            }
        }
        changed
    }
}

impl Prospect {
    fn in_words(self, now: Timestamp) -> String {
        match self {
            Self::Starts => "starts now".into(),
            Self::Preempts(0) => "starts once preempted workloads have stopped".into(),
            Self::Preempts(count) => format!("starts by preempting {}", Count(count, "workload")),
            Self::GetsQuota(what) => format!("gets quota now, then waits for {what}"),
            Self::Waits(until) => format!("waits {}", words::wait(until, now)),
            Self::WaitsUnforeseeably => "waits, for an unknown time".into(),
            Self::Unknown => "start unknown".into(),
            Self::NoNode => "never starts on the present nodes".into(),
            Self::Never => "never starts".into(),
        }
    }
}
