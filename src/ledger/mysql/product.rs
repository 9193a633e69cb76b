//! Which database product a connection leads to, and whether it can hold a ledger.

use foldhash::HashMap;

use super::Connection;
use crate::{
    ledger::{
        fault::{Fault, Result},
        tables::{Row, Sql},
    },
    plumbing::version_numbers,
};

/// A SELECT would fail, since most servers have only some of these variables.
const VARIABLES: &str =
    "SHOW GLOBAL VARIABLES WHERE Variable_name IN ('version', 'version_comment',
    'wsrep_on', 'group_replication_group_name', 'group_replication_single_primary_mode',
    'group_replication_consistency')";

pub(super) struct Product {
    variables: HashMap<String, String>,
}

impl Product {
    pub async fn behind(db: &mut Connection) -> Result<Self> {
        let read =
            |row: &mut Row<'_>| Ok((row.text()?, row.optional_str()?.unwrap_or_default().into()));
        Ok(Self { variables: db.all(VARIABLES, &[], read).await?.into_iter().collect() })
    }

    pub fn is_mariadb(&self) -> bool {
        self.get("version").contains("MariaDB")
    }

    pub fn is_galera(&self) -> bool {
        self.get("wsrep_on") == "ON"
    }

    pub fn check_is_supported(&self) -> Result<()> {
        let version = self.get("version");
        // An operator can give TiDB any version.
        let cause: String = if version.contains("TiDB")
            || self.get("version_comment").contains("TiDB")
        {
            "it is TiDB, whose locks and CHECK constraints do not keep a sale from overselling; \
             use MariaDB or MySQL"
                .into()
        } else if self.is_multi_primary_group() {
            "it is in multi-primary Group Replication, where a member can answer without the \
             latest orders; run SELECT group_replication_switch_to_single_primary_mode(), \
             and point every node at the primary"
                .into()
        } else if !self.is_recent_enough() {
            format!(
                "its version is {version}, and stockgate needs MariaDB 10.6 or MySQL 8.0.16, or later"
            )
        } else {
            return Ok(());
        };
        Err(Fault::permanent(cause))
    }

    /// Whether a new primary would answer before it has applied the old one's commits.
    pub fn answers_early_after_failover(&self) -> bool {
        self.get("group_replication_consistency") == "EVENTUAL"
    }

    fn is_multi_primary_group(&self) -> bool {
        !self.get("group_replication_group_name").is_empty()
            && self.get("group_replication_single_primary_mode") == "OFF"
    }

    fn is_recent_enough(&self) -> bool {
        let oldest = if self.is_mariadb() { [10, 6, 0] } else { [8, 0, 16] };
        version_numbers(self.get("version")).ge(oldest)
    }

    fn get(&self, name: &str) -> &str {
        self.variables.get(name).map_or("", String::as_str)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(variables: &[(&str, &str)]) -> Option<String> {
        let variables =
            variables.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        Product { variables }.check_is_supported().err().map(|fault| fault.to_string())
    }

    #[test]
    fn servers_that_are_too_old_are_refused() {
        for (version, is_fit) in [
            ("10.6.0-MariaDB", true),
            ("10.11.19-MariaDB-0+deb12u1-log", true),
            ("11.4.2-MariaDB", true),
            ("10.5.27-MariaDB", false),
            ("8.0.16", true),
            ("8.0.36-28", true),
            ("8.4.0-commercial", true),
            ("9.6.0", true),
            ("8.0.9-rc-log", false),
            ("8.0.15", false),
            ("5.7.44-log", false),
            ("unknown", false),
        ] {
            assert_eq!(refusal(&[("version", version)]).is_none(), is_fit, "{version}");
        }
    }

    #[test]
    fn tidb_is_refused_by_name_whatever_version_it_gives() {
        let comment = "TiDB Server (Apache License 2.0) Community Edition, MySQL 8.0 compatible";
        for (version, comment) in [("8.0.11-TiDB-v8.5.0", ""), ("8.4.0", comment)] {
            let said = refusal(&[("version", version), ("version_comment", comment)]);
            assert!(said.unwrap().starts_with("it is TiDB"));
        }
    }

    #[test]
    fn group_replication_needs_a_single_primary() {
        let of_group = |name, is_single| {
            refusal(&[
                ("version", "8.4.0"),
                ("group_replication_group_name", name),
                ("group_replication_single_primary_mode", is_single),
            ])
        };
        let name = "8a94f357-aab4-11df-86ab-c80aa9429562";
        assert!(of_group(name, "OFF").unwrap().contains("multi-primary Group Replication"));
        assert_eq!([of_group(name, "ON"), of_group("", "OFF")], [None, None]);
    }
}
