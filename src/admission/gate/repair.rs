//! The writes that make a gate agree with the ledger. Each is safe to repeat.

use redis::Pipeline;

use super::{
    reconcile_request::ReconcileRequest,
    segment::{Claim, SALE_LIMIT, Segment, TTL_SECONDS, cap, holding, item_limit},
    shares::{self, Shares},
    snapshot::SegmentSnapshot,
};
use crate::{
    domain::{Basket, Facts, OrderRequest, Sale, Sku, Units},
    metrics::METRICS,
    redis::Keyspace,
};

/// Above this size a segment forgets its winners, since Redis stalls while it frees a large hash.
const MAX_WINNER_FIELDS: usize = 100_000;
/// If a sale starts later than this, its gate expires, and its first order loads the gate again.
const MAX_SECONDS_TO_START: i64 = 7 * 24 * 3600;

pub(super) struct Repair<'a> {
    pub keys: &'a Keyspace,
    pub requests: &'a [ReconcileRequest],
    /// The items of all requests, in the order of each snapshot's levels.
    pub skus: &'a [Sku],
    pub snapshots: &'a [SegmentSnapshot<'a>],
    /// The ledger's facts, which were read after the snapshots.
    pub facts: &'a Facts,
}

type Fields = Vec<(String, i64)>;

impl Repair<'_> {
    /// Returns one pipeline for each segment.
    pub fn writes(&self) -> Vec<Pipeline> {
        let Some(sale) = &self.facts.sale else {
            return self.snapshots.iter().map(|snapshot| removal(snapshot.segment)).collect();
        };
        let to_start =
            sale.rules.starts_at.map_or(0, |at| at.duration_since(self.facts.now).as_secs());
        let ttl = TTL_SECONDS + to_start.clamp(0, MAX_SECONDS_TO_START);
        let holdings = self.holdings(sale);
        let writes = |(at, (snapshot, counts)): (usize, (&SegmentSnapshot, Fields))| {
            let (segment, mut writes) = (snapshot.segment, redis::pipe());
            writes.atomic().cmd("HSET").arg(&segment.counts).arg(counts);
            writes.expire(&segment.counts, ttl);
            let abandoned: Vec<_> = snapshot.abandoned.iter().collect();
            segment.end_passes(&mut writes, &abandoned, &abandoned);
            if snapshot.winner_fields > MAX_WINNER_FIELDS {
                writes.unlink(&segment.winners);
            }
            write_holdings(&mut writes, snapshot, at, &holdings);
            writes
        };
        self.snapshots.iter().zip(self.counts(sale)).enumerate().map(writes).collect()
    }

    fn counts(&self, sale: &Sale) -> Vec<Fields> {
        let or_none = |limit: Option<Units>| limit.map_or(0, |limit| limit.0);
        let (shares, sale_limit) = (self.shares(sale), or_none(sale.rules.limit_per_buyer));
        let of_segment = |(at, snapshot): (usize, &SegmentSnapshot)| {
            let mut fields = vec![(SALE_LIMIT.into(), sale_limit)];
            for (sku, level) in self.skus.iter().zip(&snapshot.levels) {
                let Some(item) = sale.items.get(sku) else { continue };
                fields.push((cap(sku.as_str()), level.taken + shares[sku][at]));
                fields.push((item_limit(sku.as_str()), or_none(item.offer.limit_per_buyer)));
            }
            fields
        };
        self.snapshots.iter().enumerate().map(of_segment).collect()
    }

    fn shares(&self, sale: &Sale) -> Shares {
        let mut shares = Shares::default();
        for (at, sku) in self.skus.iter().enumerate() {
            let available = sale.items.get(sku).map_or(0, |item| item.available().0);
            let in_flight = self
                .snapshots
                .iter()
                .filter_map(|snapshot| snapshot.in_flight.by_sku.get(sku.as_str()));
            let levels = self.snapshots.iter().map(|snapshot| &snapshot.levels[at]);
            let mut left: Vec<_> = levels.clone().map(|level| level.cap - level.taken).collect();
            let before: i64 = left.iter().map(|&left| left.max(0)).sum();
            shares::adjust(&mut left, available - in_flight.sum::<i64>());
            if levels.into_iter().any(|level| level.is_loaded) {
                count_drift(left.iter().sum::<i64>() - before);
            }
            shares.insert(sku.clone(), left);
        }
        for order in self.requests.iter().filter_map(|request| request.order.as_ref()) {
            shares::gather_for(&mut shares, &order.lines);
        }
        shares
    }

    /// What the requests' buyers have in the ledger, wherever a limit applies.
    fn holdings(&self, sale: &Sale) -> Vec<Holding> {
        let (mut holdings, nothing) = (Vec::new(), Basket::default());
        for ReconcileRequest { skus, order, .. } in self.requests {
            let Some(OrderRequest { buyer, .. }) = order.as_deref() else { continue };
            let has = self.facts.holdings.get(buyer).unwrap_or(&nothing);
            let buyer = Claim::buyer(self.keys, buyer);
            let home = Claim::home(&buyer, self.snapshots.len());
            for sku in skus {
                if sale.items.get(sku).is_some_and(|item| item.offer.limit_per_buyer.is_some()) {
                    holdings.push(Holding {
                        field: holding(&buyer, sku.as_str()),
                        home,
                        units: has.get(sku),
                    });
                }
            }
            if sale.rules.limit_per_buyer.is_some() {
                holdings.push(Holding { field: buyer, home, units: has.total() });
            }
        }
        holdings
    }
}

fn count_drift(added: i64) {
    let direction = if added > 0 { "low" } else { "high" };
    METRICS.gate_drift.with_label_values(&[direction]).inc_by(added.unsigned_abs());
}

/// What the ledger has for one field of `winners`.
struct Holding {
    field: String,
    home: usize,
    units: Units,
}

fn write_holdings(
    writes: &mut Pipeline,
    snapshot: &SegmentSnapshot,
    at: usize,
    holdings: &[Holding],
) {
    let units = holdings.iter().map(|Holding { field, home, units }| {
        let in_flight = snapshot.in_flight.by_holding.get(field).unwrap_or(&0);
        (field, in_flight + if *home == at { units.0 } else { 0 })
    });
    let (some, none): (Vec<_>, Vec<_>) = units.partition(|&(_, units)| units > 0);
    let winners = &snapshot.segment.winners;
    if !some.is_empty() {
        writes.cmd("HSET").arg(winners).arg(some).expire(winners, TTL_SECONDS);
    }
    if !none.is_empty() {
        writes.hdel(winners, none.into_iter().map(|(field, _)| field).collect::<Vec<_>>());
    }
}

fn removal(Segment { counts, winners, passes, .. }: &Segment) -> Pipeline {
    let mut writes = redis::pipe();
    writes.unlink(&[counts, winners, passes]);
    writes
}
