//! Holds a history against the ledger. It is pure, and knows the product only by its documented rules.
//!
//! Where the times leave it open what happened first, it takes the product's side.

mod answers;
mod books;
mod doctored;
mod replay;

use self::replay::Replay;
use super::history::{History, Ledger};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Oversold,
    PastLimit,
    /// The ledger lacks something that a client was told.
    Lost,
    Doubled,
    /// The ledger has an order or a change that nobody asked for, or whose every request was refused.
    Phantom,
    /// A refusal that was true at no moment of its request.
    WrongRefusal,
    /// Any other answer that was true at no moment of its request, or does not fit it.
    WrongAnswer,
    IllegalChange,
    /// The events have a gap, or the orders and counts do not follow from them.
    Miscounted,
    Stranded,
    FailedAudit,
    /// The seed has shown nothing.
    Uneventful,
}

#[derive(Debug)]
pub struct Violation {
    pub kind: Kind,
    pub evidence: String,
}

#[derive(Default)]
struct Verdict(Vec<Violation>);

impl Verdict {
    fn require(&mut self, holds: bool, kind: Kind, evidence: impl FnOnce() -> String) {
        if !holds {
            self.0.push(Violation { kind, evidence: evidence() });
        }
    }
}

pub fn check(history: &History, ledger: &Ledger) -> Vec<Violation> {
    let (replay, mut verdict) = (Replay::of(history, &ledger.events), Verdict::default());
    books::check(&replay, ledger, &mut verdict);
    answers::check(&replay, &mut verdict);
    verdict.require(history.faults_struck > 0, Kind::Uneventful, || "no fault struck".into());
    verdict.0
}
