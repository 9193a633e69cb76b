//! Takes units from a segment with `WATCH`, `MULTI` and `EXEC`, by the same rules as `take.lua`.

use foldhash::{HashMap, HashSet};
use redis::Pipeline;

use super::segment::{
    Claim, SALE_LIMIT, Segment, TTL_SECONDS, Verdict, cap, holding, item_limit, number, taken,
};
use crate::{plumbing::Backoff, redis::Redis};

/// After this many conflicts the batch bypasses the gate, which is better than a long wait.
const MAX_TRIES: u32 = 8;

/// The time, and the fields of `counts` and of `winners`.
type Replies = ((i64, i64), Vec<Option<String>>, Vec<Option<String>>);

pub(super) async fn take(
    redis: &Redis,
    segment: &Segment,
    claims: &[&Claim],
) -> Option<Vec<Verdict>> {
    let mut backoff = Backoff::default();
    for _ in 0..MAX_TRIES {
        let batch = Batch::new(segment, claims);
        // Every pass changes `counts`, and so does the reconciler.
        let watched = &segment.counts;
        match redis.transact(&segment.tag, watched, &batch.read(), |read| batch.decide(read)).await
        {
            Ok(None) => backoff.wait().await,
            ended => return ended.ok()?,
        }
    }
    None
}

struct Batch {
    segment: Segment,
    claims: Vec<Claim>,
    count_fields: Vec<String>,
    winner_fields: Vec<String>,
}

impl Batch {
    fn new(segment: &Segment, claims: &[&Claim]) -> Self {
        let (mut skus, mut winner_fields) = (HashSet::default(), Vec::new());
        for Claim { id, buyer, lines } in claims {
            skus.extend(lines.iter().map(|(sku, _)| sku));
            winner_fields.extend([id.clone(), buyer.clone()]);
            winner_fields.extend(lines.iter().map(|(sku, _)| holding(buyer, sku)));
        }
        let of_items = skus.into_iter().flat_map(|sku| [cap(sku), taken(sku), item_limit(sku)]);
        Self {
            segment: segment.clone(),
            claims: claims.iter().copied().cloned().collect(),
            count_fields: of_items.chain([SALE_LIMIT.into()]).collect(),
            winner_fields,
        }
    }

    fn read(&self) -> Pipeline {
        let mut read = redis::pipe();
        read.cmd("TIME")
            .hmget(&self.segment.counts, &self.count_fields)
            .hmget(&self.segment.winners, &self.winner_fields);
        read
    }

    fn decide(self, ((now, _), counts, winners): Replies) -> (Pipeline, Vec<Verdict>) {
        let mut counts = Hash::new(self.count_fields, &counts);
        let mut winners = Hash::new(self.winner_fields, &winners);
        let verdicts: Vec<_> =
            self.claims.iter().map(|claim| judge(claim, &mut counts, &mut winners)).collect();
        let passed: Vec<_> = (self.claims.iter().zip(&verdicts))
            .filter(|&(_, &verdict)| verdict == Verdict::Passed)
            .map(|(claim, _)| (&claim.id, claim.to_pass(now)))
            .collect();

        let (mut writes, segment) = (redis::pipe(), &self.segment);
        if !passed.is_empty() {
            writes.cmd("HSET").arg(&segment.counts).arg(counts.changes());
            writes.cmd("HSET").arg(&segment.winners).arg(winners.changes());
            writes.cmd("HSET").arg(&segment.passes).arg(&passed);
            writes.expire(&segment.winners, TTL_SECONDS).expire(&segment.passes, TTL_SECONDS);
        }
        (writes, verdicts)
    }
}

fn judge(Claim { id, buyer, lines }: &Claim, counts: &mut Hash, winners: &mut Hash) -> Verdict {
    if winners.get(id) > 0 {
        return Verdict::AlreadyPassed;
    }
    let total = lines.iter().map(|(_, units)| units).sum();
    let holdings: Vec<_> = (lines.iter())
        .map(|(sku, units)| (holding(buyer, sku), *units, counts.get(&item_limit(sku))))
        .chain([(buyer.clone(), total, counts.get(SALE_LIMIT))])
        .filter(|&(_, _, limit)| limit > 0)
        .collect();
    if holdings.iter().any(|(field, units, limit)| winners.get(field) + units > *limit) {
        return Verdict::OverLimit;
    }
    if lines.iter().any(|(sku, units)| counts.get(&taken(sku)) + units > counts.get(&cap(sku))) {
        return Verdict::TooFewUnits;
    }
    for (field, units, _) in holdings {
        winners.add(field, units);
    }
    for (sku, units) in lines {
        counts.add(taken(sku), *units);
    }
    winners.add(id.clone(), 1);
    Verdict::Passed
}

/// Some fields of a hash, as they were read and as they are to be written.
struct Hash {
    read: HashMap<String, i64>,
    changed: HashMap<String, i64>,
}

impl Hash {
    fn new(fields: Vec<String>, values: &[Option<String>]) -> Self {
        let present = fields.into_iter().zip(values).filter(|(_, value)| value.is_some());
        let read = present.map(|(field, value)| (field, number(value.as_deref()))).collect();
        Self { read, changed: HashMap::default() }
    }

    fn get(&self, field: &str) -> i64 {
        self.changed.get(field).or(self.read.get(field)).copied().unwrap_or(0)
    }

    fn add(&mut self, field: String, units: i64) {
        let sum = self.get(&field) + units;
        self.changed.insert(field, sum);
    }

    fn changes(self) -> Vec<(String, i64)> {
        self.changed.into_iter().collect()
    }
}
