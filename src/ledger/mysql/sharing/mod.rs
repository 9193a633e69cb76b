//! Lets the small jobs of different sales share a transaction.
//!
//! A crowd that is spread over many sales makes small batches, and a transaction costs the server as
//! much as fifty orders do. So few of those are under way at once, and all that wait go in the next.

mod commits;
mod load;
mod reads;

use std::{sync::Arc, time::Duration};

pub(super) use commits::Commit;
use foldhash::HashSet;
use futures_util::future::{join, join_all};
pub(super) use reads::Read;
use tokio::{
    sync::{Mutex, mpsc, oneshot},
    time::timeout,
};

use super::Database;
use crate::{
    domain::SaleId,
    ledger::{LedgerError, Result},
    plumbing::IoThread,
};

/// A job of this many orders fills a transaction well enough by itself.
const LARGE: usize = 64;
/// While one waits for a sync or a reply, the server works on the other.
const UNDER_WAY: usize = 2;
/// One that takes longer may be waiting for a lock, and no longer keeps the next from starting.
const OVERTIME: Duration = Duration::from_millis(50);
const MAX_RIDERS: usize = 256;

pub(super) trait Job: Sized + Send + Sync + 'static {
    type Outcome: Send;

    fn sale(&self) -> &SaleId;

    fn is_small(&self) -> bool;

    fn alone(&self, database: &Database) -> impl Future<Output = Result<Self::Outcome>> + Send;

    /// Each rider is of another sale. Gives back those for whom it has done nothing.
    fn together(
        riders: Vec<Rider<Self>>,
        database: &Database,
    ) -> impl Future<Output = Vec<Rider<Self>>> + Send;
}

pub(super) struct Rider<J: Job> {
    job: J,
    reply: oneshot::Sender<Result<J::Outcome>>,
}

impl<J: Job> Rider<J> {
    fn tell(self, outcome: Result<J::Outcome>) {
        let _has_given_up = self.reply.send(outcome);
    }

    async fn go_alone(self, database: &Database) {
        let outcome = self.job.alone(database).await;
        self.tell(outcome);
    }
}

pub(super) struct Shuttle<J: Job> {
    database: Arc<Database>,
    /// Needs no bound: each sender waits for its reply.
    riders: mpsc::UnboundedSender<Rider<J>>,
}

impl<J: Job> Shuttle<J> {
    pub fn start(thread: &IoThread, database: &Arc<Database>) -> Self {
        let (riders, waiting) = mpsc::unbounded_channel();
        let waiting = Arc::new(Mutex::new(waiting));
        for _ in 0..UNDER_WAY {
            let (database, waiting) = (database.clone(), waiting.clone());
            thread.run(async move {
                let mut riders = Vec::new();
                while waiting.lock().await.recv_many(&mut riders, MAX_RIDERS).await > 0 {
                    let trip = tokio::spawn(carry(std::mem::take(&mut riders), database.clone()));
                    let _it_goes_on = timeout(OVERTIME, trip).await;
                }
            });
        }
        Self { database: database.clone(), riders }
    }

    pub async fn run(&self, thread: &IoThread, job: J) -> Result<J::Outcome> {
        let (reply, outcome) = oneshot::channel();
        let rider = Rider { job, reply };
        if rider.job.is_small() {
            self.riders.send(rider).map_err(|_| LedgerError::closed())?;
        } else {
            let database = self.database.clone();
            thread.run(async move { rider.go_alone(&database).await });
        }
        outcome.await.map_err(|_| LedgerError::closed())?
    }
}

async fn carry<J: Job>(mut riders: Vec<Rider<J>>, database: Arc<Database>) {
    let each_alone =
        |riders: Vec<Rider<J>>| join_all(riders.into_iter().map(|rider| rider.go_alone(&database)));
    let mut sales = HashSet::default();
    let repeats = riders.extract_if(.., |rider| !sales.insert(rider.job.sale().clone())).collect();
    let share = async {
        let left = if riders.len() > 1 { J::together(riders, &database).await } else { riders };
        each_alone(left).await
    };
    join(share, each_alone(repeats)).await;
}
