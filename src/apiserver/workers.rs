//! Work whose cost a caller controls, kept off the threads that answer probes.
//!
//! Each client has a queue and a few threads of its own, so a backlog delays only its owner and
//! the operating system shares the cores among clients. A client that keeps its threads busy with
//! long tasks gets threads of lower priority, or on a full core others would wait out its time slice.

use std::{
    collections::VecDeque,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use rustix::time::{ClockId, clock_gettime};
use tokio::{runtime::Handle, sync::oneshot};

use super::{Status, shares::Seat};

/// A task shorter than this holds up nobody.
const LONG_TASK: Duration = Duration::from_micros(500);
/// Each second of long tasks is paid for with this many seconds.
const PRICE: u32 = 4;
/// The debt past which a client's priority is lowered, and the most that is remembered.
const CREDIT: Duration = Duration::from_millis(100);
const MAX_DEBT: Duration = Duration::from_secs(1);

type Task = Box<dyn FnOnce() + Send>;

/// Holds only the clients that have work or debt.
#[derive(Default)]
pub struct Workers(Mutex<foldhash::HashMap<Arc<str>, ClientQueue>>);

struct ClientQueue {
    tasks: VecDeque<Task>,
    threads: usize,
    paid_until: Instant,
}

#[derive(Clone, Copy, PartialEq)]
enum Priority {
    Normal,
    Low,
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
        let task = move || {
            let _seat = seat;
            if !sender.is_closed() {
                let result = work(Cancellation(&|| sender.is_closed()));
                let _ = sender.send(result);
            }
        };
        self.push(client.into(), Box::new(task));
        receiver.await.map_err(|_| Status::bug())
    }

    fn push(self: &Arc<Self>, client: Arc<str>, task: Task) {
        let runtime = Handle::current();
        let most_threads = (runtime.metrics().num_workers() / 2).max(1);
        let mut queues = self.0.lock();
        let queue = queues
            .entry(Arc::clone(&client))
            .or_insert_with(|| ClientQueue {
                tasks: VecDeque::new(),
                threads: 0,
                paid_until: Instant::now(),
            });
        queue.tasks.push_back(task);
        if queue.threads < most_threads {
            queue.threads += 1;
            drop(queues);
            let workers = Arc::clone(self);
            runtime.spawn_blocking(move || workers.drain(&client, Priority::Normal));
        }
    }

    fn drain(self: &Arc<Self>, client: &Arc<str>, priority: Priority) {
        loop {
            if priority == Priority::Normal
                && self.is_in_debt(client)
                && self.drain_at_low_priority(client).is_ok()
            {
                return;
            }
            let Some(task) = self.pop(client) else {
                return;
            };
            let before = cpu_time();
            // The task's sender is dropped, which tells its caller.
            let _ = catch_unwind(AssertUnwindSafe(task));
            self.charge(client, cpu_time().saturating_sub(before));
        }
    }

    /// Goes on in a new thread, since a pool's thread could not get its priority back.
    fn drain_at_low_priority(self: &Arc<Self>, client: &Arc<str>) -> std::io::Result<()> {
        let (workers, client) = (Arc::clone(self), Arc::clone(client));
        let drain = move || {
            // Elsewhere this would lower the whole process. If it fails, others only wait longer.
            #[cfg(target_os = "linux")]
            let _ = rustix::process::nice(10);
            workers.drain(&client, Priority::Low);
        };
        thread::Builder::new()
            .name("low-priority".into())
            .spawn(drain)
            .map(drop)
    }

    fn is_in_debt(&self, client: &str) -> bool {
        let queues = self.0.lock();
        let queue = queues.get(client);
        queue.is_some_and(|queue| {
            !queue.tasks.is_empty() && queue.paid_until > Instant::now() + CREDIT
        })
    }

    fn charge(&self, client: &str, work: Duration) {
        if work > LONG_TASK
            && let Some(queue) = self.0.lock().get_mut(client)
        {
            let now = Instant::now();
            queue.paid_until = (queue.paid_until.max(now) + work * PRICE).min(now + MAX_DEBT);
        }
    }

    /// The client's next task. Without one, the thread that asks must end.
    fn pop(&self, client: &str) -> Option<Task> {
        let mut queues = self.0.lock();
        let queue = queues.get_mut(client)?;
        let task = queue.tasks.pop_front();
        if task.is_none() {
            queue.threads -= 1;
            let now = Instant::now();
            queues.retain(|_, queue| queue.threads > 0 || queue.paid_until > now);
        }
        task
    }
}

/// This thread's. By the wall clock, a short task would look long whenever it was kept waiting.
fn cpu_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime)
        .try_into()
        .unwrap_or_default()
}
