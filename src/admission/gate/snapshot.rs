//! A snapshot of one segment, for the reconciler.

use foldhash::HashMap;

use super::segment::{Claim, Segment, cap, holding, number, taken};
use crate::{
    domain::Sku,
    redis::{Down, Redis},
};

/// A pass of this age, by Redis's clock, is assumed to be a dead node's. If its order is only slow,
/// the gate's count is too high until that order is committed.
const ABANDONED_AFTER_SECONDS: i64 = 3;

pub(super) struct SegmentSnapshot<'a> {
    pub segment: &'a Segment,
    /// The counts of the items that were asked for, in the same order.
    pub levels: Vec<Level>,
    pub in_flight: InFlight,
    /// The ids of the abandoned passes.
    pub abandoned: Vec<String>,
    pub winner_fields: usize,
}

pub(super) struct Level {
    pub is_loaded: bool,
    pub cap: i64,
    pub taken: i64,
}

/// The units of the passes that are not settled.
#[derive(Default)]
pub(super) struct InFlight {
    pub orders: usize,
    pub by_sku: HashMap<String, i64>,
    /// The keys are fields of `winners`.
    pub by_holding: HashMap<String, i64>,
}

type Replies = ((i64, i64), Vec<(String, String)>, usize, Vec<Option<String>>);

impl<'a> SegmentSnapshot<'a> {
    pub async fn take(redis: &Redis, segment: &'a Segment, skus: &[Sku]) -> Result<Self, Down> {
        let mut read = redis::pipe();
        read.atomic().cmd("TIME").hgetall(&segment.passes).hlen(&segment.winners);
        read.cmd("HMGET").arg(&segment.counts);
        for sku in skus {
            read.arg(cap(sku.as_str())).arg(taken(sku.as_str()));
        }
        read.arg(""); // there may be no items, and HMGET needs a field
        let ((now, _), passes, winner_fields, counts): Replies =
            redis.ask(&segment.tag, read).await?;

        let level = |[cap, taken]: &[Option<String>; 2]| Level {
            is_loaded: cap.is_some(),
            cap: number(cap.as_deref()),
            taken: number(taken.as_deref()),
        };
        let levels = counts.as_chunks().0.iter().map(level).collect();
        let (mut in_flight, mut abandoned) = (InFlight::default(), Vec::new());
        for (id, pass) in passes {
            // After a failover, the clock may be behind the one that stamped the pass.
            match Claim::from_pass(&pass) {
                Some((since, claim)) if (now - since).abs() < ABANDONED_AFTER_SECONDS => {
                    in_flight.add(claim);
                }
                _ => abandoned.push(id),
            }
        }
        Ok(Self { segment, levels, in_flight, abandoned, winner_fields })
    }
}

impl InFlight {
    fn add(&mut self, Claim { buyer, lines, .. }: Claim) {
        self.orders += 1;
        for (sku, units) in lines {
            *self.by_holding.entry(holding(&buyer, &sku)).or_default() += units;
            *self.by_holding.entry(buyer.clone()).or_default() += units;
            *self.by_sku.entry(sku).or_default() += units;
        }
    }
}
