//! One order, from its arrival to its answer.

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, timeout_at};

use super::{
    NotNow, Parts,
    gate::{Entry, Gate},
    limit::Stage,
};
use crate::{
    domain::{Answer, Command, Cooldown, OrderRequest, Outcome, SaleId},
    ledger::PATIENCE,
};

pub(super) struct Visit<'a> {
    parts: &'a Parts,
    sale: &'a SaleId,
    order: Arc<OrderRequest>,
    deadline: Instant,
}

impl<'a> Visit<'a> {
    pub fn new(parts: &'a Parts, sale: &'a SaleId, order: Arc<OrderRequest>) -> Self {
        Self { parts, sale, order, deadline: Instant::now() + PATIENCE }
    }

    pub async fn place(self) -> Result<Answer, NotNow> {
        let rate = self.parts.max_rate.as_ref();
        if let Some(wait) = rate.and_then(|rate| rate.admit(Instant::now())) {
            return Err(NotNow::OverMaxRate { wait });
        }
        let answer = self.answer().await;
        // These are no new orders, and one impatient buyer must not use up everybody's rate.
        if let (Some(rate), Ok(Ok(Outcome::Order(_))) | Err(NotNow::CoolingDown { .. })) =
            (rate, &answer)
        {
            rate.refund();
        }
        answer
    }

    /// Most of a rush ends here, so the rest is boxed, and costs those orders no memory.
    async fn answer(&self) -> Result<Answer, NotNow> {
        // The read also brings the terms of a sale that this node does not know yet.
        if self.parts.engine.may_lose(self.sale, &self.order)
            && let Some(answer) = self.screen().await?
        {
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
        let give_up = Instant::now() + gate.patience();
        loop {
            let is_stopped = match timeout_at(give_up, gate.enter(self.sale, &self.order)).await {
                Ok(Entry::Open) => return self.decide().await,
                Ok(Entry::Passed(pass)) => {
                    let answer = self.decide().await;
                    pass.settle((!matches!(answer, Ok(Ok(_)))).then(|| self.order.clone()));
                    return answer;
                }
                Ok(Entry::Stopped) => true,
                Ok(Entry::Known) | Err(_) => false,
            };
            if let Some(answer) = self.screen().await? {
                return Ok(answer);
            }
            if !is_stopped || Instant::now() >= give_up {
                return self.decide().await;
            }
            // The ledger has units. Either they are on their way to others, or the gate is wrong.
            let _or_too_late = timeout_at(give_up, gate.recheck(self.sale, &self.order)).await;
        }
    }

    /// Before the buyer hears, so that their next attempt finds it on any node.
    async fn finish(&self, answer: Result<Answer, NotNow>) -> Result<Answer, NotNow> {
        let Some(cooldown) = self.cooldown() else { return answer };
        let stage = answer.as_ref().map_or(Stage::Void, Stage::after);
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

    async fn screen(&self) -> Result<Option<Answer>, NotNow> {
        Ok(self.parts.engine.screen(self.sale, self.order.clone(), self.deadline).await?)
    }

    async fn decide(&self) -> Result<Answer, NotNow> {
        let command = Command::Place(self.order.clone());
        Ok(self.parts.engine.submit_by(self.sale, command, self.deadline).await?)
    }
}
