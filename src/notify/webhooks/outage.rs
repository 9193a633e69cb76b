//! Distinguishes a shop that is down from a shop that fails on some events. While the shop is down,
//! the sender posts only one probe at a time.

use std::time::Duration;

use tokio::time::Instant;

use super::{
    jitter::jittered_wait,
    shop::{Blame, PostError},
};

const FIRST_GAP: Duration = Duration::from_secs(1);
const LONGEST_GAP: Duration = Duration::from_secs(30);
/// Every event waits for the probe, so the shop's `Retry-After` has a lower cap here than for one
/// event. WordPress asks for ten minutes during an update that takes seconds.
const LONGEST_RETRY_AFTER: Duration = Duration::from_mins(1);
/// An outage begins after this many failed first tries with no real answer in between. Retries do
/// not count, since their events may be what fails.
const FAILURES_FOR_OUTAGE: usize = 16;

#[derive(Default)]
pub(super) struct Outage {
    failed_first_tries: usize,
    /// During an outage: when the next probe may be sent, and the usual gap before that probe.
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

    /// Lets the next probe go now. If that fails, the gaps begin again from their shortest.
    pub fn probe_now(&mut self, now: Instant) {
        self.probe = self.probe.map(|_| (now, Duration::ZERO));
    }

    pub fn note(&mut self, is_first_try: bool, error: Option<&PostError>, now: Instant) {
        let Some(PostError { blame, cause, retry_after }) =
            error.filter(|error| error.blame != Blame::Event)
        else {
            if std::mem::take(self).is_on() {
                tracing::info!("the webhook URL answers again");
            }
            return;
        };
        let after = |gap| now + jittered_wait(gap, *retry_after, LONGEST_RETRY_AFTER);
        let gap = match self.probe {
            // This post was already under way when the outage began.
            Some((at, gap)) if now < at => {
                self.probe = Some((at.max(after(Duration::ZERO)), gap));
                return;
            }
            Some((_, gap)) if *blame == Blame::Shop => (gap * 2).clamp(FIRST_GAP, LONGEST_GAP),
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
        self.probe = Some((after(gap), gap));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error(blame: Blame) -> PostError {
        PostError { blame, cause: String::new(), retry_after: Duration::ZERO }
    }

    /// Fails posts until an outage has begun, and returns how many it took.
    fn begin(outage: &mut Outage, error: &PostError, now: Instant) -> usize {
        let fail = |_: &usize| {
            outage.note(true, Some(error), now);
            outage.is_on()
        };
        (1..100).find(fail).unwrap()
    }

    /// Checks the wait before each probe, and fails that probe.
    fn assert_gaps(outage: &mut Outage, error: &PostError, mut now: Instant, seconds: &[u32]) {
        for usual in seconds.iter().copied().map(f64::from) {
            let (at, _) = outage.probe.unwrap();
            let gap = (at - now).as_secs_f64();
            assert!((0.75 * usual..=usual).contains(&gap), "{gap} for {usual}");
            assert_eq!([outage.allows(4, now), outage.allows(4, at)], [usize::from(at == now), 1]);
            now = at;
            outage.note(true, Some(error), now);
        }
    }

    #[test]
    fn probes_double_to_half_a_minute_unless_the_events_may_be_to_blame() {
        for (blame, failures, gaps) in
            [(Blame::Shop, 1, [1, 2, 4, 8, 16, 30, 30]), (Blame::Either, 16, [1; 7])]
        {
            let (mut outage, now) = (Outage::default(), Instant::now());
            assert_eq!(begin(&mut outage, &error(blame), now), failures);
            assert_gaps(&mut outage, &error(blame), now, &gaps);
            outage.note(true, Some(&error(Blame::Event)), now);
            assert_eq!(outage.allows(4, now), 4, "any real answer ends it");
        }
    }

    #[test]
    fn a_probe_waits_for_retry_after_up_to_a_minute_unless_the_operator_retries() {
        let busy = PostError { retry_after: Duration::from_hours(1), ..error(Blame::Either) };
        let (mut outage, now) = (Outage::default(), Instant::now());
        begin(&mut outage, &error(Blame::Either), now);
        outage.note(true, Some(&busy), now);
        assert_gaps(&mut outage, &busy, now, &[60, 60]);
        outage.probe_now(now);
        assert_gaps(&mut outage, &error(Blame::Shop), now, &[0, 1, 2]);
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
