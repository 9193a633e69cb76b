//! The events in a sender's hands, and what it has yet to tell the ledger of them.

use std::collections::{BTreeSet, VecDeque};

use foldhash::{HashMap, HashSet};

use crate::{
    domain::{Event, SaleId},
    ledger::outbox::{Failure, Feed, FeedKey, Progress},
};

pub(super) struct Parcel {
    pub feed: FeedKey,
    pub sale: SaleId,
    pub event: Event,
    /// `None` at its first try.
    pub failure: Option<Failure>,
}

impl Parcel {
    fn key(&self) -> (FeedKey, i64) {
        (self.feed, self.event.seq)
    }
}

#[derive(Default)]
pub(super) struct Tray {
    windows: HashMap<FeedKey, Window>,
    /// The sales that have fresh events. They take turns, so an old one's backlog holds up no other.
    turns: VecDeque<FeedKey>,
    retries: VecDeque<Parcel>,
    retries_under_way: HashSet<(FeedKey, i64)>,
    last_was_retry: bool,
    news: HashMap<FeedKey, Progress>,
}

/// The part of a sale's backlog that has been read.
#[derive(Default)]
struct Window {
    stored_cursor: Option<i64>,
    read_through: i64,
    /// Waiting for their first try.
    fresh: VecDeque<Parcel>,
    /// Those, and the first tries that are under way.
    unsettled: BTreeSet<i64>,
}

impl Tray {
    /// Also lets go of what the operator has discarded.
    pub fn follow(&mut self, backlogs: &[Feed]) {
        let mut known = std::mem::take(&mut self.windows);
        for feed in backlogs {
            let mut window = known.remove(&feed.key).unwrap_or_default();
            let cursor = feed.cursor.unwrap_or(0);
            window.stored_cursor = feed.cursor;
            window.read_through = window.read_through.max(cursor);
            window.fresh.retain(|parcel| parcel.event.seq > cursor);
            window.unsettled.retain(|&seq| seq > cursor);
            self.windows.insert(feed.key, window);
        }
        self.turns
            .retain(|key| self.windows.get(key).is_some_and(|window| !window.fresh.is_empty()));
    }

    /// Of a backlog that it follows: how far it is read, and how many of those events are fresh.
    pub fn reading_of(&self, feed: &Feed) -> (i64, usize) {
        let window = &self.windows[&feed.key];
        (window.read_through, window.fresh.len())
    }

    pub fn add_fresh(&mut self, feed: &Feed, event: Event, is_wanted: bool) {
        let window = self.windows.get_mut(&feed.key).expect("it is followed");
        window.read_through = event.seq;
        if is_wanted {
            self.turns.extend(window.fresh.is_empty().then_some(feed.key));
            window.unsettled.insert(event.seq);
            let (feed, sale) = (feed.key, feed.sale.clone());
            window.fresh.push_back(Parcel { feed, sale, event, failure: None });
        }
    }

    pub fn has_fresh(&self) -> bool {
        !self.turns.is_empty()
    }

    pub fn has_retries(&self) -> bool {
        !self.retries.is_empty()
    }

    pub fn replace_retries(&mut self, due: Vec<(Feed, Failure, Event)>) {
        let parcels = due.into_iter().map(|(Feed { key, sale, .. }, failure, event)| Parcel {
            feed: key,
            sale,
            event,
            failure: Some(failure),
        });
        self.retries =
            parcels.filter(|parcel| !self.retries_under_way.contains(&parcel.key())).collect();
    }

    /// Retries may be slow for ever, so they get every other turn, and half of the `seats`, at most.
    pub fn next(&mut self, seats: usize) -> Option<Parcel> {
        let has_turn = !(self.last_was_retry && self.has_fresh());
        let may_retry = has_turn && self.retries_under_way.len() < seats.div_ceil(2);
        let retry = may_retry.then(|| self.take_retry()).flatten();
        self.last_was_retry = retry.is_some();
        retry.or_else(|| self.take_fresh(VecDeque::pop_front))
    }

    /// The event least like those that have just failed.
    pub fn next_probe(&mut self) -> Option<Parcel> {
        self.take_fresh(VecDeque::pop_back).or_else(|| self.take_retry())
    }

    fn take_retry(&mut self) -> Option<Parcel> {
        let parcel = self.retries.pop_front()?;
        self.retries_under_way.insert(parcel.key());
        Some(parcel)
    }

    fn take_fresh(&mut self, pick: fn(&mut VecDeque<Parcel>) -> Option<Parcel>) -> Option<Parcel> {
        let key = self.turns.pop_front()?;
        let fresh = &mut self.windows.get_mut(&key).expect("it is followed").fresh;
        self.turns.extend((fresh.len() > 1).then_some(key));
        pick(fresh)
    }

    /// `failure` is `None` if it was delivered.
    pub fn settle(&mut self, parcel: &Parcel, failure: Option<Failure>) {
        let (news, seq) = (self.news.entry(parcel.feed).or_default(), parcel.event.seq);
        if parcel.failure.is_some() {
            self.retries_under_way.remove(&parcel.key());
            match failure {
                Some(failure) => news.failed_again.push(failure),
                None => news.delivered.push(seq),
            }
        } else if let Some(window) = self.windows.get_mut(&parcel.feed) {
            window.unsettled.remove(&seq);
            news.failed.extend(failure);
        }
    }

    /// Since the news was last taken.
    pub fn delivered(&self) -> usize {
        self.news.values().map(|news| news.delivered.len()).sum()
    }

    pub fn take_news(&mut self) -> HashMap<FeedKey, Progress> {
        for (&key, window) in &self.windows {
            let cursor = window.unsettled.first().map_or(window.read_through, |seq| seq - 1);
            if window.stored_cursor != Some(cursor) {
                self.news.entry(key).or_default().cursor = cursor;
            }
        }
        std::mem::take(&mut self.news)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use jiff::Timestamp;

    use super::*;
    use crate::domain::{Basket, Metadata, Order, Status};

    fn feed(key: FeedKey) -> Feed {
        Feed { key, sale: "s".parse().unwrap(), cursor: None, last_seq: 99 }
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
    fn tray() -> Tray {
        let mut tray = Tray::default();
        tray.follow(&[feed(1), feed(2)]);
        for (key, seq) in [(1, 1), (1, 2), (1, 3), (2, 1)] {
            tray.add_fresh(&feed(key), event(seq), true);
        }
        let failure = |seq| Failure {
            seq,
            tries: 1,
            since: Timestamp::default(),
            retry_at: None,
            error: String::new(),
        };
        tray.replace_retries((1..=3).map(|seq| (feed(3), failure(seq), event(seq))).collect());
        tray
    }

    fn order_of(next: impl Fn(&mut Tray) -> Option<Parcel>, settles: bool) -> Vec<(FeedKey, i64)> {
        let mut tray = tray();
        let post = || {
            next(&mut tray).inspect(|parcel| {
                if settles {
                    tray.settle(parcel, None);
                }
            })
        };
        std::iter::from_fn(post).map(|parcel| parcel.key()).collect()
    }

    #[test]
    fn sales_and_retries_take_turns_and_probes_start_from_the_newest() {
        let one_seat = order_of(|tray| tray.next(1), true);
        assert_eq!(one_seat, [(3, 1), (1, 1), (3, 2), (2, 1), (3, 3), (1, 2), (1, 3)]);
        let none_answered = order_of(|tray| tray.next(4), false);
        assert_eq!(none_answered, [(3, 1), (1, 1), (3, 2), (2, 1), (1, 2), (1, 3)]);
        let probes = order_of(Tray::next_probe, true);
        assert_eq!(probes, [(1, 3), (2, 1), (1, 2), (1, 1), (3, 1), (3, 2), (3, 3)]);
    }
}
