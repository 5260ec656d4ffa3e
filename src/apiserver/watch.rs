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

/// Shares a fixed part of one core among all who ask, in turn.
pub struct Pacer {
    /// When the work done so far will have been paid for.
    paid_until: Mutex<Instant>,
}

impl Default for Pacer {
    fn default() -> Self {
        Self {
            paid_until: Mutex::new(Instant::now()),
        }
    }
}

impl Pacer {
    /// Each second of work is paid for with this many seconds.
    const PRICE: u32 = 20;
    /// The debt that nobody waits for, so that a quiet server never delays.
    const CREDIT: Duration = Duration::from_secs(2);

    /// Records some work, and tells when the one who did it may do more.
    pub fn charge(&self, work: Duration) -> Instant {
        let now = Instant::now();
        let mut paid_until = self.paid_until.lock();
        *paid_until = now.max(*paid_until) + work * Self::PRICE;
        now + (*paid_until - now).saturating_sub(Self::CREDIT)
    }
}
