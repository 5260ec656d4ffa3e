//! Work whose cost a caller controls, kept off the threads that answer probes.
//!
//! Each client has a queue and a few threads of its own, so a backlog delays only its owner and
//! the operating system shares the cores among clients.

use std::{
    collections::VecDeque,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use parking_lot::Mutex;
use tokio::{runtime::Handle, sync::oneshot};

use super::{Status, shares::Seat};

type Job = Box<dyn FnOnce() + Send>;

/// Holds only the clients that have work.
#[derive(Default)]
pub struct Workers(Mutex<foldhash::HashMap<Arc<str>, Queue>>);

#[derive(Default)]
struct Queue {
    jobs: VecDeque<Job>,
    threads: usize,
}

/// Tells long work whether anyone still waits for it.
#[derive(Clone, Copy)]
pub struct Cancellation<'a>(&'a dyn Fn() -> bool);

impl Cancellation<'_> {
    /// Once this is true, whatever the work returns is thrown away.
    pub fn is_cancelled(self) -> bool {
        self.0()
    }
}

impl Workers {
    /// Dropping the future cancels the work. `seat` is held until the work has ended either way.
    pub async fn run<T: Send + 'static>(
        self: &Arc<Self>,
        client: &str,
        seat: Option<Arc<Seat>>,
        work: impl FnOnce(Cancellation<'_>) -> T + Send + 'static,
    ) -> Result<T, Status> {
        let (sender, receiver) = oneshot::channel();
        let job = move || {
            let _seat = seat;
            if !sender.is_closed() {
                let result = work(Cancellation(&|| sender.is_closed()));
                let _ = sender.send(result);
            }
        };
        self.push(client.into(), Box::new(job));
        receiver.await.map_err(|_| Status::bug())
    }

    fn push(self: &Arc<Self>, client: Arc<str>, job: Job) {
        let runtime = Handle::current();
        let most_threads = (runtime.metrics().num_workers() / 2).max(1);
        let mut queues = self.0.lock();
        let queue = queues.entry(Arc::clone(&client)).or_default();
        queue.jobs.push_back(job);
        if queue.threads < most_threads {
            queue.threads += 1;
            drop(queues);
            let workers = Arc::clone(self);
            runtime.spawn_blocking(move || {
                while let Some(job) = workers.pop(&client) {
                    // The job's sender is dropped, which tells its caller.
                    let _ = catch_unwind(AssertUnwindSafe(job));
                }
            });
        }
    }

    /// The client's next job. Without one, the thread that asks must end.
    fn pop(&self, client: &str) -> Option<Job> {
        let mut queues = self.0.lock();
        let queue = queues.get_mut(client)?;
        let job = queue.jobs.pop_front();
        if job.is_none() {
            queue.threads -= 1;
            if queue.threads == 0 {
                queues.remove(client);
            }
        }
        job
    }
}
