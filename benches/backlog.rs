//! `STOCKGATE_DATABASE=mysql://… STOCKGATE_REDIS=redis://… cargo bench --bench backlog`: a million
//! tickets pile up in each queue, and must then be decided in order. Give it a scratch database.

mod support;

use std::{env, fs, time::Instant};

use anyhow::{Context, Result, ensure};
use hyper::{Method, Request, StatusCode};
use mysql_async::{Conn, prelude::Queryable};
use serde_json::{Value, json};
use stockgate::client::{Client, Target};
use support::{CROWD, Node, PLENTY};
use tokio::task::JoinSet;
use uuid::Uuid;

const TICKETS: u32 = 1_000_000;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let mysql = env::var("STOCKGATE_DATABASE").context("set STOCKGATE_DATABASE to mysql://…")?;
    let redis = env::var("STOCKGATE_REDIS").context("set STOCKGATE_REDIS to redis://…")?;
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
        let node = Node::start(&[
            ("STOCKGATE_DATABASE", database),
            ("STOCKGATE_REDIS", &redis),
            ("STOCKGATE_QUEUE", queue),
        ])?;
        let sale = format!("bench-{}", Uuid::new_v4());
        node.rush(&sale, 0, 0).put_sale(PLENTY).await?;
        let orders = format!("/v1/sales/{sale}/orders");

        let (dam, started) = (Dam::build(database, &sale).await?, Instant::now());
        let ids = line_up(&node.target, &orders).await?;
        let (taken, full) = (per_second(started), peak_megabytes(&node)?);

        dam.open().await?;
        let (mut client, started) = (Client::connect(&node.target).await?, Instant::now());
        let last = format!("{orders}/{}?wait=30", ids[ids.len() - 1]);
        while client.call::<Value>(Method::GET, &last, "").await?["status"] == "queued" {}
        let (decided, drained) = (per_second(started), peak_megabytes(&node)?);

        check_order(&mut client, &orders, &ids).await?;
        println!(
            "{name:<16}{taken:>10.0}{decided:>11.0}{:>8.2}{full:>10}{drained:>12}",
            decided / taken
        );
    }
    Ok(())
}

/// Keeps the ledger from storing orders, and not from storing tickets.
enum Dam {
    Trigger(rusqlite::Connection),
    Lock(Conn),
}

impl Dam {
    async fn build(database: &str, sale: &str) -> Result<Self> {
        if let Some(file) = database.strip_prefix("sqlite://") {
            let db = rusqlite::Connection::open(file)?;
            db.execute_batch(
                "CREATE TRIGGER dam BEFORE INSERT ON stockgate_orders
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

    async fn open(self) -> Result<()> {
        match self {
            Self::Trigger(db) => Ok(db.execute_batch("DROP TRIGGER dam")?),
            Self::Lock(db) => Ok(db.disconnect().await?),
        }
    }
}

/// Gives the ids by the position that each was told.
async fn line_up(target: &Target, orders: &str) -> Result<Vec<Uuid>> {
    let mut crowd = JoinSet::new();
    for _ in 0..CROWD {
        let (mut client, orders) = (Client::connect(target).await?, orders.to_owned());
        crowd.spawn(async move {
            let mut places = Vec::new();
            for _ in 0..TICKETS as usize / CROWD {
                let (id, buyer) = (Uuid::new_v4(), Uuid::new_v4().to_string());
                let order = json!({"id": id.to_string(), "buyer": buyer, "items": [{"sku": "a"}]});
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

async fn check_order(client: &mut Client, orders: &str, ids: &[Uuid]) -> Result<()> {
    let mut after = String::new();
    for expected in ids.chunks(1000) {
        let path = format!("{orders}?status=confirmed&limit=1000&after={after}");
        let page: Value = client.call(Method::GET, &path, "").await?;
        let found =
            page["orders"].as_array().context("no orders")?.iter().map(|order| &order["id"]);
        let expected: Vec<_> = expected.iter().map(Uuid::to_string).collect();
        ensure!(found.eq(&expected), "the orders after {after} are not those of their tickets");
        after = page["next"].as_str().unwrap_or_default().into();
    }
    Ok(())
}

fn per_second(started: Instant) -> f64 {
    f64::from(TICKETS) / started.elapsed().as_secs_f64()
}

fn peak_megabytes(node: &Node) -> Result<u64> {
    let status = fs::read_to_string(format!("/proc/{}/status", node.process.id()))?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("no VmHWM")?;
    Ok(peak.trim_end_matches("kB").trim().parse::<u64>()? / 1024)
}
