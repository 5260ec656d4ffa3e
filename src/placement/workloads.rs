//! Which pods each workload has.

use imbl::{HashMap, OrdSet, Vector};
use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

use super::links::Link;
use crate::model::{Key, Workload, pod::Pod};

/// A job's controller marks it finished, or replaces a pod, within seconds of the pod's end.
const RECENT: SignedDuration = SignedDuration::from_mins(1);

/// Pods, under each thing that may tie them to a Workload.
#[derive(Clone, Default)]
pub(super) struct PodIndex {
    /// Most pods run, so those are only counted.
    running: HashMap<Link, u32>,
    not_running: OrdSet<(Link, Key)>,
    /// When a pod that had started last ended.
    ended: HashMap<Link, Timestamp>,
    /// The same, oldest first.
    expiries: Vector<(Timestamp, Link)>,
}

impl PodIndex {
    pub fn insert(&mut self, pod: &Pod) {
        for link in Link::of_pod(pod) {
            if pod.is_running() {
                *self.running.entry(link).or_default() += 1;
            } else {
                self.not_running.insert((link, pod.meta.key()));
            }
        }
    }

    pub fn remove(&mut self, pod: &Pod) {
        for link in Link::of_pod(pod) {
            if !pod.is_running() {
                self.not_running.remove(&(link, pod.meta.key()));
            } else if let Some(count @ 2..) = self.running.remove(&link) {
                self.running.insert(link, count - 1);
            }
        }
    }

    pub fn record_end(&mut self, pod: &Pod, now: Timestamp) {
        while let Some(&(at, link)) = self.expiries.front()
            && now.duration_since(at) > RECENT
        {
            self.expiries.pop_front();
            if self.ended.get(&link) == Some(&at) {
                self.ended.remove(&link);
            }
        }
        for link in Link::of_pod(pod) {
            self.ended.insert(link, now);
            self.expiries.push_back((now, link));
        }
    }

    pub fn has_running(&self, workload: &Workload) -> bool {
        Link::of_workload(workload).any(|link| self.running.contains_key(&link))
    }

    pub fn has_just_ended(&self, workload: &Workload, now: Timestamp) -> bool {
        let ends = Link::of_workload(workload).filter_map(|link| self.ended.get(&link));
        ends.max().is_some_and(|at| {
            now.duration_since(*at) <= RECENT && Some(*at) >= workload.admitted_at()
        })
    }

    /// Its pods that do not run.
    pub fn not_running(&self, workload: &Workload) -> Vec<&Key> {
        if self.not_running.is_empty() {
            return Vec::new();
        }
        let keys = Link::of_workload(workload).flat_map(|link| {
            let from = self.not_running.range((link, Key::default())..);
            from.take_while(move |(held, _)| *held == link)
        });
        let keys = keys.map(|(_, key)| key);
        keys.filter(|key| key.namespace == workload.meta.namespace)
            .unique()
            .collect()
    }
}
