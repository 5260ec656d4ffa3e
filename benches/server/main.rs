//! The server's speed and memory, beside nginx sending the same bytes and, given `KUEUE_BIN`,
//! real Kueue. `docs/testing.md` lists the scenarios.

#[path = "../support/mod.rs"]
mod bench;
#[path = "../../tests/support/mod.rs"]
mod support;

mod churn;
mod data;
mod endurance;
mod events;
mod lookups;
mod neighbours;
mod nginx;
mod pages;
mod rig;
mod routes;
mod shapes;
mod writes;

use clap::Parser;

use data::Shape;
use rig::Rig;

#[derive(Parser)]
struct Options {
    /// Run only the scenarios whose names start with one of these
    scenarios: Vec<String>,
    /// How long each side of a ratio runs
    #[arg(long, default_value_t = 6.0)]
    seconds: f64,
    /// How long the soak runs
    #[arg(long, default_value_t = 600.0)]
    soak_seconds: f64,
    /// Divide every size by this, to try a scenario quickly; the targets then mean little
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=100))]
    shrink: u8,
    /// Passed by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
}

impl Options {
    fn selects(&self, name: &str) -> bool {
        self.scenarios.is_empty() || self.scenarios.iter().any(|start| name.starts_with(start))
    }
}

type Scenario = fn(&Rig);

const ON_A_CLUSTER: [(&str, Scenario); 12] = [
    ("pages", pages::against_peers),
    ("scale", pages::at_scale),
    ("cold-start", pages::cold_start),
    ("writes", writes::read_rate),
    ("fair-sharing", writes::fair_sharing),
    ("lookups", lookups::by_name),
    ("no-server", lookups::without_server),
    ("watchers", lookups::watchers),
    ("neighbours", neighbours::neighbours),
    ("connections", endurance::connections),
    ("bulk", endurance::bulk_reads),
    ("soak", endurance::soak),
];

const WITHOUT_A_CLUSTER: [(&str, Scenario); 3] = [
    ("events", events::freshness),
    ("million", shapes::million),
    ("commands", shapes::commands),
];

fn main() {
    let options = Options::parse();
    let shapes = Shape::ALL.map(|shape| (format!("shapes/{}", shape.name()), shape));
    let mut names = ON_A_CLUSTER.map(|(name, _)| name).to_vec();
    names.extend(WITHOUT_A_CLUSTER.map(|(name, _)| name));
    names.extend(shapes.iter().map(|(name, _)| name.as_str()));
    for start in &options.scenarios {
        let is_known = names.iter().any(|name| name.starts_with(start));
        assert!(is_known, "no scenario {start:?} among {names:?}");
    }

    for scenarios in [&ON_A_CLUSTER[..], &WITHOUT_A_CLUSTER] {
        // Dropping it stops the control planes, which would disturb the rest.
        let rig = Rig::new(&options);
        for (name, scenario) in scenarios {
            if options.selects(name) {
                bench::heading(name);
                scenario(&rig);
            }
        }
    }
    for (name, shape) in &shapes {
        if options.selects(name) {
            bench::heading(name);
            shapes::growth(&Rig::new(&options), *shape);
        }
    }
    bench::summary();
}
