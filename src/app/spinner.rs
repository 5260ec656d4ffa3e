//! A sign of life during a long read.

use std::time::Duration;

/// Shows on a terminal that we are busy, until it is dropped.
pub struct Spinner(indicatif::ProgressBar);

impl Spinner {
    pub fn start(what: &'static str) -> Self {
        let style = indicatif::ProgressStyle::with_template("{spinner} {msg} ({elapsed})");
        let style = style.unwrap_or_else(|_| indicatif::ProgressStyle::default_spinner());
        let bar = indicatif::ProgressBar::new_spinner()
            .with_style(style)
            .with_message(what);
        bar.enable_steady_tick(Duration::from_millis(120));
        Self(bar)
    }
}

impl Drop for Spinner {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
