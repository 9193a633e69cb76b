//! Checks the numbers of the events, and what the feed's follower and the webhooks' endpoint got.

use std::collections::{HashMap, HashSet};

use super::{Kind, Verdict, replay::Replay};
use crate::campaign::history::{Answer, Event, Status};

pub(super) fn check(replay: &Replay<'_>, verdict: &mut Verdict) {
    let history = replay.history;
    check_numbers(replay, verdict);
    let followed = history.calls.iter().flat_map(|call| match &call.answer {
        Answer::Events(events) => &events[..],
        _ => &[],
    });
    check_listener("the follower", replay, &followed.collect::<Vec<_>>(), None, verdict);

    let posted: Vec<_> = history.webhooks.iter().collect();
    check_listener("the endpoint", replay, &posted, Some(&history.sent_types), verdict);
    for event in posted {
        let may_be_lost = history.effects.rewind.is_some_and(|rewind| {
            replay.event(event.seq).is_none() && event.data.updated_at <= rewind.switch.until
        });
        let is_stored = may_be_lost || replay.event(event.seq) == Some(event);
        let is_true = is_stored && history.sent_types.contains(&event.data.status);
        verdict.require(is_true, Kind::WrongEvent, || {
            format!("{event:?} was posted, and the feed has {:?}", replay.event(event.seq))
        });
    }
}

/// `seq` rises by one, except for one jump in a sale that has stopped.
fn check_numbers(replay: &Replay<'_>, verdict: &mut Verdict) {
    let (mut last, mut may_jump) = (0, replay.history.resume().is_some());
    for event in replay.events {
        let is_next = event.seq == last + 1 || (event.seq > last && std::mem::take(&mut may_jump));
        verdict.require(is_next, Kind::Miscounted, || format!("after event {last} is {event:?}"));
        last = event.seq;
    }
}

/// A listener hears every event of its `types`, or of all types. If it keeps each order's highest
/// `seq`, it ends with the ledger's statuses.
fn check_listener(
    name: &str,
    replay: &Replay<'_>,
    heard: &[&Event],
    types: Option<&[Status]>,
    verdict: &mut Verdict,
) {
    let is_sent = |event: &&Event| types.is_none_or(|types| types.contains(&event.data.status));
    let seqs: HashSet<_> = heard.iter().map(|event| event.seq).collect();
    for event in replay.events.iter().filter(is_sent) {
        verdict.require(seqs.contains(&event.seq), Kind::MissedEvent, || {
            format!("{name} never got {event:?}")
        });
    }
    let mut latest = HashMap::<&str, &Event>::new();
    for &event in heard {
        let known = latest.entry(&event.data.cart.id).or_insert(event);
        if known.seq < event.seq {
            *known = event;
        }
    }
    for (id, event) in latest {
        let stored = replay.final_order(id);
        verdict.require(
            stored.is_some_and(|order| order.status == event.data.status),
            Kind::MissedEvent,
            || {
                let calls = replay.calls_about(id);
                format!(
                    "{name} ends with {event:?}, and the ledger with {stored:?}, after {calls:?}"
                )
            },
        );
    }
}
