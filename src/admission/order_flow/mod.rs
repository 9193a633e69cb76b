//! Takes one order from its arrival to its answer.
//!
//! 1. The token's pace and the node's maximum rate may tell the order to wait.
//! 2. The engine screens the order if it is likely to lose. Most of a rush is answered here.
//! 3. The start of the attempt is noted for the buyer's cooldown, which may tell the order to wait.
//! 4. The order takes its units from the gate, if there is one.
//! 5. The ledger decides the order, either directly or through a queue.
//! 6. The end of the attempt is noted for the cooldown.
//!
//! An order that the token's pace, the cooldown or the gate stops is still screened, because it may
//! be a resend, and only the ledger knows every resend.

mod queueing;

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, timeout_at};

use super::{
    NotNow, Parts, Until,
    gate::{Gate, GateAnswer, Pass},
    limit::Stage,
};
use crate::{
    domain::{Answer, Command, Cooldown, OrderRequest, Outcome, Queued, SaleId},
    ledger::REQUEST_TIMEOUT,
};

pub(super) struct OrderFlow<'a> {
    parts: &'a Parts,
    sale: &'a SaleId,
    order: Arc<OrderRequest>,
    until: Until,
    deadline: Instant,
}

impl<'a> OrderFlow<'a> {
    pub fn new(parts: &'a Parts, sale: &'a SaleId, order: Arc<OrderRequest>, until: Until) -> Self {
        Self { parts, sale, order, until, deadline: Instant::now() + REQUEST_TIMEOUT }
    }

    pub async fn place(self) -> Result<Answer, NotNow> {
        if self.order.is_by_token
            && let Some(wait) =
                self.parts.token_pace.admit(self.sale, &self.order.buyer, Instant::now())
        {
            // A resend or a loser takes nothing from other buyers, so it still gets its answer.
            return Box::pin(self.screen_briefly()).await?.ok_or(NotNow::OverTokenPace { wait });
        }
        let rate = self.parts.max_rate.as_ref();
        if let Some(wait) = rate.and_then(|rate| rate.admit(Instant::now())) {
            return Err(NotNow::OverMaxRate { wait });
        }
        let answer = self.answer().await;
        // These are not new orders, and one impatient buyer must not use up everybody's rate.
        if let (
            Some(rate),
            Ok(Ok(Outcome::Order(_) | Outcome::Queued(Queued { is_new: false, .. })))
            | Err(NotNow::CoolingDown { .. }),
        ) = (rate, &answer)
        {
            rate.refund();
        }
        answer
    }

    /// Most orders of a rush end at the screening. The other steps are boxed, so that those orders
    /// have a small future.
    async fn answer(&self) -> Result<Answer, NotNow> {
        if self.parts.queues.has_tickets_elsewhere(self.sale)
            && let Some(answer) = Box::pin(self.find_in_other_queues()).await?
        {
            return Ok(answer);
        }
        let screened =
            self.parts.engine.screen_if_likely_loser(self.sale, &self.order, self.deadline).await?;
        if let Some(answer) = screened {
            if self.cooldown().is_none() || Stage::after(&answer) == Stage::Void {
                return Ok(answer);
            }
            return Box::pin(self.end_attempt(Ok(answer))).await;
        }
        Box::pin(self.attempt()).await
    }

    async fn attempt(&self) -> Result<Answer, NotNow> {
        while let Some(cooldown) = self.cooldown()
            && let Some(wait) = self.note_attempt(cooldown, Stage::Begun).await
        {
            // The order may be a resend, or the sale's cooldown may have changed.
            match self.screen().await? {
                Some(answer) if Stage::after(&answer) == Stage::Void => return Ok(answer),
                _ if self.cooldown() == Some(cooldown) => return Err(NotNow::CoolingDown { wait }),
                _ => {}
            }
        }
        let answer = match &self.parts.gate {
            Some(gate) => self.submit_through_gate(gate).await,
            None => self.submit().await,
        };
        self.end_attempt(answer).await
    }

    async fn submit_through_gate(&self, gate: &Gate) -> Result<Answer, NotNow> {
        let mut first_stopped = None;
        loop {
            let give_up = first_stopped.unwrap_or_else(Instant::now) + gate.timeout();
            match timeout_at(give_up, gate.take(self.sale, &self.order)).await {
                Ok(GateAnswer::Bypassed) => return self.submit().await,
                Ok(GateAnswer::Passed(pass)) => return self.submit_with_pass(pass).await,
                Ok(GateAnswer::AlreadyPassed) | Err(_) => match self.screen_briefly().await? {
                    Some(answer) => return Ok(answer),
                    None => return self.submit().await,
                },
                Ok(GateAnswer::Stopped) => {}
            }
            if let Some(answer) = self.screen().await? {
                return Ok(answer);
            }
            // The timeout starts only after the screening. Otherwise a slow ledger would use it up,
            // and the whole crowd would bypass the gate.
            let give_up = *first_stopped.get_or_insert_with(Instant::now) + gate.timeout();
            if Instant::now() >= give_up {
                return self.submit().await;
            }
            // The ledger has units. Either other orders have passes for them, or the gate is wrong.
            let _timed_out = timeout_at(give_up, gate.recheck(self.sale, &self.order)).await;
        }
    }

    async fn submit_with_pass(&self, pass: Pass) -> Result<Answer, NotNow> {
        let answer = self.submit().await;
        match (&answer, &self.parts.intake) {
            (Ok(Ok(Outcome::Queued(queued))), Some(intake)) => {
                self.keep_until_decided(pass, intake, &queued.ticket);
            }
            (Ok(Ok(_)), _) => pass.settle(None),
            _ => pass.settle(Some(self.order.clone())),
        }
        answer
    }

    /// Notes the end of the attempt before the buyer is answered, so that any node knows of it when
    /// the buyer tries again.
    async fn end_attempt(&self, answer: Result<Answer, NotNow>) -> Result<Answer, NotNow> {
        let Some(cooldown) = self.cooldown() else { return answer };
        let stage = answer.as_ref().map_or(Stage::Void, Stage::after_attempt);
        match self.note_attempt(cooldown, stage).await {
            Some(wait) if stage == Stage::Refused => Err(NotNow::CoolingDown { wait }),
            _ => answer,
        }
    }

    fn cooldown(&self) -> Option<Cooldown> {
        self.parts.engine.cooldown(self.sale)
    }

    async fn note_attempt(&self, cooldown: Cooldown, stage: Stage) -> Option<Duration> {
        self.parts.cooldowns.note(self.sale, cooldown, &self.order, stage).await
    }

    async fn screen(&self) -> Result<Option<Answer>, NotNow> {
        Ok(self.parts.engine.screen(self.sale, self.order.clone(), self.deadline).await?)
    }

    async fn screen_briefly(&self) -> Result<Option<Answer>, NotNow> {
        Ok(self.parts.engine.screen_briefly(self.sale, &self.order, self.deadline).await?)
    }

    async fn submit(&self) -> Result<Answer, NotNow> {
        if let Some(intake) = &self.parts.intake {
            return Box::pin(self.submit_through_queue(intake)).await;
        }
        let command = Command::Place(self.order.clone());
        Ok(self.parts.engine.submit_by(self.sale, command, self.deadline).await?)
    }
}
