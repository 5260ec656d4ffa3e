//! Filing a workload: into its line, or aside, and against the quota that it holds.

use std::{cmp::Reverse, sync::Arc};

use jiff::Timestamp;

use super::{
    ClusterQueueState, Entry, Index, Lane, Manager,
    entry::{Order, Slot},
    membership::claims,
};
use crate::model::{DenialKind, Key, QueueingStrategy, Reservation, Rule, Workload, digest};

/// How a workload came to be filed. Part of Kueue's order depends on what happened when.
#[derive(Clone, Copy)]
pub(super) enum Write {
    /// It was written at this time.
    Seen(Timestamp),
    /// It was found as it is.
    Listed,
    /// It is unchanged, but the rules for it are not.
    Refiled,
    /// Kueue reads it afresh: its backoff has ended, or its queue has opened.
    Requeued,
}

impl Manager {
    /// When [`requeue`](Self::requeue) next has work.
    pub fn next_requeue(&self) -> Option<Timestamp> {
        self.requeues.first().map(|(at, _)| *at)
    }

    /// Lists again the workloads whose backoff has ended, and tells whether there were any.
    pub fn requeue(&mut self, now: Timestamp) -> bool {
        let due = self.requeues.iter().take_while(|(at, _)| *at <= now);
        let due = due.filter_map(|(_, key)| self.snapshot.workload(&key.namespace, &key.name));
        let due: Vec<_> = due.cloned().collect();
        let any = !due.is_empty();
        self.move_members(due);
        any
    }

    pub(super) fn refile(&mut self, entries: Vec<Arc<Entry>>) {
        for entry in entries {
            self.put_workload(entry.workload.clone(), Write::Refiled);
        }
    }

    pub(super) fn move_members(&mut self, entries: Vec<Arc<Entry>>) {
        for entry in entries {
            self.put_workload(entry.workload.clone(), Write::Requeued);
        }
    }

    pub(super) fn put_workload(&mut self, workload: Workload, write: Write) -> bool {
        let key = workload.meta.key();
        if workload.status().finished.is_some() {
            return self.delete_workload(&key) | self.keep_unsampled(workload);
        }
        self.forget_unsampled(&key);
        let old = self.snapshot.workload(&key.namespace, &key.name).cloned();
        let is_same = old.as_ref().filter(|old| old.workload == workload);
        match (write, is_same) {
            (Write::Listed, Some(_)) => return false,
            (Write::Seen(_), Some(same)) if !same.awaits_requeue => return false,
            _ => {}
        }
        if let Some(old) = &old {
            self.unfile(old);
            self.claims.remove(&old.workload);
        }
        let resolved = self.claims.add(&workload);
        let earlier = old
            .as_deref()
            .filter(|old| old.workload.meta.uid == workload.meta.uid);
        let entry = self.entry(workload, earlier, write);
        self.file(&entry);
        if matches!(write, Write::Seen(_) | Write::Listed) {
            for entry in old.iter().chain([&entry]) {
                self.sync_penalty(entry);
            }
        }
        let same_template = resolved
            .iter()
            .filter_map(|name| self.snapshot.workload(&key.namespace, name));
        self.refile(same_template.cloned().collect());
        true
    }

    pub(super) fn delete_workload(&mut self, key: &Key) -> bool {
        let Some(entry) = self.snapshot.workload(&key.namespace, &key.name).cloned() else {
            return self.forget_unsampled(key);
        };
        self.unfile(&entry);
        self.claims.remove(&entry.workload);
        self.sync_penalty(&entry);
        true
    }

    fn entry(&mut self, workload: Workload, earlier: Option<&Entry>, write: Write) -> Arc<Entry> {
        let awaits_requeue = earlier.is_some_and(|earlier| match write {
            Write::Seen(now) => starts_backoff(&earlier.workload, &workload, now),
            Write::Refiled => earlier.awaits_requeue,
            Write::Listed | Write::Requeued => false,
        });
        let lane = match self.snapshot.lane_for(&workload) {
            Ok(lane) if !awaits_requeue => Some(lane.clone()),
            _ => None,
        };
        let queued = lane.map(|lane| {
            let order = Order::of(&workload, &self.snapshot.config);
            let is_sticky = self.takes_the_head(&workload, earlier, &lane, write);
            (lane, if is_sticky { order.sticky() } else { order })
        });
        let serial = earlier.map(|earlier| earlier.serial).unwrap_or_else(|| {
            self.last_serial = self.last_serial.checked_add(1).unwrap_or(1);
            self.last_serial
        });
        let demand = self.snapshot.demand(&workload, &self.claims);
        Arc::new(Entry {
            workload,
            demand,
            serial,
            queued,
            awaits_requeue,
        })
    }

    /// In BestEffortFIFO the last workload to start a preemption stays first until it leaves.
    fn takes_the_head(
        &self,
        workload: &Workload,
        earlier: Option<&Entry>,
        lane: &Lane,
        write: Write,
    ) -> bool {
        if !self.snapshot.config.follows(Rule::StickyPreemptor) {
            return false;
        }
        let in_line = earlier.filter(|earlier| earlier.lane() == Some(lane));
        if in_line.is_some_and(Entry::is_sticky) {
            return true;
        }
        let state = self.snapshot.cluster_queue(&lane.cluster_queue);
        let strategy = state
            .object
            .as_ref()
            .map(|queue| queue.spec.queueing_strategy);
        if !workload.is_preempting() || strategy != Some(QueueingStrategy::BestEffortFIFO) {
            return false;
        }
        // One that we see come back to the line has been forgotten by Kueue, whatever it still says.
        if let Some(earlier) = earlier
            && (in_line.is_some() || matches!(write, Write::Seen(_)))
        {
            return !earlier.workload.is_preempting();
        }
        // We did not see it start, so the conditions' times must tell who was last.
        let claim = |workload: &Workload| {
            let since = match workload.denial_kind() {
                Some(DenialKind::Preempting { since }) => since,
                _ => None,
            };
            (
                since,
                Reverse((
                    Order::of(workload, &self.snapshot.config),
                    workload.meta.uid.clone(),
                )),
            )
        };
        self.sticky(state)
            .is_none_or(|head| claim(workload) > claim(&head.workload))
    }

    fn sticky(&self, state: &ClusterQueueState) -> Option<&Arc<Entry>> {
        let key = state.sticky.as_ref()?;
        self.snapshot.workload(&key.namespace, &key.name)
    }

    fn file(&mut self, entry: &Arc<Entry>) {
        let Workload { meta, queue, .. } = &entry.workload;
        if let Some(lane) = entry.lane()
            && entry.is_sticky()
        {
            self.unstick(lane);
        }
        self.edit_index(|index| index.insert(entry));
        self.snapshot.digest ^= digest(&entry.workload);
        self.snapshot.edit_namespace(&meta.namespace, |namespace| {
            namespace
                .workloads
                .insert(meta.name.clone(), Arc::clone(entry));
            if entry.workload.is_admitted() {
                namespace
                    .admitted
                    .insert(meta.name.clone(), Arc::clone(entry));
            }
            if entry.queued.is_none() {
                namespace
                    .unqueued
                    .insert((queue.clone(), meta.name.clone()), Arc::clone(entry));
            }
        });
        if let Some((lane, slot)) = entry.lane().zip(Slot::of(entry)) {
            self.snapshot
                .edit_cluster_queue(&lane.cluster_queue, |state| {
                    state.line.insert(slot);
                    if entry.is_sticky() {
                        state.sticky = Some(meta.key());
                    }
                });
        }
        if let Some(held) = entry.workload.charged_quota() {
            self.snapshot
                .edit_cluster_queue(&held.cluster_queue, |state| {
                    state.holders.insert(meta.key(), Arc::clone(entry));
                    charge(state, held, 1);
                });
        }
        if is_not_ready(entry) {
            self.snapshot.holders_not_ready.insert(meta.key());
        }
        self.snapshot.waiting_for_pods_ready += usize::from(waits_for_pods_ready(entry));
        self.requeues.extend(requeue_of(entry));
    }

    fn unfile(&mut self, entry: &Arc<Entry>) {
        let Workload { meta, queue, .. } = &entry.workload;
        self.edit_index(|index| index.remove(entry));
        self.snapshot.digest ^= digest(&entry.workload);
        self.snapshot.edit_namespace(&meta.namespace, |namespace| {
            namespace.workloads.remove(&meta.name);
            if entry.queued.is_none() {
                namespace.admitted.remove(&meta.name);
                namespace
                    .unqueued
                    .remove(&(queue.clone(), meta.name.clone()));
            }
        });
        if let Some((lane, slot)) = entry.lane().zip(Slot::of(entry)) {
            self.snapshot
                .edit_cluster_queue(&lane.cluster_queue, |state| {
                    state.line.remove(&slot);
                    if entry.is_sticky() {
                        state.sticky = None;
                    }
                });
        }
        if let Some(held) = entry.workload.charged_quota() {
            self.snapshot
                .edit_cluster_queue(&held.cluster_queue, |state| {
                    state.holders.remove(&meta.key());
                    charge(state, held, -1);
                });
        }
        if is_not_ready(entry) {
            self.snapshot.holders_not_ready.remove(&meta.key());
        }
        self.snapshot.waiting_for_pods_ready -= usize::from(waits_for_pods_ready(entry));
        if let Some(requeue) = requeue_of(entry) {
            self.requeues.remove(&requeue);
        }
    }

    fn edit_index(&mut self, change: impl FnOnce(&mut Index)) {
        match &mut self.relist {
            Some(relist) => relist.is_index_stale = true,
            None => change(&mut self.snapshot.index),
        }
    }

    /// Sends the line's sticky workload back to its ordinary place.
    fn unstick(&mut self, lane: &Lane) {
        let state = self.snapshot.cluster_queue(&lane.cluster_queue);
        let Some(head) = self.sticky(state).cloned() else {
            return;
        };
        let order = Order::of(&head.workload, &self.snapshot.config);
        self.unfile(&head);
        self.file(&Arc::new(Entry {
            workload: head.workload.clone(),
            demand: Arc::clone(&head.demand),
            queued: head.lane().map(|lane| (lane.clone(), order)),
            ..*head
        }));
    }

    fn sync_penalty(&mut self, entry: &Entry) {
        let held = entry.workload.held_quota();
        if held.is_some_and(|held| self.snapshot.orders_by_usage(&held.cluster_queue)) {
            self.sync_usage(&entry.workload.meta.namespace, &entry.workload.queue);
        }
    }
}

/// Whether this write releases quota with a retry still to come.
fn starts_backoff(before: &Workload, after: &Workload, now: Timestamp) -> bool {
    before.status().reservation.is_some()
        && after.status().reservation.is_none()
        && after.status().requeue_at.is_some_and(|at| at > now)
        && claims(after).next().is_none()
}

fn is_not_ready(entry: &Entry) -> bool {
    entry.workload.charged_quota().is_some() && !entry.workload.status().pods_ready
}

fn waits_for_pods_ready(entry: &Entry) -> bool {
    entry.lane().is_some() && entry.workload.denial_kind() == Some(DenialKind::WaitingForPodsReady)
}

fn requeue_of(entry: &Entry) -> Option<(Timestamp, Key)> {
    if !entry.awaits_requeue {
        return None;
    }
    let at = entry.workload.status().requeue_at?;
    Some((at, entry.workload.meta.key()))
}

fn charge(state: &mut ClusterQueueState, held: &Reservation, sign: i128) {
    for charge in &held.charges {
        let key = (charge.flavor.clone(), charge.resource.clone());
        let total = state.reserved.entry(key.clone()).or_default();
        *total += sign * i128::from(charge.amount);
        if *total == 0 {
            state.reserved.remove(&key);
        }
    }
}
