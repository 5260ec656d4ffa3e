//! How quickly the dashboard draws in headless Chromium, through `queuelens dashboard`.

#[path = "../support/mod.rs"]
mod bench;
#[allow(dead_code, reason = "the browser tests use the rest")]
#[path = "../../tests/browser/chromium.rs"]
mod chromium;
#[allow(dead_code, reason = "the server's benchmark uses the rest")]
#[path = "../server/data.rs"]
mod data;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::{process::Command, thread::sleep, time::Duration};

use clap::Parser;
use serde_json::Value;

use bench::{Samples, Target, millis};
use chromium::Browser;
use data::{QUEUE, Shape};
use support::{Cluster, Scratch, Server, objects, queuelens};

const LOADS: usize = 5;
const JUMPS: usize = 30;

/// Resolves, with the time, once a frame in which `holds()` has been painted.
const PAINTED: &str = "(holds) => new Promise((resolve) => {
    const check = () => holds()
        ? setTimeout(() => resolve(performance.now()))
        : requestAnimationFrame(check);
    requestAnimationFrame(check);
})";

#[derive(Parser)]
struct Options {
    /// How many workloads wait
    #[arg(long, default_value_t = 100_000, value_parser = clap::value_parser!(u32).range(1000..))]
    pending: u32,
    /// Read through a real kube-apiserver instead of from saved objects
    #[arg(long)]
    cluster: bool,
    /// Passed by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() {
    let options = Options::parse();
    let pending = options.pending as usize;

    bench::heading(&format!("{pending} pending in one ClusterQueue"));
    serve(&options, Shape::Plain.objects(pending), |dashboard| {
        let page = format!("/queues/{QUEUE}");
        let first_rows = loads(dashboard, &page, "#row-0 a");
        report("first rows", &first_rows, Target::AtMost(1000.0));
        let browser = Browser::start();
        browser.visit(&address(dashboard, &page));
        browser.sees("#row-0 .position", "0");
        let jumps = jumps(&browser, pending);
        report("a jump to any depth", &jumps, Target::AtMost(200.0));
        scrolling(&browser);
        report("a search", &searches(&browser, pending), Target::None);

        let job = Shape::Plain.place(pending / 2, pending);
        let page = format!("/jobs/{}/{}", job.namespace, job.name);
        report(
            "a job's page",
            &loads(dashboard, &page, ".verdict"),
            Target::None,
        );
    });

    bench::heading("1000 ClusterQueues");
    serve(
        &options,
        Shape::Cohorts.objects(pending / 10),
        |dashboard| {
            let overview = loads(dashboard, "/", ".queue");
            report("the overview", &overview, Target::None);
        },
    );
    bench::summary();
}

/// Calls `measure` with a dashboard for these objects.
fn serve(options: &Options, objects: impl Iterator<Item = Value>, measure: impl FnOnce(&Server)) {
    let run = |command: &mut Command| {
        let dashboard = Server::spawn(command.args(["dashboard", "--listen=127.0.0.1:0"]), None);
        measure(&dashboard);
    };
    if options.cluster {
        let cluster = Cluster::builder().seed(objects).start();
        let server = Server::on(&cluster, &[]);
        server.register(&cluster);
        run(&mut cluster.admin.queuelens_command());
    } else {
        let folder = Scratch::new();
        let file = folder.write("cluster.json", objects::list(objects));
        run(queuelens().args(["--from", &file]));
    }
}

fn address(dashboard: &Server, page: &str) -> String {
    format!("{}#{page}", dashboard.printed_address())
}

/// From the start of navigation, each time in a new browser with nothing cached.
fn loads(dashboard: &Server, page: &str, selector: &str) -> Samples {
    let load = |_| {
        let browser = Browser::start();
        // A user's browser has finished starting.
        sleep(Duration::from_secs(1));
        browser.visit(&address(dashboard, page));
        duration(&browser.run(&format!(
            "({PAINTED})(() => document.querySelector('{selector}'))"
        )))
    };
    (0..LOADS).map(load).collect()
}

/// From moving the scroll bar until the job at that position is on screen.
fn jumps(browser: &Browser, pending: usize) -> Samples {
    let mut random = fastrand::Rng::with_seed(1);
    let rows = (1..JUMPS).map(|_| random.usize(..pending));
    let jump = |row: usize| {
        let action = format!(
            "const list = document.querySelector('.line');
            list.scrollTop = (list.scrollHeight - list.clientHeight) * {row} / {pending}"
        );
        let position = format!("document.querySelector('#row-{row} .position')?.textContent");
        let holds = format!("{position} === ({row}).toLocaleString('en')");
        response_time(browser, &action, &holds)
    };
    rows.chain([pending - 1]).map(jump).collect()
}

/// From typing a name until its job is on screen.
fn searches(browser: &Browser, pending: usize) -> Samples {
    let mut random = fastrand::Rng::with_seed(2);
    let search = |_| {
        let index = random.usize(pending / 2..pending);
        let name = Shape::Plain.place(index, pending).name;
        let action = format!("search.value = '{name}'; search.dispatchEvent(new Event('input'))");
        let holds = format!("document.querySelector('#row-0 b')?.textContent === '{name}'");
        response_time(browser, &action, &holds)
    };
    (0..LOADS).map(search).collect()
}

/// A fast flick of the wheel, kept up for some seconds.
fn scrolling(browser: &Browser) {
    let frames = browser.run(
        "(async () => {
            const list = document.querySelector('.line');
            const frames = [];
            for (let last = await new Promise(requestAnimationFrame); frames.length < 300; ) {
                list.scrollTop -= 100;
                const now = await new Promise(requestAnimationFrame);
                frames.push({ time: now - last, isBlank: !!document.querySelector('.blank') });
                last = now;
            }
            return frames;
        })()",
    );
    let frames = frames.as_array().unwrap();
    let times = frames
        .iter()
        .map(|frame| duration(&frame["time"]))
        .collect();
    report("a frame at 100 px a frame", &times, Target::None);
    let blank = frames
        .iter()
        .filter(|frame| frame["isBlank"] == true)
        .count();
    let basis = format!("of {}", frames.len());
    bench::figure(
        "frames that lack a row",
        blank as f64,
        "",
        Target::None,
        &basis,
    );
}

fn response_time(browser: &Browser, action: &str, holds: &str) -> Duration {
    duration(&browser.run(&format!(
        "(async () => {{
            const began = performance.now();
            {action};
            return await ({PAINTED})(() => {holds}) - began;
        }})()"
    )))
}

fn duration(milliseconds: &Value) -> Duration {
    Duration::from_secs_f64(milliseconds.as_f64().unwrap() / 1e3)
}

/// Targets hold for the worst sample.
fn report(name: &str, samples: &Samples, target: Target) {
    let (median, count) = (millis(samples.median()), samples.0.len());
    let basis = format!("the worst of {count}; median {median:.0} ms");
    bench::figure(name, millis(samples.percentile(100)), " ms", target, &basis);
}
