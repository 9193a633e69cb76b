//! The rows of `stockgate_receipts`. `server::durability` says what they are for.

use jiff::Timestamp;
use uuid::Uuid;

use super::Connection;
use crate::ledger::{
    fault::{FaultKind, Result},
    tables::{Sql, Value},
};

const INSERT: &str = "INSERT INTO stockgate_receipts VALUES";

#[derive(Clone, Copy)]
pub struct Receipt {
    issued_at: Timestamp,
    token: Uuid,
}

impl Receipt {
    pub fn new(now: Timestamp) -> Self {
        Self { issued_at: now, token: Uuid::new_v4() }
    }

    /// A second row, which says that this receipt was not stored by its own transaction.
    fn void_mark(self) -> Self {
        Self { token: Uuid::from_u128(!self.token.as_u128()), ..self }
    }

    fn row(self) -> String {
        format!("({}, x'{}')", Value::Time(self.issued_at), self.token.simple())
    }
}

impl Connection {
    pub fn add_receipt(&mut self, receipt: Receipt) {
        self.script.add(format!("{INSERT} {}", receipt.row()));
    }

    /// Stores the receipt, marked as void, unless it is there. Returns whether it stored it.
    pub async fn void_receipt(&mut self, receipt: Receipt) -> Result<bool> {
        let insert = format!("{INSERT} {},{}", receipt.row(), receipt.void_mark().row());
        match self.write_alone(insert).await {
            Err(fault) if fault.kind == FaultKind::DuplicateKey => Ok(false),
            stored => stored.map(|_| true),
        }
    }

    pub async fn is_void(&mut self, receipt: Receipt) -> Result<bool> {
        let select = format!(
            "SELECT 1 FROM stockgate_receipts WHERE issued_at = CAST(? AS DATETIME(6)) AND token = x'{}'",
            receipt.void_mark().token.simple()
        );
        Ok(!self.all(&select, &[receipt.issued_at.into()], |_| Ok(())).await?.is_empty())
    }

    /// Puts all commits so far on disk. InnoDB has one log, so any write of our own does that.
    pub async fn sync(&mut self) -> Result<()> {
        self.write_alone(any_write()).await.map(drop)
    }

    pub fn sync_at_commit(&mut self) {
        self.script.add(any_write());
    }
}

fn any_write() -> String {
    format!("{INSERT} (UTC_TIMESTAMP(6), x'{}')", Uuid::new_v4().simple())
}
