//! After any sequence of changes, pages and positions equal a plain sort.

use std::collections::BTreeMap;

use jiff::Timestamp;
use proptest::{prelude::*, test_runner::RngSeed};
use queuelens::{
    model::{Change, Kind},
    queue::{Manager, Overrides, Position, Weigh},
};
use serde_json::{Value, json};

use crate::{
    live::{decode, deletion},
    support::objects::*,
};

const NAMESPACES: [&str; 2] = ["a", "b"];
const LOCAL_QUEUES: [&str; 2] = ["main", "other"];
const CLUSTER_QUEUES: [&str; 2] = ["fair", "plain"];

/// A namespace and a name, as indexes.
type Id = (usize, usize);

#[derive(Clone, Debug)]
struct Job {
    queue: usize,
    priority: i32,
    boost: i32,
    created: i64,
    gpus: u32,
    state: JobState,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum JobState {
    Pending,
    EvictedByCheck(i64),
    Preempted(i64),
    Admitted,
    Finished,
    Deactivated,
    Gated,
}

#[derive(Clone, Debug)]
struct Queue {
    target: usize,
    stopped: bool,
    consumed: u32,
    weight: u32,
}

#[derive(Clone, Debug)]
enum Step {
    Job(Id, Option<Job>),
    LocalQueue(Id, Option<Queue>),
    ClusterQueue(usize, bool),
    Settings {
        boost: bool,
        fair: bool,
    },
    /// A relist after a gap in which these jobs were deleted.
    Relist(Vec<Id>),
}

/// The objects, with no index at all.
#[derive(Default)]
struct Plain {
    jobs: BTreeMap<Id, Job>,
    queues: BTreeMap<Id, Queue>,
    cluster_queues: [bool; 2],
    boost: bool,
    fair: bool,
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    use JobState::*;
    let state = prop_oneof![
        12 => Just(Pending),
        2 => (0..6_i64).prop_map(EvictedByCheck),
        1 => (0..6_i64).prop_map(Preempted),
        3 => prop::sample::select(vec![Admitted, Finished, Deactivated, Gated]),
    ];
    let job = (0..2_usize, -1..2, -1..2, 0..4_i64, 0..9_u32, state).prop_map(
        |(queue, priority, boost, created, gpus, state)| Job {
            queue,
            priority,
            boost,
            created,
            gpus,
            state,
        },
    );
    let queue = (
        prop::bool::weighted(0.2),
        prop::bool::weighted(0.1),
        0..3_u32,
        0..3_u32,
    )
        .prop_map(|(plain, stopped, consumed, weight)| Queue {
            target: plain.into(),
            stopped,
            consumed,
            weight,
        });
    let job_id = || (0..2_usize, 0..70_usize);
    let step = prop_oneof![
        80 => (job_id(), prop::option::weighted(0.9, job)).prop_map(|(id, job)| Step::Job(id, job)),
        14 => ((0..2_usize, 0..2_usize), prop::option::weighted(0.9, queue))
            .prop_map(|(id, queue)| Step::LocalQueue(id, queue)),
        4 => (0..2_usize, prop::bool::weighted(0.85)).prop_map(|(id, is)| Step::ClusterQueue(id, is)),
        2 => (any::<bool>(), prop::bool::weighted(0.8)).prop_map(|(boost, fair)| Step::Settings { boost, fair }),
        1 => prop::collection::vec(job_id(), 0..20).prop_map(Step::Relist),
    ];
    prop::collection::vec(step, 1..350)
}

/// Few distinct beginnings, so that ties run deep.
fn uid_of((namespace, number): Id) -> String {
    format!("uid{}-{:03}-{namespace}", number % 2, number * 37 % 101)
}

fn job_object(id: Id, job: &Job) -> Value {
    let object = workload(
        NAMESPACES[id.0],
        &format!("job-{}", id.1),
        LOCAL_QUEUES[job.queue],
    )
    .with("/metadata/uid", uid_of(id))
    .annotation("kueue.x-k8s.io/priority-boost", &job.boost.to_string())
    .priority(job.priority)
    .gpus(job.gpus)
    .created(job.created);
    match job.state {
        JobState::Pending => object,
        JobState::EvictedByCheck(at) => object.condition("Evicted", true, "AdmissionCheck", at),
        JobState::Preempted(at) => object.condition("Evicted", true, "Preempted", at),
        JobState::Admitted => object.admitted("fair", 5),
        JobState::Finished => object.finished(5),
        JobState::Deactivated => object.with("/spec/active", false),
        JobState::Gated => object.annotation("kueue.x-k8s.io/admission-gated-by", "example.com/a"),
    }
}

impl Plain {
    /// Takes a step, and returns it as the change that a source would send.
    fn take(&mut self, step: Step) -> Change {
        let apply = |object: Value| Change::Apply(decode(&object));
        match step {
            Step::Job(id, Some(job)) => {
                apply(job_object(id, self.jobs.entry(id).insert_entry(job).get()))
            }
            Step::Job(id, None) => {
                self.jobs.remove(&id);
                deletion(&workload(NAMESPACES[id.0], &format!("job-{}", id.1), ""))
            }
            Step::LocalQueue(id, queue) => {
                let target = CLUSTER_QUEUES[queue.as_ref().map_or(0, |queue| queue.target)];
                let object = local_queue(NAMESPACES[id.0], LOCAL_QUEUES[id.1], target);
                let Some(queue) = queue else {
                    self.queues.remove(&id);
                    return deletion(&object);
                };
                let usage =
                    json!({"consumedResources": {"cpu": queue.consumed}, "lastUpdate": time(9)});
                let object = object
                    .with(
                        "/spec/stopPolicy",
                        if queue.stopped { "Hold" } else { "None" },
                    )
                    .with("/spec/fairSharing/weight", queue.weight)
                    .with("/status/fairSharing/admissionFairSharingStatus", usage);
                self.queues.insert(id, queue);
                apply(object)
            }
            Step::ClusterQueue(id, exists) => {
                self.cluster_queues[id] = exists;
                let mode = ["UsageBasedAdmissionFairSharing", "NoAdmissionFairSharing"][id];
                let object = cluster_queue(CLUSTER_QUEUES[id], 8)
                    .with("/spec/admissionScope/admissionMode", mode);
                if exists {
                    apply(object)
                } else {
                    deletion(&object)
                }
            }
            Step::Settings { boost, fair } => {
                (self.boost, self.fair) = (boost, fair);
                apply(kueue_config_map(&json!({
                    "featureGates": {"PriorityBoost": boost, "AdmissionFairSharing": fair},
                    "admissionFairSharing": {"usageHalfLifeTime": "1h"},
                })))
            }
            Step::Relist(gone) => {
                self.jobs.retain(|id, _| !gone.contains(id));
                let objects = self
                    .jobs
                    .iter()
                    .map(|(id, job)| decode(&job_object(*id, job)));
                Change::Replace(Kind::Workload, objects.collect())
            }
        }
    }

    fn sorted(&self, target: usize) -> Vec<(Id, &Job)> {
        let mut rows = Vec::new();
        for (&id, job) in &self.jobs {
            let queued_at = match job.state {
                JobState::EvictedByCheck(at) => at,
                JobState::Pending | JobState::Preempted(_) => job.created,
                _ => continue,
            };
            let Some(queue) = self.queues.get(&(id.0, job.queue)) else {
                continue;
            };
            if queue.stopped || queue.target != target || !self.cluster_queues[target] {
                continue;
            }
            let doubled_usage = match queue.weight {
                _ if !self.fair || target != 0 => 0,
                0 => u32::MAX,
                weight => 2 * queue.consumed / weight,
            };
            let priority = job.priority + if self.boost { job.boost } else { 0 };
            rows.push(((doubled_usage, -priority, queued_at, uid_of(id)), (id, job)));
        }
        rows.sort_by(|a, b| a.0.cmp(&b.0));
        rows.into_iter().map(|(_, row)| row).collect()
    }
}

fn check(plain: &Plain, manager: &Manager, offset: usize) {
    let snapshot = manager.snapshot();
    for (target, name) in CLUSTER_QUEUES.into_iter().enumerate() {
        let line = &snapshot.cluster_queue(name).line;
        let mut expected = Vec::new();
        let mut lanes = BTreeMap::<Id, Vec<_>>::new();
        let mut gpus_ahead = 0;
        for (in_cluster_queue, (id, job)) in plain.sorted(target).into_iter().enumerate() {
            let lane = lanes.entry((id.0, job.queue)).or_default();
            let position = Position {
                in_cluster_queue,
                in_local_queue: lane.len(),
            };
            lane.push((uid_of(id), position));
            expected.push((uid_of(id), position));

            let entry = snapshot
                .workload(NAMESPACES[id.0], &format!("job-{}", id.1))
                .unwrap();
            assert_eq!(line.position(entry), Some(position));
            assert_eq!(
                line.requests_ahead(entry, &AllRequests)
                    .get(GPU)
                    .unwrap_or(0),
                gpus_ahead
            );
            gpus_ahead += i64::from(job.gpus);
        }
        let row = |(entry, position): (&queuelens::queue::Entry, _)| {
            (entry.workload.meta.uid.to_string(), position)
        };
        assert_eq!(line.len(), expected.len());
        assert_eq!(
            line.page(offset).map(row).collect::<Vec<_>>(),
            expected[offset.min(expected.len())..]
        );
        for ((namespace, queue), expected) in lanes {
            let lane = snapshot.namespace(NAMESPACES[namespace]).lanes[LOCAL_QUEUES[queue]].id;
            let page: Vec<_> = line.lane_page(lane, offset / 4).map(row).collect();
            assert_eq!(page, expected[(offset / 4).min(expected.len())..]);
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn pages_and_positions_equal_a_plain_sort(steps in steps()) {
        let (mut plain, mut manager) = (Plain::default(), Manager::new(Overrides::default()));
        for (number, step) in steps.into_iter().enumerate() {
            let is_structural = !matches!(step, Step::Job(..));
            manager.apply(plain.take(step), Timestamp::UNIX_EPOCH);
            if is_structural || number % 8 == 0 {
                check(&plain, &manager, number % 40);
            }
        }
        check(&plain, &manager, 0);
    }
}

/// Counts all that every workload requests.
struct AllRequests;

impl Weigh for AllRequests {
    fn revision(&self) -> u64 {
        0
    }

    fn add(&self, entry: &queuelens::queue::Entry, total: &mut queuelens::model::Amounts) {
        total.add(&entry.demand.total);
    }
}
