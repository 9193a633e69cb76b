//! Logs and counts the steps of the ledger's clock. A step moves every start, end and hold with it.
//!
//! Someone may have set the clock, or a failover may have brought a server with another time.

use std::{sync::Arc, time::Duration};

use jiff::{SignedDuration, Timestamp};
use tokio::time::{Instant, sleep};

use crate::{ledger::Ledger, metrics::METRICS, plumbing::LogThrottle};

const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// Far more than two clocks drift apart between two readings.
const SMALLEST_STEP: Duration = Duration::from_secs(1);

/// The ledger's time at some moment between two instants of this node's clock, which never steps.
struct Reading {
    time: Timestamp,
    asked_at: Instant,
    answered_at: Instant,
}

impl Reading {
    /// A slow answer widens what counts as no step.
    fn step_since(&self, earlier: &Self) -> Option<SignedDuration> {
        let signed = |length| SignedDuration::try_from(length).unwrap_or(SignedDuration::MAX);
        let least = signed(self.asked_at - earlier.answered_at);
        let most = signed(self.answered_at - earlier.asked_at);
        let moved = self.time.duration_since(earlier.time);
        Some(moved - moved.clamp(least, most)).filter(|step| step.unsigned_abs() > SMALLEST_STEP)
    }
}

pub(super) async fn run(ledger: Arc<dyn Ledger>) {
    // Members of a cluster whose clocks differ would fill the log.
    let (mut last, mut throttles) = (None, <[LogThrottle; 2]>::default());
    loop {
        let asked_at = Instant::now();
        if let Ok(time) = ledger.now().await {
            let reading = Reading { time, asked_at, answered_at: Instant::now() };
            if let Some(step) = last.as_ref().and_then(|last| reading.step_since(last)) {
                let direction = if step.is_negative() { "back" } else { "forward" };
                METRICS.clock_steps.with_label_values(&[direction]).inc();
                if throttles[usize::from(step.is_negative())].allow() {
                    tracing::warn!(
                        "the ledger's clock has stepped {direction} by {:.1} s, to {time:.0}; \
                     starts, ends and holds follow that clock",
                        step.abs().as_secs_f64()
                    );
                }
            }
            last = Some(reading);
        }
        sleep(POLL_INTERVAL).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_answer_is_no_step() {
        let start = Instant::now();
        let reading = |time, asked, answered| Reading {
            time: Timestamp::from_second(time).unwrap(),
            asked_at: start + Duration::from_secs(asked),
            answered_at: start + Duration::from_secs(answered),
        };
        let step =
            |later: Reading| later.step_since(&reading(100, 0, 0)).map(|step| step.as_secs());
        assert_eq!([101, 109].map(|time| step(reading(time, 1, 9))), [None, None]);
        assert_eq!([41, 169].map(|time| step(reading(time, 1, 9))), [Some(-60), Some(60)]);
    }
}
