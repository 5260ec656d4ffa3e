//! `queuelens compare`
//!
//! The two sides see each change at slightly different times, so one answer proves little. Theirs
//! is set between two of ours, taken a grace period before and after it, and only what is the same
//! in both is judged. What still differs must do so for several rounds in a row.

mod answer;
mod difference;

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Write as _,
    process::ExitCode,
    sync::Arc,
    time::Duration,
};

use anyhow::bail;
use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;

use self::{
    answer::{PendingRows, Queue, VisibilityServer},
    difference::{Discrepancy, Sample},
};
use super::{
    Connection, Failure,
    output::{self, BOLD, DIM, GREEN, RED, clean, paint},
};
use crate::{
    apiserver::duration,
    app::{Spinner, require_queues},
    explain::words::Count,
    model::{Key, Rule},
    queue::{Entry, Snapshot},
    store::{State, Store},
};

/// Kueue sorts a whole queue for each request, in its scheduler's process.
const REQUESTS_AT_ONCE: usize = 2;
const SHOWN_PER_QUEUE: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// How long either side may take to see a change
    #[arg(long, value_name = "TIME", default_value = "2s", value_parser = duration)]
    grace: Duration,
    /// For how many rounds in a row a difference must last
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: u16,
}

/// Each queue's differences, with the number of rounds in a row that showed them.
type OpenDifferences = BTreeMap<Queue, BTreeMap<Discrepancy, Observation>>;

struct Observation {
    rounds: u16,
    sentence: String,
}

/// What the rounds so far have found.
#[derive(Default)]
struct Findings {
    open: OpenDifferences,
    judged: BTreeSet<Key>,
    changing: BTreeSet<Key>,
}

pub async fn run(args: Args, connection: &Connection) -> anyhow::Result<ExitCode> {
    if !connection.is_cluster() {
        let message = "compare asks a cluster's visibility API, so it takes no --from or --demo";
        bail!(Failure::Usage(message.into()));
    }
    let theirs = VisibilityServer::in_cluster(connection.cluster().await?.client()).await?;
    let store = follow(connection).await?;
    let mut queues = Queue::all(&store.state().queues, connection.named_namespace());
    let asked = queues.len();

    let spinner = Spinner::start("comparing");
    let mut found = Findings::default();
    // New differences may keep coming and going, so twice the rounds is the limit.
    for _ in 0..2 * u32::from(args.rounds) {
        found
            .add_round(&store, &theirs, &queues, args.grace)
            .await?;
        queues = found.queues_to_ask_again(&store.state().queues, &queues);
        let mut observations = found.open.values().flat_map(BTreeMap::values);
        if queues.is_empty() || observations.any(|observation| observation.rounds == args.rounds) {
            break;
        }
    }
    drop(spinner);
    found.open.retain(|_, differences| {
        differences.retain(|_, observation| observation.rounds == args.rounds);
        !differences.is_empty()
    });

    let state = store.state();
    for warning in &state.readiness.warnings {
        output::warning(warning);
    }
    output::print(&found.report(&theirs, asked, &state.queues))?;
    Ok(ExitCode::from(u8::from(!found.open.is_empty())))
}

async fn follow(connection: &Connection) -> anyhow::Result<Arc<Store>> {
    let connection = Connection {
        no_nodes: true,
        ..connection.clone()
    };
    let store = connection.follow(&[]).await?;
    if store.state().coverage.only_namespace.is_some() {
        let message = "compare must list Workloads, LocalQueues and ClusterQueues cluster-wide";
        bail!(Failure::Forbidden(message.into()));
    }
    require_queues(&store.state())?;
    Ok(store)
}

impl Findings {
    /// Asks both sides again, and keeps only the differences that this round shows.
    async fn add_round(
        &mut self,
        store: &Store,
        theirs: &VisibilityServer,
        queues: &[Queue],
        grace: Duration,
    ) -> anyhow::Result<()> {
        let before = State::clone(&store.state());
        let now = before.clock.now();
        tokio::time::sleep(grace).await;
        let answers = ask_all(theirs, queues).await?;
        tokio::time::sleep(grace).await;
        let after = State::clone(&store.state());

        let is_steady = |key: &Key| {
            let [earlier, later] =
                [&before, &after].map(|state| state.queues.workload(&key.namespace, &key.name));
            earlier == later && !earlier.is_some_and(|entry| may_be_hidden(entry, now))
        };
        let (early, late) = (
            VisibilityServer::ours(&before),
            VisibilityServer::ours(&after),
        );
        let mut earlier = std::mem::take(&mut self.open);
        for (queue, answer) in &answers {
            let ours = [early.ask(queue).await?, late.ask(queue).await?];
            let parent = queue.unchanged_parent(&before.queues, &after.queues);
            let parent = parent.and_then(|parent| answers.get(&parent)?.as_deref());
            let mut sample = Sample::new(queue, &ours, answer, parent, is_steady);
            sample.has_open_ties = !after.queues.config.follows(Rule::UidTieBreak);
            self.judged.extend(sample.judged());
            self.changing.extend(sample.changing());

            let known = earlier.remove(queue).unwrap_or_default();
            let differences = sample.differences(known.keys()).into_iter();
            let observations: BTreeMap<_, _> = differences
                .map(|(difference, sentence)| {
                    let rounds = known
                        .get(&difference)
                        .map_or(0, |observation| observation.rounds)
                        + 1;
                    (difference, Observation { rounds, sentence })
                })
                .collect();
            if !observations.is_empty() {
                self.open.insert(queue.clone(), observations);
            }
        }
        Ok(())
    }

    /// Those with a difference, and their ClusterQueues, which tell what their positions must be.
    fn queues_to_ask_again(&self, state: &Snapshot, asked: &[Queue]) -> Vec<Queue> {
        let parents = self.open.keys().filter_map(|queue| queue.parent(state));
        let wanted: BTreeSet<_> = parents.chain(self.open.keys().cloned()).collect();
        let again = asked.iter().filter(|queue| wanted.contains(queue));
        again.cloned().collect()
    }

    fn report(&self, theirs: &VisibilityServer, queues: usize, state: &Snapshot) -> String {
        let mut text = String::new();
        for (queue, differences) in &self.open {
            let _ = writeln!(text, "{}", paint(BOLD, &queue.to_string()));
            for observation in differences.values().take(SHOWN_PER_QUEUE) {
                let _ = writeln!(text, "  {}", clean(&observation.sentence));
            }
            if differences.len() > SHOWN_PER_QUEUE {
                let _ = writeln!(text, "  and {} more", differences.len() - SHOWN_PER_QUEUE);
            }
            let is_reordered = differences.keys().any(Discrepancy::is_of_order);
            if is_reordered && matches!(queue, Queue::Cluster(name) if state.orders_by_usage(name))
            {
                let hint = "It uses admission fair sharing, whose exact usage only Kueue holds.";
                let _ = writeln!(text, "  {}", paint(DIM, hint));
            }
            text.push('\n');
        }
        let verdict = match self.open.values().map(BTreeMap::len).sum::<usize>() {
            0 => paint(GREEN, "No differences"),
            count => paint(RED, &Count(count, "difference").to_string()),
        };
        let _ = write!(
            text,
            "{verdict} from {}.\nCompared {} in {}",
            clean(&theirs.name),
            Count(self.judged.len(), "pending workload"),
            Count(queues, "queue"),
        );
        match self.changing.difference(&self.judged).count() {
            0 => text + ".\n",
            count => format!("{text}, and left out {count} in change or backoff.\n"),
        }
    }
}

/// Kueue lists a workload in backoff only if it was written, or Kueue restarted, since its
/// eviction. That may have been before we started.
fn may_be_hidden(entry: &Entry, now: Timestamp) -> bool {
    let requeue_at = entry.workload.status().requeue_at;
    entry.lane().is_some() && requeue_at.is_some_and(|at| at > now)
}

async fn ask_all(
    server: &VisibilityServer,
    queues: &[Queue],
) -> anyhow::Result<BTreeMap<Queue, PendingRows>> {
    let ask = async |queue: &Queue| Ok((queue.clone(), server.ask(queue).await?));
    let answers = stream::iter(queues).map(ask).buffered(REQUESTS_AT_ONCE);
    answers.try_collect().await
}
