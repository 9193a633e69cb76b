//! Which ledger a URL names.

use std::{path::PathBuf, sync::Arc};

use super::{
    Ledger,
    mysql::Address,
    server::{self, Guard, ServerLedger},
    sqlite::SqliteLedger,
};

#[derive(Clone)]
pub enum Location {
    Sqlite(PathBuf),
    Mysql(server::Settings),
}

impl Location {
    /// The error never repeats the URL, which may hold a password.
    pub fn parse(url: &str) -> Result<Self, String> {
        match url.split_once("://") {
            Some(("sqlite", ":memory:")) => {
                Err("must be a file: orders kept in memory would be lost".into())
            }
            Some(("sqlite", path)) if path.contains('?') => {
                Err("takes a path and no ?options".into())
            }
            Some(("sqlite", path)) if !path.is_empty() => Ok(Self::Sqlite(path.into())),
            Some((scheme, _)) if scheme.trim_start() == "mysql" => {
                Ok(Self::Mysql(server::Settings {
                    address: Address::parse(url)?,
                    guard: Guard::default(),
                    allow_unsynced_commits: false,
                    redis: None,
                }))
            }
            _ => Err("must be sqlite://PATH or mysql://USER:PASSWORD@HOST:PORT/DATABASE".into()),
        }
    }

    /// Makes or migrates the tables.
    pub async fn open(&self) -> anyhow::Result<Arc<dyn Ledger>> {
        Ok(match self {
            Self::Sqlite(path) => Arc::new(SqliteLedger::open(path)?),
            Self::Mysql(settings) => Arc::new(ServerLedger::open(settings.clone()).await?),
        })
    }
}
