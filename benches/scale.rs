//! `cargo bench`: a million orders, 100 sales, 10,000 connections and overload, each as a ratio to one
//! fresh sale in the same run. It is on SQLite, unless `STOCKGATE_SCRATCH_DATABASE` names an empty MySQL database.

#[path = "support/memory.rs"]
mod memory;
mod support;

use std::{num::NonZero, time::Duration};

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;
use memory::peak_megabytes;
use mysql_async::{Conn, prelude::Queryable};
use stockgate::{
    bench::{self, Load, Node, Rehearsal, Tally},
    client::Operator,
};
use support::{CROWD, start, variable};

const ROUNDS: usize = 5;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    // The folder is on the project's disk, because the system's temporary folder may be in memory.
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let database = variable("STOCKGATE_SCRATCH_DATABASE")
        .unwrap_or_else(|_| format!("sqlite://{}/bench.db", folder.path().display()));
    let node = &start("", &[("STOCKGATE_DATABASE", &database)]).await?;
    println!("{:<30}{:>10}{:>7}{:>10}{:>10}", "", "answers/s", "ratio", "median", "p99");

    let hundred = 100.try_into()?;
    let mut loads = [
        ("one fresh sale", CROWD),
        ("100 sales", Load { sales: hundred, ..CROWD }),
        ("one sale, sold out", Load { stock: 100, ..CROWD }),
        ("100 sales, sold out", Load { stock: 1, sales: hundred, ..CROWD }),
        ("10,000 connections", Load { connections: 10_000, ..CROWD }),
        ("one buyer at a time", Load { buyers: 2000, connections: 1, ..CROWD }),
    ]
    .map(|(name, load)| (name, load, Vec::new()));
    // Every load runs once in each round, so that a slow minute affects them all.
    for _ in 0..ROUNDS {
        for (_, load, tallies) in &mut loads {
            tallies.push(rush(node, &open(node, *load).await?, *load).await?);
        }
    }
    let medians = loads.map(|(name, _, tallies)| (name, median(tallies)));
    let fresh = &medians[0].1;
    for (name, tally) in &medians {
        print(name, tally, fresh);
    }

    let (aged, mut tallies) = (open(node, CROWD).await?, Vec::new());
    rush(node, &aged, Load { buyers: 1_000_000, ..CROWD }).await?;
    for _ in 0..ROUNDS {
        tallies.push(rush(node, &aged, CROWD).await?);
    }
    print("a sale of a million orders", &median(tallies), fresh);
    println!("the node's peak memory: {} MB\n", peak_megabytes(node)?);
    overload(node, &database).await
}

/// Offers twice the node's best rate. Commits are slowed first, or this one thread could not send
/// so much.
async fn overload(node: &Node, database: &str) -> Result<()> {
    let (steady, surge) = (open(node, CROWD).await?, open(node, CROWD).await?);
    slow_commits(database).await?;
    let best = rush(node, &steady, Load { buyers: 30_000, connections: 3000, ..CROWD }).await?;
    print("slow commits, at their best", &best, &best);

    let rate = format!("{:.0}", 2.0 * best.answers_per_second()).parse::<NonZero<u32>>()?;
    let buyers = 30 * u64::from(rate.get());
    let twice = Load { buyers, connections: 15_000, rate: Some(rate), ..CROWD };
    let targets = [node.target.clone()];
    let tally = bench::rush(&targets, &surge.sales, twice, &ProgressBar::hidden()).await?;
    print("offered twice that, for 30 s", &tally, &best);
    let [median, p99] = [0.5, 0.99].map(|share| tally.undecided.of(share));
    println!("{:?}; the undecided heard in {median:.1?}, and 99% within {p99:.1?}", tally.outcomes);
    Ok(())
}

/// Makes each commit take about half a second longer.
async fn slow_commits(database: &str) -> Result<()> {
    let Some(file) = database.strip_prefix("sqlite://") else {
        let trigger =
            "CREATE TRIGGER slow AFTER UPDATE ON stockgate_sales FOR EACH ROW DO SLEEP(0.5)";
        return Ok(Conn::from_url(database).await?.query_drop(trigger).await?);
    };
    // SQLite cannot sleep, so it counts.
    let db = rusqlite::Connection::open(file)?;
    db.busy_timeout(Duration::from_secs(5))?;
    db.execute_batch(
        "CREATE VIEW count_up AS WITH RECURSIVE n(i) AS
             (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3000000) SELECT max(i) FROM n;
         CREATE TRIGGER slow AFTER UPDATE ON stockgate_items BEGIN SELECT * FROM count_up; END",
    )
    .context("cannot slow the commits")
}

async fn open(node: &Node, load: Load) -> Result<Rehearsal> {
    let rehearsal = Rehearsal::new(load);
    rehearsal.open(&Operator::new(node.target.clone())?).await?;
    Ok(rehearsal)
}

async fn rush(node: &Node, rehearsal: &Rehearsal, load: Load) -> Result<Tally> {
    let targets = [node.target.clone()];
    let tally = bench::rush(&targets, &rehearsal.sales, load, &ProgressBar::hidden()).await?;
    let winners = load.buyers.min(load.stock * u64::from(load.sales.get()));
    ensure!(tally.count("won") == winners && tally.undecided.count() == 0, "{:?}", tally.outcomes);
    Ok(tally)
}

fn median(mut tallies: Vec<Tally>) -> Tally {
    tallies.sort_by_key(|tally| tally.elapsed);
    tallies.swap_remove(tallies.len() / 2)
}

fn print(name: &str, tally: &Tally, base: &Tally) {
    let (rate, median, p99) =
        (tally.answers_per_second(), tally.decided.of(0.5), tally.decided.of(0.99));
    let ratio = rate / base.answers_per_second();
    println!("{name:<30}{rate:>10.0}{ratio:>7.2}{median:>10.1?}{p99:>10.1?}");
}
