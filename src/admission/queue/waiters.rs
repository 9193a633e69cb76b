//! The requests that wait on this node for one sale's tickets. Waiting costs no query.

use std::collections::BTreeMap;

use tokio::sync::oneshot;

use crate::domain::{Answer, OrderId, Ticket};

/// Below this many waiters, a sweep for those that have given up is not worth its cost.
const MIN_SWEEP: usize = 1024;

#[derive(Default)]
pub(super) struct Waiters {
    /// The key is the ticket's number, and the value of `added` when the waiter came.
    waiting: BTreeMap<(i64, u64), (OrderId, oneshot::Sender<Answer>)>,
    /// How many waiters have ever been added.
    pub added: u64,
    sweep_at: usize,
}

impl Waiters {
    /// The channel closes with no answer if the ticket leaves the queue without [`Self::answer`].
    pub fn add(&mut self, ticket: &Ticket) -> oneshot::Receiver<Answer> {
        if self.waiting.len() >= self.sweep_at {
            self.waiting.retain(|_, (_, waiter)| !waiter.is_closed());
            self.sweep_at = MIN_SWEEP.max(2 * self.waiting.len());
        }
        let (waiter, answer) = oneshot::channel();
        self.waiting.insert((ticket.number, self.added), (ticket.order.id.clone(), waiter));
        self.added += 1;
        answer
    }

    pub fn answer(&mut self, Ticket { number, order, .. }: &Ticket, answer: &Answer) {
        let of_number = self.waiting.extract_if((*number, 0)..=(*number, u64::MAX), |_, _| true);
        // A queue that has lost its latest tickets gives their numbers to others.
        for (_, (_, waiter)) in of_number.filter(|(_, (id, _))| *id == order.id) {
            let _has_given_up = waiter.send(answer.clone());
        }
    }

    /// Releases the waiters whose tickets are before `head`. `added` is the count from before
    /// `head` was read. Later waiters stay, since that read says nothing about their tickets.
    pub fn release_before(&mut self, head: i64, added: u64) {
        self.waiting.extract_if(..(head, 0), |&(_, index), _| index < added).for_each(drop);
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }
}
