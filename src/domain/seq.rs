//! The numbers of a sale's events. They rise by one, except where they jump after a rewind.

use std::{fmt, str::FromStr};

use jiff::Timestamp;

use super::Invalid;

/// The ranges of `seq` that a sale has skipped, in rising order. Most sales have none.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct SeqJumps(Vec<Jump>);

/// The event after `from` is `to + 1`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Jump {
    from: i64,
    to: i64,
}

impl SeqJumps {
    /// Makes the next event jump to the time in microseconds. No sale makes a million events a
    /// second, so that is past every number of a lost history, even of one that has itself jumped.
    pub(super) fn add(&mut self, last_seq: i64, now: Timestamp) {
        let to = now.as_microsecond().max(self.advance(last_seq, 1));
        self.0.pop_if(|unused| unused.from == last_seq);
        self.0.push(Jump { from: last_seq, to });
    }

    pub fn has_jumped_since(&self, time: Timestamp) -> bool {
        self.0.last().is_some_and(|jump| jump.to > time.as_microsecond())
    }

    /// How many events have a number up to `seq`.
    pub fn count_through(&self, seq: i64) -> i64 {
        seq - self.0.iter().map(|jump| seq.clamp(jump.from, jump.to) - jump.from).sum::<i64>()
    }

    /// The number of the event that comes so many events after `seq`.
    pub fn advance(&self, seq: i64, events: i64) -> i64 {
        let skip = |seq: i64, jump: &Jump| {
            if seq > jump.from { seq.saturating_add(jump.to - jump.from) } else { seq }
        };
        self.0.iter().fold(self.count_through(seq).saturating_add(events), skip)
    }
}

/// As it is stored: `FROM-TO`, with a space after each.
impl fmt::Display for SeqJumps {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|Jump { from, to }| write!(f, "{from}-{to} "))
    }
}

impl FromStr for SeqJumps {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let jump = |text: &str| {
            let (from, to) = text.split_once('-')?;
            Some(Jump { from: from.parse().ok()?, to: to.parse().ok()? })
                .filter(|jump| jump.from < jump.to)
        };
        let jumps = text.split_terminator(' ').map(jump).collect::<Option<_>>();
        jumps.map(Self).ok_or_else(|| Invalid("a jump of `seq` cannot be read".into()))
    }
}
