//! A running queuelens and `compare`, beside a live Kueue that manages real Jobs.
//!
//! No Job controller runs, so the tests play it: they say when a Job's pods are ready or gone.

use std::collections::BTreeSet;
use std::time::Duration;

use fastrand::Rng;
use serde_json::{Value, json};

use super::peer::{self, Pair};
use crate::support::objects::*;
use crate::support::{Cluster, Process, eventually};

const NAMESPACES: [&str; 2] = ["a", "b"];
const QUEUES: [&str; 3] = ["preempting", "strict", "checked"];
const CLASSES: [(&str, i32); 3] = [("low", -5), ("usual", 0), ("high", 100)];
const GATED_BY: &str = "kueue.x-k8s.io/admission-gated-by";
const PRIORITY_CLASS: &str = "kueue.x-k8s.io/priority-class";
const ROUNDS: usize = 8;
const STEPS_PER_ROUND: usize = 25;
const AWAITS_CHECK: &[(&str, bool)] = &[("QuotaReserved", true), ("Admitted", false)];
const EVICTIONS: [&str; 3] = ["Preempted", "PodsReadyTimeout", "AdmissionCheck"];

#[test]
#[ignore = "needs KUEUE_BIN"]
fn the_order_holds_under_churn_with_kueue() {
    let cluster = peer::cluster(surroundings());
    let settings = json!({
        "featureGates": {"PriorityBoost": true},
        // The backoff outlasts the test, so a wrong guess about it cannot pass for a delay.
        "waitForPodsReady": {"timeout": "3s", "requeuingStrategy": {"backoffBaseSeconds": 900}},
    });
    let pair = Pair::start(&cluster, &settings);
    pair.kueue.register(&cluster);

    let seed = std::env::var("CHURN_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut churn = Churn {
        cluster: &cluster,
        dice: Rng::with_seed(seed),
        jobs: 0,
    };
    (0..40).for_each(|_| churn.submit());
    let mut evictions = BTreeSet::new();
    // Random steps may stop the one queue with a check before any of them has answered it.
    // Kueue is still at work, and may preempt a workload before it reads the answer.
    eventually("an eviction by a check", || {
        if let Some((workload, _)) = churn.choose(AWAITS_CHECK) {
            peer::set_check(&cluster, &workload, "Retry", 0);
        }
        std::thread::sleep(Duration::from_secs(1));
        evictions.extend(eviction_reasons(&cluster));
        evictions.contains("AdmissionCheck")
    });
    pair.agree("the failed check");
    // Which evictions happen depends on Kueue's timing, so it may take more rounds to see them all.
    for round in 0..4 * ROUNDS {
        if round >= ROUNDS && EVICTIONS.iter().all(|reason| evictions.contains(*reason)) {
            break;
        }
        let compare = (round % 4 == 1)
            .then(|| Process::spawn(cluster.admin.queuelens_command().arg("compare")));
        for _ in 0..STEPS_PER_ROUND {
            churn.step();
            std::thread::sleep(Duration::from_millis(100));
        }
        if let Some(mut compare) = compare {
            while compare.is_running() {
                churn.step();
                std::thread::sleep(Duration::from_millis(200));
            }
            print!("{}", compare.wait().ok());
        }
        pair.agree(&format!("round {round}"));
        evictions.extend(eviction_reasons(&cluster));
    }
    println!("evictions: {evictions:?}");
    for reason in EVICTIONS {
        assert!(evictions.contains(reason), "only saw {evictions:?}");
    }
}

/// From Kueue's counts, since a workload's condition is gone once it has quota again.
fn eviction_reasons(cluster: &Cluster) -> Vec<String> {
    let workloads = peer::items(cluster, "Workload");
    let counts = workloads
        .iter()
        .filter_map(|workload| workload["status"]["schedulingStats"]["evictions"].as_array());
    counts
        .flatten()
        .map(|count| count["reason"].as_str().unwrap().to_owned())
        .collect()
}

fn surroundings() -> Vec<Value> {
    let mut objects = vec![flavor(FLAVOR), peer::admission_check()];
    for (name, value) in CLASSES {
        objects.push(object(KUEUE, "WorkloadPriorityClass", name).with("/value", value));
    }
    objects.extend(NAMESPACES.map(namespace));
    objects.extend(QUEUES.map(queue));
    for namespace in NAMESPACES {
        objects.extend(QUEUES.map(|name| local_queue(namespace, name, name)));
    }
    objects
}

fn queue(name: &str) -> Value {
    let queue = cluster_queue(name, 4).with("/spec/preemption/withinClusterQueue", "LowerPriority");
    match name {
        "strict" => queue.with("/spec/queueingStrategy", "StrictFIFO"),
        "checked" => peer::with_admission_check(queue),
        _ => queue,
    }
}

struct Churn<'a> {
    cluster: &'a Cluster,
    dice: Rng,
    jobs: usize,
}

impl Churn<'_> {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *self.dice.choice(choices).unwrap()
    }

    fn step(&mut self) {
        match self.dice.u32(..20) {
            0..5 => self.submit(),
            5..12 => self.touch_waiting(),
            12..16 => self.touch_holder(),
            16..18 => self.answer_check(),
            18 => self.touch_local_queue(),
            _ => self.touch_cluster_queue(),
        }
    }

    fn submit(&mut self) {
        self.jobs += 1;
        let resources = json!({"limits": {GPU: self.pick(&[1, 1, 2, 4, 8])}});
        let container =
            json!({"name": "main", "image": "example.com/train", "resources": resources});
        let pod = json!({"containers": [container], "restartPolicy": "Never"});
        let mut job = object("batch/v1", "Job", &format!("job-{}", self.jobs))
            .in_namespace(self.pick(&NAMESPACES))
            .label("kueue.x-k8s.io/queue-name", self.pick(&QUEUES))
            .label(PRIORITY_CLASS, self.pick(&CLASSES).0)
            .with("/spec", json!({"suspend": true, "template": {"spec": pod}}));
        if self.dice.u32(..8) == 0 {
            job = job.annotation(GATED_BY, "example.com/budget");
        }
        self.cluster.create(&job);
    }

    /// An unfinished workload with the wanted conditions, and its Job.
    fn choose(&mut self, wanted: &[(&str, bool)]) -> Option<(Value, Value)> {
        let mut workloads = peer::items(self.cluster, "Workload");
        workloads.retain(|workload| {
            wanted
                .iter()
                .all(|(kind, holds)| peer::condition(workload, kind).is_some() == *holds)
                && peer::condition(workload, "Finished").is_none()
        });
        let workload = self.dice.choice(workloads)?;
        let metadata = &workload["metadata"];
        let job = object(
            "batch/v1",
            "Job",
            metadata["ownerReferences"][0]["name"].as_str()?,
        )
        .in_namespace(metadata["namespace"].as_str()?);
        let exists = self.cluster.api().is_ok(&Location::of(&job).path());
        exists.then_some((workload, job))
    }

    fn touch_waiting(&mut self) {
        let Some((workload, job)) = self.choose(&[("QuotaReserved", false)]) else {
            return;
        };
        let boost = self.pick(&["150", "-10", "1", "soon"]);
        let (object, patch) = match self.dice.u32(..6) {
            0 => (&job, json!({}).label(PRIORITY_CLASS, self.pick(&CLASSES).0)),
            1 => (
                &job,
                json!({}).label("kueue.x-k8s.io/queue-name", self.pick(&QUEUES)),
            ),
            2 => (&job, json!({"metadata": {"annotations": {GATED_BY: null}}})),
            3 => (
                &workload,
                json!({}).annotation("kueue.x-k8s.io/priority-boost", boost),
            ),
            4 => (
                &workload,
                json!({}).label("touched", &self.jobs.to_string()),
            ),
            _ => (
                &workload,
                json!({"spec": {"active": workload["spec"]["active"] == false}}),
            ),
        };
        self.cluster.patch(object, &patch);
    }

    fn touch_holder(&mut self) {
        let Some((workload, job)) = self.choose(&[("Admitted", true)]) else {
            return;
        };
        let pods = |count: u32| json!({"active": count, "ready": count});
        if peer::condition(&workload, "Evicted").is_some() {
            self.cluster.patch_status(&job, &pods(0));
        } else if self.dice.u32(..3) > 0 {
            self.cluster.patch_status(&job, &pods(1));
        } else {
            // With no garbage collector, nothing else would remove the Workload.
            for object in [&job, &workload] {
                let path = Location::of(object).path() + "?propagationPolicy=Background";
                self.cluster.api().send("DELETE", &path, "").unwrap().ok();
            }
        }
    }

    fn answer_check(&mut self) {
        let (state, delay) = self.pick(&[("Ready", 0), ("Retry", 0), ("Retry", 2), ("Retry", 900)]);
        if let Some((workload, _)) = self.choose(AWAITS_CHECK) {
            peer::set_check(self.cluster, &workload, state, delay);
        }
    }

    fn touch_local_queue(&mut self) {
        let queue = local_queue(
            self.pick(&NAMESPACES),
            self.pick(&QUEUES),
            self.pick(&QUEUES),
        );
        if !self.cluster.api().is_ok(&Location::of(&queue).path()) {
            self.cluster.create(&queue);
        } else if self.dice.u32(..4) == 0 {
            self.cluster.delete(&queue);
            // A queue comes back at once or later, perhaps for another ClusterQueue.
            if self.dice.bool() {
                self.cluster.create(&queue);
            }
        } else {
            self.stop_or_resume(&queue);
        }
    }

    fn touch_cluster_queue(&mut self) {
        let queue = queue(self.pick(&QUEUES));
        self.stop_or_resume(&queue);
    }

    fn stop_or_resume(&mut self, queue: &Value) {
        let policy = self.pick(&["None", "None", "None", "None", "Hold", "HoldAndDrain"]);
        self.cluster
            .patch(queue, &json!({"spec": {"stopPolicy": policy}}));
    }
}
