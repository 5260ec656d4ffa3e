//! Trying a changed workload on the scheduler's model and on the nodes.

use std::sync::Arc;

use crate::{
    admission::{NodeId, PredictedAdmission},
    explain::{
        Subject,
        nodes::{self, NodeVerdict},
        words::Count,
    },
    model::Workload,
    placement::Mirror,
    queue::Entry,
};

pub(super) struct Trial<'a> {
    pub subject: &'a Subject<'a>,
    pub nodes: &'a Mirror,
    pub tree: usize,
    pub queue: NodeId,
}

impl<'a> Trial<'a> {
    /// Absent for a workload that is in no line, or whose ClusterQueue was not read.
    pub fn new(subject: &'a Subject<'a>, nodes: &'a Mirror) -> Option<Self> {
        subject.entry.lane()?;
        let (tree, request) = subject.cluster.request(subject.entry)?;
        Some(Self {
            subject,
            nodes,
            tree,
            queue: request.queue,
        })
    }

    /// The workload as it would be if its job were deleted and created again.
    pub fn resubmitted(&self) -> Workload {
        self.subject.entry.workload.as_new()
    }

    /// What a changed workload would get, in words such as "start it now, preempting 2 workloads".
    /// `None` if it would not start.
    pub fn effect_of(&self, changed: &Arc<Entry>) -> Option<String> {
        let cluster = self.subject.cluster;
        if !cluster.sees_all_workloads() {
            return None;
        }
        let predictions = cluster.predictions_of_front(self.tree);
        self.effect(
            changed,
            &predictions.if_resubmitted(self.queue, self.subject.entry, changed)?,
        )
    }

    pub fn effect(&self, entry: &Entry, admission: &PredictedAdmission) -> Option<String> {
        let cluster = self.subject.cluster;
        if !cluster.sees_all_workloads() || entry.demand.has_unknown_devices {
            return None;
        }
        let fit = nodes::fit(cluster, self.nodes, entry);
        let in_its_flavors = fit.pod_sets.iter().filter(|set| {
            set.flavors
                .iter()
                .all(|flavor| admission.flavors.contains(flavor))
        });
        let verdict = in_its_flavors
            .map(|set| set.verdict)
            .fold(fit.verdict, Ord::max);
        let queue = &cluster.tree(self.tree).spec(self.queue);
        let has_checks = admission
            .flavors
            .iter()
            .any(|flavor| queue.admission_checks(flavor).next().is_some());
        let has_topology = |flavor| {
            cluster
                .queues
                .flavors
                .get(flavor)
                .is_some_and(|flavor| flavor.spec.topology_name.is_some())
        };
        let start = if has_checks {
            "get it quota now, for its admission checks to begin"
        } else if verdict == NodeVerdict::NotChecked && admission.flavors.iter().any(has_topology) {
            "get it quota now, if the topology has room"
        } else {
            "start it now"
        };
        match (verdict, admission.victims.len()) {
            (NodeVerdict::Never, _) | (NodeVerdict::NotNow, 0) => None,
            (_, 0) => Some(start.into()),
            (_, victims) => Some(format!(
                "{start}, preempting {}",
                Count(victims, "workload")
            )),
        }
    }

    /// For a workload that can never start as it is, being able to start later is a gain too.
    pub fn best_effect_of(&self, changed: &Arc<Entry>, can_never_start: bool) -> Option<String> {
        let later = || {
            (can_never_start && self.could_ever_run(changed))
                .then(|| "let it start once there is room".into())
        };
        self.effect_of(changed).or_else(later)
    }

    /// Whether it would start in an idle cluster.
    fn could_ever_run(&self, entry: &Entry) -> bool {
        let (cluster, tree) = (self.subject.cluster, self.subject.cluster.tree(self.tree));
        entry.demand.violation.is_none()
            && tree
                .request(&cluster.queues, self.queue, entry)
                .can_ever_fit(tree)
            && !nodes::fit(cluster, self.nodes, entry).never_fits()
    }
}
