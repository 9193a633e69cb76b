//! `STOCKGATE_DATABASE=mysql://… STOCKGATE_REDIS=redis://… cargo bench --bench gates`: two nodes with
//! no gate and with each, under three loads. Its sales stay, so give it a scratch database.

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
    let line_up = |name, gate: &str, segments: Option<u8>| {
        let mut node = vec![("STOCKGATE_REDIS", redis.clone()), ("STOCKGATE_GATE", gate.into())];
        node.extend(segments.map(|count| ("STOCKGATE_SEGMENTS", count.to_string())));
        LineUp { name, nodes: vec![node; 2] }
    };
    let line_ups = [
        line_up("no gate", "none", None),
        line_up("lua", "lua", None),
        line_up("watch", "watch", None),
        line_up("lua, 8 segments", "lua", Some(8)),
    ];

    let stranger = |_| Uuid::new_v4().to_string();
    let mostly_bots =
        |n| if n % 100 == 0 { Uuid::new_v4().to_string() } else { format!("bot{}", n % 100) };
    for (title, load) in [
        ("Plenty of stock", Load { stock: PLENTY, name_buyer: stranger }),
        ("A rush for 100 units", Load { stock: 100, name_buyer: stranger }),
        ("99 in 100 are past their limit", Load { stock: PLENTY, name_buyer: mostly_bots }),
    ] {
        println!("\n{title}");
        compare(&line_ups, load).await?;
    }
    Ok(())
}
