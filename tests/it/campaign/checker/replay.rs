//! The ledger's past, rebuilt from its events. *State* `n` is the ledger after its first `n` events.

use std::{collections::HashMap, ops::RangeInclusive};

use jiff::Timestamp;

use crate::campaign::history::{
    Answer, Call, Cart, Event, History, Line, Order, Request, Rewind, Sale, Span, Status,
};

pub struct Replay<'a> {
    pub history: &'a History,
    pub events: &'a [Event],
    /// For each order, the states that its events made.
    changes: HashMap<&'a str, Vec<usize>>,
    ids_by_buyer: HashMap<&'a str, Vec<&'a str>>,
    calls_by_id: HashMap<&'a str, Vec<&'a Call>>,
    /// The counts in each state.
    counts: Vec<HashMap<&'a str, Counts>>,
    /// For each state, the span within which it was committed.
    commits: Vec<Span>,
    /// All terms that were put, each with the span outside of which it cannot have been in force.
    terms_in_force: Vec<(&'a Sale, Span)>,
    /// The first state after a jump of `seq`.
    jump: Option<usize>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Counts {
    pub held: i64,
    pub sold: i64,
}

impl Counts {
    pub fn taken(self) -> i64 {
        self.held + self.sold
    }
}

const ALWAYS: Span = Span { from: Timestamp::MIN, until: Timestamp::MAX };

impl<'a> Replay<'a> {
    pub fn of(history: &'a History, events: &'a [Event]) -> Self {
        let (changes, ids_by_buyer, calls_by_id) = Default::default();
        let (counts, commits, terms_in_force) =
            (vec![HashMap::new()], vec![ALWAYS], terms_in_force(history));
        let jump = (1..).zip(events).position(|(seq, event)| event.seq != seq).map(|at| at + 1);
        let mut replay = Self {
            history,
            events,
            changes,
            ids_by_buyer,
            calls_by_id,
            counts,
            commits,
            terms_in_force,
            jump,
        };
        for event in events {
            replay.apply(&event.data);
        }
        history.calls.iter().for_each(|call| replay.add_call(call));
        // Events commit in their order.
        for state in (1..events.len()).rev() {
            replay.commits[state].until =
                replay.commits[state].until.min(replay.commits[state + 1].until);
        }
        replay
    }

    fn apply(&mut self, order: &'a Order) {
        let (last, Cart { id, buyer, .. }) = (self.counts.len() - 1, &order.cart);
        let (before, mut counts) = (self.order_at(last, id), self.counts[last].clone());
        for (order, sign) in before.map(|before| (before, -1)).into_iter().chain([(order, 1)]) {
            for Line { sku, quantity } in &order.cart.items {
                let counts = counts.entry(sku).or_default();
                match order.status {
                    Status::Held => counts.held += sign * quantity,
                    Status::Confirmed => counts.sold += sign * quantity,
                    _ => {}
                }
            }
        }
        if before.is_none() {
            self.ids_by_buyer.entry(buyer).or_default().push(id);
        }
        self.changes.entry(id).or_default().push(last + 1);
        self.counts.push(counts);
        // An event's time is taken before its commit, so it bounds that from below only.
        let mut commit = Span { from: self.commits[last].from.max(order.updated_at), ..ALWAYS };
        if let Some(Rewind { switch, .. }) = self.history.effects.rewind {
            if self.is_restored(last + 1) {
                commit.from = commit.from.max(switch.from);
            } else if commit.from < switch.from {
                commit.until = switch.until;
            }
        }
        self.commits.push(commit);
    }

    /// Records a call. Whatever its answer showed had been committed by the call's end.
    fn add_call(&mut self, call: &'a Call) {
        if let Some(id) = call.request.order_id() {
            self.calls_by_id.entry(id).or_default().push(call);
        }
        for order in call.answer.orders() {
            if let Some(state) = self.state_that_made(order)
                && !(self.is_restored(state) && self.may_be_from_lost_history(call))
            {
                self.commits[state].until = self.commits[state].until.min(call.span.until);
            }
        }
    }

    /// Whether the state's event repeats a change of the lost history. Such an event keeps its time.
    pub fn is_restored(&self, state: usize) -> bool {
        let time = self.events[state - 1].data.updated_at;
        self.jump.is_some_and(|jump| jump <= state)
            && self.history.effects.rewind.is_some_and(|rewind| time <= rewind.switch.until)
    }

    pub fn may_be_from_lost_history(&self, call: &Call) -> bool {
        self.history.may_be_lost(call.span)
    }

    /// Whether the call has a token, and names an order that was sent for another buyer.
    pub fn is_about_another_buyer(&self, call: &Call) -> bool {
        let (Some(buyer), Some(id)) = (&call.token, call.request.order_id()) else { return false };
        self.calls_about(id).iter().any(
            |call| matches!(&call.request, Request::Place { cart, .. } if cart.buyer != *buyer),
        )
    }

    pub fn events_after(&self, seq: u64) -> &'a [Event] {
        &self.events[self.events.partition_point(|event| event.seq <= seq)..]
    }

    pub fn event(&self, seq: u64) -> Option<&'a Event> {
        self.events_after(seq.saturating_sub(1)).first().filter(|event| event.seq == seq)
    }

    pub fn final_order(&self, id: &str) -> Option<&'a Order> {
        self.order_at(self.events.len(), id)
    }

    pub fn orders_of(&self, state: usize, buyer: &str) -> impl Iterator<Item = &'a Order> {
        let ids = self.ids_by_buyer.get(buyer).into_iter().flatten();
        ids.filter_map(move |id| self.order_at(state, id))
    }

    pub fn state_that_made(&self, order: &Order) -> Option<usize> {
        let mut states = self.changes.get(&*order.cart.id)?.iter().copied();
        states.find(|&state| self.events[state - 1].data == *order)
    }

    pub fn order_at(&self, state: usize, id: &str) -> Option<&'a Order> {
        let change = self.changes.get(id)?.iter().rfind(|&&change| change <= state)?;
        Some(&self.events[change - 1].data)
    }

    pub fn calls_about(&self, id: &str) -> &[&'a Call] {
        self.calls_by_id.get(id).map_or(&[], Vec::as_slice)
    }

    pub fn counts_at(&self, state: usize, sku: &str) -> Counts {
        self.counts[state].get(sku).copied().unwrap_or_default()
    }

    pub fn commit_of(&self, state: usize) -> Span {
        self.commits[state]
    }

    /// The states that the ledger may have been in during `span`.
    pub fn states_during(&self, span: Span) -> RangeInclusive<usize> {
        let surely_before = self.commits[1..].partition_point(|commit| commit.until < span.from);
        surely_before..=self.commits[1..].partition_point(|commit| commit.from <= span.until)
    }

    /// The stocks of `sku` that may have been in force during `span`.
    pub fn stocks_during(&self, span: Span, sku: &str) -> impl Iterator<Item = i64> {
        let terms_in_force =
            self.terms_in_force.iter().filter(move |(_, period)| period.overlaps(span));
        terms_in_force.filter_map(move |(terms, _)| Some(terms.item(sku)?.stock))
    }

    /// Whether the line may have asked for more than was left.
    pub fn may_be_short(&self, state: usize, span: Span, line: &Line) -> bool {
        let needed = self.counts_at(state, &line.sku).taken() + line.quantity;
        self.stocks_during(span, &line.sku).any(|stock| stock < needed)
    }

    /// Whether the cart would take its buyer past a limit.
    pub fn passes_a_limit(&self, state: usize, cart: &Cart) -> bool {
        let orders = self.orders_of(state, &cart.buyer);
        let owned = orders.filter(|order| order.status.has_units()).map(|order| &order.cart);
        let lines: Vec<_> = owned.chain([cart]).flat_map(|cart| &cart.items).collect();
        let passes = |limit: Option<i64>, sku: Option<&str>| {
            let counted = lines.iter().filter(|line| sku.is_none_or(|sku| line.sku == sku));
            limit.is_some_and(|limit| counted.map(|line| line.quantity).sum::<i64>() > limit)
        };
        let terms = &self.history.terms;
        passes(terms.limit_per_buyer, None)
            || terms.items.iter().any(|item| passes(item.limit_per_buyer, Some(&item.sku)))
    }
}

/// Restocks are sent one by one, under `If-Match`. So an acknowledged restock ends all earlier
/// ones, even those that have not arrived yet.
fn terms_in_force(history: &History) -> Vec<(&Sale, Span)> {
    let (mut terms_in_force, mut unanswered) = (vec![(&history.terms, ALWAYS)], Vec::new());
    for Call { request, answer, span, .. } in &history.calls {
        let Request::Restock { terms, tag } = request else { continue };
        match answer {
            Answer::Refused(_) => continue,
            // A PUT that changes nothing keeps the tag, so a node may still put a lost restock back.
            Answer::Sale { tag: new_tag, .. } if new_tag == tag => {}
            Answer::Sale { .. } => {
                // A rewind brings an old tag back, and an unanswered restock may then still match it.
                let may_be_lost = history.may_be_lost(*span);
                for (n, (_, period)) in terms_in_force.iter_mut().enumerate() {
                    if !(may_be_lost && unanswered.contains(&n)) {
                        period.until = period.until.min(span.until);
                    }
                }
            }
            _ => unanswered.push(terms_in_force.len()),
        }
        terms_in_force.push((terms, Span { from: span.from, ..ALWAYS }));
    }
    // Until the resume, a rewound sale may have the copy's terms, or any that were lost.
    if let (Some(rewind), Some(resume)) = (history.effects.rewind, history.resume()) {
        for (_, period) in &mut terms_in_force {
            if period.overlaps(rewind.lost_period()) {
                period.until = period.until.max(resume.from);
            }
        }
    }
    terms_in_force
}
