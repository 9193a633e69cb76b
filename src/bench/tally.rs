//! The answers that a crowd got, and their latencies.

use std::{collections::BTreeMap, hash::BuildHasher, time::Duration};

use foldhash::quality::RandomState;
use hdrhistogram::Histogram;

/// Makes order and buyer ids. They begin with random digits, as shops' ids do, because rising ids
/// would make the ledger's index look faster than it is.
#[derive(Clone, Default)]
pub(super) struct Names(RandomState);

impl Names {
    pub fn order(&self, number: u64) -> String {
        format!("{:016x}-{number}", self.0.hash_one(("order", number)))
    }

    pub fn buyer(&self, number: u64) -> String {
        format!("{:016x}-{number}", self.0.hash_one(("buyer", number)))
    }

    /// Returns the buyer's number, or `None` unless both ids belong to one buyer.
    pub fn number_of(&self, order: &str, buyer: &str) -> Option<u64> {
        let number = order.split_once('-')?.1.parse().ok()?;
        (order == self.order(number) && buyer == self.buyer(number)).then_some(number)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Heard {
    Nothing,
    Yes,
    SoldOut,
    Queued,
    /// An answer such as 429 or 503, which says nothing of the outcome.
    NotNow,
}

pub struct Tally {
    pub elapsed: Duration,
    /// How many heard `won`, `queued`, or each problem's code.
    pub outcomes: BTreeMap<String, u64>,
    /// The latencies of buyers who heard yes or no.
    pub decided: Latencies,
    pub undecided: Latencies,
    /// Orders that got no answer, and were sent again.
    pub resends: u64,
    pub(super) names: Names,
    /// Indexed by buyer number.
    pub(super) heard: Vec<Heard>,
}

impl Tally {
    pub(super) fn new(names: Names) -> Self {
        Self {
            elapsed: Duration::ZERO,
            outcomes: BTreeMap::new(),
            decided: Latencies::default(),
            undecided: Latencies::default(),
            resends: 0,
            names,
            heard: Vec::new(),
        }
    }

    pub(super) fn add(&mut self, number: u64, heard: Heard, outcome: &str, waited: Duration) {
        let at = usize::try_from(number).expect("a crowd fits in memory");
        self.heard.resize(self.heard.len().max(at + 1), Heard::Nothing);
        self.heard[at] = heard;
        match self.outcomes.get_mut(outcome) {
            Some(count) => *count += 1,
            None => drop(self.outcomes.insert(outcome.into(), 1)),
        }
        let is_decided = matches!(heard, Heard::Yes | Heard::SoldOut);
        if is_decided { &mut self.decided } else { &mut self.undecided }.add(waited);
    }

    pub fn count(&self, outcome: &str) -> u64 {
        self.outcomes.get(outcome).copied().unwrap_or(0)
    }

    /// Counts only the answers yes and no.
    #[expect(clippy::cast_precision_loss, reason = "far fewer than 2^53 answers")]
    pub fn answers_per_second(&self) -> f64 {
        self.decided.count() as f64 / self.elapsed.as_secs_f64()
    }
}

/// A histogram in microseconds.
pub struct Latencies(Histogram<u64>);

impl Default for Latencies {
    fn default() -> Self {
        Self(Histogram::new(2).expect("two digits is a valid precision"))
    }
}

impl Latencies {
    fn add(&mut self, waited: Duration) {
        let micros = waited.as_micros().try_into().unwrap_or(u64::MAX);
        self.0.record(micros).expect("it grows as needed");
    }

    pub fn count(&self) -> u64 {
        self.0.len()
    }

    /// The time within which this share of the buyers had their answer.
    pub fn of(&self, share: f64) -> Duration {
        Duration::from_micros(self.0.value_at_quantile(share))
    }
}
