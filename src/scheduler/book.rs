//! What the scheduler has decided, and what it has yet to send. No I/O.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use foldhash::HashMap;
use itertools::Itertools;
use tokio::time::Instant;

use super::api::{Notice, Outcome};
use crate::{
    model::{
        Change, Key, Kind, Name, Object,
        pod::{Pod, Unscheduled},
    },
    placement::{Assignment, Mirror},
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

pub struct Book {
    scheduler: Name,
    /// The cluster, with every reserved pod on its node.
    mirror: Mirror,
    /// The pods that we have chosen a node for, each as the cluster last showed it, until the
    /// cluster shows it bound.
    reserved: HashMap<Key, Assignment>,
    stuck: HashMap<Key, Stuck>,
    unsent: VecDeque<Assignment>,
    reports: VecDeque<Key>,
    events: VecDeque<Notice>,
    /// Whether the cluster has changed since the pods that did not fit were tried.
    changed: bool,
    last_refresh: Instant,
    due: Instant,
}

/// A pod that we have tried and not bound.
#[derive(Default)]
struct Stuck {
    /// It found no node, and there is no use in trying before something changes.
    parked: bool,
    failures: u32,
    backoff_until: Option<Instant>,
    reported_at: Option<Instant>,
    unreported: Option<Unscheduled>,
}

impl Book {
    pub fn new(scheduler: &str) -> Self {
        let now = Instant::now();
        Self {
            scheduler: scheduler.into(),
            mirror: Mirror::default(),
            reserved: HashMap::default(),
            stuck: HashMap::default(),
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
                    Change::Apply(Object::Node(node)) => self.recall(Some(&node.meta.name)),
                    _ => self.recall(None),
                }
                self.note_change();
            }
            _ => {}
        }
    }

    fn apply_pod(&mut self, pod: Arc<Pod>) {
        let key = pod.meta.key();
        if (self.mirror.pod(&key)).is_some_and(|old| old.meta.uid != pod.meta.uid) {
            self.delete_pod(key.clone());
        }
        if pod.node.is_none()
            && let Some(reserved) = self.reserved.get_mut(&key)
        {
            reserved.pod = pod;
            return;
        }
        let old = self.mirror.pod(&key).cloned();
        let was = |test: &dyn Fn(&Pod) -> bool| old.as_deref().is_some_and(test);
        let is_same = was(&|old| old.profile == pod.profile && old.node == pod.node);
        if pod.node.is_some() || pod.is_finished() {
            // The mirror shows a reserved pod as bound already, but others may be waiting for it.
            let was_reserved = self.reserved.remove(&key).is_some();
            self.stuck.remove(&key);
            if pod.node.is_some() && !is_same {
                self.recall(pod.node.as_ref());
            }
            if self.show(pod) || was_reserved {
                self.note_change();
            }
            return;
        }
        if pod.scheduler == self.scheduler && !(is_same && was(&Pod::awaits_node)) {
            self.stuck
                .entry(key)
                .and_modify(|stuck| stuck.parked = false);
            self.due = self.due.min(Instant::now());
        }
        self.show(pod);
    }

    fn delete_pod(&mut self, key: Key) {
        self.reserved.remove(&key);
        self.stuck.remove(&key);
        if self.mirror.apply(&Change::Delete(Kind::Pod, key)) {
            self.note_change();
        }
    }

    fn show(&mut self, pod: Arc<Pod>) -> bool {
        self.mirror.apply(&Change::Apply(Object::Pod(pod)))
    }

    fn note_change(&mut self) {
        if !self.changed && !self.stuck.is_empty() {
            self.changed = true;
            self.due = self.due.min(Instant::now() + RETRY_AFTER_CHANGE);
        }
    }

    /// Takes back the unsent bindings to one node, or to all, because they may no longer fit.
    /// A rule about other pods reaches across nodes, so a pod that has one is always taken back.
    fn recall(&mut self, node: Option<&Name>) {
        let is_stale = |assignment: &Assignment| {
            node.is_none_or(|node| assignment.node == *node)
                || assignment.pod.profile.needs.has_pod_rules()
        };
        if !self.unsent.iter().any(is_stale) {
            return;
        }
        let (stale, sound) = self.unsent.drain(..).partition(is_stale);
        self.unsent = sound;
        for assignment in stale {
            self.release(&assignment);
        }
    }

    fn reservation(&self, assignment: &Assignment) -> Option<&Assignment> {
        (self.reserved.get(&assignment.pod.meta.key()))
            .filter(|reserved| reserved.pod.meta.uid == assignment.pod.meta.uid)
    }

    /// Gives back a pod's room, and returns whether it still held any.
    fn release(&mut self, assignment: &Assignment) -> bool {
        let Some(Assignment { pod, .. }) = self.reservation(assignment).cloned() else {
            return false;
        };
        self.reserved.remove(&pod.meta.key());
        self.show(pod);
        self.changed = true;
        self.due = self.due.min(Instant::now());
        true
    }

    fn reserve(&mut self, assignment: Assignment) {
        self.show(Arc::new(assignment.pod.bound_to(assignment.node.clone())));
        self.reserved.insert(assignment.pod.meta.key(), assignment);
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
            self.stuck
                .values_mut()
                .for_each(|stuck| stuck.parked = false);
        }
        let backoffs = self.stuck.values().filter_map(|stuck| stuck.backoff_until);
        self.due =
            (backoffs.filter(|until| *until > now)).fold(self.last_refresh + REFRESH, Ord::min);

        let mut pods = self.mirror.pods_to_assign(&self.scheduler);
        pods.retain(|pod| {
            (self.stuck.get(&pod.meta.key()))
                .is_none_or(|stuck| !stuck.parked && stuck.backoff_until <= Some(now))
        });
        for batch in pods.chunks(BATCH) {
            if self.unsent.len() >= BATCH || started.elapsed() > LONGEST_ROUND {
                self.due = now;
                return;
            }
            let plan = self.mirror.plan(batch);
            for assignment in plan.assignments {
                self.unsent.push_back(assignment.clone());
                self.reserve(assignment);
            }
            for (pod, why) in plan.unplaced {
                self.stuck.entry(pod.meta.key()).or_default().parked = true;
                self.report(&pod, "Unschedulable", &why.to_string(), now);
            }
        }
    }

    /// Takes in what became of a binding.
    pub fn settle(&mut self, assignment: Assignment, outcome: Outcome, now: Instant) {
        let key = assignment.pod.meta.key();
        match outcome {
            Outcome::Bound(node) if node == assignment.node => {
                if self.events.len() == MAX_EVENTS {
                    self.events.pop_front();
                }
                self.events.push_back(Notice::Scheduled(assignment));
            }
            // The watch will bring the news, and end the reservation with it.
            Outcome::Bound(_) | Outcome::Gone => {}
            Outcome::Failed(why) if self.release(&assignment) => {
                self.recall(Some(&assignment.node));
                let stuck = self.stuck.entry(key).or_default();
                let backoff = FIRST_BACKOFF.saturating_mul(2_u32.saturating_pow(stuck.failures));
                stuck.failures += 1;
                stuck.backoff_until = Some(now + backoff.min(REFRESH));
                let message = format!("Binding to {} failed: {why}", assignment.node);
                self.report(&assignment.pod, "SchedulerError", &message, now);
            }
            Outcome::Failed(_) => {}
        }
    }

    fn report(&mut self, pod: &Pod, reason: &str, message: &str, now: Instant) {
        let key = pod.meta.key();
        let stuck = self.stuck.entry(key.clone()).or_default();
        let shown = pod
            .unscheduled
            .as_ref()
            .filter(|shown| shown.reason == reason);
        let is_recent = stuck.reported_at.is_some_and(|at| now < at + REFRESH);
        if shown.is_some_and(|shown| shown.message == message || is_recent) {
            return;
        }
        stuck.reported_at = Some(now);
        let why = Unscheduled {
            reason: reason.into(),
            message: message.into(),
        };
        if stuck.unreported.replace(why).is_none() {
            self.reports.push_back(key);
        }
    }

    pub fn next_binding(&mut self) -> Option<Assignment> {
        loop {
            let assignment = self.unsent.pop_front()?;
            match self.reservation(&assignment).map(|reserved| &reserved.pod) {
                Some(pod) if pod.awaits_node() && pod.profile == assignment.pod.profile => {
                    return Some(assignment);
                }
                _ => self.release(&assignment),
            };
        }
    }

    pub fn next_notice(&mut self) -> Option<Notice> {
        while let Some(key) = self.reports.pop_front() {
            let why = self
                .stuck
                .get_mut(&key)
                .and_then(|stuck| stuck.unreported.take());
            let pod = self.mirror.pod(&key).filter(|pod| pod.awaits_node());
            if let Some((pod, why)) = pod.zip(why) {
                return Some(Notice::Unscheduled(Arc::clone(pod), why));
            }
        }
        self.events.pop_front()
    }
}
