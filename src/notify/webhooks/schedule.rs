//! When a failed event is tried again.

use std::time::Duration;

use jiff::Timestamp;

use super::{jitter::jittered_wait, shop::PostError};
use crate::ledger::outbox::Failure;

const FIRST_WAIT: Duration = Duration::from_secs(1);
/// This also caps the shop's `Retry-After`.
const LONGEST_WAIT: Duration = Duration::from_mins(10);
const GIVE_UP_AFTER: Duration = Duration::from_hours(3 * 24);

pub(super) fn after_failure(
    seq: i64,
    before: Option<&Failure>,
    error: &PostError,
    now: Timestamp,
) -> Failure {
    let (earlier_tries, since) = before.map_or((0, now), |before| (before.tries, before.since));
    let usual = (FIRST_WAIT * 2_u32.saturating_pow(earlier_tries)).min(LONGEST_WAIT);
    let wait = jittered_wait(usual, error.retry_after, LONGEST_WAIT);
    Failure {
        seq,
        tries: earlier_tries + 1,
        since,
        retry_at: (now < since + GIVE_UP_AFTER).then(|| now + wait),
        error: error.cause.chars().take(Failure::MAX_ERROR_CHARS).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::{super::shop::Blame, *};

    #[test]
    fn waits_double_to_ten_minutes_and_end_after_three_days() {
        let error =
            PostError { blame: Blame::Event, cause: String::new(), retry_after: Duration::ZERO };
        let mut now = Timestamp::UNIX_EPOCH;
        let mut failure = after_failure(1, None, &error, now);
        while let Some(retry_at) = failure.retry_at {
            let usual = f64::from(2_u32.saturating_pow(failure.tries - 1).min(600));
            let wait = retry_at.duration_since(now).as_secs_f64();
            assert!((0.75 * usual..=usual).contains(&wait), "{wait} {failure:?}");
            now = retry_at;
            failure = after_failure(1, Some(&failure), &error, now);
        }
        assert!((0..=600).contains(&(now.as_second() - 3 * 86_400)), "{now}");
    }
}
