//! The workloads still to come, which may pass those that wait.
//!
//! A run replays the queue's own past: first the latest stretch twice, since load persists, then
//! the rest from a random moment on. It assumes nothing further ahead than it has seen behind.

use super::Seconds;

/// Older arrivals are not replayed.
pub(super) const LOOK_BACK: i64 = 24 * 3600;
/// Fewer arrivals than this, or all in a shorter time, are a batch and not a rate.
const MIN_ARRIVALS: usize = 8;
const MIN_SPREAD: Seconds = 15 * 60;
/// The lengths of the latest stretch, which runs take in turn.
const PERSISTENCE: [Seconds; 4] = [1800, 3600, 7200, 14_400];

#[derive(Default)]
pub(super) struct Arrivals {
    /// How long ago each one came, oldest first.
    ages: Vec<Seconds>,
}

/// One run's future arrivals.
#[derive(Default)]
pub(super) struct Replay {
    next: usize,
    /// When the oldest arrival would come, in the stretch that is being replayed.
    origin: i64,
    /// The ages to go on from each time that the present is reached, last first.
    stretches: Vec<Seconds>,
}

impl Arrivals {
    pub fn new(ages: Vec<Seconds>) -> Self {
        let spread = ages.first().zip(ages.last()).map(|(old, new)| old - new);
        if ages.len() < MIN_ARRIVALS || spread < Some(MIN_SPREAD) {
            return Self::default();
        }
        Self { ages }
    }

    pub fn len(&self) -> usize {
        self.ages.len()
    }

    /// Both arguments are between 0 and 1.
    pub fn replay(&self, persistence: f32, resume: f32) -> Replay {
        let persistence = PERSISTENCE[(persistence * PERSISTENCE.len() as f32) as usize];
        let latest = persistence.min(self.span());
        let mut replay = Replay {
            stretches: vec![(resume * self.span() as f32) as Seconds, latest],
            ..Replay::default()
        };
        self.seek(&mut replay, latest, 0);
        replay
    }

    /// The time of the next arrival, and which of the past ones it repeats.
    pub fn next(&self, replay: &mut Replay) -> Option<(Seconds, usize)> {
        let span = self.span();
        // A stretch may be empty, but the whole span is not.
        while replay.next == self.ages.len() && !self.ages.is_empty() {
            let age = replay.stretches.pop().unwrap_or(span);
            self.seek(replay, age, replay.origin + i64::from(span));
        }
        let (index, age) = (replay.next, *self.ages.get(replay.next)?);
        replay.next += 1;
        let time = Seconds::try_from(replay.origin + i64::from(span - age)).ok()?;
        (time <= span).then_some((time, index))
    }

    /// Makes the past from `age` ago happen again from `time` on.
    fn seek(&self, replay: &mut Replay, age: Seconds, time: i64) {
        replay.next = self.ages.partition_point(|it| *it > age);
        replay.origin = time - i64::from(self.span() - age);
    }

    fn span(&self) -> Seconds {
        self.ages.first().copied().unwrap_or(0)
    }
}
