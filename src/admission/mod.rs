//! The steps before the engine: the rate limits, the cooldown, the gate and the queue.
//!
//! None of these steps says whether an order gets its units. They tell it to wait, or pick the
//! cheaper way to ask the ledger. `order_flow` takes one order through them.

pub mod gate;
pub mod limit;
mod order_flow;
pub mod queue;

use std::{num::NonZero, sync::Arc, time::Duration};

use gate::Gate;
use limit::{Cooldowns, MaxRate, TokenPace};
use order_flow::OrderFlow;
use queue::{Intake, Lookups, Queues, ReachableQueues};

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
    /// The most new orders that this node takes in a second.
    pub max_rate: Option<NonZero<u32>>,
    /// The Redis in which nodes share cooldowns and keep a Redis queue.
    pub redis: Option<Redis>,
    pub gate: Option<gate::Settings>,
    pub queue: Option<queue::Settings>,
}

/// Why a command has no answer yet: a limit, or a [`Busy`] engine. The caller should send it again.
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

/// What the sender of an order waits for. Without a queue, every sender waits for the outcome.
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
        let reachable = ReachableQueues::new(&ledger, redis.clone(), kind);
        let engine = Engine::start(ledger.clone(), reachable.own.clone());
        let queues = reachable.start_workers(&engine, &tasks);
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

    /// Checks that this node could take an order now. With a Redis queue, that needs no ledger.
    pub async fn check_ready(&self) -> ledger::Result<()> {
        match self.is_redis_up().filter(|_| self.0.queue_kind == Some(queue::Kind::Redis)) {
            Some(is_up) => is_up.then_some(()).ok_or(LedgerError::QueueDown),
            None => self.0.engine.ledger().check_ready().await,
        }
    }

    /// Returns `None` if the node uses no Redis.
    pub fn is_redis_up(&self) -> Option<bool> {
        self.0.redis.as_ref().map(Redis::is_up)
    }

    /// Whether this node's orders get tickets. A node drains other nodes' tickets either way.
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
        OrderFlow::new(&self.0, sale, order, until).place().await
    }

    /// Finds an order in any status. If it is queued, waits up to `wait` for its decision.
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
            Command::SetPaused(false) | Command::ForceResume => {
                self.change_sale(sale, command, "resumed").await
            }
            Command::Rewind { .. } => self.change_sale(sale, command, "rewound").await,
            Command::Delete { .. } => self.change_sale(sale, command, "deleted").await,
            Command::Redeem { .. }
            | Command::ExpireHolds
            | Command::Restore(_)
            | Command::RestoreTerms(_) => Ok(self.0.engine.submit(sale, command).await?),
        }
    }

    /// Confirms or cancels an order. The ledger does not know an order that is still queued, so an
    /// unknown order is looked for in the queues.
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
        verb: &str,
    ) -> Result<Answer, NotNow> {
        let answer = self.0.engine.submit(sale, command).await?;
        if answer.is_ok() {
            tracing::info!(%sale, "{verb} a sale");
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

    /// Answers the lookups that are waiting for a decision, so that they do not delay a stop.
    pub fn wind_down(&self) {
        self.0.lookups.winding_down.cancel();
    }

    /// Finishes the work that is under way, then closes the ledger.
    pub async fn stop(&self) {
        self.0.tasks.stop().await;
        self.0.engine.stop().await;
    }
}
