//! Node fit and SQL on a large cluster, and placement beside the real kube-scheduler.
//!
//! `cargo bench --bench placement -- --trace FOLDER` runs both. The folder holds the two CSV files
//! of Alibaba's GPU trace of 2023.

#[path = "../support/mod.rs"]
mod bench;
#[path = "../../tests/placement/fixtures.rs"]
mod fixtures;
#[path = "../../tests/support/mod.rs"]
mod support;

mod large;
mod trace;

use std::path::PathBuf;

use clap::Parser;

/// As in the binary, so that memory is counted as it would be there.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
struct Options {
    /// Run only these [default: large, and trace if its folder is given]
    #[arg(value_parser = ["large", "trace"])]
    scenarios: Vec<String>,
    /// The folder with openb_node_list_all_node.csv and openb_pod_list_default.csv
    #[arg(long, value_name = "FOLDER", required_if_eq("scenarios", "trace"))]
    trace: Option<PathBuf>,
    /// The client limit of both schedulers, in requests a second
    #[arg(long, default_value_t = 5000)]
    qps: u32,
    /// Passed by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() {
    let options = Options::parse();
    let selects = |name| {
        options.scenarios.is_empty() || options.scenarios.iter().any(|chosen| chosen == name)
    };
    if selects("large") {
        large::run();
    }
    match &options.trace {
        Some(folder) if selects("trace") => trace::run(folder, options.qps),
        Some(_) => {}
        None => bench::note("The comparison with kube-scheduler did not run: it needs --trace."),
    }
    bench::summary();
}
