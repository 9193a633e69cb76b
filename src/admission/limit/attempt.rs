//! What the cooldown knows of an order, and the shape of the tables that remember it.

use crate::{
    domain::{Answer, Cooldown, OrderRequest, Outcome, Queued, Refusal, SaleId},
    ledger::REQUEST_TIMEOUT,
    redis::Keyspace,
};

/// A table has 65,536 buckets of this many marks. A full bucket forgets one, so a table's size is
/// bounded however many buyers come: in Redis the oldest, and in a node the first to end.
pub(super) const BUCKET_MARKS: usize = 32;

/// `cooldown.lua` has the same numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// It was no attempt after all. Its beginning is forgotten.
    Void = 0,
    Begun = 1,
    /// Or got a ticket. Its id is a resend if it comes again.
    Won = 2,
    /// Its id is a new attempt if it comes again.
    Refused = 3,
}

impl Stage {
    pub(crate) fn after(answer: &Answer) -> Self {
        match answer {
            Ok(Outcome::NewOrder(_) | Outcome::Queued(Queued { is_new: true, .. })) => Self::Won,
            Err(
                Refusal::Ended
                | Refusal::LimitExceeded { .. }
                | Refusal::TooManyOrders
                | Refusal::SoldOut { .. },
            ) => Self::Refused,
            // A resend, a click before the start or in a pause, or a faulty request.
            _ => Self::Void,
        }
    }

    /// Of an order that is no resend. If its ticket has lost, its id is stored like a winner's.
    pub(crate) fn after_attempt(answer: &Answer) -> Self {
        match answer {
            Err(Refusal::Stored(cause))
                if Self::after(&Err(Refusal::clone(cause))) == Self::Refused =>
            {
                Self::Won
            }
            _ => Self::after(answer),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Attempt {
    /// One for each line. It stands for the buyer, the item, the sale and its cooldown.
    pub marks: Vec<u64>,
    /// Stands for the order's id.
    pub holder: u32,
    pub stage: Stage,
    pub cooldown_ms: u64,
}

/// Past the answer to any request. A beginning whose end was lost, with its node or with Redis,
/// must not keep the buyer out for a whole cooldown.
const BEGUN_MS: u64 = (REQUEST_TIMEOUT.as_secs() + 2) * 1000;

#[expect(clippy::cast_possible_truncation, reason = "any bits of a fingerprint will do")]
impl Attempt {
    pub(super) fn new(
        keys: &Keyspace,
        sale: &SaleId,
        cooldown: Cooldown,
        order: &OrderRequest,
        stage: Stage,
    ) -> Self {
        let (sale, since) = (sale.as_str().as_bytes(), cooldown.since.0.to_le_bytes());
        let buyer = order.buyer.as_str().as_bytes();
        let skus = order.lines.iter().map(|(sku, _)| sku.as_str().as_bytes());
        Self {
            marks: skus.map(|sku| keys.fingerprint(&[sale, &since, buyer, sku])).collect(),
            holder: keys.fingerprint(&[order.id.as_str().as_bytes()]) as u32,
            stage,
            cooldown_ms: cooldown.length.as_secs().unsigned_abs() * 1000,
        }
    }

    /// How long this note stands in the way of others.
    pub(super) fn lasts_ms(&self) -> u64 {
        if self.stage == Stage::Begun { self.cooldown_ms.min(BEGUN_MS) } else { self.cooldown_ms }
    }

    pub(super) fn bucket_of(mark: u64) -> u16 {
        mark as u16
    }
}
