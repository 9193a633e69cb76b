//! The rows of `stockgate_receipts`. `server::durability` says what they are for.

use foldhash::HashSet;
use jiff::{SignedDuration, Timestamp};
use uuid::Uuid;

use super::{Connection, Fence};
use crate::ledger::{
    fault::{FaultKind, Result},
    tables::{Row, Sql, Value},
};

const INSERT: &str = "INSERT INTO stockgate_receipts VALUES";
/// A minute less than the age at which receipts are purged.
const SURELY_KEPT: SignedDuration = SignedDuration::from_mins(4);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Receipt {
    pub issued_at: Timestamp,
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
    /// Returns the receipt of that write.
    pub async fn sync(&mut self) -> Result<Receipt> {
        let receipt = Receipt::new(self.fence.as_ref().ok_or_else(Fence::fault)?.time());
        self.write_alone(format!("{INSERT} {}", receipt.row())).await.map(|_| receipt)
    }

    pub fn sync_at_commit(&mut self) {
        self.script.add(format!("{INSERT} (UTC_TIMESTAMP(6), x'{}')", Uuid::new_v4().simple()));
    }

    pub async fn missing_receipts(
        &mut self,
        mut receipts: HashSet<Receipt>,
    ) -> Result<HashSet<Receipt>> {
        let Some(since) = receipts.iter().map(|receipt| receipt.issued_at).min() else {
            return Ok(receipts);
        };
        // The table holds only minutes of receipts, so one scan beats thousands of lookups.
        let select = "SELECT issued_at, HEX(token) FROM stockgate_receipts
            WHERE issued_at >= CAST(? AS DATETIME(6))";
        let found = |row: &mut Row<'_>| {
            receipts.remove(&Receipt { issued_at: row.time()?, token: row.text()? });
            Ok(())
        };
        self.for_each(select, &[since.into()], found).await?;
        Ok(receipts)
    }

    /// No receipt that was issued at this time or later has been purged, if no purge has run since
    /// about `last_written_at`.
    pub async fn receipts_purged_before(
        &mut self,
        last_written_at: Timestamp,
    ) -> Result<Timestamp> {
        let select = "SELECT MIN(issued_at) + INTERVAL 1 MICROSECOND, UTC_TIMESTAMP(6) FROM stockgate_receipts";
        let (oldest, now) =
            self.one(select, &[], |row| Ok((row.optional_time()?, row.time()?))).await?;
        let by_age = now.min(last_written_at) - SURELY_KEPT;
        Ok(oldest.map_or(by_age, |oldest| oldest.min(by_age)))
    }
}
