//! Figures beside their targets, printed as they are measured.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static MET: AtomicUsize = AtomicUsize::new(0);
static MISSED: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, Copy)]
pub enum Target {
    AtLeast(f64),
    AtMost(f64),
    /// The figure is there for context.
    None,
}

pub fn heading(title: &str) {
    println!("\n{title}");
}

pub fn note(text: &str) {
    println!("  {text}");
}

/// Prints a row. `basis` holds the measurements from which `value` came.
pub fn figure(name: &str, value: f64, unit: &str, target: Target, basis: &str) {
    let (goal, verdict) = match target {
        Target::AtLeast(least) => (format!("≥ {least}{unit}"), judge(value >= least)),
        Target::AtMost(most) => (format!("≤ {most}{unit}"), judge(value <= most)),
        Target::None => (String::new(), ""),
    };
    let decimals = match value {
        _ if value >= 100.0 || value.fract() == 0.0 => 0,
        10.0.. => 1,
        _ => 2,
    };
    let value = format!("{value:.decimals$}{unit}");
    let row = format!("{name:<46} {value:>10}  {goal:<10} {verdict:<6}  {basis}");
    note(row.trim_end());
}

pub fn summary() {
    let (met, missed) = (MET.load(Relaxed), MISSED.load(Relaxed));
    println!("\n{met} of {} targets met", met + missed);
}

fn judge(is_met: bool) -> &'static str {
    let (count, verdict) = if is_met {
        (&MET, "met")
    } else {
        (&MISSED, "MISSED")
    };
    count.fetch_add(1, Relaxed);
    verdict
}
