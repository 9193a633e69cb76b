//! Keeps a lasting fault from filling the log.

use std::time::{Duration, Instant};

const MIN_INTERVAL: Duration = Duration::from_mins(1);

#[derive(Default)]
pub struct LogThrottle {
    last: Option<Instant>,
}

impl LogThrottle {
    pub fn allow(&mut self) -> bool {
        let is_allowed = self.last.is_none_or(|last| last.elapsed() >= MIN_INTERVAL);
        if is_allowed {
            self.last = Some(Instant::now());
        }
        is_allowed
    }
}
