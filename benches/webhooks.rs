//! `STOCKGATE_SCRATCH_DATABASE=URL cargo bench --bench webhooks`: how fast a backlog drains, and what a
//! failing shop costs the selling. Give it an empty SQLite or MySQL database.

mod support;

use std::{
    convert::Infallible,
    time::{Duration, Instant},
};

use anyhow::Result;
use hyper::{Response, StatusCode, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use indicatif::ProgressBar;
use serde_json::Value;
use stockgate::{
    bench::{self, Load, Node},
    client::Operator,
    domain::SaleId,
};
use support::{CROWD, start, variable};
use tokio::net::TcpListener;
use uuid::Uuid;

const BACKLOG: u32 = 200_000;
const ROUNDS: usize = 7;
const SECRET: &str = "whsec_dGhlIHNlY3JldCBvZiB0aGUgYmVuY2htYXJr";

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let database = &variable("STOCKGATE_SCRATCH_DATABASE")?;
    drain(database).await?;

    let ((_, closed), (_never_accepts, silent)) = (listen().await?, listen().await?);
    let mut shops = [
        ("refuses", closed),
        ("never answers", silent),
        ("answers 502", shop(StatusCode::BAD_GATEWAY).await?),
        ("answers 500", shop(StatusCode::INTERNAL_SERVER_ERROR).await?),
        ("answers 204", shop(StatusCode::NO_CONTENT).await?),
    ]
    .map(|(name, url)| (name, url, Vec::new()));
    for _ in 0..ROUNDS {
        let (_, without) = sell(database, "", 60_000).await?;
        for (_, url, ratios) in &mut shops {
            ratios.push(sell(database, url, 60_000).await?.1 / without);
        }
    }
    for (name, _, mut ratios) in shops {
        ratios.sort_by(f64::total_cmp);
        println!("{name:<16}{:.2} of the rate with no webhooks", ratios[ROUNDS / 2]);
    }
    Ok(())
}

async fn drain(database: &str) -> Result<()> {
    let (sale, sold) = sell(database, "", BACKLOG.into()).await?;
    let sender = node(database, &shop(StatusCode::NO_CONTENT).await?).await?;
    let (operator, started) = (Operator::new(sender.target.clone())?, Instant::now());
    loop {
        let owed: Value = operator.get(&[sale.as_str(), "webhooks"]).await?;
        if owed["waiting"] == 0 && owed["retrying"] == 0 {
            break;
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    let drained = f64::from(BACKLOG) / started.elapsed().as_secs_f64();
    println!("{drained:.0} webhooks a second: {:.2} of the rate of selling\n", drained / sold);
    sender.stop().await
}

/// Starts a node. It sends no webhooks if `shop` is empty.
async fn node(database: &str, shop: &str) -> Result<Node> {
    let hooks = [("STOCKGATE_WEBHOOK_URL", shop), ("STOCKGATE_WEBHOOK_SECRET", SECRET)];
    start("", &[&hooks[..], &[("STOCKGATE_DATABASE", database)]].concat()).await
}

/// Returns the sale and its orders a second. A `Rehearsal` would not do, because it mutes webhooks.
async fn sell(database: &str, shop: &str, buyers: u64) -> Result<(SaleId, f64)> {
    let node = node(database, shop).await?;
    let (targets, sales) = ([node.target.clone()], [Uuid::new_v4().to_string().parse()?]);
    let load = Load { buyers, stock: buyers, ..CROWD };
    Operator::new(node.target.clone())?.create(&sales[0], &load.terms()?).await?;
    let tally = bench::rush(&targets, &sales, load, &ProgressBar::hidden()).await?;
    node.stop().await?;
    let [sale] = sales;
    Ok((sale, tally.answers_per_second()))
}

async fn listen() -> Result<(TcpListener, String)> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}/", listener.local_addr()?);
    Ok((listener, url))
}

/// Starts a mock shop that answers at once, and returns its URL.
async fn shop(status: StatusCode) -> Result<String> {
    let (listener, url) = listen().await?;
    let answer = service_fn(move |_| async move {
        let mut answer = Response::new(String::new());
        *answer.status_mut() = status;
        Ok::<_, Infallible>(answer)
    });
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), answer));
        }
    });
    Ok(url)
}
