//! What `--help` says after the flags.

use super::output::{DIM, paint};

pub const GENERAL: &str = "\
Try it without a cluster:
  queuelens list --demo -n vision
  queuelens why --demo job/train-42

Exit codes: 0 answered, 1 failed, 2 bad usage, 3 not found, 4 forbidden.
While waiting: 5 deleted, 6 cannot start, 7 timed out.";

pub const GLOSSARY: &str = "\
Kueue's words:
  Workload       Kueue's record of one job. It is what waits in the queue
  pod set        The pods of a job that are alike, such as its workers
  LocalQueue     The queue that a job names. It passes the job on to a ClusterQueue
  ClusterQueue   The queue in which jobs wait for quota. Namespaces may share one
  flavor         A kind of machine, such as those with H100s. Each has its own quota
  quota          How much a ClusterQueue's jobs may use at once. It is a budget: a job
                 also needs nodes with room
  nominal quota  A ClusterQueue's own quota, without what it borrows
  cohort         ClusterQueues that lend each other the quota that they do not use
  share          How much a queue borrows, relative to its weight. The lowest goes first
  admit          To give a job its quota and let it start
  evict          To stop an admitted job and take its quota back
  preempt        To evict a job in order to make room for another
  StrictFIFO     A queue in which no job may pass the first. In BestEffortFIFO one that fits may
  topology       How nodes are grouped, such as in racks, for jobs that must stay together
  DRA            Dynamic Resource Allocation: asking for devices through ResourceClaims";

pub fn glossary_hint() -> String {
    paint(DIM, "`queuelens why --help` explains Kueue's words.") + "\n"
}
