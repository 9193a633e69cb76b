//! Makes waits a little random, so that the posts that failed together do not return together.

use std::time::Duration;

/// The largest share of a wait that is added or removed.
const JITTER: f64 = 0.25;

/// The wait before the next post: `usual`, made a little shorter, or the shop's `retry_after`, made
/// a little longer. The longer of the two wins, up to `cap`.
pub(super) fn jittered_wait(usual: Duration, retry_after: Duration, cap: Duration) -> Duration {
    let share = JITTER * fastrand::f64();
    usual.mul_f64(1.0 - share).max(retry_after.min(cap).mul_f64(1.0 + share)).min(cap)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn waits_differ_and_are_never_shorter_than_the_shop_asks_or_longer_than_the_cap() {
        for (usual, retry_after, seconds) in
            [(40, 0, 30..=39), (40, 5, 30..=39), (1, 40, 40..=49), (1, u64::MAX, 60..=60)]
        {
            let [usual, retry_after, cap] = [usual, retry_after, 60].map(Duration::from_secs);
            let waits = (0..1000).map(|_| jittered_wait(usual, retry_after, cap).as_secs());
            assert_eq!(waits.collect::<BTreeSet<_>>(), seconds.collect());
        }
    }
}
