//! What a gate keeps in Redis. `take.lua` uses the same names.

use redis::Pipeline;
use serde::{Deserialize, Serialize};

use crate::{
    domain::{BuyerId, OrderRequest},
    redis::{Keyspace, Tag},
};

/// A gate outlives its last use, or the start of its sale, by this long.
pub(super) const TTL_SECONDS: i64 = 3600;

/// One share of a sale's stock: three hashes on one shard.
#[derive(Clone)]
pub(super) struct Segment {
    pub tag: Tag,
    /// The units left are `cap:SKU` minus `taken:SKU`. Orders only raise `taken`, and the
    /// reconciler only sets `cap`, so neither can undo the other's write. A `limit` or `limit:SKU`
    /// of 0 means that there is no limit.
    pub counts: String,
    /// Maps the id of each order that has passed to 1, and `BUYER` and `BUYER:SKU` to their units.
    pub winners: String,
    /// Maps the id of each order in flight to `SECONDS CLAIM`.
    pub passes: String,
}

impl Segment {
    pub fn new(tag: Tag) -> Self {
        Self {
            counts: tag.key("counts"),
            winners: tag.key("winners"),
            passes: tag.key("passes"),
            tag,
        }
    }

    /// Removes the passes. Also forgets the ids that lost, so that a resend is checked again.
    pub fn end_passes(&self, writes: &mut Pipeline, ended: &[&String], lost: &[&String]) {
        for (key, ids) in [(&self.passes, ended), (&self.winners, lost)] {
            if !ids.is_empty() {
                writes.hdel(key, ids);
            }
        }
    }
}

pub(super) const SALE_LIMIT: &str = "limit";

pub(super) fn cap(sku: &str) -> String {
    format!("cap:{sku}")
}

pub(super) fn taken(sku: &str) -> String {
    format!("taken:{sku}")
}

pub(super) fn item_limit(sku: &str) -> String {
    format!("limit:{sku}")
}

pub(super) fn holding(buyer: &str, sku: &str) -> String {
    format!("{buyer}:{sku}")
}

/// A field that is missing, or is not a number, counts as 0.
pub(super) fn number(field: Option<&str>) -> i64 {
    field.and_then(|text| text.parse().ok()).unwrap_or(0)
}

/// An order as the gate sees it. The id and the buyer are fingerprints.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Claim {
    pub id: String,
    pub buyer: String,
    pub lines: Vec<(String, i64)>,
}

impl Claim {
    pub fn of(keys: &Keyspace, order: &OrderRequest) -> Self {
        Self {
            id: format!("{:x}", keys.fingerprint(&[b"order", order.id.as_str().as_bytes()])),
            buyer: Self::buyer(keys, &order.buyer),
            lines: order.lines.iter().map(|(sku, units)| (sku.to_string(), units.0)).collect(),
        }
    }

    pub fn buyer(keys: &Keyspace, buyer: &BuyerId) -> String {
        format!("{:x}", keys.fingerprint(&[b"buyer", buyer.as_str().as_bytes()]))
    }

    /// The segment that a buyer tries first. That segment also keeps count of what the buyer has.
    pub fn home(buyer: &str, segments: usize) -> usize {
        buyer.bytes().fold(0, |home, digit| (home * 257 + usize::from(digit)) % 65_521) % segments
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a claim has only string keys")
    }

    pub fn to_pass(&self, seconds: i64) -> String {
        format!("{seconds} {}", self.to_json())
    }

    pub fn from_pass(pass: &str) -> Option<(i64, Self)> {
        let (seconds, claim) = pass.split_once(' ')?;
        seconds.parse().ok().zip(serde_json::from_str(claim).ok())
    }
}

/// What one segment says to one claim.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    Passed,
    AlreadyPassed,
    OverLimit,
    TooFewUnits,
}
