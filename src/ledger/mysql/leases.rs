//! The rows of `stockgate_leases`. A lease gives one node a job, until the node stops renewing it.
//!
//! A row's primary key holds across the members of a cluster, where a lock would not be seen.

use std::time::Duration;

use uuid::Uuid;

use super::Connection;
use crate::ledger::{fault::Result, tables::Sql};

pub(super) const TABLE: &str = "CREATE TABLE IF NOT EXISTS stockgate_leases (
    name VARBINARY(64) NOT NULL PRIMARY KEY, holder BINARY(16) NOT NULL, expires_at DATETIME(6) NOT NULL
) ENGINE = InnoDB";

/// A lease ends this long after its last renewal, by the server's clock.
const END: &str = "UTC_TIMESTAMP(6) + INTERVAL 3 SECOND";

#[derive(Clone)]
pub struct Lease {
    /// stockgate chooses this name, so it needs no escaping.
    pub name: String,
    pub holder: Uuid,
}

impl Lease {
    pub const RENEW_AFTER: Duration = Duration::from_secs(1);

    fn is_held(&self) -> String {
        format!("name = '{}' AND holder = x'{}'", self.name, self.holder.simple())
    }
}

impl Connection {
    /// Returns whether `lease.holder` has the lease now. Safe to repeat.
    pub async fn acquire_lease(&mut self, lease: &Lease) -> Result<bool> {
        let (name, holder) = (&lease.name, format!("x'{}'", lease.holder.simple()));
        // A lease that ends too far ahead was made before the clock was set back. The second
        // assignment sees the result of the first.
        let upsert = format!(
            "INSERT INTO stockgate_leases VALUES ('{name}', {holder}, {END}) ON DUPLICATE KEY UPDATE
             holder = IF(expires_at BETWEEN UTC_TIMESTAMP(6) AND {END} + INTERVAL 3 SECOND, holder, {holder}),
             expires_at = IF(holder = {holder}, {END}, expires_at)"
        );
        self.add_writes([upsert]);
        let select = format!("SELECT 1 FROM stockgate_leases WHERE {}", lease.is_held());
        Ok(!self.all(&select, &[], |_| Ok(())).await?.is_empty())
    }

    /// Makes the open write fail as a conflict if another node has taken the lease.
    pub fn renew_lease(&mut self, lease: &Lease) {
        let update =
            format!("UPDATE stockgate_leases SET expires_at = {END} WHERE {}", lease.is_held());
        self.script.must_match(1, |script| script.add(update));
    }

    pub async fn release_lease(&mut self, lease: Lease) -> Result<()> {
        self.write_alone(format!("DELETE FROM stockgate_leases WHERE {}", lease.is_held()))
            .await
            .map(drop)
    }
}
