//! How good forecasts are, in a backtest on a real trace, and what they cost.
//! `docs/forecasts.md` says how to run it.

#[path = "../support/mod.rs"]
mod bench;
#[path = "../server/data.rs"]
#[allow(dead_code)]
mod data;
#[path = "../../tests/support/mod.rs"]
mod support;

mod backtest;
mod churn;
mod cluster;
mod cost;
mod prediction;
mod simulate;

use std::path::PathBuf;

use clap::Parser;

use backtest::Case;
use bench::{Target, figure};
use cluster::{HOUR, Setup};

/// As in the binary.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
struct Options {
    /// Run only the scenarios whose names start with one of these
    scenarios: Vec<String>,
    /// openb_pod_list_default.csv, of Alibaba's 2023 GPU trace. Without it there is no backtest
    #[arg(long, env = "QUEUELENS_TRACE")]
    trace: Option<PathBuf>,
    /// The constants were tuned on seeds below 200
    #[arg(long, default_value_t = 200)]
    first_seed: u64,
    /// Errors within a seed go together, so many seeds matter more than many jobs
    #[arg(long, default_value_t = 40)]
    seeds: u64,
    /// About how many jobs to score for each seed
    #[arg(long, default_value_t = 25, value_parser = clap::value_parser!(u16).range(1..))]
    cases: u16,
    #[arg(long, default_value_t = 4)]
    days: i64,
    #[arg(long, default_value_t = 64, value_parser = clap::value_parser!(u32).range(8..))]
    gpus: u32,
    /// The mean demand, as a share of the quota
    #[arg(long, default_value_t = 0.95)]
    load: f64,
    /// How far the demand swings above and below its mean
    #[arg(long, default_value_t = 0.5)]
    swing: f64,
    #[arg(long, default_value_t = 24)]
    period_hours: i64,
    /// A job that starts within fewer seconds has not really waited
    #[arg(long, default_value_t = 60, value_parser = clap::value_parser!(i64).range(1..))]
    min_wait: i64,
    /// Cut runtimes at this. Uncut, pods that run for months make up most of the trace's load
    #[arg(long, default_value_t = 12)]
    longest_hours: i64,
    /// Take the trace's jobs in their order, not at random
    #[arg(long)]
    in_order: bool,
    /// The size of the clusters in `cost`, `simulate` and `churn`
    #[arg(long, default_value_t = 100_000)]
    pending: usize,
    /// Passed by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

const MIXED: &[i32] = &[0, 0, 0, 100, 100, 1000];

/// A kind of cluster, which is run under both strategies.
struct Scenario {
    name: &'static str,
    queues: usize,
    /// Those to draw from.
    priorities: &'static [i32],
    preempts: bool,
    has_fair_sharing: bool,
}

const PLAIN: Scenario = Scenario {
    name: "plain",
    queues: 1,
    priorities: &[0],
    preempts: false,
    has_fair_sharing: false,
};

const SCENARIOS: [Scenario; 5] = [
    PLAIN,
    Scenario {
        name: "priorities",
        priorities: MIXED,
        ..PLAIN
    },
    Scenario {
        name: "cohort",
        queues: 2,
        ..PLAIN
    },
    Scenario {
        name: "preemption",
        queues: 2,
        priorities: MIXED,
        preempts: true,
        ..PLAIN
    },
    Scenario {
        name: "fair-sharing",
        queues: 4,
        preempts: true,
        has_fair_sharing: true,
        ..PLAIN
    },
];

fn main() -> csv::Result<()> {
    let options = Options::parse();
    match &options.trace {
        Some(path) => backtests(
            &options,
            &cluster::read_trace(path, options.longest_hours * HOUR)?,
        ),
        None => bench::note("no --trace, so no backtest"),
    }
    let shapes = data::Shape::ALL.into_iter();
    let shapes: Vec<_> = shapes
        .filter(|shape| options.selects(&format!("cost/{}", shape.name())))
        .collect();
    if !shapes.is_empty() {
        bench::heading("cost");
    }
    for shape in shapes {
        cost::measure(shape, options.pending, false);
        cost::measure(shape, options.pending, true);
    }
    if options.selects("prediction") {
        bench::heading("prediction");
        for is_at_rest in [true, false] {
            prediction::measure(false, is_at_rest);
            prediction::measure(true, is_at_rest);
        }
    }
    let shapes = data::Shape::ALL.into_iter();
    let shapes = shapes.filter(|shape| options.selects(&format!("simulate/{}", shape.name())));
    for (index, shape) in shapes.enumerate() {
        if index == 0 {
            bench::heading("simulate");
        }
        simulate::measure(shape, options.pending);
    }
    if options.selects("churn") {
        bench::heading("churn");
        churn::measure(options.pending)?;
    }
    bench::summary();
    Ok(())
}

impl Options {
    fn selects(&self, name: &str) -> bool {
        self.scenarios.is_empty() || self.scenarios.iter().any(|start| name.starts_with(start))
    }
}

fn backtests(options: &Options, trace: &[cluster::Size]) {
    for Scenario {
        name,
        queues,
        priorities,
        preempts,
        has_fair_sharing,
    } in SCENARIOS
    {
        for (strategy, is_strict) in [("strict", true), ("best-effort", false)] {
            let name = format!("backtest/{name}/{strategy}");
            if !options.selects(&name) {
                continue;
            }
            let setup = Setup {
                is_strict,
                queues,
                priorities,
                preempts,
                has_fair_sharing,
                gpus: options.gpus,
                load: options.load,
                swing: options.swing,
                period: options.period_hours * HOUR,
                length: options.days * 24 * HOUR,
                in_order: options.in_order,
            };
            let seeds = options.first_seed..options.first_seed + options.seeds;
            let cases = |seed| {
                let (jobs, steps) = setup.play(trace, seed);
                backtest::cases(
                    &setup,
                    &jobs,
                    &steps,
                    options.cases.into(),
                    options.min_wait,
                )
            };
            bench::heading(&name);
            let target = if preempts { 0.6 } else { 0.65 };
            report(&seeds.flat_map(cases).collect::<Vec<_>>(), target);
        }
    }
}

/// A job without a forecast counts as the worst error, and as not covered.
fn report(cases: &[Case], target: f64) {
    if cases.is_empty() {
        return bench::note("no job waited");
    }
    let median = |value: &dyn Fn(&Case) -> f64| {
        let mut values: Vec<_> = cases.iter().map(value).collect();
        *values
            .select_nth_unstable_by(cases.len() / 2, f64::total_cmp)
            .1
    };
    let percent = |holds: &dyn Fn(&Case) -> bool| {
        100.0 * cases.iter().filter(|case| holds(case)).count() as f64 / cases.len() as f64
    };
    let error = |case: &Case, guess: f64| 100.0 * (guess - case.wait).abs() / case.wait;
    let ours = median(&|case| {
        error(
            case,
            case.forecast.map_or(f64::INFINITY, |(median, _)| median),
        )
    });
    let theirs = median(&|case| error(case, case.baseline));
    let basis = format!(
        "{ours:.1}% against {theirs:.1}%, on {} jobs with a median wait of {:.0} min",
        cases.len(),
        median(&|case| case.wait) / 60.0,
    );
    let name = "median error, against position ÷ rate";
    figure(name, ours / theirs, "×", Target::AtMost(target), &basis);

    let covered = percent(&|case| case.forecast.is_some_and(|(_, p90)| case.wait <= p90));
    let basis = format!(
        "{:.0}% by medianStart; {:.1}% had no forecast",
        percent(&|case| case.forecast.is_some_and(|(median, _)| case.wait <= median)),
        percent(&|case| case.forecast.is_none()),
    );
    let target = if covered < 90.0 {
        Target::AtLeast(85.0)
    } else {
        Target::AtMost(96.0)
    };
    figure("started by p90Start", covered, "%", target, &basis);
}
