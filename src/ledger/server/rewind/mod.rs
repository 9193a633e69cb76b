//! Notices a ledger that has gone back in time, before any node sells from it, and puts back what the
//! nodes remember.
//!
//! 1. Each running node is a **witness**. It lists itself in the ledger, and writes a `heartbeat`.
//! 2. Each transaction begins with a [`Fence`]. That breaks if the server has restarted, is another
//!    one, or lacks the node's last heartbeat. The node's work then waits for a new [`CurrentFence`].
//! 3. In `find_losses` the node looks for the receipts of the commits that it has answered from. Then
//!    `put_back` stops each sale that has a `loss`, and restores its orders from the node's `journal`.
//! 4. In a `roll_call` it waits for every other witness to do the same. If one stays silent, and the
//!    tables are not the ones that were last checked, nobody can tell, so every sale stops.

mod find_losses;
mod heartbeat;
mod journal;
mod loss;
mod put_back;
mod roll_call;

use std::{sync::Arc, time::Duration};

pub(super) use heartbeat::Monitor;
pub(super) use journal::Journal;
use tokio::{sync::watch, time::timeout};

use super::Core;
use crate::ledger::{
    fault::Result,
    mysql::{Connection, Fence},
};

/// Callers try again until their own deadline.
const WAIT_FOR_CHECK: Duration = Duration::from_millis(250);

/// The fence of the latest check. `None` until the first one ends.
#[derive(Default)]
pub(super) struct CurrentFence(watch::Sender<Option<Arc<Fence>>>);

impl CurrentFence {
    fn if_it_holds(&self) -> Option<Arc<Fence>> {
        self.0.borrow().clone().filter(|fence| fence.holds())
    }
}

impl Core {
    /// A connection to a ledger that this node has checked.
    pub async fn connection(&self) -> Result<Connection> {
        let mut checks = self.fence.0.subscribe();
        if self.fence.if_it_holds().is_none() {
            let _or_the_caller_retries = timeout(WAIT_FOR_CHECK, checks.changed()).await;
        }
        self.connection_behind(&self.fence.if_it_holds().ok_or_else(Fence::fault)?).await
    }

    pub async fn connection_behind(&self, fence: &Arc<Fence>) -> Result<Connection> {
        let mut db = self.pool.connection().await?;
        db.fence = Some(fence.clone());
        Ok(db)
    }
}
