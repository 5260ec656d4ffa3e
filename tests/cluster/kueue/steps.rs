//! The model of the scheduler against a live Kueue's, one step at a time in each of many trees.
//!
//! `STEPS_SEED` picks the trees and steps, and `STEPS_ROUNDS` says how many each tree takes.
//! `STEPS_RECORD=FOLDER` saves a tree there, before and after, wherever the two differ.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;
use std::{env, fs, thread};

use queuelens::explain::report::{PendingWorkloadStatus, PredictionOutcome, Reason};
use queuelens::explain::{Detail, Explainer};
use queuelens::model::{Change, Kind};
use queuelens::store::Writer;
use serde_json::{Value, json};

use super::cohorts::{self, Tree};
use super::model;
use super::moves::{Moves, is_stopping};
use super::peer::{self, text};
use super::step::{Action, Step};
use crate::support::objects::{kueue_config_map, list};
use crate::support::{Build, Cluster, Kueue};

const TREES: usize = 50;
const ROUNDS: u64 = 40;
/// Steps that come all at once make one cycle so long that their wake-ups overtake the next.
const PAUSE: Duration = Duration::from_millis(40);

#[test]
#[ignore = "needs KUEUE_BIN"]
fn classical_steps_agree_with_kueue() {
    check(false);
}

#[test]
#[ignore = "needs KUEUE_BIN"]
fn fair_sharing_steps_agree_with_kueue() {
    check(true);
}

#[derive(Debug, Default)]
struct Tally {
    steps: BTreeMap<Action, usize>,
    /// Steps after which Kueue and the model ended in different states.
    disagreements: usize,
    admissions: usize,
    preemptions: BTreeMap<String, usize>,
    /// Arrivals by the served prediction, where Kueue did just that.
    predicted: BTreeMap<&'static str, usize>,
    mispredicted: usize,
    /// Pending workloads at the end of each round.
    at_rest: usize,
    /// Those of them whose reason was `PendingEvaluation`.
    called_next: usize,
}

/// Kueue's cluster, and what we have read of it.
struct Trial {
    cluster: Cluster,
    writer: Writer,
    /// The name of this run, and the objects that are in no tree.
    label: String,
    common: Vec<Value>,
    /// By namespace, in the order of their names.
    workloads: BTreeMap<String, Vec<Value>>,
    tally: Tally,
}

fn check(fair_sharing: bool) {
    let setting = |name, default| env::var(name).map_or(default, |text| text.parse().unwrap());
    let seed = setting("STEPS_SEED", 1);
    let mut seeds = fastrand::Rng::with_seed(2 * seed + u64::from(fair_sharing));
    let tree = |number| Tree::new(&format!("t{number:02}"), seeds.u64(..));
    let mut trees: Vec<_> = (0..TREES).map(tree).collect();

    let mut objects: Vec<_> = trees.iter().flat_map(|tree| tree.objects.clone()).collect();
    objects.extend(cohorts::flavors());
    let cluster = peer::cluster(objects.clone());
    // The usual limit on requests would hold back the scheduler behind the controllers.
    let settings = cohorts::configuration(fair_sharing)
        .with("/clientConnection", json!({"qps": 5000, "burst": 5000}));
    let kueue = Kueue::start(&cluster, &settings);
    peer::wait_for_queues(&cluster);
    objects.push(kueue_config_map(&settings));
    let mut trial = Trial {
        writer: model::writer(objects),
        label: format!("{}-{seed}", if fair_sharing { "fair" } else { "classical" }),
        common: cohorts::flavors()
            .chain([kueue_config_map(&settings)])
            .collect(),
        workloads: trees
            .iter()
            .map(|tree| (tree.name.clone(), vec![]))
            .collect(),
        tally: Tally::default(),
        cluster,
    };
    for round in 0..setting("STEPS_ROUNDS", ROUNDS) {
        trial.round(round, &mut trees, &kueue);
    }

    let Trial { label, tally, .. } = trial;
    println!("{label}: {tally:?}");
    let steps: usize = tally.steps.values().sum();
    assert!(tally.disagreements * 100 <= steps, "{tally:?}");
    assert!(tally.mispredicted * 50 <= tally.steps[&Action::Arrive]);
    assert!(tally.called_next * 100 <= tally.at_rest);
    assert!(tally.admissions > steps / 5 && tally.preemptions.len() == 3);
}

impl Trial {
    /// Trees share nothing but the scheduler's cycles, so all take a step at once.
    fn round(&mut self, round: u64, trees: &mut [Tree], kueue: &Kueue) {
        let earlier = model::explainer(&self.writer);
        let steps: Vec<_> = trees.iter_mut().map(|tree| self.step(tree)).collect();
        let written = model::explainer(&self.writer);
        let before = self.workloads.clone();
        peer::wait_for_scheduler(&self.cluster, kueue);
        self.read();
        let at_rest = model::explainer(&self.writer);

        for (tree, step) in trees.iter().zip(&steps) {
            let (before, after) = (&before[&tree.name], &self.workloads[&tree.name]);
            let theirs = Moves::of_kueue(before, after);
            let ours = Moves::of_model(&earlier, &written, step);
            let mut findings = Vec::from_iter(self.tally.compare(step, &theirs, &ours));
            if step.action == Action::Arrive {
                findings.extend(self.tally.judge_prediction(&written, &theirs, after));
            }
            findings.extend(self.tally.judge_rest(&at_rest, after));
            if !findings.is_empty() {
                let label = format!("{}-round-{round}-{}", self.label, tree.name);
                let (action, name) = (step.action, text(&step.workload["metadata"]["name"]));
                println!("{label}: {action:?} {name}\n  {}", findings.join("\n  "));
                self.record(&format!("{label}-before"), tree, before);
                self.record(&format!("{label}-after"), tree, after);
            }
        }
    }

    fn record(&self, label: &str, tree: &Tree, workloads: &[Value]) {
        if let Ok(folder) = env::var("STEPS_RECORD") {
            let objects = [&self.common[..], &tree.objects, workloads].concat();
            fs::create_dir_all(&folder).unwrap();
            fs::write(format!("{folder}/{label}.json"), list(objects)).unwrap();
        }
    }

    /// We learn of the step's own write, and of nothing that Kueue does about it.
    fn step(&mut self, tree: &mut Tree) -> Step {
        thread::sleep(PAUSE);
        let workloads = self.workloads.get_mut(&tree.name).unwrap();
        let step = Step::take(&self.cluster, tree, workloads);
        let object = model::decode(&step.workload);
        let key = object.meta().key();
        self.writer.apply([Change::Apply(object)]);
        let is_same =
            |workload: &Value| workload["metadata"]["name"] == step.workload["metadata"]["name"];
        match workloads.iter().position(is_same) {
            None => workloads.push(step.workload.clone()),
            Some(at) if step.action == Action::Finish => {
                workloads.remove(at);
                self.writer.apply([Change::Delete(Kind::Workload, key)]);
            }
            Some(at) => workloads[at] = step.workload.clone(),
        }
        step
    }

    fn read(&mut self) {
        let known = self.workloads.values_mut().flatten();
        for (known, listed) in itertools::zip_eq(known, peer::items(&self.cluster, "Workload")) {
            assert_eq!(known["metadata"]["uid"], listed["metadata"]["uid"]);
            if known["metadata"]["resourceVersion"] != listed["metadata"]["resourceVersion"] {
                self.writer.apply([Change::Apply(model::decode(&listed))]);
                *known = listed;
            }
        }
    }
}

impl Tally {
    fn compare(&mut self, step: &Step, theirs: &Moves, ours: &Moves) -> Option<String> {
        *self.steps.entry(step.action).or_default() += 1;
        self.admissions += theirs.admitted.len();
        for reason in theirs.evicted.values() {
            *self.preemptions.entry(reason.clone()).or_default() += 1;
        }
        if theirs == ours {
            return None;
        }
        self.disagreements += 1;
        Some(format!("Kueue: {theirs:?}\n  model: {ours:?}"))
    }

    /// What we served on the arrival of the last of these workloads, against what became of it.
    fn judge_prediction(
        &mut self,
        ours: &Explainer,
        theirs: &Moves,
        workloads: &[Value],
    ) -> Option<String> {
        let arrival = workloads.last().unwrap();
        let status = status(ours, arrival);
        let prediction = status.prediction.unwrap();
        let sets = arrival["status"]["admission"]["podSetAssignments"].as_array();
        let flavors = sets.into_iter().flatten();
        let flavors = flavors.flat_map(|set| set["flavors"].as_object().unwrap().values());
        let flavors: BTreeSet<_> = flavors.map(text).collect();
        let conditions = arrival["status"]["conditions"].to_string();
        let is_waiting = flavors.is_empty() && !conditions.contains("Pending the preemption");

        let (outcome, is_right) = match prediction.outcome {
            PredictionOutcome::Wait => ("Wait", is_waiting),
            // Such a prediction is for the time when others' victims have stopped.
            _ if status.reason != Reason::PendingEvaluation => ("Later", is_waiting),
            PredictionOutcome::Admit => {
                let predicted = prediction.flavors.iter().map(|flavor| flavor.as_str());
                ("Admit", flavors == predicted.collect())
            }
            PredictionOutcome::Preempt => {
                let count = format!("Pending the preemption of {} ", prediction.victim_count);
                let are_evicted = prediction.victims.iter().all(|victim| {
                    let mut stopping = workloads.iter().filter(|workload| is_stopping(workload));
                    stopping.any(|workload| workload["metadata"]["name"] == victim.name.as_str())
                });
                // A head that goes round its flavors says so only at some of its attempts.
                let is_all =
                    conditions.contains(&count) || theirs.evicted.len() == prediction.victim_count;
                ("Preempt", are_evicted && is_all)
            }
        };
        if is_right {
            *self.predicted.entry(outcome).or_default() += 1;
            return None;
        }
        self.mispredicted += 1;
        Some(format!("served: {} {prediction:?}", status.reason))
    }

    fn judge_rest(&mut self, ours: &Explainer, workloads: &[Value]) -> Vec<String> {
        let mut findings = Vec::new();
        for workload in workloads {
            if peer::condition(workload, "QuotaReserved").is_some() {
                continue;
            }
            self.at_rest += 1;
            let status = status(ours, workload);
            if status.reason == Reason::PendingEvaluation {
                self.called_next += 1;
                let name = text(&workload["metadata"]["name"]);
                findings.push(format!("at rest: {name}: {}", status.message));
            }
        }
        findings
    }
}

fn status(ours: &Explainer, workload: &Value) -> PendingWorkloadStatus {
    let [namespace, name] = ["namespace", "name"].map(|key| text(&workload["metadata"][key]));
    let entry = ours.queues.workload(namespace, name).unwrap();
    ours.status(entry, Detail::FullWithNames).unwrap()
}
