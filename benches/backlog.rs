//! `STOCKGATE_SCRATCH_DATABASE=mysql://… STOCKGATE_REDIS=redis://… cargo bench --bench backlog`: a million
//! tickets pile up in each queue, and must then be decided in order. Give it a scratch database.

#[path = "support/memory.rs"]
mod memory;
mod support;

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use hyper::{Request, StatusCode};
use memory::peak_megabytes;
use mysql_async::{Conn, prelude::Queryable};
use serde_json::{Value, json};
use stockgate::{
    bench::{Rehearsal, SKU},
    client::{Connector, Operator, Target},
    domain::SaleId,
};
use support::{CROWD, start, variable};
use tokio::task::JoinSet;
use uuid::Uuid;

const TICKETS: u32 = 1_000_000;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let (mysql, redis) = (variable("STOCKGATE_SCRATCH_DATABASE")?, variable("STOCKGATE_REDIS")?);
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let sqlite = format!("sqlite://{}/bench.db", folder.path().display());

    println!(
        "{:<16}{:>10}{:>11}{:>8}{:>10}{:>12}",
        "", "taken/s", "decided/s", "ratio", "MB full", "MB drained"
    );
    for (name, database, queue) in [
        ("sql, SQLite", &sqlite, "sql"),
        ("sql, MySQL", &mysql, "sql"),
        ("redis, MySQL", &mysql, "redis"),
    ] {
        let variables = [("STOCKGATE_DATABASE", &**database), ("STOCKGATE_REDIS", &redis)];
        let node = start(&format!("--queue {queue}"), &variables).await?;
        let (operator, rehearsal) = (Operator::new(node.target.clone())?, Rehearsal::new(CROWD));
        rehearsal.open(&operator).await?;
        let sale = &rehearsal.sales[0];

        let (block, started) = (OrderBlock::start(database, sale).await?, Instant::now());
        let ids = fill_queue(&node.target, sale).await?;
        let (taken, full) = (per_second(started), peak_megabytes(&node)?);

        block.end().await?;
        let started = Instant::now();
        while operator.activity(sale).await?.tickets() > 0 {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        let (decided, drained) = (per_second(started), peak_megabytes(&node)?);

        check_order(&operator, sale, &ids).await?;
        println!(
            "{name:<16}{taken:>10.0}{decided:>11.0}{:>8.2}{full:>10}{drained:>12}",
            decided / taken
        );
    }
    Ok(())
}

/// Stops the ledger from storing orders while it still stores tickets, so that the queue fills.
enum OrderBlock {
    Trigger(rusqlite::Connection),
    Lock(Conn),
}

impl OrderBlock {
    async fn start(database: &str, sale: &SaleId) -> Result<Self> {
        if let Some(file) = database.strip_prefix("sqlite://") {
            let db = rusqlite::Connection::open(file)?;
            db.execute_batch(
                "CREATE TRIGGER block_orders BEFORE INSERT ON stockgate_orders
                 BEGIN SELECT RAISE(ABORT, 'the benchmark is filling the queue'); END",
            )?;
            return Ok(Self::Trigger(db));
        }
        let mut db = Conn::from_url(database).await?;
        db.query_drop(format!(
            "BEGIN; SELECT 1 FROM stockgate_sales WHERE id = '{sale}' FOR UPDATE"
        ))
        .await?;
        Ok(Self::Lock(db))
    }

    async fn end(self) -> Result<()> {
        match self {
            Self::Trigger(db) => Ok(db.execute_batch("DROP TRIGGER block_orders")?),
            Self::Lock(db) => Ok(db.disconnect().await?),
        }
    }
}

/// Fills the queue. Returns the order ids, sorted by their positions in it.
async fn fill_queue(target: &Target, sale: &SaleId) -> Result<Vec<Uuid>> {
    let (connector, mut crowd) = (Connector::new(target)?, JoinSet::new());
    for _ in 0..CROWD.connections {
        let (mut client, orders) =
            (connector.connect().await?, connector.uri_of(&[sale.as_str(), "orders"])?);
        crowd.spawn(async move {
            let mut places = Vec::new();
            for _ in 0..TICKETS as usize / CROWD.connections {
                let (id, buyer) = (Uuid::new_v4(), Uuid::new_v4().to_string());
                let order = json!({"id": id.to_string(), "buyer": buyer, "items": [{"sku": SKU}]});
                let request = Request::post(&orders).header("prefer", "respond-async");
                let answer = client.send(request.body(order.to_string())?).await?;
                ensure!(answer.status() == StatusCode::ACCEPTED, "{:?}", answer.body());
                places.push((
                    serde_json::from_slice::<Value>(answer.body())?["position"].as_u64(),
                    id,
                ));
            }
            Ok(places)
        });
    }
    let mut places = crowd.join_all().await.into_iter().collect::<Result<Vec<_>>>()?.concat();
    places.sort_unstable();
    Ok(places.into_iter().map(|(_, id)| id).collect())
}

async fn check_order(operator: &Operator, sale: &SaleId, ids: &[Uuid]) -> Result<()> {
    let mut expected = ids.iter().map(Uuid::to_string);
    let check = |order: Value| {
        ensure!(order["id"].as_str() == expected.next().as_deref(), "{order} is out of turn");
        Ok(())
    };
    operator.each(&[sale.as_str(), "orders"], &[("status", "confirmed")], check).await?;
    ensure!(expected.len() == 0, "{} tickets have no order", expected.len());
    Ok(())
}

fn per_second(started: Instant) -> f64 {
    f64::from(TICKETS) / started.elapsed().as_secs_f64()
}
