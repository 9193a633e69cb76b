//! One order, from its arrival to its answer.

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, timeout_at};

use super::{
    NotNow, Parts, Until,
    gate::{Entry, Gate, Pass},
    limit::Stage,
};
use crate::{
    domain::{Answer, Command, Cooldown, OrderRequest, Outcome, Queued, SaleId},
    ledger::REQUEST_TIMEOUT,
};

pub(super) struct Visit<'a> {
    pub parts: &'a Parts,
    pub sale: &'a SaleId,
    pub order: Arc<OrderRequest>,
    pub until: Until,
    pub deadline: Instant,
}

impl<'a> Visit<'a> {
    pub fn new(parts: &'a Parts, sale: &'a SaleId, order: Arc<OrderRequest>, until: Until) -> Self {
        Self { parts, sale, order, until, deadline: Instant::now() + REQUEST_TIMEOUT }
    }

    pub async fn place(self) -> Result<Answer, NotNow> {
        if self.order.is_by_token
            && let Some(wait) =
                self.parts.token_pace.admit(self.sale, &self.order.buyer, Instant::now())
        {
            // A resend or a loser takes nothing from the others, so it still gets its answer.
            return Box::pin(self.screen_briefly()).await?.ok_or(NotNow::OverTokenPace { wait });
        }
        let rate = self.parts.max_rate.as_ref();
        if let Some(wait) = rate.and_then(|rate| rate.admit(Instant::now())) {
            return Err(NotNow::OverMaxRate { wait });
        }
        let answer = self.answer().await;
        // These are no new orders, and one impatient buyer must not use up everybody's rate.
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

    /// Most of a rush ends here, so the rest is boxed, and costs those orders no memory.
    async fn answer(&self) -> Result<Answer, NotNow> {
        if self.parts.queues.are_draining_another(self.sale)
            && let Some(answer) = Box::pin(self.rejoin()).await?
        {
            return Ok(answer);
        }
        let screened =
            self.parts.engine.screen_if_likely_loser(self.sale, &self.order, self.deadline).await?;
        if let Some(answer) = screened {
            if self.cooldown().is_none() || Stage::after(&answer) == Stage::Void {
                return Ok(answer);
            }
            return Box::pin(self.finish(Ok(answer))).await;
        }
        Box::pin(self.contend()).await
    }

    async fn contend(&self) -> Result<Answer, NotNow> {
        while let Some(cooldown) = self.cooldown()
            && let Some(wait) = self.note(cooldown, Stage::Begun).await
        {
            // Only the ledger knows every resend, and whether this cooldown still holds.
            match self.screen().await? {
                Some(answer) if Stage::after(&answer) == Stage::Void => return Ok(answer),
                _ if self.cooldown() == Some(cooldown) => return Err(NotNow::CoolingDown { wait }),
                _ => {}
            }
        }
        let answer = match &self.parts.gate {
            Some(gate) => self.through(gate).await,
            None => self.decide().await,
        };
        self.finish(answer).await
    }

    async fn through(&self, gate: &Gate) -> Result<Answer, NotNow> {
        let mut first_stopped = None;
        loop {
            let give_up = first_stopped.unwrap_or_else(Instant::now) + gate.patience();
            match timeout_at(give_up, gate.enter(self.sale, &self.order)).await {
                Ok(Entry::Open) => return self.decide().await,
                Ok(Entry::Passed(pass)) => return self.decide_with(pass).await,
                Ok(Entry::Known) | Err(_) => match self.screen_briefly().await? {
                    Some(answer) => return Ok(answer),
                    None => return self.decide().await,
                },
                Ok(Entry::Stopped) => {}
            }
            if let Some(answer) = self.screen().await? {
                return Ok(answer);
            }
            // From here, so that a slow ledger does not use up the wait, and let the whole crowd by.
            let give_up = *first_stopped.get_or_insert_with(Instant::now) + gate.patience();
            if Instant::now() >= give_up {
                return self.decide().await;
            }
            // The ledger has units. Either they are on their way to others, or the gate is wrong.
            let _or_too_late = timeout_at(give_up, gate.recheck(self.sale, &self.order)).await;
        }
    }

    async fn decide_with(&self, pass: Pass) -> Result<Answer, NotNow> {
        let answer = self.decide().await;
        match (&answer, &self.parts.intake) {
            (Ok(Ok(Outcome::Queued(queued))), Some(intake)) => {
                self.keep_until_decided(pass, intake, &queued.ticket);
            }
            (Ok(Ok(_)), _) => pass.settle(None),
            _ => pass.settle(Some(self.order.clone())),
        }
        answer
    }

    /// Before the buyer hears, so that their next attempt finds it on any node.
    async fn finish(&self, answer: Result<Answer, NotNow>) -> Result<Answer, NotNow> {
        let Some(cooldown) = self.cooldown() else { return answer };
        let stage = answer.as_ref().map_or(Stage::Void, Stage::after_attempt);
        match self.note(cooldown, stage).await {
            Some(wait) if stage == Stage::Refused => Err(NotNow::CoolingDown { wait }),
            _ => answer,
        }
    }

    fn cooldown(&self) -> Option<Cooldown> {
        self.parts.engine.cooldown(self.sale)
    }

    async fn note(&self, cooldown: Cooldown, stage: Stage) -> Option<Duration> {
        self.parts.cooldowns.note(self.sale, cooldown, &self.order, stage).await
    }

    pub async fn screen(&self) -> Result<Option<Answer>, NotNow> {
        Ok(self.parts.engine.screen(self.sale, self.order.clone(), self.deadline).await?)
    }

    pub async fn screen_briefly(&self) -> Result<Option<Answer>, NotNow> {
        Ok(self.parts.engine.screen_briefly(self.sale, &self.order, self.deadline).await?)
    }

    async fn decide(&self) -> Result<Answer, NotNow> {
        if let Some(intake) = &self.parts.intake {
            return Box::pin(self.queue_up(intake)).await;
        }
        let command = Command::Place(self.order.clone());
        Ok(self.parts.engine.submit_by(self.sale, command, self.deadline).await?)
    }
}
