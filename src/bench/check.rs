//! Compares what each buyer heard with the ledger's orders. The check does its own counting, and
//! does not rely on the server's audit.

use std::{collections::BTreeMap, fmt};

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::{
    crowd::sale_of,
    tally::{Heard, Tally},
};

const WINNERS_KEPT: usize = 100;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    Oversold,
    Lost,
    Doubled,
    Stranded,
    /// The server's own audit found a problem.
    Miscounted,
}

#[derive(Default)]
pub struct Verdict {
    pub sold: u64,
    /// The first winners' buyer numbers, in the ledger's order.
    pub first_winners: Vec<u64>,
    /// How often each fault was found, and its first case.
    pub faults: BTreeMap<Fault, (u64, String)>,
}

impl Verdict {
    pub(super) fn report(&mut self, fault: Fault, case: impl fmt::Display) {
        self.faults.entry(fault).or_insert_with(|| (0, case.to_string())).0 += 1;
    }

    pub fn problems(&self) -> Vec<String> {
        let describe = |(fault, (count, case)): (&Fault, &(u64, String))| {
            let more = if *count > 1 { format!(", and {} more", count - 1) } else { String::new() };
            format!("{}: {case}{more}", format!("{fault:?}").to_lowercase())
        };
        self.faults.iter().map(describe).collect()
    }

    /// Also fails if no buyer heard yes or no, because such a run proves nothing.
    pub fn ensure_passed(&self, tally: &Tally) -> Result<()> {
        ensure!(self.faults.is_empty(), "the check failed: {}", self.problems().join("; "));
        ensure!(tally.decided.count() > 0, "no buyer heard yes or no: {:?}", tally.outcomes);
        Ok(())
    }
}

/// An order as the API lists it.
#[derive(Deserialize)]
pub(super) struct Order {
    id: String,
    buyer: String,
    status: String,
    reason: Option<String>,
}

/// A check in progress. For each sale, call `order` with each of its orders, and then `close_sale`.
pub(super) struct Check<'a> {
    tally: &'a Tally,
    stock: u64,
    /// Indexed by buyer number.
    is_stored: Vec<bool>,
    /// Indexed by sale.
    was_sold_out: Vec<bool>,
    sold_in_sale: u64,
    pub verdict: Verdict,
}

impl<'a> Check<'a> {
    pub fn new(tally: &'a Tally, sales: usize, stock: u64) -> Self {
        let mut was_sold_out = vec![false; sales];
        for (&heard, number) in tally.heard.iter().zip(0..) {
            was_sold_out[sale_of(number, sales)] |= heard == Heard::SoldOut;
        }
        let is_stored = vec![false; tally.heard.len()];
        Self { tally, stock, is_stored, was_sold_out, sold_in_sale: 0, verdict: Verdict::default() }
    }

    pub fn order(&mut self, sale: usize, Order { id, buyer, status, reason }: &Order) {
        self.was_sold_out[sale] |= reason.as_deref() == Some("sold_out");
        let has_unit = status == "confirmed";
        self.sold_in_sale += u64::from(has_unit);
        let number = self.tally.names.number_of(id, buyer);
        let at = number.and_then(|number| usize::try_from(number).ok());
        let heard = at.and_then(|at| self.tally.heard.get(at)).unwrap_or(&Heard::Nothing);
        let is_again = (at.and_then(|at| self.is_stored.get_mut(at)))
            .is_some_and(|is_stored| std::mem::replace(is_stored, true));
        let (fault, why) = match (heard, has_unit) {
            _ if is_again => (Fault::Doubled, "is stored twice"),
            (Heard::Nothing, _) => (Fault::Stranded, "is stored, and no buyer sent it"),
            (Heard::SoldOut, true) => (Fault::Stranded, "has a unit, and was told sold_out"),
            (Heard::Yes, false) => (Fault::Lost, "was told yes, and has no unit"),
            (_, false) => return,
            (_, true) => {
                let has_room = self.verdict.first_winners.len() < WINNERS_KEPT;
                return self.verdict.first_winners.extend(number.filter(|_| has_room));
            }
        };
        self.verdict.report(fault, format_args!("order {id:?} {why}"));
    }

    /// Checks the sale's counts. A rehearsal gives no unit back, so a unit that is left now was always
    /// available.
    pub fn close_sale(&mut self, sale: usize, available: u64) {
        let (sold, stock) = (std::mem::take(&mut self.sold_in_sale), self.stock);
        self.verdict.sold += sold;
        let fault = if sold + available > stock {
            Fault::Oversold
        } else if sold + available < stock {
            Fault::Stranded
        } else if available > 0 && self.was_sold_out[sale] {
            let case = format_args!("buyers were told sold_out, and {available} units are left");
            return self.verdict.report(Fault::Stranded, case);
        } else {
            return;
        };
        let case = format_args!("of {stock} units, {sold} are sold and {available} are on sale");
        self.verdict.report(fault, case);
    }

    pub fn finish(mut self) -> Verdict {
        for ((heard, is_stored), number) in self.tally.heard.iter().zip(&self.is_stored).zip(0..) {
            let told = match (heard, is_stored) {
                (Heard::Yes, false) => "yes",
                (Heard::Queued, false) => "queued",
                _ => continue,
            };
            let id = self.tally.names.order(number);
            let case = format_args!("order {id:?} was told {told}, and is not in the ledger");
            self.verdict.report(Fault::Lost, case);
        }
        self.verdict
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::{Fault::*, Heard::*, *};
    use crate::bench::tally::Names;

    /// Checks a sale of two units. A negative number stands for a rejected order.
    fn faults(heard: &[Heard], stored: &[i64], available: u64) -> Vec<Fault> {
        let mut tally = Tally::new(Names::default());
        for (&heard, number) in heard.iter().zip(1..) {
            tally.add(number, heard, "", Duration::ZERO);
        }
        let mut check = Check::new(&tally, 1, 2);
        for &number in stored {
            let status = if number > 0 { "confirmed" } else { "rejected" }.into();
            let reason = (number < 0).then(|| "sold_out".into());
            let (names, number) = (&tally.names, number.unsigned_abs());
            let (id, buyer) = (names.order(number), names.buyer(number));
            check.order(0, &Order { id, buyer, status, reason });
        }
        check.close_sale(0, available);
        check.finish().faults.into_keys().collect()
    }

    #[test]
    fn one_wrong_unit_is_found_and_named() {
        assert_eq!(faults(&[Yes, Yes, SoldOut], &[1, 2], 0), []);
        assert_eq!(faults(&[NotNow, NotNow, Queued, Queued], &[2, 3, -4], 0), []);
        assert_eq!(faults(&[Yes, NotNow], &[1], 1), []);

        assert_eq!(faults(&[Yes, Yes, Yes], &[1, 2, 3], 0), [Oversold]);
        assert_eq!(faults(&[Yes, Yes], &[1, 2], 1), [Oversold]);
        assert_eq!(faults(&[Yes, Yes], &[1], 1), [Lost]);
        assert_eq!(faults(&[Yes, Yes], &[1, -2], 1), [Lost, Stranded]);
        assert_eq!(faults(&[Yes, Queued], &[1], 1), [Lost]);
        assert_eq!(faults(&[Yes, SoldOut], &[1, 1], 0), [Doubled]);
        assert_eq!(faults(&[Yes, SoldOut], &[1], 1), [Stranded]);
        assert_eq!(faults(&[Yes, SoldOut], &[1], 0), [Stranded]);
        assert_eq!(faults(&[Yes, SoldOut], &[1, 2], 0), [Stranded]);
        assert_eq!(faults(&[Queued], &[-1], 2), [Stranded]);
        assert_eq!(faults(&[Yes], &[1, 9], 0), [Stranded]);
    }
}
