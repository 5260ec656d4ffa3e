//! What the scheduler has decided, and what it has yet to send. No I/O.
//!
//! As in kube-scheduler's cache, a pod is *assumed* to be on its node from when that is chosen, and
//! is *forgotten* if its binding fails.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use foldhash::HashMap;
use itertools::Itertools;
use tokio::time::Instant;

use super::api::{BindOutcome, Notice};
use crate::{
    model::{
        Change, Key, Kind, Name, Object,
        pod::{Pod, Unscheduled},
    },
    placement::{Binding, Mirror},
};

/// Pods planned together, and about the most bindings that wait to be sent.
const BATCH: usize = 256;
/// After a change in the cluster, pods that did not fit are tried again within this long.
const RETRY_AFTER_CHANGE: Duration = Duration::from_secs(1);
/// They are tried this often anyway, and their reasons are rewritten no more often.
const REFRESH: Duration = Duration::from_secs(30);
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
/// Beyond this many, the oldest events are dropped, as Kubernetes' own components drop theirs.
const MAX_EVENTS: usize = 16_384;

pub struct SchedulerCache {
    scheduler: Name,
    /// The cluster, with every assumed pod on its node.
    mirror: Mirror,
    /// The pods that we have chosen a node for, each as the cluster last showed it, until the
    /// cluster shows it bound.
    assumed: HashMap<Key, Binding>,
    retries: HashMap<Key, RetryState>,
    unsent: VecDeque<Binding>,
    reports: VecDeque<Key>,
    events: VecDeque<Notice>,
    /// Whether the cluster has changed since the pods that did not fit were tried.
    changed: bool,
    last_refresh: Instant,
    due: Instant,
}

/// A pod that we have tried and not bound.
#[derive(Default)]
struct RetryState {
    /// It found no node, and there is no use in trying before something changes.
    is_unschedulable: bool,
    failures: u32,
    backoff_until: Option<Instant>,
    reported_at: Option<Instant>,
    unreported: Option<Unscheduled>,
}

impl SchedulerCache {
    pub fn new(scheduler: &str) -> Self {
        let now = Instant::now();
        Self {
            scheduler: scheduler.into(),
            mirror: Mirror::default(),
            assumed: HashMap::default(),
            retries: HashMap::default(),
            unsent: VecDeque::new(),
            reports: VecDeque::new(),
            events: VecDeque::new(),
            changed: false,
            last_refresh: now,
            due: now,
        }
    }

    pub fn apply(&mut self, change: Change) {
        match change {
            Change::Apply(Object::Pod(pod)) => self.apply_pod(pod),
            Change::Delete(Kind::Pod, key) => self.delete_pod(key),
            Change::Replace(Kind::Pod, pods) => {
                let listed: foldhash::HashSet<_> =
                    pods.iter().map(|pod| pod.meta().key()).collect();
                let held = self.mirror.pods().map(|pod| pod.meta.key());
                let gone = held.filter(|key| !listed.contains(key)).collect_vec();
                gone.into_iter().for_each(|key| self.delete_pod(key));
                pods.into_iter()
                    .for_each(|pod| self.apply(Change::Apply(pod)));
            }
            change if self.mirror.apply(&change) => {
                match &change {
                    Change::Apply(Object::Node(node)) => self.cancel_unsent(Some(&node.meta.name)),
                    _ => self.cancel_unsent(None),
                }
                self.note_change();
            }
            _ => {}
        }
    }

    fn apply_pod(&mut self, pod: Arc<Pod>) {
        let key = pod.meta.key();
        if self
            .mirror
            .pod(&key)
            .is_some_and(|old| old.meta.uid != pod.meta.uid)
        {
            self.delete_pod(key.clone());
        }
        if pod.node.is_none()
            && let Some(assumed) = self.assumed.get_mut(&key)
        {
            assumed.pod = pod;
            return;
        }
        let old = self.mirror.pod(&key).cloned();
        let was = |test: &dyn Fn(&Pod) -> bool| old.as_deref().is_some_and(test);
        let is_same = was(&|old| old.profile == pod.profile && old.node == pod.node);
        if pod.node.is_some() || pod.is_finished() {
            // The mirror shows an assumed pod as bound already, but others may be waiting for it.
            let was_assumed = self.assumed.remove(&key).is_some();
            self.retries.remove(&key);
            if pod.node.is_some() && !is_same {
                self.cancel_unsent(pod.node.as_ref());
            }
            if self.update_mirror(pod) || was_assumed {
                self.note_change();
            }
            return;
        }
        if pod.scheduler == self.scheduler && !(is_same && was(&Pod::awaits_node)) {
            self.retries
                .entry(key)
                .and_modify(|retry| retry.is_unschedulable = false);
            self.due = self.due.min(Instant::now());
        }
        self.update_mirror(pod);
    }

    fn delete_pod(&mut self, key: Key) {
        self.assumed.remove(&key);
        self.retries.remove(&key);
        if self.mirror.apply(&Change::Delete(Kind::Pod, key)) {
            self.note_change();
        }
    }

    fn update_mirror(&mut self, pod: Arc<Pod>) -> bool {
        self.mirror.apply(&Change::Apply(Object::Pod(pod)))
    }

    fn note_change(&mut self) {
        if !self.changed && !self.retries.is_empty() {
            self.changed = true;
            self.due = self.due.min(Instant::now() + RETRY_AFTER_CHANGE);
        }
    }

    /// Takes back the unsent bindings to one node, or to all, because they may no longer fit.
    /// A rule about other pods reaches across nodes, so a pod that has one is always taken back.
    fn cancel_unsent(&mut self, node: Option<&Name>) {
        let is_stale = |assignment: &Binding| {
            node.is_none_or(|node| assignment.node == *node)
                || assignment.pod.profile.needs.has_pod_rules()
        };
        if !self.unsent.iter().any(is_stale) {
            return;
        }
        let (stale, sound) = self.unsent.drain(..).partition(is_stale);
        self.unsent = sound;
        for assignment in stale {
            self.forget(&assignment);
        }
    }

    fn assumption(&self, assignment: &Binding) -> Option<&Binding> {
        self.assumed
            .get(&assignment.pod.meta.key())
            .filter(|assumed| assumed.pod.meta.uid == assignment.pod.meta.uid)
    }

    /// Gives back a pod's room, and returns whether it still held any.
    fn forget(&mut self, assignment: &Binding) -> bool {
        let Some(Binding { pod, .. }) = self.assumption(assignment).cloned() else {
            return false;
        };
        self.assumed.remove(&pod.meta.key());
        self.update_mirror(pod);
        self.changed = true;
        self.due = self.due.min(Instant::now());
        true
    }

    fn assume(&mut self, assignment: Binding) {
        self.update_mirror(Arc::new(assignment.pod.bound_to(assignment.node.clone())));
        self.assumed.insert(assignment.pod.meta.key(), assignment);
    }

    /// When to plan next; absent while enough bindings wait.
    pub fn next_round(&self) -> Option<Instant> {
        (self.unsent.len() < BATCH).then_some(self.due)
    }

    /// Finds nodes for the pods whose turn it is, until enough bindings wait.
    pub fn plan(&mut self, now: Instant) {
        /// The Lease is renewed only between rounds.
        const LONGEST_ROUND: Duration = Duration::from_secs(1);
        let started = Instant::now();
        let refresh = now >= self.last_refresh + REFRESH;
        if refresh {
            self.last_refresh = now;
        }
        if std::mem::take(&mut self.changed) || refresh {
            self.retries
                .values_mut()
                .for_each(|retry| retry.is_unschedulable = false);
        }
        let backoffs = self
            .retries
            .values()
            .filter_map(|retry| retry.backoff_until);
        self.due = backoffs
            .filter(|until| *until > now)
            .fold(self.last_refresh + REFRESH, Ord::min);

        let mut pods = self.mirror.pods_to_assign(&self.scheduler);
        pods.retain(|pod| {
            self.retries
                .get(&pod.meta.key())
                .is_none_or(|retry| !retry.is_unschedulable && retry.backoff_until <= Some(now))
        });
        for batch in pods.chunks(BATCH) {
            if self.unsent.len() >= BATCH || started.elapsed() > LONGEST_ROUND {
                self.due = now;
                return;
            }
            let plan = self.mirror.plan(batch);
            for assignment in plan.assignments {
                self.unsent.push_back(assignment.clone());
                self.assume(assignment);
            }
            for (pod, why) in plan.unplaced {
                self.retries
                    .entry(pod.meta.key())
                    .or_default()
                    .is_unschedulable = true;
                self.report(&pod, "Unschedulable", &why.to_string(), now);
            }
        }
    }

    /// Records what became of a binding.
    pub fn finish_binding(&mut self, assignment: Binding, outcome: BindOutcome, now: Instant) {
        let key = assignment.pod.meta.key();
        match outcome {
            BindOutcome::Bound(node) if node == assignment.node => {
                if self.events.len() == MAX_EVENTS {
                    self.events.pop_front();
                }
                self.events.push_back(Notice::Scheduled(assignment));
            }
            // The watch will show that, and the pod is no longer assumed from then on.
            BindOutcome::Bound(_) | BindOutcome::Gone => {}
            BindOutcome::Failed(why) if self.forget(&assignment) => {
                self.cancel_unsent(Some(&assignment.node));
                let retry = self.retries.entry(key).or_default();
                let backoff = FIRST_BACKOFF.saturating_mul(2_u32.saturating_pow(retry.failures));
                retry.failures += 1;
                retry.backoff_until = Some(now + backoff.min(REFRESH));
                let message = format!("Binding to {} failed: {why}", assignment.node);
                self.report(&assignment.pod, "SchedulerError", &message, now);
            }
            BindOutcome::Failed(_) => {}
        }
    }

    fn report(&mut self, pod: &Pod, reason: &str, message: &str, now: Instant) {
        let key = pod.meta.key();
        let retry = self.retries.entry(key.clone()).or_default();
        let shown = pod
            .unscheduled
            .as_ref()
            .filter(|shown| shown.reason == reason);
        let is_recent = retry.reported_at.is_some_and(|at| now < at + REFRESH);
        if shown.is_some_and(|shown| shown.message == message || is_recent) {
            return;
        }
        retry.reported_at = Some(now);
        let why = Unscheduled {
            reason: reason.into(),
            message: message.into(),
        };
        if retry.unreported.replace(why).is_none() {
            self.reports.push_back(key);
        }
    }

    pub fn next_binding(&mut self) -> Option<Binding> {
        loop {
            let assignment = self.unsent.pop_front()?;
            match self.assumption(&assignment).map(|assumed| &assumed.pod) {
                Some(pod) if pod.awaits_node() && pod.profile == assignment.pod.profile => {
                    return Some(assignment);
                }
                _ => self.forget(&assignment),
            };
        }
    }

    pub fn next_notice(&mut self) -> Option<Notice> {
        while let Some(key) = self.reports.pop_front() {
            let why = self
                .retries
                .get_mut(&key)
                .and_then(|retry| retry.unreported.take());
            let pod = self.mirror.pod(&key).filter(|pod| pod.awaits_node());
            if let Some((pod, why)) = pod.zip(why) {
                return Some(Notice::Unscheduled(Arc::clone(pod), why));
            }
        }
        self.events.pop_front()
    }
}
