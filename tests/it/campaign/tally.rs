//! What a run has covered.

use std::{collections::BTreeMap, fmt};

use super::{
    deployment::InjectedFault,
    history::{Answer, History, Ledger, Status},
    plan::Plan,
};

/// Counts by name, under headings.
#[derive(Default)]
pub struct Tally(BTreeMap<&'static str, BTreeMap<String, usize>>);

impl Tally {
    pub fn of_faults(plan: &Plan, injected_faults: &[InjectedFault]) -> Self {
        let mut tally = Self::default();
        tally.count("seeds", [plan.setup.name.into()]);
        tally.count("faults", injected_faults.iter().map(|injected| injected.fault.label()));
        tally
    }

    pub fn of_sale(history: &History, ledger: &Ledger) -> Self {
        let mut tally = Self::default();
        tally.count("requests", history.calls.iter().map(|call| outcome(&call.answer).into()));
        let by_token = history.calls.iter().filter(|call| call.token.is_some());
        tally.count("requests with a token", by_token.map(|call| outcome(&call.answer).into()));
        let posted = history.webhooks.iter().map(|event| format!("{:?}", event.data.status));
        tally.count("webhooks", posted);
        let mended = history.effects.rewind.map_or("with no loss", |rewind| {
            if rewind.is_witnessed { "mended by the nodes" } else { "restored by the operator" }
        });
        tally.count("stopped sales", history.resume().map(|_| mended.into()));
        tally.count("orders", ledger.orders.iter().map(|order| format!("{:?}", order.status)));
        tally
    }

    fn count(&mut self, heading: &'static str, names: impl IntoIterator<Item = String>) {
        let counts = self.0.entry(heading).or_default();
        for name in names {
            *counts.entry(name).or_default() += 1;
        }
    }

    pub fn add(&mut self, other: Self) {
        for (heading, counts) in other.0 {
            for (name, count) in counts {
                *self.0.entry(heading).or_default().entry(name).or_default() += count;
            }
        }
    }

    pub fn in_brief(&self) -> String {
        ["faults", "requests", "orders", "stopped sales"]
            .map(|heading| self.total(heading))
            .join(", ")
    }

    fn total(&self, heading: &str) -> String {
        format!("{} {heading}", self.0.get(heading).map_or(0, |counts| counts.values().sum()))
    }
}

fn outcome(answer: &Answer) -> &str {
    match answer {
        Answer::Unknown => "unknown",
        Answer::Order { is_new: true, .. } => "won",
        Answer::Order { order, .. } if order.status == Status::Queued => "queued",
        Answer::Order { .. } | Answer::Sale { .. } | Answer::Events(_) | Answer::Restored(_) => {
            "ok"
        }
        Answer::Refused(refusal) => &refusal.code,
        Answer::Garbled(_) => "garbled",
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(heading, counts)| {
            let parts: Vec<_> =
                counts.iter().map(|(name, count)| format!("{name} {count}")).collect();
            writeln!(f, "{}: {}", self.total(heading), parts.join(", "))
        })
    }
}
