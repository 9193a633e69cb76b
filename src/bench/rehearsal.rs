//! A crowd at throwaway sales, which send no webhooks.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hyper::StatusCode;
use indicatif::ProgressBar;
use tokio::time::{Instant, sleep};
use uuid::Uuid;

use super::{
    Fault, Load, Tally, Verdict,
    check::Check,
    crowd::{self, Endpoint},
    tally::Heard,
};
use crate::{
    client::{Operator, Refused, Sale, Target},
    domain::{Refusal, SaleId},
};

/// How many winners' orders are sent again after the rush, picked evenly from all of them.
const WINNERS_RESENT: usize = 100;
/// Far longer than a node takes to take over a dead node's queue.
const STALL_TIMEOUT: Duration = Duration::from_secs(30);
/// How long the removal of a sale may go on failing.
const REMOVAL_TIMEOUT: Duration = Duration::from_secs(15);
const POLL_INTERVAL: Duration = Duration::from_millis(100);

pub struct Rehearsal {
    pub sales: Vec<SaleId>,
    load: Load,
}

impl Rehearsal {
    pub const PREFIX: &str = "rehearsal-";

    pub fn new(load: Load) -> Self {
        let name = format!("{}{}", Self::PREFIX, hex::encode(&Uuid::new_v4().as_bytes()[..4]));
        let sale = |n| format!("{name}-{n}").parse().expect("it is a valid name");
        Self { sales: (1..=load.sales.get()).map(sale).collect(), load }
    }

    /// Opens the sales, sends the crowd and checks the answers. Always call [`Self::remove`]
    /// afterwards.
    pub async fn run(
        &self,
        targets: &[Target],
        progress: &ProgressBar,
    ) -> Result<(Tally, Verdict)> {
        let operator = Operator::new(targets[0].clone())?;
        self.open(&operator).await?;
        progress.reset();
        let tally = crowd::rush(targets, &self.sales, self.load, progress).await?;
        progress.set_message("checking them against the ledger");
        let mut verdict = self.check(&operator, &tally).await?;
        self.resend_winners(&targets[targets.len() - 1], &tally, &mut verdict).await?;
        Ok((tally, verdict))
    }

    pub async fn open(&self, operator: &Operator) -> Result<()> {
        let terms = self.load.terms()?;
        for sale in &self.sales {
            operator.create(sale, &terms).await?;
            let muted = operator.mute_webhooks(sale).await;
            muted.context("cannot keep the rehearsal's webhooks from the shop")?;
        }
        Ok(())
    }

    async fn check(&self, operator: &Operator, tally: &Tally) -> Result<Verdict> {
        let mut check = Check::new(tally, self.sales.len(), self.load.stock);
        for (at, sale) in self.sales.iter().enumerate() {
            let available = close(operator, sale).await?.total(|item| item.available).try_into()?;
            let take = |order| {
                check.order(at, &order);
                Ok(())
            };
            operator.each(&[sale.as_str(), "orders"], &[], take).await?;
            check.close_sale(at, available);
            for problem in operator.audit(sale).await?.problems {
                check.verdict.report(Fault::Miscounted, problem);
            }
        }
        Ok(check.finish())
    }

    /// Resends some winning orders. The sale is closed by now, so an id that the ledger has lost
    /// gets 409.
    async fn resend_winners(
        &self,
        target: &Target,
        tally: &Tally,
        verdict: &mut Verdict,
    ) -> Result<()> {
        let winners = || (0..).zip(&tally.heard).filter(|(_, heard)| **heard == Heard::Yes);
        let mut sender = Endpoint::to(target, &self.sales)?.open().await?;
        for (number, _) in winners().step_by(winners().count().div_ceil(WINNERS_RESENT).max(1)) {
            let (id, buyer) = (tally.names.order(number), tally.names.buyer(number));
            let status = sender.order(number, &id, &buyer).await?.status();
            let case = format_args!("order {id:?} was told yes, and its resend got {status}");
            match status {
                StatusCode::CREATED => verdict.report(Fault::Doubled, case),
                StatusCode::CONFLICT | StatusCode::NOT_FOUND => verdict.report(Fault::Lost, case),
                _ => {}
            }
        }
        Ok(())
    }

    /// Deletes the rehearsal's sales, if they exist. After a failure it tries the next node.
    pub async fn remove(&self, targets: &[Target]) -> Result<()> {
        let operators = targets.iter().cloned().map(Operator::new).collect::<Result<Vec<_>>>()?;
        for sale in &self.sales {
            let give_up = Instant::now() + REMOVAL_TIMEOUT;
            for operator in operators.iter().cycle() {
                match remove(operator, sale).await {
                    Ok(()) => break,
                    Err(error) if Refused::is(&error, &Refusal::UnknownSale) => break,
                    Err(error) if Instant::now() > give_up => {
                        let more = if self.sales.last() == Some(sale) {
                            ""
                        } else {
                            ", and those numbered after it"
                        };
                        return Err(error.context(format!("close and delete {sale}{more}")));
                    }
                    Err(_) => sleep(POLL_INTERVAL).await,
                }
            }
        }
        Ok(())
    }
}

async fn remove(operator: &Operator, sale: &SaleId) -> Result<()> {
    operator.delete(sale, close(operator, sale).await?.sold()).await
}

/// Closes the sale, so that no order that is still in flight can win.
async fn close(operator: &Operator, sale: &SaleId) -> Result<Sale> {
    loop {
        wait_for_queue(operator, sale).await?;
        match operator.close(sale).await {
            Err(error) if Refused::is(&error, &Refusal::SaleHasTickets) => {}
            closed => return Ok(serde_json::from_value(closed?)?),
        }
    }
}

async fn wait_for_queue(operator: &Operator, sale: &SaleId) -> Result<()> {
    let (mut fewest, mut moved_at) = (u64::MAX, Instant::now());
    loop {
        match operator.activity(sale).await?.tickets() {
            0 => return Ok(()),
            tickets if tickets < fewest => (fewest, moved_at) = (tickets, Instant::now()),
            tickets => {
                ensure!(
                    moved_at.elapsed() < STALL_TIMEOUT,
                    "{tickets} tickets are stranded in the queue"
                );
            }
        }
        sleep(POLL_INTERVAL).await;
    }
}
