//! One seed, from the start of its nodes to the checker's verdict.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::json;

use super::{
    checker::{self, Violation},
    client::{Client, Journal},
    closing::Closing,
    crowd::Crowd,
    history::History,
    plan::{Harm, Part, Plan},
    stage::{Backstage, Blow, Stage},
    tally::Tally,
};
use crate::support::FOREVER;

const SHOWN_OF_EACH_KIND: usize = 3;

/// A violation is a panic, under which the nodes print their logs.
pub fn play(plan: &Plan, backstage: &mut Backstage) -> Tally {
    let mut stage = Stage::set(plan.setup, backstage);
    let (addresses, journal) = (stage.addresses(), Journal::default());
    let client = Client::new(&addresses, FOREVER, &journal);
    client.nodes[0].put("", &json!(plan.terms)).expect(201);

    let blows = Crowd::new(plan, &addresses, &journal).throng_during(|| stage.suffer(plan));
    let (healed_at, calls_so_far) = (Timestamp::now(), journal.lock().clone());
    let ledger = Closing::new(&client).run(&calls_so_far);

    let spans_of = |part, harms: &[Harm]| {
        let is_meant =
            |blow: &&Blow| blow.fault.target.0 == part && harms.contains(&blow.fault.harm);
        blows.iter().filter(is_meant).map(|blow| blow.span).collect()
    };
    let history = History {
        terms: plan.terms.clone(),
        calls: journal.into_inner(),
        faults_struck: blows.len(),
        healed_at,
        redis_flushes: spans_of(Part::Redis, &[Harm::Flush]),
        database_crashes: spans_of(Part::Database, &[Harm::Kill, Harm::FullDisk]),
    };
    let violations = checker::check(&history, &ledger);
    assert!(
        violations.is_empty(),
        "seed {} broke promises:\n{}",
        plan.seed,
        report(&violations, &blows)
    );
    stage.clear();
    Tally::of(plan, &blows, &history.calls, &ledger)
}

fn report(violations: &[Violation], blows: &[Blow]) -> String {
    let (mut by_kind, mut lines) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for Violation { kind, evidence } in violations {
        by_kind.entry(kind).or_default().push(evidence);
    }
    for (kind, cases) in by_kind {
        lines.push(format!("{kind:?}: {}", cases.len()));
        lines.extend(cases.iter().take(SHOWN_OF_EACH_KIND).map(|case| format!("  {case}")));
    }
    lines.extend(blows.iter().map(|Blow { fault, span }| {
        format!(
            "from {:.3} to {:.3}: {}, number {}",
            span.from,
            span.until,
            fault.kind(),
            fault.target.1
        )
    }));
    lines.join("\n")
}
