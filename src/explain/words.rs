//! Numbers and times as people say them.

use std::fmt;

use jiff::{SignedDuration, Timestamp};

use crate::model::{Amount, Amounts};

/// A start that is this many seconds away no longer reads as "now".
pub const SOON: i64 = 30;

/// `1 workload`, `5 workloads`
pub struct Count<'a, N>(pub N, pub &'a str);

impl<N: fmt::Display + PartialEq + From<u8>> fmt::Display for Count<'_, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = if self.0 == N::from(1) { "" } else { "s" };
        write!(f, "{} {}{plural}", self.0, self.1)
    }
}

/// A position, which counts from 0, as people count places: `1st`, `22nd`.
pub fn ordinal(position: usize) -> String {
    let place = position.saturating_add(1);
    let suffix = match (place % 100, place % 10) {
        (11..=13, _) => "th",
        (_, 1) => "st",
        (_, 2) => "nd",
        (_, 3) => "rd",
        _ => "th",
    };
    format!("{place}{suffix}")
}

/// The one figure that best tells the size of some requests: GPUs if there are any.
pub fn headline(requests: &Amounts) -> Option<String> {
    let asked = || requests.iter().filter(|(_, amount)| *amount > 0);
    let gpus = asked()
        .filter(|(name, _)| name.ends_with("/gpu"))
        .map(|(_, amount)| amount);
    if let Some(gpus) = gpus.reduce(i64::saturating_add) {
        return Some(Count(gpus, "GPU").to_string());
    }
    let (name, amount) = asked().min_by_key(|(name, _)| prominence(name))?;
    Some(format!("{} {name}", Amount(name, amount)))
}

/// Sorts GPUs first, then other devices, then the resources that every pod asks for.
pub fn prominence(resource: &str) -> impl Ord + use<> {
    (!resource.ends_with("/gpu"), !resource.contains('/'))
}

/// How long until a forecast time, no more precisely than a forecast deserves: `~12m`.
pub fn wait(until: Timestamp, now: Timestamp) -> String {
    match until.duration_since(now).as_secs() {
        ..SOON => "now".into(),
        SOON..120 => "~1m".into(),
        seconds => format!("~{}", span(SignedDuration::from_secs(seconds))),
    }
}

/// A length of time to two units at most: `45s`, `12m`, `3h5m`, `2d4h`.
pub fn span(length: SignedDuration) -> String {
    let seconds = length.as_secs().max(0);
    let (minutes, hours, days) = (seconds / 60, seconds / 3600, seconds / 86_400);
    let two = |large, unit, small, smaller| match small {
        0 => format!("{large}{unit}"),
        _ => format!("{large}{unit}{small}{smaller}"),
    };
    match seconds {
        ..120 => format!("{seconds}s"),
        120..3600 => format!("{minutes}m"),
        3600..172_800 => two(hours, 'h', minutes % 60, 'm'),
        _ => two(days, 'd', hours % 24, 'h'),
    }
}

/// How long ago something happened, for a table's cell.
pub fn age(since: Option<Timestamp>, now: Timestamp) -> String {
    since.map_or_else(
        || "<unknown>".into(),
        |since| span(now.duration_since(since)),
    )
}

/// How long ago something began, once that is two minutes. It then changes only by the minute.
pub fn elapsed(since: Option<Timestamp>, now: Timestamp) -> Option<String> {
    let length = now.duration_since(since?);
    (length.as_secs() >= 120).then(|| span(length))
}

#[cfg(test)]
mod tests {
    #[test]
    fn places_count_from_one() {
        assert_eq!(
            [0, 1, 2, 3, 10, 12, 20, 111].map(super::ordinal),
            ["1st", "2nd", "3rd", "4th", "11th", "13th", "21st", "112th"]
        );
    }
}
