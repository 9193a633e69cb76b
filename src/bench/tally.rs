//! What a crowd has heard, and how soon.

use std::{collections::BTreeMap, hash::BuildHasher, time::Duration};

use foldhash::quality::RandomState;
use hdrhistogram::Histogram;

/// Gives each of a crowd's buyers their names. They begin at random, as shops' do: rising ones
/// would flatter the ledger's index.
#[derive(Clone, Default)]
pub(super) struct Names(RandomState);

impl Names {
    pub fn order(&self, number: u64) -> String {
        format!("{:016x}-{number}", self.0.hash_one(("order", number)))
    }

    pub fn buyer(&self, number: u64) -> String {
        format!("{:016x}-{number}", self.0.hash_one(("buyer", number)))
    }

    /// `None` unless both are the names of one buyer.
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
    /// It says nothing of the outcome.
    NotNow,
}

pub struct Tally {
    pub elapsed: Duration,
    /// How many heard `won`, `queued`, or each problem's code.
    pub outcomes: BTreeMap<String, u64>,
    /// Of those who heard yes or no.
    pub decided: Latencies,
    pub undecided: Latencies,
    /// Orders that got no answer, and were sent again.
    pub resends: u64,
    pub(super) names: Names,
    /// By the buyers' numbers.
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

    /// Of yes and no alone.
    #[expect(clippy::cast_precision_loss, reason = "far fewer than 2^53 answers")]
    pub fn answers_per_second(&self) -> f64 {
        self.decided.count() as f64 / self.elapsed.as_secs_f64()
    }
}

/// In microseconds.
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

    /// The time within which this share had their answer.
    pub fn of(&self, share: f64) -> Duration {
        Duration::from_micros(self.0.value_at_quantile(share))
    }
}
