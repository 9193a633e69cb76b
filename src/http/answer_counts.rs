//! Counts this node's answers to new orders: in all for `/metrics`, and by sale and second for charts.

use std::{collections::VecDeque, time::Instant};

use axum::{http::StatusCode, response::Response};
use foldhash::HashMap;
use jiff::Timestamp;
use parking_lot::Mutex;
use uuid::Uuid;

use super::problem::Code;
use crate::metrics::METRICS;

pub(super) const SECONDS_KEPT: i64 = 900;
/// With more sales than this, the one that has been quiet longest is forgotten.
const SALES_KEPT: usize = 256;

pub struct Answers {
    /// A random id. It tells a chart that its polls have reached another node, or this one after a
    /// restart.
    pub(super) node: String,
    /// Each sale's counts, oldest first.
    by_sale: Mutex<HashMap<String, VecDeque<Count>>>,
}

#[derive(Clone, Copy)]
pub(super) struct Count {
    pub second: i64,
    pub outcome: &'static str,
    pub answers: u32,
}

impl Default for Answers {
    fn default() -> Self {
        Self { node: hex::encode(&Uuid::new_v4().as_bytes()[..4]), by_sale: Mutex::default() }
    }
}

pub(super) fn outcome_of(answer: &Response) -> &'static str {
    match (answer.extensions().get(), answer.status()) {
        (Some(Code(code)), _) => code,
        (None, StatusCode::CREATED) => "won",
        (None, StatusCode::ACCEPTED) => "queued",
        (None, _) => "resent",
    }
}

impl Answers {
    pub(super) fn count(&self, sale: &str, answer: &Response, arrived: Instant) {
        let (outcome, status) = (outcome_of(answer), answer.status());
        METRICS.answers.with_label_values(&[outcome]).inc();
        METRICS.order_seconds.observe(arrived.elapsed().as_secs_f64());
        let proves_sale = status.is_success() || status == StatusCode::CONFLICT;
        self.add(sale, outcome, Timestamp::now().as_second(), proves_sale);
    }

    pub(super) fn since(&self, sale: &str, second: i64) -> Vec<Count> {
        let by_sale = self.by_sale.lock();
        by_sale
            .get(sale)
            .into_iter()
            .flatten()
            .filter(|count| count.second >= second)
            .copied()
            .collect()
    }

    /// Starts a sale's counts only if the answer proves that it exists, so made-up names cannot
    /// evict real sales.
    fn add(&self, sale: &str, outcome: &'static str, second: i64, proves_sale: bool) {
        let mut by_sale = self.by_sale.lock();
        if let Some(counts) = by_sale.get_mut(sale) {
            add_to(counts, outcome, second);
        } else if proves_sale {
            if by_sale.len() >= SALES_KEPT {
                let quietest =
                    by_sale.iter().min_by_key(|(_, counts)| counts.back().map(|last| last.second));
                let quietest = quietest.expect("it is full").0.clone();
                by_sale.remove(&quietest);
            }
            add_to(by_sale.entry(sale.into()).or_default(), outcome, second);
        }
    }
}

fn add_to(counts: &mut VecDeque<Count>, outcome: &'static str, second: i64) {
    // Threads read the clock in any order, and the clock itself may be set back.
    let second = counts.back().map_or(second, |last| last.second.max(second));
    let mut of_second = counts.iter_mut().rev().take_while(|count| count.second == second);
    match of_second.find(|count| count.outcome == outcome) {
        Some(count) => count.answers = count.answers.saturating_add(1),
        None => {
            counts.push_back(Count { second, outcome, answers: 1 });
            while counts.pop_front_if(|oldest| oldest.second <= second - SECONDS_KEPT).is_some() {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_so_many_seconds_and_sales_are_kept() {
        let answers = Answers::default();
        for second in 0..2 * SECONDS_KEPT {
            answers.add("long", "won", second, true);
        }
        assert_eq!(answers.since("long", 0)[0].second, SECONDS_KEPT);

        for (n, second) in (0..SALES_KEPT).zip(2 * SECONDS_KEPT..) {
            answers.add(&format!("made-up-{n}"), "unknown_sale", second, false);
            assert!(!answers.since("long", 0).is_empty());
            answers.add(&n.to_string(), "won", second, true);
        }
        assert_eq!((answers.since("long", 0).len(), answers.by_sale.lock().len()), (0, SALES_KEPT));
    }
}
