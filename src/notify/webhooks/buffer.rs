//! The events that the sender has read, and the progress that it has not yet recorded in the
//! ledger.

use std::collections::{BTreeSet, VecDeque};

use foldhash::{HashMap, HashSet};

use crate::{
    domain::{Event, SaleId},
    ledger::outbox::{Failure, Feed, FeedKey, Progress},
};

pub(super) struct Delivery {
    pub feed: FeedKey,
    pub sale: SaleId,
    pub event: Event,
    /// The event's previous failure, or `None` at its first try.
    pub failure: Option<Failure>,
}

impl Delivery {
    fn key(&self) -> (FeedKey, i64) {
        (self.feed, self.event.seq)
    }
}

#[derive(Default)]
pub(super) struct SendBuffer {
    windows: HashMap<FeedKey, Window>,
    /// The sales that have fresh events. They are served in rotation, so that one sale's backlog
    /// does not delay the others.
    rotation: VecDeque<FeedKey>,
    retries: VecDeque<Delivery>,
    retries_under_way: HashSet<(FeedKey, i64)>,
    last_was_retry: bool,
    progress: HashMap<FeedKey, Progress>,
}

/// The part of a sale's backlog that has been read.
#[derive(Default)]
struct Window {
    stored_cursor: Option<i64>,
    read_through: i64,
    /// The fresh events, which wait for their first try.
    fresh: VecDeque<Delivery>,
    /// The numbers of the fresh events, and of the first tries that are under way.
    unsettled: BTreeSet<i64>,
}

impl SendBuffer {
    /// Keeps a window for exactly these backlogs, and drops the events that the operator has
    /// discarded.
    pub fn track(&mut self, backlogs: &[Feed]) {
        let mut known = std::mem::take(&mut self.windows);
        for feed in backlogs {
            let mut window = known.remove(&feed.key).unwrap_or_default();
            let cursor = feed.cursor.unwrap_or(0);
            window.stored_cursor = feed.cursor;
            window.read_through = window.read_through.max(cursor);
            window.fresh.retain(|delivery| delivery.event.seq > cursor);
            window.unsettled.retain(|&seq| seq > cursor);
            self.windows.insert(feed.key, window);
        }
        self.rotation
            .retain(|key| self.windows.get(key).is_some_and(|window| !window.fresh.is_empty()));
    }

    /// Returns how far a tracked backlog has been read, and how many of its events are fresh.
    pub fn read_position(&self, feed: &Feed) -> (i64, usize) {
        let window = &self.windows[&feed.key];
        (window.read_through, window.fresh.len())
    }

    pub fn add_fresh(&mut self, feed: &Feed, event: Event, is_wanted: bool) {
        let window = self.windows.get_mut(&feed.key).expect("the backlog is tracked");
        window.read_through = event.seq;
        if is_wanted {
            self.rotation.extend(window.fresh.is_empty().then_some(feed.key));
            window.unsettled.insert(event.seq);
            let (feed, sale) = (feed.key, feed.sale.clone());
            window.fresh.push_back(Delivery { feed, sale, event, failure: None });
        }
    }

    pub fn has_fresh(&self) -> bool {
        !self.rotation.is_empty()
    }

    pub fn has_retries(&self) -> bool {
        !self.retries.is_empty()
    }

    pub fn replace_retries(&mut self, due: Vec<(Feed, Failure, Event)>) {
        let deliveries = due.into_iter().map(|(Feed { key, sale, .. }, failure, event)| Delivery {
            feed: key,
            sale,
            event,
            failure: Some(failure),
        });
        self.retries = deliveries
            .filter(|delivery| !self.retries_under_way.contains(&delivery.key()))
            .collect();
    }

    /// Picks the next event to post. Retries may always be slow, so they alternate with fresh
    /// events, and use at most half of `concurrency`.
    pub fn next(&mut self, concurrency: usize) -> Option<Delivery> {
        let is_retry_next = !(self.last_was_retry && self.has_fresh());
        let may_retry = is_retry_next && self.retries_under_way.len() < concurrency.div_ceil(2);
        let retry = may_retry.then(|| self.take_retry()).flatten();
        self.last_was_retry = retry.is_some();
        retry.or_else(|| self.take_fresh(VecDeque::pop_front))
    }

    /// Picks the newest event of the next sale. One bad event can crash a shop, so a probe should
    /// differ from the events that have just failed.
    pub fn next_probe(&mut self) -> Option<Delivery> {
        self.take_fresh(VecDeque::pop_back).or_else(|| self.take_retry())
    }

    fn take_retry(&mut self) -> Option<Delivery> {
        let delivery = self.retries.pop_front()?;
        self.retries_under_way.insert(delivery.key());
        Some(delivery)
    }

    fn take_fresh(
        &mut self,
        pick: fn(&mut VecDeque<Delivery>) -> Option<Delivery>,
    ) -> Option<Delivery> {
        let key = self.rotation.pop_front()?;
        let fresh = &mut self.windows.get_mut(&key).expect("the backlog is tracked").fresh;
        self.rotation.extend((fresh.len() > 1).then_some(key));
        pick(fresh)
    }

    /// Notes the result of a post. `failure` is `None` if the event was delivered.
    pub fn settle(&mut self, delivery: &Delivery, failure: Option<Failure>) {
        let (progress, seq) = (self.progress.entry(delivery.feed).or_default(), delivery.event.seq);
        if delivery.failure.is_some() {
            self.retries_under_way.remove(&delivery.key());
            match failure {
                Some(failure) => progress.failed_again.push(failure),
                None => progress.delivered.push(seq),
            }
        } else if let Some(window) = self.windows.get_mut(&delivery.feed) {
            window.unsettled.remove(&seq);
            progress.failed.extend(failure);
        }
    }

    /// How many retries were delivered since the progress was last taken.
    pub fn delivered_retries(&self) -> usize {
        self.progress.values().map(|progress| progress.delivered.len()).sum()
    }

    pub fn take_progress(&mut self) -> HashMap<FeedKey, Progress> {
        for (&key, window) in &self.windows {
            let cursor = window.unsettled.first().map_or(window.read_through, |seq| seq - 1);
            if window.stored_cursor != Some(cursor) {
                self.progress.entry(key).or_default().cursor = cursor;
            }
        }
        std::mem::take(&mut self.progress)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use jiff::Timestamp;

    use super::*;
    use crate::domain::{Basket, Metadata, Order, Status};

    fn feed(key: FeedKey) -> Feed {
        Feed { key, sale: "s".parse().unwrap(), cursor: None, last_seq: 99, jumps: <_>::default() }
    }

    fn event(seq: i64) -> Event {
        let order = Order {
            number: seq,
            id: "o".parse().unwrap(),
            buyer: "b".parse().unwrap(),
            lines: Basket::EMPTY,
            status: Status::Held,
            reason: None,
            metadata: Metadata::default(),
            created_at: Timestamp::default(),
            updated_at: Timestamp::default(),
            expires_at: None,
        };
        Event { seq, order: Arc::new(order) }
    }

    /// Sale 1 has three fresh events and sale 2 has one. Sale 3 has three retries.
    fn buffer() -> SendBuffer {
        let mut buffer = SendBuffer::default();
        buffer.track(&[feed(1), feed(2)]);
        for (key, seq) in [(1, 1), (1, 2), (1, 3), (2, 1)] {
            buffer.add_fresh(&feed(key), event(seq), true);
        }
        let failure = |seq| Failure {
            seq,
            tries: 1,
            since: Timestamp::default(),
            retry_at: None,
            error: String::new(),
        };
        buffer.replace_retries((1..=3).map(|seq| (feed(3), failure(seq), event(seq))).collect());
        buffer
    }

    fn order_of(
        next: impl Fn(&mut SendBuffer) -> Option<Delivery>,
        settles: bool,
    ) -> Vec<(FeedKey, i64)> {
        let mut buffer = buffer();
        let post = || {
            next(&mut buffer).inspect(|delivery| {
                if settles {
                    buffer.settle(delivery, None);
                }
            })
        };
        std::iter::from_fn(post).map(|delivery| delivery.key()).collect()
    }

    #[test]
    fn sales_and_retries_take_turns_and_probes_start_from_the_newest() {
        let one_at_a_time = order_of(|buffer| buffer.next(1), true);
        assert_eq!(one_at_a_time, [(3, 1), (1, 1), (3, 2), (2, 1), (3, 3), (1, 2), (1, 3)]);
        let none_answered = order_of(|buffer| buffer.next(4), false);
        assert_eq!(none_answered, [(3, 1), (1, 1), (3, 2), (2, 1), (1, 2), (1, 3)]);
        let probes = order_of(SendBuffer::next_probe, true);
        assert_eq!(probes, [(1, 3), (2, 1), (1, 2), (1, 1), (3, 1), (3, 2), (3, 3)]);
    }
}
