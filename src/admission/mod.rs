//! The way of an order to the engine: the rate limit, the cooldown, the gate, then the queue.
//!
//! None of them says yes or no. They say "wait", or pick the cheaper way to ask the ledger.

pub mod gate;
pub mod limit;
pub mod queue;
mod ticketing;
mod visit;

use std::{num::NonZero, sync::Arc, time::Duration};

use gate::Gate;
use limit::{Cooldowns, MaxRate, TokenPace};
use queue::{Intake, Lookups, Queues, Reach};
use visit::Visit;

use crate::{
    batcher::Busy,
    domain::{
        Answer, Command, OrderId, OrderRequest, Outcome, Precondition, Refusal, SaleId, Units,
    },
    engine::Engine,
    ledger::{self, Ledger, LedgerError},
    plumbing::TaskGroup,
    redis::{Keyspace, Redis},
};

#[derive(Clone, Default)]
pub struct Settings {
    /// New orders a second.
    pub max_rate: Option<NonZero<u32>>,
    /// Where nodes share cooldowns, and keep a Redis queue.
    pub redis: Option<Redis>,
    pub gate: Option<gate::Settings>,
    pub queue: Option<queue::Settings>,
}

/// It says nothing of the outcome: the caller sends the same command again.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum NotNow {
    #[error("this node is taking orders as fast as it may")]
    OverMaxRate { wait: Duration },
    #[error("this buyer must wait between attempts at an item")]
    CoolingDown { wait: Duration },
    #[error("this buyer's token is ordering too fast")]
    OverTokenPace { wait: Duration },
    #[error("this sale's queue is as long as --max-backlog allows")]
    BacklogFull,
    #[error(transparent)]
    Busy(#[from] Busy),
}

impl From<LedgerError> for NotNow {
    fn from(error: LedgerError) -> Self {
        Self::Busy(error.into())
    }
}

/// What the sender of an order waits for. With no queue there is only the outcome.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Until {
    Outcome,
    Ticket,
}

#[derive(Clone)]
pub struct Admission(Arc<Parts>);

struct Parts {
    engine: Engine,
    max_rate: Option<MaxRate>,
    token_pace: TokenPace,
    cooldowns: Cooldowns,
    gate: Option<Gate>,
    intake: Option<Intake>,
    queues: Queues,
    lookups: Lookups,
    redis: Option<Redis>,
    queue_kind: Option<queue::Kind>,
    tasks: TaskGroup,
}

impl Admission {
    pub fn start(ledger: Arc<dyn Ledger>, settings: Settings) -> Self {
        let Settings { max_rate, redis, gate, queue } = settings;
        let (keys, tasks) = (Keyspace::of(ledger.id()), TaskGroup::default());
        let kind = queue.map(|queue| queue.kind);
        let reach = Reach::new(&ledger, redis.clone(), kind);
        let engine = Engine::start(ledger.clone(), reach.own.clone());
        let queues = reach.start_workers(&engine, &tasks);
        Self(Arc::new(Parts {
            max_rate: max_rate.map(MaxRate::new),
            token_pace: TokenPace::default(),
            cooldowns: Cooldowns::new(keys.clone(), redis.clone(), &tasks),
            gate: gate.map(|gate| Gate::new(gate, keys, ledger.clone(), &tasks)),
            intake: queue.and_then(|queue| Intake::new(queue, &queues, engine.clone(), &tasks)),
            lookups: Lookups::new(ledger, queues.clone(), &tasks),
            redis,
            queue_kind: kind,
            queues,
            engine,
            tasks,
        }))
    }

    /// Whether it could take an order now. With a Redis queue, that needs no ledger.
    pub async fn check_ready(&self) -> ledger::Result<()> {
        match self.is_redis_up().filter(|_| self.0.queue_kind == Some(queue::Kind::Redis)) {
            Some(is_up) => is_up.then_some(()).ok_or(LedgerError::QueueDown),
            None => self.0.engine.ledger().check_ready().await,
        }
    }

    /// `None` if the node has none.
    pub fn is_redis_up(&self) -> Option<bool> {
        self.0.redis.as_ref().map(Redis::is_up)
    }

    /// Whether its own orders get tickets. It drains other nodes' in any case.
    pub fn has_queue(&self) -> bool {
        self.0.queue_kind.is_some()
    }

    pub fn queues(&self) -> &Queues {
        &self.0.queues
    }

    pub async fn place(
        &self,
        sale: &SaleId,
        order: Arc<OrderRequest>,
        until: Until,
    ) -> Result<Answer, NotNow> {
        Visit::new(&self.0, sale, order, until).place().await
    }

    /// The order in any status. While it is queued, the answer is held for up to `wait`.
    pub async fn find(
        &self,
        sale: &SaleId,
        id: &OrderId,
        wait: Duration,
    ) -> Result<Answer, NotNow> {
        Ok(self.0.lookups.find(sale, id, wait).await?)
    }

    pub async fn delete(
        &self,
        sale: &SaleId,
        precondition: Precondition,
        sold: Option<Units>,
        delivered_through: Option<i64>,
    ) -> Result<Answer, NotNow> {
        let has_tickets = self.has_tickets(sale).await?;
        self.submit(sale, Command::Delete { precondition, sold, has_tickets, delivered_through })
            .await
    }

    pub async fn close(&self, sale: &SaleId) -> Result<Answer, NotNow> {
        self.submit(sale, Command::Close { has_tickets: self.has_tickets(sale).await? }).await
    }

    async fn has_tickets(&self, sale: &SaleId) -> ledger::Result<bool> {
        Ok(self.0.queues.backlog(sale).await?.tickets > 0)
    }

    pub async fn submit(&self, sale: &SaleId, command: Command) -> Result<Answer, NotNow> {
        match &command {
            Command::Place(order) => self.place(sale, order.clone(), Until::Outcome).await,
            Command::Confirm { id, .. } | Command::Cancel { id, .. } => {
                self.change_order(sale, id, &command).await
            }
            Command::Put { .. } => self.change_sale(sale, command, "put").await,
            Command::Patch { .. } => self.change_sale(sale, command, "patched").await,
            Command::Close { .. } => self.change_sale(sale, command, "closed").await,
            Command::SetPaused(true) => self.change_sale(sale, command, "paused").await,
            Command::SetPaused(false) => self.change_sale(sale, command, "resumed").await,
            Command::Delete { .. } => self.change_sale(sale, command, "deleted").await,
            Command::Redeem { .. } | Command::ExpireHolds => {
                Ok(self.0.engine.submit(sale, command).await?)
            }
        }
    }

    /// The ledger does not know an order that is still queued.
    async fn change_order(
        &self,
        sale: &SaleId,
        id: &OrderId,
        command: &Command,
    ) -> Result<Answer, NotNow> {
        let answer = self.0.engine.submit(sale, command.clone()).await?;
        if answer != Err(Refusal::UnknownOrder) {
            return Ok(answer);
        }
        match self.find(sale, id, Duration::ZERO).await? {
            Ok(Outcome::Queued(_)) => Ok(Err(Refusal::OrderQueued)),
            Ok(_decided_meanwhile) => Ok(self.0.engine.submit(sale, command.clone()).await?),
            unknown => Ok(unknown),
        }
    }

    async fn change_sale(
        &self,
        sale: &SaleId,
        command: Command,
        deed: &str,
    ) -> Result<Answer, NotNow> {
        let answer = self.0.engine.submit(sale, command).await?;
        if answer.is_ok() {
            tracing::info!(%sale, "{deed} a sale");
        }
        match (&self.0.gate, &answer) {
            (Some(gate), Ok(Outcome::NewSale(report) | Outcome::Sale(report))) => {
                gate.preheat(sale, report.sale.items.keys().cloned().collect()).await;
            }
            (Some(gate), Ok(Outcome::Deleted)) => gate.preheat(sale, Vec::new()).await,
            _ => {}
        }
        Ok(answer)
    }

    /// Answers those who only wait for news, so that a stop need not wait for them.
    pub fn wind_down(&self) {
        self.0.lookups.winding_down.cancel();
    }

    /// Finishes the work in hand, then closes the ledger.
    pub async fn stop(&self) {
        self.0.tasks.stop().await;
        self.0.engine.stop().await;
    }
}
