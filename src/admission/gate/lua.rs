//! Takes from a segment with one script.

use super::segment::{Claim, LIFE_SECONDS, Segment, Verdict};
use crate::redis::{Redis, script};

const TAKE: &str = include_str!("take.lua");

pub(super) async fn take(
    redis: &Redis,
    segment: &Segment,
    claims: &[&Claim],
) -> Option<Vec<Verdict>> {
    let mut call = script(TAKE, &[&segment.counts, &segment.winners, &segment.passes]);
    call.arg(LIFE_SECONDS);
    for claim in claims {
        call.arg(claim.to_json());
    }
    let (letters,): (String,) = redis.ask(&segment.tag, call).await.ok()?;
    let verdicts = letters.chars().map(|letter| match letter {
        'P' => Verdict::Passed,
        'K' => Verdict::Known,
        'L' => Verdict::OverLimit,
        _ => Verdict::Short,
    });
    Some(verdicts.collect())
}
