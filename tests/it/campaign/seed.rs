//! One seed, from the start of its nodes to the checker's verdict.

use std::{collections::BTreeMap, thread::sleep, time::Duration};

use parking_lot::Mutex;
use serde_json::json;

use super::{
    checker::{self, Violation},
    client::{Client, Shop},
    closing::Closing,
    crowd::run_clients_during,
    deployment::{Deployment, InjectedFault, ReusedServers},
    effects,
    history::{Effects, History, Ledger},
    operator,
    plan::Plan,
    tally::Tally,
    webhooks::Endpoint,
};
use crate::support::{FOREVER, crowd, eventually};

const SHOWN_OF_EACH_KIND: usize = 3;
const TRAFFIC_AFTER_A_RESUME: Duration = Duration::from_secs(1);

/// Runs one seed. A violation causes a panic, which makes the nodes print their logs.
pub fn play(plan: &Plan, reused: &mut ReusedServers) -> Tally {
    let endpoint = &Endpoint::open(plan);
    let mut deployment = Deployment::start(plan.setup, &endpoint.flags, reused);
    let addresses = &deployment.addresses();
    let open = |sale| {
        let shop = Shop { sale, addresses, journal: Mutex::default() };
        Client::new(&shop, FOREVER).nodes[0].put("", &json!(sale.terms)).expect(201);
        shop
    };
    let shops: Vec<_> = plan.sales.iter().map(open).collect();

    let (injected_faults, effects) = run_clients_during(plan.seed, &shops, || {
        // Wait until each sale has a winner to lose, even if a fault lasts the whole period.
        eventually(|| shops.iter().all(Shop::has_a_winner));
        let injected_faults = deployment.inject(plan);
        endpoint.heal();
        let effects = effects::of(plan.setup, &injected_faults);
        let mend = |n: usize| {
            operator::mend(&shops[n], effects.rewind, || endpoint.accepted(shops[n].sale.id))
        };
        if crowd(shops.len(), mend).contains(&true) {
            sleep(TRAFFIC_AFTER_A_RESUME);
        }
        (injected_faults, effects)
    });
    let mut tally = Tally::of_faults(plan, &injected_faults);
    let close_and_check = |n: usize| {
        let (history, ledger) = close(plan, &shops[n], endpoint, &effects);
        check(shops[n].sale.id, &history, &ledger, &injected_faults)
    };
    for of_sale in crowd(shops.len(), close_and_check) {
        tally.add(of_sale);
    }
    deployment.clear();
    tally
}

fn close(
    plan: &Plan,
    shop: &Shop<'_>,
    endpoint: &Endpoint,
    effects: &Effects,
) -> (History, Ledger) {
    let (calls_so_far, client) = (shop.journal.lock().clone(), Client::new(shop, FOREVER));
    let ledger = Closing::new(&client, !plan.sent_types.is_empty()).run(&calls_so_far);
    let history = History {
        terms: shop.sale.terms.clone(),
        calls: std::mem::take(&mut shop.journal.lock()),
        sent_types: plan.sent_types.to_vec(),
        webhooks: endpoint.accepted(shop.sale.id),
        effects: effects.clone(),
    };
    (history, ledger)
}

fn check(
    sale: &str,
    history: &History,
    ledger: &Ledger,
    injected_faults: &[InjectedFault],
) -> Tally {
    let violations = checker::check(history, ledger);
    assert!(
        violations.is_empty(),
        "{sale} broke promises:\n{}",
        report(&violations, injected_faults)
    );
    Tally::of_sale(history, ledger)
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
    lines.extend(injected_faults.iter().map(|InjectedFault { fault, span, healing_from }| {
        format!(
            "from {:.3} to {healing_from:.3}, healed at {:.3}: {}, number {}",
            span.from,
            span.until,
            fault.label(),
            fault.target.1
        )
    }));
    lines.join("\n")
}
