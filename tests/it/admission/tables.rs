//! The cooldowns' two tables, in a node and in Redis, and the rate limit's clock.

use std::{num::NonZero, time::Duration};

use proptest::{
    collection::{btree_set, vec},
    prelude::*,
    sample::select,
    test_runner::TestRunner,
};
use stockgate::{
    admission::limit::{Attempt, LocalCooldowns, MaxRate, Stage, note_in_redis},
    redis::{Keyspace, Tag},
};
use tokio::time::Instant;
use uuid::Uuid;

use crate::{
    ledger::sale,
    support::{
        random::seeded,
        redis::{SINGLE, Shape},
        sql::wait_for,
    },
};

const YEAR_MS: u64 = 366 * 86_400_000;

fn new_table() -> Tag {
    Keyspace::of(&Uuid::new_v4().to_string()).tag(&sale("s"), "cooldown")
}

/// Makes marks that all fall in two buckets.
fn mark(n: u64) -> u64 {
    (n + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15) << 16 | (n % 2)
}

fn attempt(marks: &[u64], holder: u32, stage: Stage) -> Attempt {
    Attempt {
        fingerprints: marks.iter().copied().map(mark).collect(),
        order_hash: holder,
        stage,
        cooldown_ms: YEAR_MS,
    }
}

#[test]
fn only_a_resend_of_an_id_that_was_not_refused_passes_a_cooldown() {
    use Stage::{Begun, Refused, Stored, Void};
    for (history, same_id_waits, other_id_waits) in [
        (&[Begun][..], false, true),
        (&[Begun, Stored], false, true),
        (&[Begun, Refused], true, true),
        (&[Begun, Void], false, false),
        (&[Begun, Stored, Begun, Void], false, true),
        (&[Begun, Begun, Void, Stored], false, true),
        (&[Refused, Void], true, true),
    ] {
        for (holder, waits) in [(1, same_id_waits), (2, other_id_waits)] {
            let mut table = LocalCooldowns::default();
            for &stage in history {
                table.note(&attempt(&[0], 1, stage), Duration::ZERO);
            }
            // An attempt whose end was lost does not last the whole cooldown.
            let lasts_ms = if history == [Begun] { 12_000 } else { YEAR_MS };
            let (next, last_moment) =
                (attempt(&[0], holder, Begun), Duration::from_millis(lasts_ms - 1));
            assert_eq!(
                table.note(&next, last_moment),
                waits.then_some(Duration::from_millis(1)),
                "{history:?}"
            );
            if waits {
                assert_eq!(table.note(&next, Duration::from_millis(lasts_ms)), None, "{history:?}");
            }
        }
    }
}

#[test]
fn the_table_in_redis_answers_as_the_local_one_does() {
    let stages = select(&[Stage::Begun, Stage::Begun, Stage::Void, Stage::Stored, Stage::Refused]);
    // Use too few marks to fill a bucket, because the two tables evict in different orders.
    let one = (btree_set(0..60_u64, 1..4), 0..2_u32, stages)
        .prop_map(|(marks, holder, stage)| attempt(&Vec::from_iter(marks), holder, stage));
    for redis in Shape::BOTH.map(|shape| shape.shared().connect()) {
        let verdict =
            TestRunner::new(seeded(24)).run(&vec(vec(one.clone(), 1..40), 1..9), |batches| {
                let (table, mut local) = (new_table(), LocalCooldowns::default());
                for batch in batches {
                    let waits = wait_for(note_in_redis(&redis, &table, &batch)).unwrap();
                    for (attempt, wait) in batch.iter().zip(waits) {
                        let hours = |wait: Duration| wait.as_secs().div_ceil(3600);
                        let expected = local.note(attempt, Duration::ZERO);
                        prop_assert_eq!(wait.map(hours), expected.map(hours));
                    }
                }
                Ok(())
            });
        verdict.unwrap();
    }
}

#[test]
fn a_full_bucket_forgets_its_oldest_buyer_and_does_not_grow() {
    let (redis, table, mut local) = (SINGLE.connect(), new_table(), LocalCooldowns::default());
    let mut note = |attempts: &[Attempt]| {
        let shared = wait_for(note_in_redis(&redis, &table, attempts)).unwrap();
        let local = attempts.iter().map(|attempt| local.note(attempt, Duration::ZERO));
        [shared.iter().flatten().count(), local.flatten().count()]
    };
    let crowd = |marks: std::ops::Range<u64>| {
        marks.map(|n| attempt(&[n], 1, Stage::Refused)).collect::<Vec<_>>()
    };
    assert_eq!(note(&crowd(0..1000)), [0, 0]);
    assert_eq!(note(&crowd(936..1000)), [64, 64]);
    assert_eq!(note(&crowd(0..936)), [0, 0]);
    for (shard, key) in SINGLE.keys(&table.key("*")) {
        assert_eq!(shard.run::<usize>(&format!("STRLEN {key}")), 32 * 21);
        assert!((1..=YEAR_MS).contains(&shard.run(&format!("PTTL {key}"))));
    }
}

#[test]
fn the_rate_holds_over_time_and_saves_up_for_one_second() {
    let (rate, start) = (MaxRate::new(NonZero::new(100).unwrap()), Instant::now());
    let let_in = |ms, orders| {
        (0..orders).filter(|_| rate.admit(start + Duration::from_millis(ms)).is_none()).count()
    };
    assert_eq!(let_in(0, 500), 100);
    assert_eq!(rate.admit(start), Some(Duration::from_millis(10)));
    assert_eq!((1..=5000).map(|ms| let_in(ms, 3)).sum::<usize>(), 500);
    assert_eq!(let_in(60_000, 500), 100);
}
