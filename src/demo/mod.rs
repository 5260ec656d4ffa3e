//! A seeded GPU cluster in which jobs keep arriving, starting and finishing.
//!
//! It runs our own models of Kueue's scheduler and of kube-scheduler in real time, so it sits
//! above them and feeds the writer like any other source.

mod manifests;
mod scenario;
mod stage;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use self::{
    scenario::{DemoJob, TEAMS, Team},
    stage::{JobStage, QuotaReservation, SubmittedJob},
};
use crate::{
    admission::{Cluster, CycleEvent, Hierarchy, Precision, Scheduler},
    model::{Change, Coverage, Health, Key, Kind, Object},
    queue::Overrides,
    store::{Clock, State, Store, Writer},
};

const SEED: u64 = 7;
const TICK: Duration = Duration::from_secs(1);
/// Jobs that each team has finished before the demo starts, for forecasts to learn from.
const HISTORY: usize = 60;
/// How long the pods of a preempted job take to stop.
const GRACE: SignedDuration = SignedDuration::from_secs(20);

pub struct Demo {
    writer: Writer,
    has_nodes: bool,
    random: Rng,
    last_number: u32,
    jobs: BTreeMap<Key, SubmittedJob>,
}

impl Demo {
    /// The cluster as it is at first, which is the same every time.
    pub fn start(overrides: Overrides, has_nodes: bool) -> Self {
        let mut demo = Self {
            writer: Writer::new(overrides, Coverage::default(), Clock::Running),
            has_nodes,
            random: Rng::with_seed(SEED),
            last_number: 100,
            jobs: BTreeMap::new(),
        };
        let now = this_second();
        let mut objects: Vec<_> = manifests::fixtures().iter().map(decode).collect();
        objects.extend(demo.history(now));
        for &kind in Kind::ALL
            .iter()
            .filter(|kind| has_nodes || !matches!(kind, Kind::Node | Kind::Pod))
        {
            let objects = objects
                .extract_if(.., |object| object.kind() == kind)
                .collect();
            demo.writer.apply([
                Change::Replace(kind, objects),
                Change::Health(kind, Health::Live),
            ]);
        }
        demo.fill_quota(now);
        for team in TEAMS {
            for _ in 0..team.backlog {
                let hours = demo.random.f64() * team.backlog as f64 / team.jobs_per_hour;
                let job = demo.next_job(team);
                demo.submit(
                    job,
                    now - SignedDuration::from_secs((hours * 3600.0) as i64),
                );
            }
        }
        for job in scenario::named_jobs() {
            demo.submit(job, now - SignedDuration::from_mins(47));
        }
        // The backlog has had time to preempt what it could.
        demo.schedule(now);
        while demo.requeue_victims(now + GRACE) {
            demo.schedule(now);
        }
        demo.submit(scenario::preemptor(), now);
        demo.schedule(now);
        demo
    }

    pub fn state(&self) -> State {
        self.writer.state()
    }

    /// Stops it where it is.
    pub fn into_writer(self) -> Writer {
        self.writer
    }

    /// Goes on in real time, for as long as anyone holds the store.
    pub fn run(mut self) -> std::io::Result<Arc<Store>> {
        let store = Store::new(self.state());
        let weak = Arc::downgrade(&store);
        std::thread::Builder::new()
            .name("demo".into())
            .spawn(move || {
                while let Some(store) = weak.upgrade() {
                    let before = self.state().changes;
                    self.tick(this_second());
                    if self.state().changes != before {
                        self.writer.publish(&store);
                    }
                    drop(store);
                    std::thread::sleep(TICK);
                }
            })?;
        Ok(store)
    }

    fn tick(&mut self, now: Timestamp) {
        for key in
            self.keys(|stage| matches!(stage, JobStage::Running { until, .. } if *until <= now))
        {
            self.finish(key, now);
        }
        for team in TEAMS {
            let is_ours = |job: &DemoJob| {
                (job.namespace, job.local_queue) == (team.namespace, team.local_queue)
            };
            let waiting = self
                .jobs
                .values()
                .filter(|submitted| submitted.stage.quota().is_none() && is_ours(&submitted.job));
            let chance = team.jobs_per_hour * TICK.as_secs_f64() / 3600.0;
            if self.random.f64() < chance && waiting.count() < 2 * team.backlog {
                let job = self.next_job(team);
                self.submit(job, now);
            }
        }
        for key in self.keys(|stage| matches!(stage, JobStage::Unscheduled { .. })) {
            self.place(&key, now);
        }
        self.requeue_victims(now);
        self.schedule(now);
    }

    /// The jobs that are at some stage.
    fn keys(&self, is_wanted: impl Fn(&JobStage) -> bool) -> Vec<Key> {
        let wanted = self.jobs.iter().filter(|(_, job)| is_wanted(&job.stage));
        wanted.map(|(key, _)| key.clone()).collect()
    }

    /// The Workload is written once as finished, for forecasts to learn from, and then deleted.
    fn finish(&mut self, key: Key, at: Timestamp) {
        self.update(&key, |submitted| {
            if let Some(quota) = submitted.stage.quota().cloned() {
                submitted.stage = JobStage::Finished { quota, at };
            }
        });
        self.delete_pods(&key);
        self.withdraw(key);
    }

    fn withdraw(&mut self, key: Key) {
        self.jobs.remove(&key);
        self.writer.apply([Change::Delete(Kind::Workload, key)]);
    }

    fn delete_pods(&mut self, key: &Key) {
        if let Some(submitted) = self.jobs.get(key) {
            let pods = submitted.job.pod_keys();
            self.writer
                .apply(pods.map(|pod| Change::Delete(Kind::Pod, pod)));
        }
    }

    fn next_job(&mut self, team: &Team) -> DemoJob {
        self.last_number += 1;
        team.job(self.last_number, &mut self.random)
    }

    fn history(&mut self, now: Timestamp) -> Vec<Object> {
        let mut finished = Vec::new();
        for team in TEAMS
            .iter()
            .flat_map(|team| std::iter::repeat_n(team, HISTORY))
        {
            let job = self.next_job(team);
            let hours = self.random.f64() * HISTORY as f64 / team.jobs_per_hour;
            let end = now - SignedDuration::from_secs((hours * 3600.0) as i64);
            let at = end - SignedDuration::from_secs(job.runtime_seconds);
            let flavor = team.usual_flavor().into();
            let quota = QuotaReservation {
                cluster_queue: team.cluster_queue.into(),
                flavor,
                at,
            };
            let stage = JobStage::Finished { quota, at: end };
            finished.push(decode(&SubmittedJob::new(job, at, stage).workload()));
        }
        finished
    }

    /// Starts jobs in the past until the teams have their share.
    fn fill_quota(&mut self, now: Timestamp) {
        for round in 0..24 {
            // A team with next to no backlog leaves some of its quota for others to borrow.
            for team in TEAMS.iter().filter(|team| team.backlog > 1 || round < 7) {
                let job = self.next_job(team);
                let start =
                    now - SignedDuration::from_secs(self.random.i64(0..job.runtime_seconds));
                let key = self.submit(job, start);
                match self.fit(&key, start) {
                    Some(quota) => self.admit(&key, quota),
                    None => self.withdraw(key),
                }
            }
        }
    }

    fn submit(&mut self, job: DemoJob, created: Timestamp) -> Key {
        let key = job.key();
        let submitted = SubmittedJob::new(job, created, JobStage::QUEUED);
        self.jobs.insert(key.clone(), submitted);
        self.update(&key, |_| {});
        key
    }

    /// Changes a job, and writes its Workload.
    fn update(&mut self, key: &Key, change: impl FnOnce(&mut SubmittedJob)) {
        if let Some(submitted) = self.jobs.get_mut(key) {
            change(submitted);
            let workload = decode(&submitted.workload());
            self.writer.apply([Change::Apply(workload)]);
        }
    }

    /// The quota that a job would get without preempting.
    fn fit(&self, key: &Key, at: Timestamp) -> Option<QuotaReservation> {
        let cluster = self.cluster(at);
        let (tree, request) =
            cluster.request(cluster.queues.workload(&key.namespace, &key.name)?)?;
        let assignment = request.fit(cluster.ledger(tree))?;
        Some(QuotaReservation {
            cluster_queue: cluster.tree(tree).name(request.queue).clone(),
            flavor: assignment.flavors(&request).next()?.clone(),
            at,
        })
    }

    /// Lets Kueue's scheduler admit and preempt all that it can.
    fn schedule(&mut self, now: Timestamp) {
        let cluster = self.cluster(now);
        let (mut admitted, mut preemptors, mut victims) =
            (Vec::new(), BTreeMap::new(), BTreeMap::new());
        for (index, tree) in cluster.hierarchy.trees().iter().enumerate() {
            let mut scheduler = Scheduler::load(&cluster, index, Precision::EXACT, |_| {});
            scheduler.run(&mut |scheduler, event| match event {
                CycleEvent::Admitted {
                    workload,
                    request,
                    assignment,
                    ..
                } => {
                    let flavor = assignment.flavors(request).next().cloned();
                    let quota = QuotaReservation {
                        cluster_queue: tree.name(request.queue).clone(),
                        flavor: flavor.unwrap_or_default(),
                        at: now,
                    };
                    admitted.push((workload.entry.workload.meta.key(), quota));
                }
                CycleEvent::Preempting {
                    workload, targets, ..
                } => {
                    preemptors.insert(workload.entry.workload.meta.key(), targets.len());
                    for target in targets {
                        let victim = &scheduler.admitted()[target.id].workload.entry.workload;
                        victims.entry(victim.meta.key()).or_insert(target.reason);
                    }
                }
                CycleEvent::Skipped { .. } => {}
            });
        }
        for (key, quota) in admitted {
            self.admit(&key, quota);
        }
        for (key, count) in preemptors {
            self.update(&key, |submitted| {
                if let JobStage::Pending { victims } = &mut submitted.stage {
                    *victims = count;
                }
            });
        }
        for (key, reason) in victims {
            self.update(&key, |submitted| submitted.preempt(now, reason));
        }
    }

    /// Returns to their queues the victims whose pods have stopped, and tells whether any did.
    fn requeue_victims(&mut self, now: Timestamp) -> bool {
        let stopped =
            self.keys(|stage| matches!(stage, JobStage::Evicted { at, .. } if *at + GRACE <= now));
        for key in &stopped {
            self.delete_pods(key);
            self.update(key, |submitted| submitted.stage = JobStage::QUEUED);
        }
        !stopped.is_empty()
    }

    fn admit(&mut self, key: &Key, quota: QuotaReservation) {
        let at = quota.at;
        self.update(key, |submitted| {
            submitted.stage = JobStage::Unscheduled { quota }
        });
        self.place(key, at);
    }

    /// Binds all of an admitted job's pods, or marks them all unschedulable.
    fn place(&mut self, key: &Key, now: Timestamp) {
        let Some(SubmittedJob { job, stage, .. }) = self.jobs.get_mut(key) else {
            return;
        };
        let Some(quota) = stage.quota().cloned() else {
            return;
        };
        if self.has_nodes {
            let pod = |key: &Key, node| decode(&job.pod(key, &quota, node));
            let unbound: Vec<_> = job.pod_keys().map(|key| pod(&key, None)).collect();
            let pods = unbound.iter().filter_map(|object| match object {
                Object::Pod(pod) => Some(Arc::clone(pod)),
                _ => None,
            });
            let plan = self.writer.state().nodes.plan(&pods.collect::<Vec<_>>());
            if !plan.unplaced.is_empty() {
                self.writer.apply(unbound.into_iter().map(Change::Apply));
                return;
            }
            let bound = plan
                .assignments
                .iter()
                .map(|binding| pod(&binding.pod.meta.key(), Some(&binding.node)));
            self.writer.apply(bound.map(Change::Apply));
        }
        let until = now + SignedDuration::from_secs(job.runtime_seconds);
        *stage = JobStage::Running { quota, until };
    }

    fn cluster(&self, now: Timestamp) -> Cluster {
        let State {
            queues, coverage, ..
        } = self.state();
        let hierarchy = Arc::new(Hierarchy::new(&queues));
        Cluster::new(queues, hierarchy, coverage, now)
    }
}

fn decode(object: &Value) -> Object {
    let text = |field| object[field].as_str().unwrap_or_default();
    let kind = Kind::of(text("apiVersion"), text("kind")).expect("the demo makes known kinds");
    kind.decode(&object.to_string())
        .expect("the demo makes valid objects")
}

/// Kubernetes keeps whole seconds.
fn this_second() -> Timestamp {
    let now = Timestamp::now();
    now - SignedDuration::from_nanos(now.subsec_nanosecond().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pending(demo: &Demo) -> Vec<Key> {
        let queues = demo.state().queues;
        let entries = queues
            .cluster_queues
            .values()
            .flat_map(|queue| queue.line.entries(0));
        entries.map(|entry| entry.workload.meta.key()).collect()
    }

    #[test]
    fn starts_the_same_and_keeps_moving_within_quota() {
        let mut demo = Demo::start(Overrides::default(), true);
        let first = pending(&demo);
        assert_eq!(first, pending(&Demo::start(Overrides::default(), true)));

        let start = this_second();
        (1..240).for_each(|second| demo.tick(start + SignedDuration::from_secs(second)));
        let later = pending(&demo);
        assert!(later.iter().any(|key| !first.contains(key)), "jobs arrive");
        assert!(first.iter().any(|key| !later.contains(key)), "jobs start");
        let evaluation = demo
            .state()
            .queues
            .cluster_queue("evaluation")
            .reserved
            .clone();
        assert!((38..=40).contains(&evaluation[&("l4".into(), "nvidia.com/gpu".into())]));
    }
}
