//! The part of a visit that is spent in a queue.

use std::time::Duration;

use tokio::time::{timeout, timeout_at};

use super::{NotNow, Until, gate::Pass, queue::Intake, visit::Visit};
use crate::domain::{Answer, Outcome, Queued, Ticket};

/// Short of the time after which the gate takes a pass to be a dead node's.
const PASS_KEPT: Duration = Duration::from_secs(2);

impl Visit<'_> {
    pub(super) async fn queue_up(&self, intake: &Intake) -> Result<Answer, NotNow> {
        loop {
            let queued = match intake.join(self.sale, self.order.clone(), self.deadline).await? {
                Ok(queued) => queued,
                Err(refusal) => return Ok(Err(refusal)),
            };
            let in_line = &queued.ticket.order;
            if let Err(id_reused) = self.order.check_repeats(&in_line.buyer, &in_line.lines) {
                // Unless this is the order that the ledger has, and the ticket is the stranger.
                return Ok(self.screen_briefly().await?.unwrap_or(Err(id_reused)));
            }
            if self.until == Until::Ticket {
                return Ok(Ok(Outcome::Queued(queued)));
            }
            match self.outcome_of(intake, &queued.ticket).await {
                Some(Some(answer)) => return Ok(as_told_to(&queued, answer)),
                // The queue has lost the ticket.
                Some(None) => {}
                None => return Ok(Ok(Outcome::Queued(queued))),
            }
        }
    }

    /// As the losers' path would tell it once the ticket has left. `None` if there is no word in time.
    async fn outcome_of(&self, intake: &Intake, ticket: &Ticket) -> Option<Option<Answer>> {
        match timeout_at(self.deadline, intake.listen(self.sale, ticket)).await.ok()? {
            Some(answer) => Some(Some(answer)),
            None => self.screen().await.ok(),
        }
    }

    /// The ledger does not count a ticket's units yet, so the gate must.
    pub(super) fn keep_until_decided(&self, pass: Pass, intake: &Intake, ticket: &Ticket) {
        let (heard, order) = (intake.listen(self.sale, ticket), self.order.clone());
        self.parts.crew.spawn(async move {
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
