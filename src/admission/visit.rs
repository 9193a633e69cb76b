//! One order, from its arrival to its answer.

use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use super::{
    NotNow, Parts,
    gate::{Entry, Gate},
    limit::Stage,
};
use crate::{
    domain::{Answer, Command, Cooldown, OrderRequest, SaleId},
    ledger::PATIENCE,
};

/// The longest that the gate delays an order for which the ledger has units.
const GATE_PATIENCE: Duration = Duration::from_secs(1);

pub(super) struct Visit<'a> {
    parts: &'a Parts,
    sale: &'a SaleId,
    order: OrderRequest,
    deadline: Instant,
}

impl<'a> Visit<'a> {
    pub fn new(parts: &'a Parts, sale: &'a SaleId, order: OrderRequest) -> Self {
        Self { parts, sale, order, deadline: Instant::now() + PATIENCE }
    }

    pub async fn place(self) -> Result<Answer, NotNow> {
        if let Some(wait) = self.parts.max_rate.as_ref().and_then(|rate| rate.admit(Instant::now()))
        {
            return Err(NotNow::OverMaxRate { wait });
        }
        // Most of a rush ends here, and never reaches the gate. The read also brings the terms.
        if self.parts.engine.may_lose(self.sale, &self.order)
            && let Some(answer) = self.screen().await?
        {
            return if Stage::after(&answer) == Stage::Void {
                Ok(answer)
            } else {
                self.finish(Ok(answer)).await
            };
        }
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
            Some(gate) => Box::pin(self.through(gate)).await,
            None => self.decide().await,
        };
        self.finish(answer).await
    }

    async fn through(&self, gate: &Gate) -> Result<Answer, NotNow> {
        let (give_up, mut gate_is_exact) = (Instant::now() + GATE_PATIENCE, false);
        loop {
            let worth_waiting = match gate.enter(self.sale, &self.order).await {
                Entry::Open => break,
                Entry::Passed(pass) => {
                    let answer = self.decide().await;
                    pass.settle(&self.order, matches!(answer, Ok(Ok(_))));
                    return answer;
                }
                Entry::Known => false,
                Entry::Stopped { others_in_flight } => others_in_flight || !gate_is_exact,
            };
            if let Some(answer) = self.screen().await? {
                return Ok(answer);
            }
            if !worth_waiting {
                break;
            }
            // The ledger has units. Either they are on their way to others, or the gate is wrong.
            match timeout_at(give_up, gate.recheck(self.sale, &self.order)).await {
                Ok(Some(recheck)) => gate_is_exact = recheck.is_exact,
                Ok(None) | Err(_) => break,
            }
        }
        self.decide().await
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
