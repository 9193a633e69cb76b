//! What the injected faults may have done to the ledger, as the checker and the operator need it.

use std::time::Duration;

use super::{
    deployment::InjectedFault,
    history::{Effects, Rewind, Span},
    plan::{
        FaultKind::{self, Flush, FullDisk, Kill, Replace},
        Part, Replacement,
    },
    setups::Setup,
};

/// A node that is cut off for longer may need more than the 7 s for which the others wait, since it
/// also has to notice its dead connections.
const LONG_SILENCE: Duration = Duration::from_secs(3);

pub fn of(setup: &Setup, injected: &[InjectedFault]) -> Effects {
    let at = |part| injected.iter().filter(move |injected| injected.fault.target.0 == part);
    let spans_of = |part, kinds: &[FaultKind]| {
        let meant = at(part).filter(|injected| kinds.contains(&injected.fault.kind));
        meant.map(|injected| injected.span).collect()
    };
    let mut effects = Effects {
        faults_injected: injected.len(),
        redis_flushes: spans_of(Part::Redis, &[Flush]),
        database_crashes: spans_of(Part::Database, &[Kill, FullDisk]),
        ..Effects::default()
    };
    let mut node_kills = at(Part::Node).filter(|injected| injected.fault.kind == Kill);
    for InjectedFault { fault, span, healing_from } in injected {
        let Replace(replacement) = fault.kind else { continue };
        let switch = Span { from: *healing_from, until: span.until };
        if replacement == Replacement::CurrentReplica {
            effects.database_crashes.push(switch);
            let is_long_silent = |node| {
                let faults = at(Part::Node).chain(at(Part::WireToDatabase));
                let faults = faults.filter(|other| other.fault.target.1 == node);
                let since = faults.filter(|other| other.span.until >= switch.from);
                since.map(|other| other.fault.length).sum::<Duration>() > LONG_SILENCE
            };
            let lacks_a_node =
                node_kills.next().is_some() || (0..setup.nodes.len()).any(is_long_silent);
            effects.may_stop_from = lacks_a_node.then_some(switch.from);
        } else {
            if replacement == Replacement::LaggingReplica {
                effects.database_crashes.push(Span { until: span.from, ..*span });
            }
            effects.may_stop_from = Some(switch.from);
            effects.rewind = Some(Rewind {
                copied_at: span.from,
                switch,
                is_witnessed: replacement != Replacement::Backup
                    && node_kills.all(|kill| kill.healing_from < span.from),
                takes_tickets: setup.nodes[0].contains("--queue sql"),
            });
        }
    }
    effects
}
