//! Compares line-ups of nodes on one MySQL, as ratios within one run.

use std::{env, time::Instant};

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;
use stockgate::bench::Rush;
use tokio::task::JoinSet;
use uuid::Uuid;

use crate::support::{CROWD, Node};

const BUYERS: u32 = 60_000;
/// Every line-up runs once in each round, so that a slow minute hits them all.
const ROUNDS: usize = 7;

pub struct LineUp {
    pub name: &'static str,
    /// The variables of each node, besides its database.
    pub nodes: Vec<Vec<(&'static str, String)>>,
}

/// One item, with a limit of one for each buyer.
#[derive(Clone, Copy)]
pub struct Load {
    pub stock: u64,
    pub name_buyer: fn(u64) -> String,
}

/// Prints a table, whose ratios are to the first line-up.
pub async fn compare(line_ups: &[LineUp], load: Load) -> Result<()> {
    let database = env::var("STOCKGATE_DATABASE").context("set STOCKGATE_DATABASE to mysql://…")?;
    let mut runs = vec![vec![]; line_ups.len()];
    for _ in 0..ROUNDS {
        for (line_up, runs) in line_ups.iter().zip(&mut runs) {
            runs.push(run(&database, line_up, load).await?);
        }
    }

    println!(
        "{:<18}{:>6}{:>11}{:>8}{:>8}{:>10}",
        "", "nodes", "answers/s", "ratio", "share", "p99 ms"
    );
    for (line_up, own) in line_ups.iter().zip(&runs) {
        println!(
            "{:<18}{:>6}{:>11.0}{:>8.2}{:>8.2}{:>10.0}",
            line_up.name,
            line_up.nodes.len(),
            median(own.iter().map(|run| run.rate)),
            median(own.iter().zip(&runs[0]).map(|(run, base)| run.rate / base.rate)),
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
async fn run(database: &str, line_up: &LineUp, Load { stock, name_buyer }: Load) -> Result<Run> {
    let start = |own: &Vec<(&str, String)>| {
        let own = own.iter().map(|(name, value)| (*name, value.as_str()));
        Node::start(&own.chain([("STOCKGATE_DATABASE", database)]).collect::<Vec<_>>())
    };
    let nodes = line_up.nodes.iter().map(start).collect::<Result<Vec<_>>>()?;
    let (sale, buyers) =
        (format!("bench-{}", Uuid::new_v4()), u64::from(BUYERS) / nodes.len() as u64);
    let rushes: Vec<_> = nodes
        .iter()
        .map(|node| Rush { name_buyer, ..node.rush(&sale, buyers, CROWD / nodes.len()) })
        .collect();
    rushes[0].put_sale(stock).await?;

    let started = Instant::now();
    let crowds: JoinSet<_> =
        rushes.into_iter().map(|rush| async { rush.run(&ProgressBar::hidden()).await }).collect();
    let reports = crowds.join_all().await.into_iter().collect::<Result<Vec<_>>>()?;
    let rate = f64::from(BUYERS) / started.elapsed().as_secs_f64();
    let mut refusals = reports.iter().flat_map(|report| report.refusals.keys());
    let is_final = |code: &String| code == "sold_out" || code == "limit_exceeded";
    ensure!(refusals.all(is_final), "{} left an order undecided", line_up.name);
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
