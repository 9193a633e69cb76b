//! The release binary, and a crowd for it.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
};

use anyhow::{Context, Result};
use stockgate::{bench::Rush, client::Target};
use uuid::Uuid;

const KEY: &str = "benchmark";
pub const PLENTY: u64 = 1_000_000_000;
pub const CROWD: usize = 1000;

/// Killed when dropped.
pub struct Node {
    pub process: Child,
    pub target: Target,
}

impl Node {
    pub fn start(settings: &[(&str, &str)]) -> Result<Self> {
        rlimit::increase_nofile_limit(u64::MAX)?;
        let mut process = Command::new(env!("CARGO_BIN_EXE_stockgate"))
            .args(["serve", "--listen=127.0.0.1:0"])
            .env_clear()
            .env("STOCKGATE_ADMIN_KEY", KEY)
            .envs(settings.iter().copied())
            .stdout(Stdio::piped())
            .spawn()?;
        let mut welcome = String::new();
        BufReader::new(process.stdout.take().context("no output")?).read_line(&mut welcome)?;
        let (_, address) =
            welcome.trim().split_once("http://").context("the server did not start")?;
        Ok(Self { process, target: Target { address: address.parse()?, key: KEY.into() } })
    }

    pub fn rush(&self, sale: &str, buyers: u64, connections: usize) -> Rush {
        Rush {
            target: self.target.clone(),
            sale: sale.into(),
            sku: "a".into(),
            buyers,
            connections,
            name_buyer: |_| Uuid::new_v4().to_string(),
        }
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        let _already_gone = self.process.kill().and_then(|()| self.process.wait());
    }
}
