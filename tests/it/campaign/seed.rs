//! One seed, from the start of its nodes to the checker's verdict.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use serde_json::json;

use super::{
    checker::{self, Violation},
    client::{Client, Shop},
    closing::Closing,
    crowd::throng_during,
    history::History,
    plan::{Harm, Part, Plan},
    stage::{Backstage, Blow, Stage},
    tally::Tally,
};
use crate::support::{FOREVER, crowd, eventually};

const SHOWN_OF_EACH_KIND: usize = 3;

/// Runs one seed. A violation causes a panic, which makes the nodes print their logs.
pub fn play(plan: &Plan, backstage: &mut Backstage) -> Tally {
    let mut stage = Stage::set(plan.setup, backstage);
    let addresses = &stage.addresses();
    let open = |sale| {
        let shop = Shop { sale, addresses, journal: Mutex::default() };
        Client::new(&shop, FOREVER).nodes[0].put("", &json!(sale.terms)).expect(201);
        shop
    };
    let shops: Vec<_> = plan.sales.iter().map(open).collect();

    let blows = throng_during(plan.seed, &shops, || {
        // Wait until each sale has a winner to lose, even if a fault lasts the whole period.
        eventually(|| shops.iter().all(Shop::has_a_winner));
        stage.suffer(plan)
    });
    let mut tally = Tally::of_storm(plan, &blows);
    for of_sale in crowd(shops.len(), |n| close_and_check(&shops[n], &blows)) {
        tally.add(of_sale);
    }
    stage.clear();
    tally
}

fn close_and_check(shop: &Shop<'_>, blows: &[Blow]) -> Tally {
    let calls_so_far = shop.journal.lock().clone();
    let ledger = Closing::new(&Client::new(shop, FOREVER)).run(&calls_so_far);

    let spans_of = |part, harms: &[Harm]| {
        let is_meant =
            |blow: &&Blow| blow.fault.target.0 == part && harms.contains(&blow.fault.harm);
        blows.iter().filter(is_meant).map(|blow| blow.span).collect()
    };
    let history = History {
        terms: shop.sale.terms.clone(),
        calls: std::mem::take(&mut shop.journal.lock()),
        faults_struck: blows.len(),
        redis_flushes: spans_of(Part::Redis, &[Harm::Flush]),
        database_crashes: spans_of(Part::Database, &[Harm::Kill, Harm::FullDisk]),
    };
    let violations = checker::check(&history, &ledger);
    assert!(
        violations.is_empty(),
        "{} broke promises:\n{}",
        shop.sale.id,
        report(&violations, blows)
    );
    Tally::of_sale(&history.calls, &ledger)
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
