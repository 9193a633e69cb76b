//! The part of a visit that is spent in a queue.

use std::time::Duration;

use tokio::time::{Instant, timeout, timeout_at};

use super::{
    NotNow, Until,
    gate::Pass,
    queue::{Intake, Joined},
    visit::Visit,
};
use crate::{
    domain::{Answer, Outcome, Queued, Refusal, Ticket},
    ledger::REQUEST_TIMEOUT,
};

/// After this long in line, an order asks whether it is a resend, which need not wait its turn.
const SUSPECT_RESEND: Duration = Duration::from_secs(1);
/// Short of the time after which the gate takes a pass to be a dead node's.
const PASS_KEPT: Duration = Duration::from_secs(2);

enum Word {
    Decided(Answer),
    /// The ticket has left the queue, and the ledger has no such order.
    Lost,
    NotYet,
}

impl Visit<'_> {
    pub(super) async fn queue_up(&self, intake: &Intake) -> Result<Answer, NotNow> {
        let mut is_first_try = true;
        loop {
            // On a later try, the order was in line while the sale was open, or it is open again.
            let only_if_open = std::mem::take(&mut is_first_try);
            let joined = intake.join(self.sale, self.order.clone(), only_if_open, self.deadline);
            let queued = match joined.await {
                Ok(Joined::InLine(queued)) => queued,
                // A resend still gets its order or its ticket.
                Ok(Joined::SaleNotOpen) => match self.screen().await? {
                    Some(answer) => return Ok(answer),
                    None => continue,
                },
                Ok(Joined::UnknownSale) => return Ok(Err(Refusal::UnknownSale)),
                Err(late) if Instant::now() >= self.deadline => return Err(late),
                // A resend needs no ticket.
                Err(cause) => return self.screen_briefly().await?.ok_or(cause),
            };
            if let Err(id_reused) = self.check_is_own(&queued.ticket) {
                // Unless this is the order that the ledger has, and the ticket is the stranger.
                return Ok(self.screen().await?.unwrap_or(Err(id_reused)));
            }
            let word = match self.until {
                Until::Ticket => Word::NotYet,
                Until::Outcome => self.word_of(intake, &queued).await,
            };
            match word {
                // A worker may still hold the lost ticket, so only a stored refusal is final.
                Word::Decided(Err(refusal)) if refusal.is_left_to_the_queue() => {}
                Word::Lost => {}
                Word::Decided(answer) => return Ok(as_told_to(&queued, answer)),
                Word::NotYet => return Ok(Ok(Outcome::Queued(queued))),
            }
        }
    }

    async fn word_of(&self, intake: &Intake, queued: &Queued) -> Word {
        let mut heard = Box::pin(intake.listen(self.sale, &queued.ticket));
        let soon = self.deadline.min(Instant::now() + SUSPECT_RESEND);
        let heard = match timeout_at(soon, &mut heard).await {
            Ok(heard) => Ok(heard),
            Err(_) => tokio::select! {
                biased;
                heard = timeout_at(self.deadline, heard) => heard,
                Ok(Some(answer)) = self.screen() => return Word::Decided(answer),
            },
        };
        match heard {
            Ok(Some(answer)) if queued.is_new && answer != Err(Refusal::UnknownSale) => {
                Word::Decided(answer)
            }
            // Another node has decided it, or it was dropped. Or this is a resend, and the
            // decision may be older than it: a Stream keeps a ticket until after its commit.
            Ok(_) => self
                .screen()
                .await
                .map_or(Word::NotYet, |found| found.map_or(Word::Lost, Word::Decided)),
            Err(_) => Word::NotYet,
        }
    }

    /// An id whose ticket is in a queue that this node does not fill must not be judged afresh.
    /// `None` if it has none, or no longer.
    pub(super) async fn rejoin(&self) -> Result<Option<Answer>, NotNow> {
        // Half, since an order that is decided meanwhile has still to be read.
        let wait = if self.until == Until::Outcome { REQUEST_TIMEOUT / 2 } else { Duration::ZERO };
        Ok(match self.parts.lookups.find(self.sale, &self.order.id, wait).await? {
            Ok(Outcome::Queued(queued)) => {
                Some(self.check_is_own(&queued.ticket).map(|()| Outcome::Queued(queued)))
            }
            _ => None,
        })
    }

    fn check_is_own(&self, Ticket { order, .. }: &Ticket) -> Result<(), Refusal> {
        self.order.check_repeats(&order.buyer, &order.lines)
    }

    /// The ledger does not count a ticket's units yet, so the gate must.
    pub(super) fn keep_until_decided(&self, pass: Pass, intake: &Intake, ticket: &Ticket) {
        let (heard, order) = (intake.listen(self.sale, ticket), self.order.clone());
        self.parts.tasks.spawn(async move {
            let has_lost = matches!(timeout(PASS_KEPT, heard).await, Ok(Some(Err(_))));
            pass.settle(has_lost.then_some(order));
        });
    }
}

/// An order is new to the request whose ticket made it, whichever node decided that, however often.
fn as_told_to(queued: &Queued, answer: Answer) -> Answer {
    match answer? {
        Outcome::NewOrder(order) | Outcome::Order(order) => {
            let is_new = queued.is_new && order.created_at == queued.ticket.arrived_at;
            Ok(if is_new { Outcome::NewOrder(order) } else { Outcome::Order(order) })
        }
        other => Ok(other),
    }
}
