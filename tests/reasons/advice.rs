//! Advice is followed to the letter in random cohorts, and must do what it promised.

use std::collections::BTreeMap;

use fastrand::Rng;
use queuelens::{
    admission::Cluster,
    explain::report::{PredictionOutcome, Reason},
};
use serde_json::{Value, json};

use crate::{
    support::objects::*,
    world::{NOW, QUEUE, World},
};

const CLASSES: [(&str, i32); 2] = [("mid", 2), ("high", 4)];
const FLAVORS: [&str; 2] = [FLAVOR, "a100"];
const SELECTOR: &str = "/spec/podSets/0/template/spec/nodeSelector/model";

fn queue(name: &str, random: &mut Rng) -> Value {
    let queue = cluster_queue(name, random.u32(2..12)).with("/spec/cohortName", "all");
    let flavors = "/spec/resourceGroups/0/flavors";
    let second = queue.pointer(flavors).unwrap()[0]
        .clone()
        .with("/name", FLAVORS[1]);
    let within = random.choice(["Never", "LowerPriority"]);
    let reclaim = random.choice(["Never", "LowerPriority", "Any"]);
    let strategy = random.choice(["BestEffortFIFO", "BestEffortFIFO", "StrictFIFO"]);
    queue
        .with(
            &format!("{flavors}/-"),
            second.with("/resources/2/nominalQuota", random.u32(0..3)),
        )
        .with("/spec/queueingStrategy", strategy)
        .with(
            "/spec/preemption",
            json!({"withinClusterQueue": within, "reclaimWithinCohort": reclaim}),
        )
}

/// Three queues whose first flavor is nearly full, and workloads that Kueue can do nothing for.
fn cluster_at_rest(random: &mut Rng) -> (Vec<Value>, Vec<Value>) {
    let mut objects =
        Vec::from(FLAVORS.map(|name| flavor(name).with("/spec/nodeLabels/model", name)));
    objects.extend(
        CLASSES.map(|(name, value)| {
            object(KUEUE, "WorkloadPriorityClass", name).with("/value", value)
        }),
    );
    if random.bool() {
        objects.push(kueue_config_map(&json!({"fairSharing": {}})));
    }
    let mut free = 0;
    for name in ["q0", "q1", "q2"] {
        let queue = queue(name, random);
        let quota = queue.pointer("/spec/resourceGroups/0/flavors/0/resources/2/nominalQuota");
        free += quota.unwrap().as_str().unwrap().parse::<u32>().unwrap();
        objects.extend([queue, local_queue("a", name, name)]);
    }
    let job = |name: String, random: &mut Rng| {
        let queue = format!("q{}", random.u8(..3));
        let job = workload("a", &name, &queue).priority(random.i32(0..6));
        (
            job.with("/metadata/uid", name).with(SELECTOR, FLAVOR),
            queue,
        )
    };
    while free > 3 {
        let ((job, queue), gpus) = (job(format!("running-{free}"), random), random.u32(1..4));
        objects.push(job.gpus(gpus).admitted(&queue, random.i64(0..NOW)));
        free -= gpus;
    }
    let pending = (0..6).map(|index| {
        let (job, _) = job(format!("pending-{index}"), random);
        let job = job
            .gpus(random.u32(1..5))
            .with("/spec/podSets/0/count", random.u32(1..4));
        job.created(NOW - 60 + index)
    });
    let mut pending: Vec<_> = pending.collect();
    loop {
        let (world, before) = (
            World::new(objects.iter().chain(&pending).cloned()),
            pending.len(),
        );
        pending.retain(|job| {
            world.status(name(job)).prediction.unwrap().outcome == PredictionOutcome::Wait
        });
        if pending.len() == before {
            return (objects, pending);
        }
    }
}

fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}

/// Edits the job or its queue as the advice says, and tells what kind of advice that was.
fn follow(advice: &str, job: &mut Value, objects: &mut [Value]) -> &'static str {
    let words: Vec<_> = advice.split(' ').collect();
    let mut resubmit = |pointer: &str, value: Value| {
        *job = job.take().with(pointer, value).created(NOW);
    };
    match words.as_slice() {
        ["priority", "class", class, ..] => {
            resubmit("/spec/priority", json!(BTreeMap::from(CLASSES)[class]));
            "class"
        }
        ["a", "priority", "of", value, ..] => {
            resubmit("/spec/priority", value.parse().unwrap());
            "priority"
        }
        ["asking", "for", count, "pod" | "pods", ..] => {
            resubmit("/spec/podSets/0/count", count.parse().unwrap());
            "fewer pods"
        }
        ["asking", "for", gpus, GPU, ..] => {
            *job = job.take().request(GPU, gpus).created(NOW);
            "smaller pod"
        }
        ["change", "its", "nodeSelector", _, label, ..] => {
            resubmit(SELECTOR, json!(label.strip_prefix("model=").unwrap()));
            "selector"
        }
        ["ask", "an", "administrator", "to", "set", ..] => {
            let is_its_queue = |object: &&mut Value| {
                object["kind"] == "ClusterQueue" && name(object) == job["spec"]["queueName"]
            };
            let queue = objects.iter_mut().find(is_its_queue).unwrap();
            for pair in words.windows(2) {
                if let Some(field) = pair[0].strip_suffix(':') {
                    let pointer = format!("/spec/preemption/{}", field.replace('.', "/"));
                    *queue = queue.take().with(&pointer, pair[1]);
                }
            }
            "policy"
        }
        _ => panic!("cannot follow {advice:?}"),
    }
}

#[test]
fn whatever_promises_a_start_brings_one() {
    let mut followed = BTreeMap::<_, u32>::new();
    for seed in 0..60 {
        let (objects, pending) = cluster_at_rest(&mut Rng::with_seed(seed));
        let world = World::new(objects.iter().chain(&pending).cloned());
        for (index, job) in pending.iter().enumerate() {
            let advice = world.status(name(job)).advice;
            for advice in advice
                .iter()
                .filter(|advice| advice.contains("would start it now"))
            {
                let (mut objects, mut pending) = (objects.clone(), pending.clone());
                *followed
                    .entry(follow(advice, &mut pending[index], &mut objects))
                    .or_default() += 1;
                let status = World::new(objects.into_iter().chain(pending)).status(name(job));
                let case = format!(
                    "seed {seed}, {}: {advice}, but {}",
                    name(job),
                    status.message
                );
                assert_eq!(status.reason, Reason::PendingEvaluation, "{case}");
                let victims = status.prediction.unwrap().victim_count;
                let promised = advice
                    .split_once("preempting ")
                    .map_or("0", |(_, rest)| rest);
                assert_eq!(
                    promised.split(' ').next(),
                    Some(&*victims.to_string()),
                    "{case}"
                );
            }
        }
    }
    assert!(
        followed.len() == 6 && followed.values().all(|count| *count >= 3),
        "{followed:?}"
    );
}

#[test]
fn does_not_say_that_only_time_helps_where_no_policy_was_tried() {
    let running = workload("a", "running", "main").gpus(8).admitted(QUEUE, 0);
    let pending = (0..=Cluster::FRONT).map(|position| {
        let job = workload("a", &format!("job-{position}"), "main").gpus(1);
        job.priority(i32::MAX).created(position as i64)
    });
    let world = World::new(
        [cluster_queue(QUEUE, 8), running.priority(i32::MAX)]
            .into_iter()
            .chain(pending),
    );
    let advice = |position| world.status(&format!("job-{position}")).advice.join("; ");
    assert_eq!(
        advice(Cluster::FRONT - 1),
        "only time helps: it has to wait for running workloads to end"
    );
    assert_eq!(
        advice(Cluster::FRONT),
        "no change to the job that was tried would start it now; other preemption policies are \
         tried only for the first 512 workloads of a queue"
    );
}
