//! Summary figures of each variant's rounds.

use super::variants::Variant;
use crate::bench::Tally;

const SCARCE: u64 = 100;

#[derive(Clone, Copy)]
pub enum Scenario {
    Plenty,
    Rush,
}

impl Scenario {
    pub const ALL: [Self; 2] = [Self::Plenty, Self::Rush];

    pub fn title(self) -> String {
        match self {
            Self::Plenty => "With stock for every buyer".into(),
            Self::Rush => format!("In a rush for {SCARCE} units"),
        }
    }

    pub(super) fn stock(self, buyers: u64) -> u64 {
        match self {
            Self::Plenty => buyers,
            Self::Rush => SCARCE,
        }
    }
}

pub(super) struct Run {
    pub rate: f64,
    pub median_ms: f64,
    pub p99_ms: f64,
    pub undecided: u64,
}

/// A variant's runs, indexed by scenario and then by round.
pub(super) type Runs = [Vec<Run>; 2];

impl Run {
    pub fn of(tally: &Tally) -> Self {
        let millis = |share| tally.decided.of(share).as_secs_f64() * 1e3;
        let (rate, undecided) = (tally.answers_per_second(), tally.undecided.count());
        Self { rate, median_ms: millis(0.5), p99_ms: millis(0.99), undecided }
    }
}

/// The range of one figure over the rounds.
#[derive(Clone, Copy)]
pub struct Spread {
    pub least: f64,
    pub median: f64,
    pub most: f64,
}

impl Spread {
    fn of(values: impl Iterator<Item = f64>) -> Self {
        let mut values: Vec<_> = values.collect();
        values.sort_by(f64::total_cmp);
        let last = values.len() - 1;
        let median = f64::midpoint(values[last / 2], values[last.div_ceil(2)]);
        Self { least: values[0], median, most: values[last] }
    }
}

pub struct Figures {
    pub rate: Spread,
    /// The rate divided by the defaults' rate in the same round.
    pub ratio: Spread,
    pub median_ms: f64,
    pub p99_ms: f64,
    /// Buyers who heard neither yes nor no, in all rounds.
    pub undecided: u64,
}

pub struct Row {
    pub variant: Variant,
    /// Indexed by scenario.
    pub scenarios: [Figures; 2],
}

pub struct Comparison {
    /// The defaults come first.
    pub rows: Vec<Row>,
    /// The variants that could not run, each with the reason.
    pub left_out: Vec<(Variant, String)>,
    pub rounds: usize,
}

impl Comparison {
    pub(super) fn of(entries: Vec<(Variant, Result<Runs, String>)>) -> Self {
        let (mut ran, mut left_out) = (Vec::new(), Vec::new());
        for (variant, entry) in entries {
            match entry {
                Ok(runs) => ran.push((variant, runs)),
                Err(reason) => left_out.push((variant, reason)),
            }
        }
        let defaults = &ran[0].1;
        let row = |(variant, runs): &(Variant, Runs)| Row {
            variant: *variant,
            scenarios: [0, 1].map(|scenario| Figures::of(&runs[scenario], &defaults[scenario])),
        };
        Self { rows: ran.iter().map(row).collect(), left_out, rounds: defaults[0].len() }
    }
}

impl Figures {
    fn of(runs: &[Run], defaults: &[Run]) -> Self {
        let spread = |of: fn(&Run) -> f64| Spread::of(runs.iter().map(of));
        Self {
            rate: spread(|run| run.rate),
            ratio: Spread::of(runs.iter().zip(defaults).map(|(run, base)| run.rate / base.rate)),
            median_ms: spread(|run| run.median_ms).median,
            p99_ms: spread(|run| run.p99_ms).median,
            undecided: runs.iter().map(|run| run.undecided).sum(),
        }
    }
}
