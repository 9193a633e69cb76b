//! The commands that wait for each sale's next batch.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::{
    sync::{Notify, oneshot},
    time::Instant,
};

use super::local_copy::LocalCopy;
use crate::{
    batcher::{Busy, MAX_WAITING},
    domain::{Answer, Command, SaleId},
    ledger::LedgerError,
};

const BATCH_COMMANDS: usize = 1024;
/// An order that would wait longer for its batch is shed, and so hears at once.
const LONGEST_WAIT: Duration = Duration::from_secs(2);

/// Someone who waits for an answer.
pub(super) struct Waiting {
    pub reply: Reply,
    pub deadline: Instant,
}

pub(super) enum Reply {
    Decided(oneshot::Sender<Result<Answer, LedgerError>>),
    /// Of an order that goes no further than the losers' path.
    Screened(oneshot::Sender<Result<Option<Answer>, LedgerError>>),
}

impl Waiting {
    pub fn tell(self, answer: Result<Answer, LedgerError>) {
        let _has_given_up = match self.reply {
            Reply::Decided(reply) => reply.send(answer).is_err(),
            Reply::Screened(reply) => reply.send(answer.map(Some)).is_err(),
        };
    }

    pub fn wants_only_screening(&self) -> bool {
        matches!(self.reply, Reply::Screened(_))
    }

    /// For a command that the losers' path did not answer. Gives it back if it is to be decided.
    pub fn pass_on(self) -> Option<Self> {
        let Reply::Screened(reply) = self.reply else { return Some(self) };
        let _has_given_up = reply.send(Ok(None));
        None
    }
}

#[derive(Default)]
struct Inbox {
    /// Payments, expiry and the operator's commands: a crowd of buyers must not shut them out.
    urgent: VecDeque<(Command, Waiting)>,
    orders: VecDeque<(Command, Waiting)>,
    /// How long the last two batches took. One alone may have met a passing stall.
    batch_times: [Duration; 2],
    handle: Arc<Handle>,
}

/// What a sale's task shares with those who bring it commands.
#[derive(Default)]
pub(super) struct Handle {
    /// Rings when commands arrive.
    pub bell: Notify,
    pub copy: Mutex<LocalCopy>,
}

impl Inbox {
    fn is_empty(&self) -> bool {
        self.urgent.is_empty() && self.orders.is_empty()
    }

    /// There is always room in the next batch.
    fn is_too_long_a_wait(&self) -> bool {
        let [one, other] = self.batch_times;
        let batches_ahead = u32::try_from(self.orders.len() / BATCH_COMMANDS).unwrap_or(u32::MAX);
        one.min(other).saturating_mul(batches_ahead) > LONGEST_WAIT
    }
}

/// A sale has an inbox exactly as long as it has a task. One lock covers both, so no command is
/// left behind when a task ends.
#[derive(Default)]
pub(super) struct Inboxes(Mutex<HashMap<SaleId, Inbox>>);

impl Inboxes {
    /// Calls `start_task` if the sale has none.
    pub fn push(
        &self,
        sale: &SaleId,
        command: Command,
        waiting: Waiting,
        start_task: impl FnOnce(Arc<Handle>),
    ) -> Result<(), Busy> {
        let mut inboxes = self.0.lock();
        let inbox = inboxes.entry(sale.clone()).or_insert_with(|| {
            let inbox = Inbox::default();
            start_task(inbox.handle.clone());
            inbox
        });
        if inbox.is_empty() {
            inbox.handle.bell.notify_one();
        }
        let lane = match command {
            Command::Place(_) if inbox.is_too_long_a_wait() => return Err(Busy::Overloaded),
            Command::Place(_) => &mut inbox.orders,
            _ => &mut inbox.urgent,
        };
        if lane.len() >= MAX_WAITING {
            return Err(Busy::Overloaded);
        }
        lane.push_back((command, waiting));
        Ok(())
    }

    /// `None` if the sale has no task.
    pub fn look_at_copy<T>(&self, sale: &SaleId, look: impl FnOnce(&LocalCopy) -> T) -> Option<T> {
        self.0.lock().get(sale).map(|inbox| look(&inbox.handle.copy.lock()))
    }

    pub fn take_batch(&self, sale: &SaleId) -> Vec<(Command, Waiting)> {
        let mut inboxes = self.0.lock();
        let Inbox { urgent, orders, .. } = inboxes.get_mut(sale).expect("a task has an inbox");
        let from_urgent = urgent.len().min(BATCH_COMMANDS);
        let from_orders = orders.len().min(BATCH_COMMANDS - from_urgent);
        urgent.drain(..from_urgent).chain(orders.drain(..from_orders)).collect()
    }

    pub fn note_batch_time(&self, sale: &SaleId, time: Duration) {
        let mut inboxes = self.0.lock();
        let times = &mut inboxes.get_mut(sale).expect("a task has an inbox").batch_times;
        *times = [times[1], time];
    }

    /// Returns whether it did, in which case the sale's task must end.
    pub fn remove_if_empty(&self, sale: &SaleId) -> bool {
        let mut inboxes = self.0.lock();
        inboxes[sale].is_empty() && inboxes.remove(sale).is_some()
    }

    pub fn count(&self) -> usize {
        self.0.lock().len()
    }
}
