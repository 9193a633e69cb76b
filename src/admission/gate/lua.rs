//! Takes units from a segment with one script.

use super::segment::{Claim, Segment, TTL_SECONDS, Verdict};
use crate::redis::{Redis, script};

const TAKE: &str = include_str!("take.lua");

pub(super) async fn take(
    redis: &Redis,
    segment: &Segment,
    claims: &[&Claim],
) -> Option<Vec<Verdict>> {
    let mut call = script(TAKE, &[&segment.counts, &segment.winners, &segment.passes]);
    call.arg(TTL_SECONDS);
    for claim in claims {
        call.arg(claim.to_json());
    }
    let (letters,): (String,) = redis.ask(&segment.tag, call).await.ok()?;
    let verdicts = letters.chars().map(|letter| match letter {
        'P' => Verdict::Passed,
        'K' => Verdict::AlreadyPassed,
        'L' => Verdict::OverLimit,
        _ => Verdict::TooFewUnits,
    });
    Some(verdicts.collect())
}
