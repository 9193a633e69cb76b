//! Distinguishes a shop that is down from a shop that fails on some events. While the shop is down,
//! the sender posts only one probe at a time.

use std::time::Duration;

use tokio::time::Instant;

use super::shop::{Blame, PostError};

const FIRST_GAP: Duration = Duration::from_secs(1);
const LONGEST_GAP: Duration = Duration::from_secs(30);
/// An outage begins after this many failed first tries with no real answer in between. Retries do
/// not count, since their events may be what fails.
const FAILURES_FOR_OUTAGE: usize = 16;

#[derive(Default)]
pub(super) struct Outage {
    failed_first_tries: usize,
    /// During an outage: when the next probe may be sent, and the gap before that probe.
    probe: Option<(Instant, Duration)>,
}

impl Outage {
    pub fn is_on(&self) -> bool {
        self.probe.is_some()
    }

    /// How many posts may be under way.
    pub fn allows(&self, usual: usize, now: Instant) -> usize {
        self.probe.map_or(usual, |(at, _)| usize::from(now >= at))
    }

    pub fn note(&mut self, is_first_try: bool, error: Option<&PostError>, now: Instant) {
        let Some(PostError { blame, cause }) = error.filter(|error| error.blame != Blame::Event)
        else {
            if std::mem::take(self).is_on() {
                tracing::info!("the webhook URL answers again");
            }
            return;
        };
        let gap = match self.probe {
            // This post was already under way when the outage began.
            Some((at, _)) if now < at => return,
            Some((_, gap)) if *blame == Blame::Shop => (gap * 2).min(LONGEST_GAP),
            // The cause may still be a run of bad events, which must not delay a good one for long.
            Some(_) => FIRST_GAP,
            None => {
                self.failed_first_tries += usize::from(is_first_try);
                if *blame == Blame::Either && self.failed_first_tries < FAILURES_FOR_OUTAGE {
                    return;
                }
                tracing::warn!(
                    "the webhook URL is away: {cause}; events wait until a probe gets through"
                );
                FIRST_GAP
            }
        };
        self.probe = Some((now + gap, gap));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error(blame: Blame) -> PostError {
        PostError { blame, cause: String::new() }
    }

    /// The second at which each post is sent to a shop that keeps failing, at a concurrency of 4.
    fn posts(blame: Blame, seconds: u64) -> Vec<u64> {
        let (mut outage, start, mut posts) = (Outage::default(), Instant::now(), Vec::new());
        for second in 0..seconds {
            let now = start + Duration::from_secs(second);
            for _ in 0..outage.allows(4, now) {
                outage.note(true, Some(&error(blame)), now);
                posts.push(second);
            }
        }
        outage.note(true, Some(&error(Blame::Event)), start);
        assert_eq!(outage.allows(4, start), 4, "any real answer ends it");
        posts
    }

    #[test]
    fn probes_double_to_half_a_minute_unless_the_events_may_be_to_blame() {
        assert_eq!(posts(Blame::Shop, 130), [0, 0, 0, 0, 1, 3, 7, 15, 31, 61, 91, 121]);
        assert_eq!(posts(Blame::Either, 8)[12..], [3, 3, 3, 3, 4, 5, 6, 7]);
    }

    #[test]
    fn retries_that_time_out_again_and_again_are_no_outage() {
        let (mut outage, now) = (Outage::default(), Instant::now());
        for tries in 0..100 {
            outage.note(tries < 15, Some(&error(Blame::Either)), now);
        }
        assert!(!outage.is_on());
    }
}
