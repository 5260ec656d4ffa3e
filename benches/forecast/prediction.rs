//! What a prediction and a preview cost beside 2,000 running workloads.

use std::sync::Arc;

use queuelens::{
    explain::{
        Detail, Explainer,
        report::{PendingWorkloadStatus, PredictionOutcome},
    },
    model::{Change, Object},
    store::{Store, forecaster},
};
use serde_json::Value;

use crate::{
    backtest::{delete, fair_sharing, preempting, writer},
    bench::{Target, apply, figure, millis, timed},
    support::objects::*,
};

const QUEUES: u32 = 20;
const RUNNING: u32 = 2000;
const PENDING: u32 = 500;
const GPUS: [u32; 4] = [1, 2, 4, 8];

type Ask<'a> = &'a dyn Fn(&Explainer, u32) -> Option<PendingWorkloadStatus>;

/// With `is_at_rest`, Kueue has done all that it can. Otherwise it has yet to see 500 workloads.
pub fn measure(has_fair_sharing: bool, is_at_rest: bool) {
    let mut random = fastrand::Rng::with_seed(1);
    let mut writer = writer(cluster(has_fair_sharing, &mut random), 7200);
    let mut pending = Vec::from_iter((0..PENDING).map(|index| format!("pending-{index}")));
    loop {
        let explainer = writer.state().explainer(Arc::default());
        let starts = |name: &mut String| {
            let status =
                explainer.status(explainer.queues.workload("a", name).unwrap(), Detail::Full);
            is_at_rest && status.unwrap().prediction.unwrap().outcome != PredictionOutcome::Wait
        };
        let gone: Vec<_> = pending.extract_if(.., starts).collect();
        if !writer.apply(gone.iter().map(|name| delete("a", name))) {
            break;
        }
    }
    let state = writer.state();
    let store = Store::new(state.clone());
    forecaster::refresh(&store);
    let forecasts = Arc::clone(&store.view().forecasts);
    let kind = if has_fair_sharing {
        "fair sharing"
    } else {
        "classical"
    };

    let predict = |explainer: &Explainer, index: u32| {
        let entry = explainer
            .queues
            .workload("a", &pending[index as usize % pending.len()]);
        explainer.status(entry.unwrap(), Detail::Full)
    };
    let new = |index: u32| {
        let job = job("new", &mut fastrand::Rng::with_seed(index.into()));
        let Change::Apply(Object::Workload(workload)) = apply(&job) else {
            unreachable!("a job is a Workload");
        };
        workload
    };
    let preview = |explainer: &Explainer, index| explainer.preview(&new(index));
    let in_full = |explainer: &Explainer, index| {
        let status = explainer.preview_in_full(&new(index), Detail::Full, &|| false);
        status.map(|status| status.pending)
    };
    let asks: [(_, Ask<'_>); 3] = [
        ("a prediction", &predict),
        ("a preview", &preview),
        ("a preview that also tries 8 other queues", &in_full),
    ];
    for (name, ask) in asks {
        let mut preemptors = 0;
        let mut time = |explainer: &Explainer, index| {
            millis(timed(|| {
                let prediction = ask(explainer, index).and_then(|status| status.prediction);
                preemptors += u32::from(prediction.unwrap().outcome == PredictionOutcome::Preempt);
            }))
        };
        let explainer = state.explainer(Arc::clone(&forecasts));
        let warm = median((0..PENDING).map(|index| time(&explainer, index)));
        let cold =
            median((0..PENDING).map(|index| time(&state.explainer(Arc::clone(&forecasts)), index)));
        let basis = format!(
            "{cold:.2} ms as the first request after a write; {} of {PENDING} preempt",
            preemptors / 2
        );
        figure(
            &format!(
                "{name}, {kind}{}",
                if is_at_rest { "" } else { ", in flux" }
            ),
            warm,
            " ms",
            Target::AtMost(1.0),
            &basis,
        );
    }
}

/// One full cohort, in which half of the queues borrow from the others.
fn cluster(has_fair_sharing: bool, random: &mut fastrand::Rng) -> Vec<Value> {
    let mut objects = vec![namespace("a"), flavor(FLAVOR)];
    objects.extend(has_fair_sharing.then(fair_sharing));
    let mut used = 0;
    for index in 0..RUNNING {
        let (queue, gpus) = (
            random.u32(..QUEUES * 3 / 2) % QUEUES,
            GPUS[random.usize(..4)],
        );
        let job = workload("a", &format!("running-{index}"), &format!("q{queue}")).gpus(gpus);
        objects.push(
            job.priority(random.i32(0..3))
                .admitted(&format!("q{queue}"), random.i64(0..7200)),
        );
        used += gpus;
    }
    for name in (0..QUEUES).map(|queue| format!("q{queue}")) {
        let queue = cluster_queue(&name, used / QUEUES).with("/spec/cohortName", "all");
        objects.extend([preempting(queue), local_queue("a", &name, &name)]);
    }
    objects
        .extend((0..PENDING).map(|index| job(&format!("pending-{index}"), random).created(7000)));
    objects
}

fn job(name: &str, random: &mut fastrand::Rng) -> Value {
    let job = workload("a", name, &format!("q{}", random.u32(..QUEUES)));
    job.gpus(GPUS[random.usize(..4)]).priority(random.i32(0..3))
}

fn median(times: impl Iterator<Item = f64>) -> f64 {
    let mut times: Vec<_> = times.collect();
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}
