//! Knowing what is on disk.

use std::fmt::Display;

use foldhash::HashMap;
use jiff::Timestamp;
use parking_lot::Mutex;
use uuid::Uuid;

use super::{fault::Result, link::Link, literals::Time, rows::SaleRow, transaction::write_alone};

/// Far longer than any node goes on asking for one.
const KEPT_MINUTES: u32 = 5;
/// Forgetting them all costs each sale one sync.
const MAX_SALES: usize = 65_536;

/// Stored with a transaction, so that a node can learn whether that committed.
#[derive(Clone, Copy)]
pub(super) struct Receipt {
    issued_at: Time,
    token: Uuid,
}

impl Receipt {
    pub fn new(now: Timestamp) -> Self {
        Self { issued_at: Time(now), token: Uuid::new_v4() }
    }

    pub fn insert(self) -> String {
        insert(self.issued_at, self.token)
    }

    /// Whether its transaction committed. If it has not, then after this it never can.
    ///
    /// The receipt is stored here in the transaction's place, together with a mark that it is void.
    /// The primary key lets only one of the two have it, also across the members of a Galera
    /// cluster, where a lock would not be seen. The mark makes it safe to ask again.
    pub async fn settle(self, mut link: Link) -> Result<bool> {
        let void_mark = Uuid::from_u128(!self.token.as_u128());
        let void = format!("{},{}", self.insert(), row(self.issued_at, void_mark));
        match write_alone(&mut link, void).await {
            Ok(_) => return Ok(false),
            Err(fault) if fault.is_duplicate_key() => {}
            Err(fault) => return Err(fault),
        }
        let marks = format!(
            "SELECT 1 FROM stockgate_receipts
             WHERE issued_at = CAST({} AS DATETIME(6)) AND token = x'{}'",
            self.issued_at,
            void_mark.simple()
        );
        let has_committed = link.query(marks).await?.rows.is_empty();
        if has_committed {
            sync(&mut link).await?;
        }
        Ok(has_committed)
    }
}

fn insert(issued_at: impl Display, token: Uuid) -> String {
    format!("INSERT INTO stockgate_receipts VALUES {}", row(issued_at, token))
}

fn row(issued_at: impl Display, token: Uuid) -> String {
    format!("({issued_at}, x'{}')", token.simple())
}

/// Deletes up to `limit` old receipts.
pub(super) fn delete_old(limit: u64) -> String {
    format!(
        "DELETE FROM stockgate_receipts
         WHERE issued_at < UTC_TIMESTAMP(6) - INTERVAL {KEPT_MINUTES} MINUTE
         ORDER BY issued_at LIMIT {limit}"
    )
}

/// InnoDB has one log, so a commit of our own puts all earlier ones on disk. It locks no sale.
pub(super) async fn sync(link: &mut Link) -> Result<()> {
    write_alone(link, insert("UTC_TIMESTAMP(6)", Uuid::new_v4())).await.map(drop)
}

/// The latest version of each sale that this node knows to be on disk.
///
/// InnoDB shows a commit to other connections before it has synced it. An order that was read in
/// that moment could still be lost, so nobody may be told of it yet.
#[derive(Default)]
pub(super) struct Synced(Mutex<HashMap<i64, i64>>);

impl Synced {
    pub fn note(&self, SaleRow { key, version }: SaleRow) {
        let mut versions = self.0.lock();
        if versions.len() >= MAX_SALES {
            versions.clear();
        }
        let known = versions.entry(key).or_default();
        *known = version.max(*known);
    }

    /// Call on the connection that read `rows`, once its transaction has ended.
    pub async fn ensure(&self, link: &mut Link, rows: &[SaleRow]) -> Result<()> {
        let is_newer =
            |row: &SaleRow| self.0.lock().get(&row.key).is_none_or(|&known| known < row.version);
        if rows.iter().any(is_newer) {
            sync(link).await?;
            for &row in rows {
                self.note(row);
            }
        }
        Ok(())
    }
}
