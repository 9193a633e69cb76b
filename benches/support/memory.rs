//! A node's memory use, as Linux reports it.

use std::fs;

use anyhow::{Context, Result};
use stockgate::bench::Node;

pub fn peak_megabytes(node: &Node) -> Result<u64> {
    let id = node.process.id().context("the node has stopped")?;
    let status = fs::read_to_string(format!("/proc/{id}/status"))?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("no VmHWM")?;
    Ok(peak.trim_end_matches("kB").trim().parse::<u64>()? / 1024)
}
