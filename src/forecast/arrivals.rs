//! The workloads still to come, which may pass those that wait.
//!
//! A run replays the queue's own past. Where load follows the time of day, that is an earlier day
//! from about this hour on. Otherwise it is the latest stretch twice, since load persists, and then
//! the last day from a random moment on. It assumes nothing further ahead than it has seen behind,
//! and a day at most.

use super::Seconds;

const HOUR: Seconds = 3600;
const DAY: Seconds = 24 * HOUR;
/// Older arrivals are not replayed.
pub(super) const LOOK_BACK: i64 = (3 * DAY + HOUR) as i64;
/// Fewer arrivals than this in the last day, or all in a shorter time, are a batch and not a rate.
const MIN_ARRIVALS: usize = 8;
const MIN_SPREAD: Seconds = 15 * 60;
/// The lengths of the latest stretch, which runs take in turn.
const PERSISTENCE: [Seconds; 4] = [HOUR / 2, HOUR, 2 * HOUR, 4 * HOUR];
/// Days are compared by their counts in periods of this length.
const PERIOD: Seconds = 2 * HOUR;
/// From this correlation between days on, every run replays one.
const CLEARLY_DAILY: f32 = 0.4;

#[derive(Default)]
pub(super) struct Arrivals {
    /// How long ago each one came, oldest first.
    ages: Vec<Seconds>,
    /// The age of the oldest in the last day.
    horizon: Seconds,
    /// The share of the runs that replay an earlier day.
    daily: f32,
}

/// One run's future arrivals.
#[derive(Default)]
pub(super) struct Replay {
    next: usize,
    /// When the stretch that is being replayed reaches the present.
    end: i64,
    /// The ages to go on from each time that the present is reached, last first.
    stretches: Vec<Seconds>,
}

impl Arrivals {
    pub fn new(ages: Vec<Seconds>) -> Self {
        let recent = &ages[ages.partition_point(|age| *age > DAY)..];
        match recent {
            [oldest, .., newest]
                if recent.len() >= MIN_ARRIVALS && oldest - newest >= MIN_SPREAD =>
            {
                Self {
                    horizon: *oldest,
                    daily: (daily_correlation(&ages) / CLEARLY_DAILY).clamp(0.0, 1.0),
                    ages,
                }
            }
            _ => Self::default(),
        }
    }

    pub fn len(&self) -> usize {
        self.ages.len()
    }

    /// Both arguments are between 0 and 1.
    pub fn replay(&self, kind: f32, moment: f32) -> Replay {
        let mut replay = Replay::default();
        if kind < self.daily {
            let days = (self.ages[0] + HOUR) / DAY;
            let day = moment * days as f32;
            let shift = (2.0 * day.fract() * HOUR as f32) as Seconds;
            self.seek(&mut replay, (day as Seconds + 1) * DAY - HOUR + shift);
        } else {
            let turn = (kind - self.daily) / (1.0 - self.daily) * PERSISTENCE.len() as f32;
            let latest = PERSISTENCE[turn as usize % PERSISTENCE.len()].min(self.horizon);
            replay.stretches = vec![(moment * self.horizon as f32) as Seconds, latest];
            self.seek(&mut replay, latest);
        }
        replay
    }

    /// The time of the next arrival, and which of the past ones it repeats.
    pub fn next(&self, replay: &mut Replay) -> Option<(Seconds, usize)> {
        // A stretch may be empty, but the last day is not.
        while replay.next == self.ages.len() && !self.ages.is_empty() {
            let age = replay.stretches.pop().unwrap_or(self.horizon);
            self.seek(replay, age);
        }
        let (index, age) = (replay.next, *self.ages.get(replay.next)?);
        replay.next += 1;
        let time = Seconds::try_from(replay.end - i64::from(age)).ok()?;
        (time <= self.ages[0].min(DAY)).then_some((time, index))
    }

    /// Makes the past from `age` ago happen again, after the present stretch.
    fn seek(&self, replay: &mut Replay, age: Seconds) {
        replay.next = self.ages.partition_point(|older| *older > age);
        replay.end += i64::from(age);
    }
}

/// How alike the counts of arrivals are at the same time of successive days: 1 if equal, and about
/// 0 if unrelated. With one day and no more it cannot be told, and is taken to be middling.
fn daily_correlation(ages: &[Seconds]) -> f32 {
    const MIN_PAIRS: usize = 3;
    let span = ages.first().copied().unwrap_or(0);
    if span + HOUR < DAY {
        return 0.0;
    }
    let mut counts = vec![0.0_f32; (span / PERIOD) as usize];
    for age in ages {
        if let Some(count) = counts.get_mut((age / PERIOD) as usize) {
            *count += 1.0;
        }
    }
    let pairs = counts
        .iter()
        .zip(counts.iter().skip((DAY / PERIOD) as usize));
    if pairs.len() < MIN_PAIRS {
        return CLEARLY_DAILY / 2.0;
    }
    let mean = counts.iter().sum::<f32>() / counts.len() as f32;
    let apart: f32 = pairs.clone().map(|(a, b)| (a - b).powi(2)).sum();
    let spread: f32 = pairs
        .map(|(a, b)| (a - mean).powi(2) + (b - mean).powi(2))
        .sum();
    1.0 - apart / spread.max(f32::EPSILON)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Three days in which arrivals come every ten minutes, in the hours that pass a test.
    fn arrivals(is_busy: impl Fn(Seconds) -> bool) -> Arrivals {
        let ages = (0..3 * DAY).step_by(600).rev();
        Arrivals::new(ages.filter(|age| is_busy(age / HOUR)).collect())
    }

    fn in_the_next_hours(arrivals: &Arrivals, hours: Seconds, kind: f32) -> usize {
        let mut replay = arrivals.replay(kind, 0.5);
        let times = std::iter::from_fn(|| arrivals.next(&mut replay));
        times.take_while(|(time, _)| *time < hours * HOUR).count()
    }

    #[test]
    fn a_working_day_that_ends_now_does_not_go_on() {
        let daily = arrivals(|hours_ago| hours_ago % 24 < 8);
        for kind in [0.0, 0.5, 0.99] {
            assert_eq!(in_the_next_hours(&daily, 8, kind), 0);
            assert!(in_the_next_hours(&daily, 20, kind) > 12);
        }
    }

    #[test]
    fn load_with_another_rhythm_persists() {
        let irregular = arrivals(|hours_ago| hours_ago % 16 < 8);
        for kind in [0.0, 0.5, 0.99] {
            assert!(in_the_next_hours(&irregular, 1, kind) >= 6);
        }
    }
}
