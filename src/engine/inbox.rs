//! The commands that wait for each sale's next batch.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{sync::oneshot, time::Instant};

use super::local_copy::LocalCopy;
use crate::{
    batcher::{Busy, MAX_WAITING, TaskState},
    domain::{Answer, Command},
    ledger::LedgerError,
};

const BATCH_COMMANDS: usize = 1024;
/// An order that would wait longer than this is shed, so that its buyer hears at once.
const MAX_WAIT: Duration = Duration::from_secs(2);

/// The caller who waits for a command's answer.
pub(super) struct Waiter {
    pub reply: Reply,
    pub deadline: Instant,
}

pub(super) enum Reply {
    Decided(oneshot::Sender<Result<Answer, LedgerError>>),
    /// The order is only screened, and never committed.
    Screened(oneshot::Sender<Result<Option<Answer>, LedgerError>>),
}

impl Waiter {
    pub fn answer(self, answer: Result<Answer, LedgerError>) {
        let _has_given_up = match self.reply {
            Reply::Decided(reply) => reply.send(answer).is_err(),
            Reply::Screened(reply) => reply.send(answer.map(Some)).is_err(),
        };
    }

    pub fn wants_only_screening(&self) -> bool {
        matches!(self.reply, Reply::Screened(_))
    }

    /// Call this if screening gave no answer. Returns the caller if its command must be decided.
    pub fn after_screening(self) -> Option<Self> {
        let Reply::Screened(reply) = self.reply else { return Some(self) };
        let _has_given_up = reply.send(Ok(None));
        None
    }
}

#[derive(Default)]
pub(super) struct Inbox {
    /// Every command but an order. These go first, so that a crowd cannot shut out a payment.
    urgent: VecDeque<(Command, Waiter)>,
    orders: VecDeque<(Command, Waiter)>,
    /// How long the last two batches took. One slow batch alone may be only a short stall.
    batch_times: [Duration; 2],
    /// The copy has its own lock, so that the task does not hold the lock of all sales to use it.
    pub copy: Arc<Mutex<LocalCopy>>,
}

impl TaskState for Inbox {
    fn is_idle(&self) -> bool {
        self.urgent.is_empty() && self.orders.is_empty()
    }
}

impl Inbox {
    pub fn push(&mut self, command: Command, waiter: Waiter) -> Result<(), Busy> {
        let commands = match command {
            Command::Place(_) if self.is_too_long_a_wait() => return Err(Busy::Overloaded),
            Command::Place(_) => &mut self.orders,
            _ => &mut self.urgent,
        };
        if commands.len() >= MAX_WAITING {
            return Err(Busy::Overloaded);
        }
        commands.push_back((command, waiter));
        Ok(())
    }

    pub fn take_batch(&mut self) -> Vec<(Command, Waiter)> {
        let from_urgent = self.urgent.len().min(BATCH_COMMANDS);
        let from_orders = self.orders.len().min(BATCH_COMMANDS - from_urgent);
        self.urgent.drain(..from_urgent).chain(self.orders.drain(..from_orders)).collect()
    }

    pub fn record_batch_time(&mut self, time: Duration) {
        self.batch_times = [self.batch_times[1], time];
    }

    /// Only full batches count, so an order that fits into the next batch is never shed.
    fn is_too_long_a_wait(&self) -> bool {
        let [one, other] = self.batch_times;
        let batches_ahead = u32::try_from(self.orders.len() / BATCH_COMMANDS).unwrap_or(u32::MAX);
        one.min(other).saturating_mul(batches_ahead) > MAX_WAIT
    }
}
