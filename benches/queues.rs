//! `STOCKGATE_DATABASE=mysql://… STOCKGATE_REDIS=redis://… cargo bench --bench queues`: two nodes with
//! no queue and with each, whose buyers wait for their outcome. Its sales stay, so give it a scratch database.

mod line_ups;
mod support;

use std::env;

use anyhow::Context;
use line_ups::{LineUp, Load, compare};
use support::PLENTY;
use uuid::Uuid;

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let redis = env::var("STOCKGATE_REDIS").context("set STOCKGATE_REDIS to redis://…")?;
    let line_up = |name, queue: &str, gate: &str| {
        let node =
            [("STOCKGATE_REDIS", &*redis), ("STOCKGATE_QUEUE", queue), ("STOCKGATE_GATE", gate)];
        LineUp { name, nodes: vec![node.map(|(name, value)| (name, value.into())).into(); 2] }
    };
    let line_ups = [
        line_up("no queue", "none", "none"),
        line_up("sql", "sql", "none"),
        line_up("redis", "redis", "none"),
        line_up("redis, lua gate", "redis", "lua"),
    ];
    for (title, stock) in [("Plenty of stock", PLENTY), ("A rush for 100 units", 100)] {
        println!("\n{title}");
        compare(&line_ups, Load { stock, name_buyer: |_| Uuid::new_v4().to_string() }).await?;
    }
    Ok(())
}
