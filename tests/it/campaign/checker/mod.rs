//! Checks a history of requests and answers against the final ledger. The checker is pure, and
//! knows the product only by its documented rules.
//!
//! 1. `replay` rebuilds every past state of the ledger from its events, and bounds the time of each
//!    commit.
//! 2. `books` checks that each event kept the rules and was asked for, and that the final counts
//!    follow.
//! 3. `answers` checks that each answer was true in some state between its request and its reply.
//! 4. `events`, `rewinds` and `tokens` check the promises about each of those.
//!
//! A rewind leaves no record of the history that it loses. So an answer from that history need not be
//! found as it was given, but each order in it must end in the same status or a later one.
//!
//! Where the times do not show what happened first, the checker assumes that the product was right.

mod answers;
mod books;
mod events;
mod replay;
mod rewinds;
mod tests;
mod tokens;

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
    /// The follower or the webhooks' endpoint lacks an event, or ends with another status than the ledger.
    MissedEvent,
    /// A `seq` that was used twice, or a webhook that the feed does not have.
    WrongEvent,
    /// A sale that had lost something went on selling.
    NotStopped,
    NeedlessStop,
    /// A payment was turned down for an order that was only lost.
    WrongRefund,
    /// A buyer token was shown metadata or another buyer's order.
    TokenTrusted,
    /// No fault took effect, so the seed proves nothing.
    NoFault,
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
    events::check(&replay, &mut verdict);
    rewinds::check(&replay, &mut verdict);
    tokens::check(&replay, &mut verdict);
    verdict.require(history.effects.faults_injected > 0, Kind::NoFault, || {
        "no fault took effect".into()
    });
    verdict.0
}
