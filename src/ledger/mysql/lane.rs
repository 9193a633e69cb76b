//! Bounds the connections that one kind of work may use, so that no kind can crowd out another.

use std::{sync::Arc, time::Instant};

use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::timeout_at,
};

use crate::{
    ledger::{LedgerError, Result},
    plumbing::IoThread,
};

pub(super) struct Lane {
    seats: Arc<Semaphore>,
    width: u32,
}

impl Lane {
    pub fn new(width: u16) -> Self {
        Self { seats: Arc::new(Semaphore::new(width.into())), width: width.into() }
    }

    pub async fn run<T: Send + 'static>(
        &self,
        thread: &IoThread,
        deadline: Instant,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        let seat = self.seat(deadline).await?;
        let seated = thread.run(async move {
            let _seat = seat;
            work.await
        });
        seated.await.map_err(|_| LedgerError::closed())?
    }

    pub async fn seat(&self, deadline: Instant) -> Result<OwnedSemaphorePermit> {
        let seat = timeout_at(deadline.into(), self.seats.clone().acquire_owned()).await;
        seat.map_err(|_| LedgerError::TooSlow)?.map_err(|_| LedgerError::closed())
    }

    /// Waits for the work in hand, and takes no more.
    pub async fn close(&self) {
        let _all_seats = self.seats.acquire_many(self.width).await;
        self.seats.close();
    }
}
