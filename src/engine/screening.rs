//! Screening answers the orders that change nothing from one read, with no lock or commit.
//!
//! 1. The local copy of the sale predicts whether an order will lose. The prediction is made when
//!    the order arrives, and again when its batch is taken, since the sale may have sold out.
//! 2. The likely losers of a batch share one snapshot of the ledger.
//! 3. `domain::screen` refuses each of them, or finds that it is a resend. An order that would win
//!    after all goes on to be decided, and so does an order that has a ticket.
//!
//! Only the snapshot answers an order, so a wrong prediction costs time and nothing else.

use std::sync::Arc;

use futures_util::future::Either;
use parking_lot::Mutex;
use tokio::time::Instant;

use super::{
    Engine, Shared,
    inbox::{Reply, Waiter},
    local_copy::LocalCopy,
};
use crate::{
    batcher::Busy,
    domain::{self, Answer, Command, Facts, Needs, OrderId, OrderRequest, SaleId, SaleState},
    ledger::{
        self,
        queue::{Queue, QueueState},
    },
};

/// A refusal, or the order that was sent before. `None` if the order has to be decided.
type Screened = Result<Option<Answer>, Busy>;

/// What would happen to an order if the sale were still as this node last saw it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Prediction {
    Wins,
    /// The sale is open, but this node has not seen one of the order's items yet.
    UnseenItem,
    /// This node has not seen the sale, or the sale may have started since.
    Unknown,
    Loses,
}

impl Prediction {
    fn of(order: &OrderRequest, copy: &LocalCopy) -> Self {
        match copy.state {
            Some(SaleState::Open) => {}
            Some(SaleState::Paused | SaleState::Ended) => return Self::Loses,
            Some(SaleState::Scheduled) if copy.starts_at > Some(Instant::now()) => {
                return Self::Loses;
            }
            Some(SaleState::Scheduled) | None => return Self::Unknown,
        }
        let mut prediction = Self::Wins;
        for (sku, units) in order.lines.iter() {
            match copy.available.get(sku) {
                Some(&left) if left < units => return Self::Loses,
                Some(_) => {}
                None => prediction = Self::UnseenItem,
            }
        }
        prediction
    }

    fn may_lose(self) -> bool {
        matches!(self, Self::Unknown | Self::Loses)
    }
}

impl Engine {
    /// Screens an order that has just arrived, if that is worth a read. The read also loads the
    /// terms of a sale that this node has not seen yet.
    ///
    /// Most orders of a rush end here. To keep their future small, this is not an `async fn`, and
    /// the rarer case is boxed.
    pub(crate) fn screen_if_likely_loser(
        &self,
        sale: &SaleId,
        order: &Arc<OrderRequest>,
        deadline: Instant,
    ) -> impl Future<Output = Screened> {
        let (prediction, has_cooldown) = self
            .read_copy(sale, |copy| (Prediction::of(order, copy), copy.cooldown.is_some()))
            .unwrap_or((Prediction::Unknown, false));
        if prediction == Prediction::Loses {
            return Either::Left(self.screen(sale, order.clone(), deadline));
        }
        // Three kinds of order are screened before they get a ticket. The queue would store a
        // mistyped SKU as a rejected order, count a resend against the cooldown, and drop a token's
        // forbidden order with no answer.
        let ticket_may_mislead =
            prediction == Prediction::UnseenItem || has_cooldown || order.is_by_token;
        let is_worth_a_read =
            prediction.may_lose() || (self.0.queue.is_some() && ticket_may_mislead);
        let read = is_worth_a_read.then(|| Box::pin(self.screen_briefly(sale, order, deadline)));
        Either::Right(async {
            match read {
                Some(read) => read.await,
                None => Ok(None),
            }
        })
    }

    /// Screens the order with the sale's next batch, whatever the prediction. Never commits it.
    pub(crate) fn screen(
        &self,
        sale: &SaleId,
        order: Arc<OrderRequest>,
        deadline: Instant,
    ) -> impl Future<Output = Screened> + use<> {
        self.push(sale, Command::Place(order), deadline, Reply::Screened)
    }

    /// Like [`Self::screen`], but a node with a queue gets `None` if the ledger is slow or fails.
    /// A stalled ledger must not keep an order from its ticket.
    pub(crate) async fn screen_briefly(
        &self,
        sale: &SaleId,
        order: &Arc<OrderRequest>,
        deadline: Instant,
    ) -> Screened {
        let screen = || self.screen(sale, order.clone(), deadline);
        if self.0.queue.is_none() {
            return screen().await;
        }
        Ok(self.0.screening_stall.try_briefly(screen).await.and_then(Result::ok).flatten())
    }
}

/// Answers the batch's losers and resends. Returns the commands that remain, in their order.
pub(super) async fn screen_batch(
    engine: &Shared,
    sale: &SaleId,
    copy: &Mutex<LocalCopy>,
    batch: Vec<(Command, Waiter)>,
    commits_fail: bool,
) -> Vec<(Command, Waiter)> {
    let chosen = choose(&batch, &copy.lock(), commits_fail);
    if !chosen.contains(&true) {
        return batch;
    }
    let commands = batch.iter().map(|(command, _)| command);
    let needs =
        Needs::of(commands.zip(&chosen).filter_map(|(command, chosen)| chosen.then_some(command)));
    // The queue is read first, because a ticket leaves it only after the ledger has the order.
    let queued = QueuedOrders::among(&needs.orders, engine.queue.as_deref(), sale).await;
    let snapshot = engine.ledger.facts(sale, needs).await;
    if let Ok(facts) = &snapshot {
        copy.lock().refresh(facts);
    }

    let mut remaining = Vec::new();
    for ((command, waiter), is_chosen) in batch.into_iter().zip(chosen) {
        let answer = match &snapshot {
            _ if !is_chosen => None,
            Ok(facts) if queued.awaits_decision(&command, facts) => None,
            Ok(facts) => domain::screen(facts, &command).map(Ok),
            Err(error) => Some(Err(error.clone())),
        };
        match answer {
            Some(answer) => waiter.answer(answer),
            None => remaining.extend(waiter.after_screening().map(|waiter| (command, waiter))),
        }
    }
    remaining
}

/// Says for each command whether to screen it. While commits fail, every command is screened, so
/// that resends and losers still get their answers.
fn choose(batch: &[(Command, Waiter)], copy: &LocalCopy, commits_fail: bool) -> Vec<bool> {
    let is_chosen = |(command, waiter): &(Command, Waiter)| {
        commits_fail
            || waiter.wants_only_screening()
            || matches!(command, Command::Place(order) if Prediction::of(order, copy).may_lose())
    };
    batch.iter().map(is_chosen).collect()
}

/// The orders that have a ticket. Screening must not refuse them, since they may still win.
enum QueuedOrders {
    Known(QueueState),
    /// The queue did not answer, so any order may have a ticket.
    Unknown,
}

impl QueuedOrders {
    async fn among(ids: &[OrderId], queue: Option<&dyn Queue>, sale: &SaleId) -> Self {
        let Some(queue) = queue else { return Self::Known(QueueState::default()) };
        let read = async {
            // The queue of a sold-out sale is empty, so the crowd's ids need not be sent to it.
            let state = queue.find(sale, Vec::new()).await?;
            if state.length == 0 {
                ledger::Result::Ok(state)
            } else {
                queue.find(sale, ids.to_vec()).await
            }
        };
        read.await.map_or(Self::Unknown, Self::Known)
    }

    fn awaits_decision(&self, command: &Command, facts: &Facts) -> bool {
        let Command::Place(order) = command else { return false };
        let may_have_ticket = match self {
            Self::Known(state) => state.places.contains_key(&order.id),
            Self::Unknown => true,
        };
        may_have_ticket && facts.sale.is_some() && !facts.orders.contains_key(&order.id)
    }
}
