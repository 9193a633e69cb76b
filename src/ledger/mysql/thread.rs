//! The ledger's own thread. On the server's, each reply from the database would wait its turn
//! behind a crowd's sockets, with the sale's lock held.

use std::{io, sync::Arc, thread, time::Instant};

use tokio::{
    runtime::{Builder, Handle},
    sync::Semaphore,
    time::timeout_at,
};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::ledger::{LedgerError, Result};

/// It ends, with all that runs on it, when this is stopped or dropped.
pub(super) struct Thread {
    runtime: Handle,
    running: DropGuard,
}

/// Bounds the connections that one kind of work may use, so that no kind can crowd out another.
pub(super) struct Lane {
    seats: Arc<Semaphore>,
    width: u32,
}

impl Thread {
    pub fn start() -> io::Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let (handle, stop) = (runtime.handle().clone(), CancellationToken::new());
        let running = stop.clone().drop_guard();
        thread::Builder::new()
            .name("ledger".into())
            .spawn(move || runtime.block_on(stop.cancelled()))?;
        Ok(Self { runtime: handle, running })
    }

    /// The work starts at once, and goes on if the caller does not wait for it.
    pub fn run<T, F>(&self, work: F) -> impl Future<Output = Result<T>> + use<T, F>
    where
        T: Send + 'static,
        F: Future<Output = T> + Send + 'static,
    {
        let task = self.runtime.spawn(work);
        async { task.await.map_err(|_| LedgerError::closed()) }
    }

    pub async fn run_in<T: Send + 'static>(
        &self,
        lane: &Lane,
        deadline: Instant,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        let seat = timeout_at(deadline.into(), lane.seats.clone().acquire_owned()).await;
        let seat = seat.map_err(|_| LedgerError::TooSlow)?.map_err(|_| LedgerError::closed())?;
        self.run(async move {
            let _seat = seat;
            work.await
        })
        .await?
    }

    pub fn stop(&self) {
        self.running.token().cancel();
    }
}

impl Lane {
    pub fn new(width: u16) -> Self {
        Self { seats: Arc::new(Semaphore::new(width.into())), width: width.into() }
    }

    /// Waits for the work in hand, and takes no more.
    pub async fn close(&self) {
        let _all_seats = self.seats.acquire_many(self.width).await;
        self.seats.close();
    }
}
