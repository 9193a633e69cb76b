//! One seed, from the start of its nodes to the checker's verdict.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use serde_json::json;

use super::{
    checker::{self, Violation},
    client::{Client, Shop},
    closing::Closing,
    crowd::run_clients_during,
    deployment::{Deployment, InjectedFault, ReusedServers},
    history::History,
    plan::{FaultKind, Part, Plan},
    tally::Tally,
};
use crate::support::{FOREVER, crowd, eventually};

const SHOWN_OF_EACH_KIND: usize = 3;

/// Runs one seed. A violation causes a panic, which makes the nodes print their logs.
pub fn play(plan: &Plan, reused: &mut ReusedServers) -> Tally {
    let mut deployment = Deployment::start(plan.setup, reused);
    let addresses = &deployment.addresses();
    let open = |sale| {
        let shop = Shop { sale, addresses, journal: Mutex::default() };
        Client::new(&shop, FOREVER).nodes[0].put("", &json!(sale.terms)).expect(201);
        shop
    };
    let shops: Vec<_> = plan.sales.iter().map(open).collect();

    let injected_faults = run_clients_during(plan.seed, &shops, || {
        // Wait until each sale has a winner to lose, even if a fault lasts the whole period.
        eventually(|| shops.iter().all(Shop::has_a_winner));
        deployment.inject(plan)
    });
    let mut tally = Tally::of_faults(plan, &injected_faults);
    for of_sale in crowd(shops.len(), |n| close_and_check(&shops[n], &injected_faults)) {
        tally.add(of_sale);
    }
    deployment.clear();
    tally
}

fn close_and_check(shop: &Shop<'_>, injected_faults: &[InjectedFault]) -> Tally {
    let calls_so_far = shop.journal.lock().clone();
    let ledger = Closing::new(&Client::new(shop, FOREVER)).run(&calls_so_far);

    let spans_of = |part, kinds: &[FaultKind]| {
        let is_meant = |injected: &&InjectedFault| {
            injected.fault.target.0 == part && kinds.contains(&injected.fault.kind)
        };
        injected_faults.iter().filter(is_meant).map(|injected| injected.span).collect()
    };
    let history = History {
        terms: shop.sale.terms.clone(),
        calls: std::mem::take(&mut shop.journal.lock()),
        faults_injected: injected_faults.len(),
        redis_flushes: spans_of(Part::Redis, &[FaultKind::Flush]),
        database_crashes: spans_of(Part::Database, &[FaultKind::Kill, FaultKind::FullDisk]),
    };
    let violations = checker::check(&history, &ledger);
    assert!(
        violations.is_empty(),
        "{} broke promises:\n{}",
        shop.sale.id,
        report(&violations, injected_faults)
    );
    Tally::of_sale(&history.calls, &ledger)
}

fn report(violations: &[Violation], injected_faults: &[InjectedFault]) -> String {
    let (mut by_kind, mut lines) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for Violation { kind, evidence } in violations {
        by_kind.entry(kind).or_default().push(evidence);
    }
    for (kind, cases) in by_kind {
        lines.push(format!("{kind:?}: {}", cases.len()));
        lines.extend(cases.iter().take(SHOWN_OF_EACH_KIND).map(|case| format!("  {case}")));
    }
    lines.extend(injected_faults.iter().map(|InjectedFault { fault, span }| {
        format!(
            "from {:.3} to {:.3}: {}, number {}",
            span.from,
            span.until,
            fault.label(),
            fault.target.1
        )
    }));
    lines.join("\n")
}
