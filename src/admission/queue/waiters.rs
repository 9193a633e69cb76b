//! Those who wait on this node for one sale's tickets to be decided. They cost no query meanwhile.

use std::collections::BTreeMap;

use tokio::sync::oneshot;

use crate::domain::{Answer, OrderId, Ticket};

/// Fewer than this are not worth searching for those who have given up.
const FEW: usize = 1024;

#[derive(Default)]
pub(super) struct Waiters {
    /// By the ticket's number, then by [`Self::so_far`] when they came.
    waiting: BTreeMap<(i64, u64), (OrderId, oneshot::Sender<Answer>)>,
    pub so_far: u64,
    sweep_at: usize,
}

impl Waiters {
    /// It is dropped with no answer if the ticket leaves the queue in any other way than by [`Self::tell`].
    pub fn add(&mut self, ticket: &Ticket) -> oneshot::Receiver<Answer> {
        if self.waiting.len() >= self.sweep_at {
            self.waiting.retain(|_, (_, waiter)| !waiter.is_closed());
            self.sweep_at = FEW.max(2 * self.waiting.len());
        }
        let (waiter, answer) = oneshot::channel();
        self.waiting.insert((ticket.number, self.so_far), (ticket.order.id.clone(), waiter));
        self.so_far += 1;
        answer
    }

    pub fn tell(&mut self, Ticket { number, order, .. }: &Ticket, answer: &Answer) {
        let of_number = self.waiting.extract_if((*number, 0)..=(*number, u64::MAX), |_, _| true);
        // A queue that has lost its latest tickets gives their numbers to others.
        for (_, (_, waiter)) in of_number.filter(|(_, (id, _))| *id == order.id) {
            let _has_given_up = waiter.send(answer.clone());
        }
    }

    /// Of those who came later than `so_far`, the reading that found `head` can say nothing.
    pub fn release_before(&mut self, head: i64, so_far: u64) {
        self.waiting.extract_if(..(head, 0), |&(_, came), _| came < so_far).for_each(drop);
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }
}
