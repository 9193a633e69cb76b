//! Connections for reads that would otherwise hold up the writer.

use std::sync::Arc;

use parking_lot::Mutex;
use rusqlite::Connection;
use tokio::sync::Semaphore;

use super::{errors::FileError, file::LedgerFile, sql::run_now};
use crate::ledger::{LedgerError, Result, fault};

pub(super) struct Readers {
    idle: Arc<Mutex<Vec<Connection>>>,
    permits: Arc<Semaphore>,
    count: u32,
}

impl Readers {
    pub fn open(file: &LedgerFile, count: u32) -> Result<Self, FileError> {
        let connections = (0..count).map(|_| file.reader()).collect::<Result<Vec<_>, _>>()?;
        let permits = Arc::new(Semaphore::new(connections.len()));
        Ok(Self { idle: Arc::new(Mutex::new(connections)), permits, count })
    }

    /// Runs `read` on one snapshot.
    pub async fn read<T: Send + 'static>(
        &self,
        read: impl AsyncFnOnce(&mut &Connection) -> fault::Result<T> + Send + 'static,
    ) -> Result<T> {
        let permit =
            self.permits.clone().acquire_owned().await.map_err(|_| LedgerError::closed())?;
        let idle = self.idle.clone();
        let reading = tokio::task::spawn_blocking(move || {
            let mut db = idle.lock().pop().expect("there is a connection for each permit");
            let found = db.transaction().map(|snapshot| run_now(read(&mut &*snapshot)));
            idle.lock().push(db);
            drop(permit);
            Ok(found??)
        });
        reading.await.map_err(|_| LedgerError::closed())?
    }

    /// Waits for the reads that are under way.
    pub async fn close(&self) {
        let _every_permit = self.permits.acquire_many(self.count).await;
        self.permits.close();
        self.idle.lock().clear();
    }
}
