//! `STOCKGATE_DATABASE=mysql://… cargo bench --bench guards`: one hot sale under each guard, on one
//! node and on several, as ratios within one run. Its sales stay, so give it a scratch database.

mod support;

use std::{env, time::Instant};

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;
use stockgate::ledger::mysql::Guard;
use support::{CROWD, Node, PLENTY};
use tokio::task::JoinSet;
use uuid::Uuid;

const BUYERS: u32 = 60_000;
/// Every line-up runs once in each round, so that a slow minute hits them all.
const ROUNDS: usize = 7;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let database = env::var("STOCKGATE_DATABASE").context("set STOCKGATE_DATABASE to mysql://…")?;
    let mut line_ups = vec![];
    for nodes in [1, 2, 4] {
        line_ups.extend(Guard::ALL.map(|guard| vec![guard; nodes]));
    }
    line_ups.push(Guard::ALL.to_vec());
    let base =
        line_ups.iter().position(|guards| *guards == [Guard::default()]).context("no base")?;

    let mut runs = vec![vec![]; line_ups.len()];
    for _ in 0..ROUNDS {
        for (guards, runs) in line_ups.iter().zip(&mut runs) {
            runs.push(run(&database, guards).await?);
        }
    }

    println!(
        "{:<14}{:>6}{:>10}{:>8}{:>8}{:>10}",
        "guard", "nodes", "orders/s", "ratio", "share", "p99 ms"
    );
    for (guards, own) in line_ups.iter().zip(&runs) {
        let is_mixed = guards.iter().any(|&guard| guard != guards[0]);
        println!(
            "{:<14}{:>6}{:>10.0}{:>8.2}{:>8.2}{:>10.0}",
            if is_mixed { "one of each" } else { guards[0].as_str() },
            guards.len(),
            median(own.iter().map(|run| run.rate)),
            median(own.iter().zip(&runs[base]).map(|(run, base)| run.rate / base.rate)),
            median(own.iter().map(|run| run.share)),
            median(own.iter().map(|run| run.p99_ms)),
        );
    }
    Ok(())
}

#[derive(Clone)]
struct Run {
    rate: f64,
    /// The median latency of the best served node, over that of the worst. 1 is fair.
    share: f64,
    /// Of the worst served node.
    p99_ms: f64,
}

/// The nodes split the crowd evenly.
async fn run(database: &str, guards: &[Guard]) -> Result<Run> {
    let start = |guard: &Guard| {
        Node::start(&[("STOCKGATE_DATABASE", database), ("STOCKGATE_GUARD", guard.as_str())])
    };
    let nodes = guards.iter().map(start).collect::<Result<Vec<_>>>()?;
    let (sale, buyers) =
        (format!("bench-{}", Uuid::new_v4()), u64::from(BUYERS) / nodes.len() as u64);
    let rushes: Vec<_> =
        nodes.iter().map(|node| node.rush(&sale, buyers, CROWD / nodes.len())).collect();
    rushes[0].put_sale(PLENTY).await?;

    let started = Instant::now();
    let crowds: JoinSet<_> =
        rushes.into_iter().map(|rush| async { rush.run(&ProgressBar::hidden()).await }).collect();
    let reports = crowds.join_all().await.into_iter().collect::<Result<Vec<_>>>()?;
    let rate = f64::from(BUYERS) / started.elapsed().as_secs_f64();
    ensure!(reports.iter().all(|report| report.refusals.is_empty()), "{guards:?} refused an order");
    let millis =
        |share| reports.iter().map(move |report| report.latency(share).as_secs_f64() * 1e3);
    let share = millis(0.5).fold(f64::MAX, f64::min) / millis(0.5).fold(0.0, f64::max);
    Ok(Run { rate, share, p99_ms: millis(0.99).fold(0.0, f64::max) })
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
