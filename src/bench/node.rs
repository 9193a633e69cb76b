//! A server in a child process, on a free local port.

use std::{
    env,
    io::{Read, Seek},
    path::Path,
    process::Stdio,
};

use anyhow::{Context, Result, bail};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};
use uuid::Uuid;

use crate::client::Target;

/// Dropping a node kills its process.
pub struct Node {
    pub target: Target,
    pub process: Child,
}

impl Node {
    /// Starts a node with `variables`. It inherits none of this process's `STOCKGATE_` variables.
    pub async fn start(program: &Path, flags: &str, variables: &[(&str, &str)]) -> Result<Self> {
        let (key, mut log) = (Uuid::new_v4().to_string(), tempfile::tempfile()?);
        let inherited =
            env::vars_os().filter(|(name, _)| !name.as_encoded_bytes().starts_with(b"STOCKGATE_"));
        let mut process = Command::new(program)
            .args(["serve", "--listen=127.0.0.1:0"])
            .args(flags.split_whitespace())
            .env_clear()
            .envs(inherited)
            .envs(variables.iter().copied())
            .env("STOCKGATE_ADMIN_KEY", &key)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(log.try_clone()?)
            .kill_on_drop(true)
            .spawn()?;
        let mut banner = BufReader::new(process.stdout.take().context("it is piped")?).lines();
        let banner = banner.next_line().await?.unwrap_or_default();
        if let Some(at) = banner.find("http://") {
            return Ok(Self { target: Target { url: banner[at..].parse()?, key }, process });
        }
        process.wait().await?;
        let mut said = String::new();
        log.rewind().and_then(|()| log.read_to_string(&mut said))?;
        let last = said.lines().last().unwrap_or("the node stopped without a word");
        bail!("{}", last.trim_start_matches("stockgate: "))
    }

    /// Kills the node and waits for it to exit, which releases its lock on the ledger.
    pub async fn stop(mut self) -> Result<()> {
        Ok(self.process.kill().await?)
    }
}
