//! The commands that wait for each sale's next batch.

use std::{collections::VecDeque, sync::Arc};

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::{
    sync::{Notify, oneshot},
    time::Instant,
};

use super::NotNow;
use crate::{
    domain::{Answer, Command, SaleId},
    ledger::LedgerError,
};

/// The most that waits in one lane of one sale. More are shed.
pub const INBOX_CAPACITY: usize = 16_384;
const BATCH_COMMANDS: usize = 1024;

/// Someone who waits for an answer.
pub(super) struct Waiting {
    pub reply: oneshot::Sender<Result<Answer, LedgerError>>,
    pub deadline: Instant,
}

impl Waiting {
    pub fn tell(self, answer: Result<Answer, LedgerError>) {
        let _hung_up = self.reply.send(answer);
    }
}

#[derive(Default)]
struct Inbox {
    /// Payments, expiry and the operator's commands: a crowd of buyers must not shut them out.
    urgent: VecDeque<(Command, Waiting)>,
    orders: VecDeque<(Command, Waiting)>,
    bell: Arc<Notify>,
}

impl Inbox {
    fn is_empty(&self) -> bool {
        self.urgent.is_empty() && self.orders.is_empty()
    }
}

/// A sale has an inbox exactly as long as it has a task. One lock covers both, so no command is
/// left behind when a task ends.
#[derive(Default)]
pub(super) struct Inboxes(Mutex<HashMap<SaleId, Inbox>>);

impl Inboxes {
    /// Calls `start_task` if the sale has none, with the bell that rings when commands arrive.
    pub fn push(
        &self,
        sale: &SaleId,
        command: Command,
        waiting: Waiting,
        start_task: impl FnOnce(Arc<Notify>),
    ) -> Result<(), NotNow> {
        let mut inboxes = self.0.lock();
        let inbox = inboxes.entry(sale.clone()).or_insert_with(|| {
            let inbox = Inbox::default();
            start_task(inbox.bell.clone());
            inbox
        });
        if inbox.is_empty() {
            inbox.bell.notify_one();
        }
        let lane = match command {
            Command::Place(_) => &mut inbox.orders,
            _ => &mut inbox.urgent,
        };
        if lane.len() >= INBOX_CAPACITY {
            return Err(NotNow::Overloaded);
        }
        lane.push_back((command, waiting));
        Ok(())
    }

    pub fn take_batch(&self, sale: &SaleId) -> Vec<(Command, Waiting)> {
        let mut inboxes = self.0.lock();
        let Inbox { urgent, orders, .. } = inboxes.get_mut(sale).expect("a task has an inbox");
        let from_urgent = urgent.len().min(BATCH_COMMANDS);
        let from_orders = orders.len().min(BATCH_COMMANDS - from_urgent);
        urgent.drain(..from_urgent).chain(orders.drain(..from_orders)).collect()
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
