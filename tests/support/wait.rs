//! Polling, with deadlines that a loaded machine can meet.

use std::fmt::Debug;
use std::thread::sleep;
use std::time::{Duration, Instant};

/// How long a test waits for anything before it fails.
pub const WAIT_TIMEOUT: Duration = Duration::from_secs(120);

/// What a poll returns: `false`, `None` and `Err` mean "not yet".
pub trait Attempt {
    type Value;

    fn outcome(self) -> Result<Self::Value, String>;
}

impl Attempt for bool {
    type Value = ();

    fn outcome(self) -> Result<(), String> {
        if self { Ok(()) } else { Err("false".into()) }
    }
}

impl<T> Attempt for Option<T> {
    type Value = T;

    fn outcome(self) -> Result<T, String> {
        self.ok_or_else(|| "None".into())
    }
}

impl<T, E: Debug> Attempt for Result<T, E> {
    type Value = T;

    fn outcome(self) -> Result<T, String> {
        self.map_err(|error| format!("{error:?}"))
    }
}

/// Polls until `attempt` succeeds, and returns its value.
#[track_caller]
pub fn eventually<A: Attempt>(what: &str, attempt: impl FnMut() -> A) -> A::Value {
    eventually_within(WAIT_TIMEOUT, what, attempt)
}

/// Polls until `read` returns `expected`.
#[track_caller]
pub fn eventually_eq<T, U>(what: &str, expected: U, mut read: impl FnMut() -> T)
where
    T: PartialEq<U> + Debug,
    U: Debug,
{
    eventually(what, || match read() {
        found if found == expected => Ok(()),
        found => Err(format!("expected {expected:?}, found {found:?}")),
    });
}

/// [`eventually`] with a deadline of your own.
#[track_caller]
pub fn eventually_within<A: Attempt>(
    limit: Duration,
    what: &str,
    mut attempt: impl FnMut() -> A,
) -> A::Value {
    let start = Instant::now();
    loop {
        match attempt().outcome() {
            Ok(value) => return value,
            Err(last) if start.elapsed() > limit => {
                panic!("waited {limit:?} for {what}; last saw {last}")
            }
            // The pause adds at most 2% to the wait, so benchmarks can time one.
            Err(_) => sleep((start.elapsed() / 50).max(Duration::from_millis(2))),
        }
    }
}
