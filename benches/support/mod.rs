//! The release binary, and a crowd for it.

use std::{env, num::NonZero, path::Path};

use anyhow::{Context, Result};
use stockgate::bench::{Load, Node};

/// Every buyer wins.
pub const CROWD: Load = Load {
    buyers: 100_000,
    stock: 1_000_000_000,
    sales: NonZero::<u16>::MIN,
    connections: 1000,
    rate: None,
};

pub async fn start(flags: &str, variables: &[(&str, &str)]) -> Result<Node> {
    rlimit::increase_nofile_limit(u64::MAX)?;
    Node::start(Path::new(env!("CARGO_BIN_EXE_stockgate")), flags, variables).await
}

pub fn variable(name: &str) -> Result<String> {
    env::var(name).with_context(|| format!("set {name}"))
}
