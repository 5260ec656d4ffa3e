//! One line during a run. Equal demands start in order, so only the first of each kind is tried.

use std::{cmp::Reverse, collections::BinaryHeap};

use super::scenario::{NEVER, Queue, Seconds};

/// A job's place in the line: smaller comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Ticket {
    position: u32,
    /// Whoever joins at a position goes before the job that has it.
    is_incumbent: bool,
    priority: Reverse<i32>,
    /// Counts the arrivals of a run from 1, and is 0 for the jobs that exist.
    pub serial: u32,
    pub job: u32,
}

pub(super) struct Waiting {
    kinds: Vec<OfKind>,
    /// The first job of each kind that has any, last first.
    heads: Vec<(Ticket, u32)>,
    latecomers: Vec<(u32, Seconds)>,
    arrived: u32,
}

#[derive(Default)]
struct OfKind {
    /// The positions of those that wait from the outset, and how many of them have started.
    incumbents: Vec<u32>,
    started: usize,
    joined: BinaryHeap<Reverse<Ticket>>,
}

impl OfKind {
    fn first(&self) -> Option<Ticket> {
        let incumbent = self.incumbents.get(self.started).map(|&position| Ticket {
            position,
            is_incumbent: true,
            priority: Reverse(0),
            serial: 0,
            job: position,
        });
        let joined = self.joined.peek().map(|ticket| ticket.0);
        incumbent.into_iter().chain(joined).min()
    }
}

impl Waiting {
    pub fn new(queue: &Queue) -> Self {
        let mut kinds: Vec<_> = queue.kinds.iter().map(|_| OfKind::default()).collect();
        let mut latecomers = Vec::new();
        for (index, job) in queue.jobs[..queue.real].iter().enumerate() {
            match job.ready {
                NEVER => {}
                0 if index < queue.in_line => {
                    kinds[job.kind as usize].incumbents.push(index as u32);
                }
                ready => latecomers.push((index as u32, ready)),
            }
        }
        Self {
            kinds,
            heads: Vec::new(),
            latecomers,
            arrived: 0,
        }
    }

    pub fn reset(&mut self) {
        self.arrived = 0;
        self.heads.clear();
        for (index, kind) in self.kinds.iter_mut().enumerate() {
            kind.started = 0;
            kind.joined.clear();
            self.heads.extend(kind.first().map(|it| (it, index as u32)));
        }
        self.heads.sort_unstable_by_key(|head| Reverse(*head));
    }

    /// The jobs that exist but must [`join`](Self::join), and when.
    pub fn latecomers(&self) -> impl Iterator<Item = (u32, Seconds)> {
        self.latecomers.iter().copied()
    }

    /// The first job of each kind, with that kind, in the line's order.
    pub fn heads(&self) -> impl Iterator<Item = (Ticket, u32)> {
        self.heads.iter().rev().copied()
    }

    pub fn join(&mut self, queue: &Queue, index: u32) {
        let job = &queue.jobs[index as usize];
        let is_arrival = index as usize >= queue.real;
        self.arrived += u32::from(is_arrival);
        let ticket = Ticket {
            position: job.position,
            is_incumbent: (index as usize) < queue.in_line,
            priority: Reverse(job.priority),
            serial: if is_arrival { self.arrived } else { 0 },
            job: index,
        };
        self.edit(job.kind, |kind| kind.joined.push(Reverse(ticket)));
    }

    pub fn remove_first_of(&mut self, kind: u32) {
        self.edit(kind, |kind| {
            if kind.joined.peek().map(|ticket| ticket.0) == kind.first() {
                kind.joined.pop();
            } else {
                kind.started += 1;
            }
        });
    }

    /// Changes one kind's jobs, and keeps `heads` in step.
    fn edit(&mut self, index: u32, change: impl FnOnce(&mut OfKind)) {
        let kind = &mut self.kinds[index as usize];
        let before = kind.first();
        change(kind);
        let after = kind.first();
        if before == after {
            return;
        }
        let place = |heads: &[(Ticket, u32)], ticket| heads.partition_point(|it| it.0 > ticket);
        if let Some(ticket) = before {
            self.heads.remove(place(&self.heads, ticket));
        }
        if let Some(ticket) = after {
            self.heads
                .insert(place(&self.heads, ticket), (ticket, index));
        }
    }
}
