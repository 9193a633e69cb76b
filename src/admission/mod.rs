//! The way of an order to the engine: the rate limit, the cooldown, then the gate.
//!
//! None of them says yes or no. They say "wait", or pick the cheaper way to ask the ledger.

mod desk;
pub mod gate;
pub mod limit;
mod visit;

use std::{num::NonZero, sync::Arc, time::Duration};

use desk::Crew;
use gate::Gate;
use limit::{Cooldowns, MaxRate};
use visit::Visit;

use crate::{
    domain::{Answer, Command, Outcome, SaleId},
    engine::{self, Engine},
    ledger::Ledger,
    redis::{Keyspace, Redis},
};

#[derive(Clone, Default)]
pub struct Settings {
    /// New orders a second.
    pub max_rate: Option<NonZero<u32>>,
    /// Where nodes share cooldowns.
    pub redis: Option<Redis>,
    pub gate: Option<gate::Settings>,
}

/// It says nothing of the outcome: the caller sends the same command again.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum NotNow {
    #[error("this node is taking orders as fast as it may")]
    OverMaxRate { wait: Duration },
    #[error("this buyer must wait between attempts at an item")]
    CoolingDown { wait: Duration },
    #[error(transparent)]
    Engine(#[from] engine::NotNow),
}

#[derive(Clone)]
pub struct Admission(Arc<Parts>);

struct Parts {
    engine: Engine,
    max_rate: Option<MaxRate>,
    cooldowns: Cooldowns,
    gate: Option<Gate>,
    crew: Crew,
}

impl Admission {
    pub fn start(ledger: Arc<dyn Ledger>, settings: Settings) -> Self {
        let (keys, crew) = (Keyspace::of(ledger.id()), Crew::default());
        Self(Arc::new(Parts {
            max_rate: settings.max_rate.map(MaxRate::new),
            cooldowns: Cooldowns::new(keys.clone(), settings.redis, &crew),
            gate: settings.gate.map(|gate| Gate::new(gate, keys, ledger.clone(), &crew)),
            engine: Engine::start(ledger),
            crew,
        }))
    }

    pub fn ledger(&self) -> &dyn Ledger {
        self.0.engine.ledger()
    }

    pub async fn submit(&self, sale: &SaleId, command: Command) -> Result<Answer, NotNow> {
        let Parts { engine, gate, .. } = &*self.0;
        if let Command::Place(order) = command {
            return Visit::new(&self.0, sale, order).place().await;
        }
        let answer = engine.submit(sale, command).await?;
        match (gate, &answer) {
            (Some(gate), Ok(Outcome::NewSale(report) | Outcome::Sale(report))) => {
                gate.preheat(sale, report.sale.items.keys().cloned().collect()).await;
            }
            (Some(gate), Ok(Outcome::Deleted)) => gate.preheat(sale, Vec::new()).await,
            _ => {}
        }
        Ok(answer)
    }

    /// Finishes the work in hand, then closes the ledger.
    pub async fn stop(&self) {
        self.0.crew.stop().await;
        self.0.engine.stop().await;
    }
}
