//! What the cooldown knows of an order, and the shape of the tables that remember it.

use crate::{
    domain::{Answer, Cooldown, OrderRequest, Outcome, Queued, Refusal, SaleId},
    ledger::REQUEST_TIMEOUT,
    redis::Keyspace,
};

/// A table has 65,536 buckets of this many fingerprints, however many buyers come. A full bucket
/// forgets one: Redis drops the oldest, and a node drops the one that ends first.
pub(super) const BUCKET_SIZE: usize = 32;

/// How far an attempt has come. `cooldown.lua` uses the same numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// The order does not count as an attempt after all, so its beginning is forgotten.
    Void = 0,
    Begun = 1,
    /// The order won or got a ticket. If its id comes again, that is a resend.
    Stored = 2,
    /// The order was refused. If its id comes again, that is a new attempt.
    Refused = 3,
}

impl Stage {
    pub(crate) fn after(answer: &Answer) -> Self {
        match answer {
            Ok(Outcome::NewOrder(_) | Outcome::Queued(Queued { is_new: true, .. })) => Self::Stored,
            Err(
                Refusal::Ended
                | Refusal::LimitExceeded { .. }
                | Refusal::TooManyOrders
                | Refusal::SoldOut { .. },
            ) => Self::Refused,
            // This is a resend, a click before the start or in a pause, or a faulty request.
            _ => Self::Void,
        }
    }

    /// Like [`Self::after`], for an order that is not a resend. A ticket that lost is stored too.
    pub(crate) fn after_attempt(answer: &Answer) -> Self {
        match answer {
            Err(Refusal::Stored(cause))
                if Self::after(&Err(Refusal::clone(cause))) == Self::Refused =>
            {
                Self::Stored
            }
            _ => Self::after(answer),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Attempt {
    /// One fingerprint for each order line, made from the buyer, the item, the sale and its
    /// cooldown.
    pub fingerprints: Vec<u64>,
    /// A hash of the order's id, which tells a resend from another attempt.
    pub order_hash: u32,
    pub stage: Stage,
    pub cooldown_ms: u64,
}

/// How long a `Begun` note lasts: longer than any request. If the attempt's end is lost in a crash
/// of its node or of Redis, the buyer must not be blocked for a whole cooldown.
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
            fingerprints: skus.map(|sku| keys.fingerprint(&[sale, &since, buyer, sku])).collect(),
            order_hash: keys.fingerprint(&[order.id.as_str().as_bytes()]) as u32,
            stage,
            cooldown_ms: cooldown.length.as_secs().unsigned_abs() * 1000,
        }
    }

    /// How long this note blocks other attempts.
    pub(super) fn lasts_ms(&self) -> u64 {
        if self.stage == Stage::Begun { self.cooldown_ms.min(BEGUN_MS) } else { self.cooldown_ms }
    }

    pub(super) fn bucket_of(fingerprint: u64) -> u16 {
        fingerprint as u16
    }
}
