//! Recommends the flags to run with. Each added part can fail, so it must be clearly faster to be
//! recommended.

use super::{Comparison, Row, variants::Part};

/// Two runs with the same flags differ by about this share.
const NOISE: f64 = 0.1;
/// With fewer rounds, one variant in several would win every round by luck.
const ENOUGH_ROUNDS: usize = 3;

/// The recommendation, and then a sentence for each kind of part.
pub fn advice(comparison: &Comparison) -> Vec<String> {
    let Comparison { rows, rounds, .. } = comparison;
    let recommendation = match fastest(rows.iter().filter(|row| is_clearly_faster(row))) {
        _ if *rounds < ENOUGH_ROUNDS => format!(
            "Run with the defaults: it takes {ENOUGH_ROUNDS} rounds or more to tell a gain from noise."
        ),
        Some(row) => {
            format!("Run with {}: it was faster in every round, {}.", row.variant.flags, pace(row))
        }
        None => {
            "Run with the defaults: nothing was clearly faster, and they have the fewest parts."
                .into()
        }
    };
    let parts = [
        (Part::Guard, "other guard", "All guards are equally safe."),
        (
            Part::Gate,
            "gate",
            "A gate keeps a rush's losers away from the sale's row, and out of a queue.",
        ),
        (
            Part::Queue,
            "queue",
            "A queue is for answering at once with a place in line, and not for speed.",
        ),
    ];
    let describe = |(part, noun, purpose)| {
        let row = fastest(rows.iter().filter(|row| row.variant.part == Some(part)))?;
        Some(format!("The fastest {noun} was {}, {}. {purpose}", row.variant.flags, pace(row)))
    };
    std::iter::once(recommendation).chain(parts.into_iter().filter_map(describe)).collect()
}

fn is_clearly_faster(Row { scenarios, .. }: &Row) -> bool {
    scenarios
        .iter()
        .any(|scenario| scenario.ratio.least > 1.0 && scenario.ratio.median > 1.0 + NOISE)
        && scenarios
            .iter()
            .all(|scenario| scenario.ratio.median > 1.0 - NOISE && scenario.undecided == 0)
}

fn fastest<'a>(rows: impl Iterator<Item = &'a Row>) -> Option<&'a Row> {
    let score =
        |row: &Row| row.scenarios.iter().map(|scenario| scenario.ratio.median).product::<f64>();
    rows.max_by(|one, other| score(one).total_cmp(&score(other)))
}

fn pace(Row { scenarios: [plenty, rush], .. }: &Row) -> String {
    let (plenty, rush) = (plenty.ratio.median, rush.ratio.median);
    format!("at {plenty:.2} of the defaults' rate with stock, and {rush:.2} in a rush")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bench::compare::{Run, Variant};

    /// The advice when `--gate lua` has these rates in each round, and the defaults have 100.
    fn recommendation(plenty: &[f64], rush: &[f64]) -> String {
        let run = |rate| Run { rate, median_ms: 1.0, p99_ms: 1.0, undecided: 0 };
        let runs =
            |rates: [&[f64]; 2]| Ok(rates.map(|rates| rates.iter().copied().map(run).collect()));
        let defaults = &vec![100.0; plenty.len()];
        let entries = Variant::all(false).zip([runs([defaults, defaults]), runs([plenty, rush])]);
        advice(&Comparison::of(entries.collect())).remove(0)
    }

    #[test]
    fn only_a_gain_that_is_not_noise_and_costs_nothing_is_recommended() {
        let gain = recommendation(&[100., 95., 98.], &[130., 120., 101.]);
        assert!(gain.starts_with("Run with --gate lua") && gain.contains("0.98"), "{gain}");
        for (plenty, rush) in [
            (&[100., 100., 100.][..], &[105., 109., 108.][..]),
            (&[100., 100., 100.], &[150., 150., 99.]),
            (&[80., 85., 100.], &[150., 150., 150.]),
            (&[200., 200.], &[200., 200.]),
        ] {
            assert!(recommendation(plenty, rush).starts_with("Run with the defaults"));
        }
    }
}
