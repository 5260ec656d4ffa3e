//! Watch events, and the pacing that keeps many watchers from crowding out reads.

use std::time::Duration;

use parking_lot::Mutex;
use serde::Serialize;
use tokio::time::Instant;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum EventType {
    Added,
    Modified,
    Deleted,
    Bookmark,
    Error,
}

/// One line of a watch.
#[derive(Serialize)]
pub struct Event<T> {
    pub r#type: EventType,
    pub object: T,
}

/// Shares a fixed part of one core equally among the clients that ask.
#[derive(Default)]
pub struct Pacer {
    /// When each client's work so far will have been paid for.
    paid_until: Mutex<foldhash::HashMap<Box<str>, Instant>>,
}

impl Pacer {
    /// Each second of work is paid for with this many seconds, for each client that is in debt.
    const PRICE: u32 = 20;
    /// The debt that nobody waits for, so that a quiet server never delays.
    const CREDIT: Duration = Duration::from_secs(2);

    /// Records some work, and tells when the watcher who did it may do more.
    pub fn charge(&self, client: &str, work: Duration) -> Instant {
        let now = Instant::now();
        let mut debts = self.paid_until.lock();
        debts.retain(|_, paid_until| *paid_until > now);
        let before = debts.remove(client).unwrap_or(now);
        let paid_until = before + work * Self::PRICE * (debts.len() as u32 + 1);
        debts.insert(client.into(), paid_until);
        now + (paid_until - now).saturating_sub(Self::CREDIT)
    }
}
