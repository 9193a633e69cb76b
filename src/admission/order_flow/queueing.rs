//! The part of an order's flow that goes through a queue: get a ticket, then wait for its decision.

use std::time::Duration;

use tokio::time::{Instant, timeout, timeout_at};

use super::OrderFlow;
use crate::{
    admission::{
        NotNow, Until,
        gate::Pass,
        queue::{Enqueued, Intake},
    },
    domain::{Answer, Outcome, Queued, Refusal, Ticket},
    ledger::REQUEST_TIMEOUT,
};

/// After this long in the queue, an order is screened. If it is a resend, it need not wait longer.
const RESEND_CHECK_AFTER: Duration = Duration::from_secs(1);
/// How long a queued order keeps its pass. After 3 s the gate would treat the pass as abandoned.
const PASS_TIMEOUT: Duration = Duration::from_secs(2);

enum TicketStatus {
    Decided(Answer),
    /// The ticket has left the queue, and the ledger has no such order.
    Lost,
    Pending,
}

impl OrderFlow<'_> {
    pub(super) async fn submit_through_queue(&self, intake: &Intake) -> Result<Answer, NotNow> {
        let mut is_first_try = true;
        loop {
            // Only the first try needs an open sale. On a later try, the order was queued while the
            // sale was open, or the sale is open again.
            let only_if_open = std::mem::take(&mut is_first_try);
            let enqueued =
                intake.enqueue(self.sale, self.order.clone(), only_if_open, self.deadline);
            let queued = match enqueued.await {
                Ok(Enqueued::Ticket(queued)) => queued,
                // A resend still gets its order or its ticket.
                Ok(Enqueued::SaleNotOpen) => match self.screen().await? {
                    Some(answer) => return Ok(answer),
                    None => continue,
                },
                Ok(Enqueued::UnknownSale) => return Ok(Err(Refusal::UnknownSale)),
                Err(late) if Instant::now() >= self.deadline => return Err(late),
                // A resend needs no ticket.
                Err(cause) => return self.screen_briefly().await?.ok_or(cause),
            };
            if let Err(id_reused) = self.check_ticket_matches(&queued.ticket) {
                // The ticket is another order's. But if the ledger has this order, it is a resend.
                return Ok(self.screen().await?.unwrap_or(Err(id_reused)));
            }
            let status = match self.until {
                Until::Ticket => TicketStatus::Pending,
                Until::Outcome => self.await_decision(intake, &queued).await,
            };
            match status {
                // The ticket was lost, so the order is queued again. A worker may still hold the
                // lost ticket, which is why only a stored refusal is final.
                TicketStatus::Decided(Err(refusal)) if refusal.is_left_to_the_queue() => {}
                TicketStatus::Lost => {}
                TicketStatus::Decided(answer) => return Ok(mark_new_or_resent(&queued, answer)),
                TicketStatus::Pending => return Ok(Ok(Outcome::Queued(queued))),
            }
        }
    }

    async fn await_decision(&self, intake: &Intake, queued: &Queued) -> TicketStatus {
        let mut decision = Box::pin(intake.wait_for_ticket(self.sale, &queued.ticket));
        let soon = self.deadline.min(Instant::now() + RESEND_CHECK_AFTER);
        let decision = match timeout_at(soon, &mut decision).await {
            Ok(decision) => Ok(decision),
            Err(_) => tokio::select! {
                biased;
                decision = timeout_at(self.deadline, decision) => decision,
                Ok(Some(answer)) = self.screen() => return TicketStatus::Decided(answer),
            },
        };
        match decision {
            Ok(Some(answer)) if queued.is_new && answer != Err(Refusal::UnknownSale) => {
                TicketStatus::Decided(answer)
            }
            // The ledger must be asked. Another node has decided the ticket, or it was dropped. Or
            // this is a resend, and the answer may be older than the resend, since a Stream keeps a
            // ticket until after its commit.
            Ok(_) => self.screen().await.map_or(TicketStatus::Pending, |found| {
                found.map_or(TicketStatus::Lost, TicketStatus::Decided)
            }),
            Err(_) => TicketStatus::Pending,
        }
    }

    /// Looks for the order's ticket in the queues that this node drains but does not fill. Such an
    /// order must not be judged a second time. Returns `None` if it is not queued, or no longer.
    pub(super) async fn find_in_other_queues(&self) -> Result<Option<Answer>, NotNow> {
        // Half of the time is kept for reading the order if it is decided meanwhile.
        let wait = if self.until == Until::Outcome { REQUEST_TIMEOUT / 2 } else { Duration::ZERO };
        Ok(match self.parts.lookups.find(self.sale, &self.order.id, wait).await? {
            Ok(Outcome::Queued(queued)) => {
                Some(self.check_ticket_matches(&queued.ticket).map(|()| Outcome::Queued(queued)))
            }
            _ => None,
        })
    }

    fn check_ticket_matches(&self, Ticket { order, .. }: &Ticket) -> Result<(), Refusal> {
        self.order.check_repeats(&order.buyer, &order.lines)
    }

    /// Keeps the pass while the ticket waits, since the ledger does not count its units yet.
    pub(super) fn keep_until_decided(&self, pass: Pass, intake: &Intake, ticket: &Ticket) {
        let (decision, order) = (intake.wait_for_ticket(self.sale, ticket), self.order.clone());
        self.parts.tasks.spawn(async move {
            let has_lost = matches!(timeout(PASS_TIMEOUT, decision).await, Ok(Some(Err(_))));
            pass.settle(has_lost.then_some(order));
        });
    }
}

/// Reports an order as new only to the request whose ticket made it. That holds whichever node
/// decided the ticket, and however often.
fn mark_new_or_resent(queued: &Queued, answer: Answer) -> Answer {
    match answer? {
        Outcome::NewOrder(order) | Outcome::Order(order) => {
            let is_new = queued.is_new && order.created_at == queued.ticket.arrived_at;
            Ok(if is_new { Outcome::NewOrder(order) } else { Outcome::Order(order) })
        }
        other => Ok(other),
    }
}
