//! Connections for reads that would otherwise hold up the writer.

use std::sync::Arc;

use parking_lot::Mutex;
use rusqlite::Connection;
use tokio::sync::Semaphore;

use super::{columns::SaleKey, fault::Cause, file::LedgerFile, load};
use crate::{
    domain::{Sale, SaleId},
    ledger::{LedgerError, Result},
};

pub(super) struct Readers {
    idle: Arc<Mutex<Vec<Connection>>>,
    turns: Arc<Semaphore>,
    count: u32,
}

impl Readers {
    pub fn open(file: &LedgerFile, count: u32) -> Result<Self, Cause> {
        let connections = (0..count).map(|_| file.reader()).collect::<Result<Vec<_>, _>>()?;
        let turns = Arc::new(Semaphore::new(connections.len()));
        Ok(Self { idle: Arc::new(Mutex::new(connections)), turns, count })
    }

    /// Runs `read` on one snapshot.
    pub async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        let turn = self.turns.clone().acquire_owned().await.map_err(|_| LedgerError::closed())?;
        let idle = self.idle.clone();
        let reading = tokio::task::spawn_blocking(move || {
            let mut db = idle.lock().pop().expect("there is a connection for each turn");
            let found = db.transaction().and_then(|snapshot| read(&snapshot));
            idle.lock().push(db);
            drop(turn);
            Ok(found?)
        });
        reading.await.map_err(|_| LedgerError::closed())?
    }

    /// Runs `read` if the sale exists. It is given the sale without its items.
    pub async fn read_sale<T: Send + 'static>(
        &self,
        id: &SaleId,
        read: impl FnOnce(&Connection, SaleKey, Sale) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<Option<T>> {
        let id = id.clone();
        self.read(move |db| load::sale(db, &id)?.map(|(key, sale)| read(db, key, sale)).transpose())
            .await
    }

    /// Waits for the reads under way.
    pub async fn close(&self) {
        let _every_turn = self.turns.acquire_many(self.count).await;
        self.turns.close();
        self.idle.lock().clear();
    }
}
