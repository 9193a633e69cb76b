//! `cargo bench`: the release binary under four loads, as ratios within one run.

use std::{
    io::{BufRead, BufReader},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;
use stockgate::{
    bench::{Report, Rush},
    client::Target,
};
use uuid::Uuid;

const KEY: &str = "benchmark";
const PLENTY: u64 = 1_000_000_000;
const CROWD: usize = 1000;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    rlimit::increase_nofile_limit(u64::MAX)?;
    // On the project's disk: the system's temporary folder may be in memory.
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let mut server = Command::new(env!("CARGO_BIN_EXE_stockgate"))
        .args(["serve", "--listen=127.0.0.1:0"])
        .current_dir(&folder)
        .env_clear()
        .env("STOCKGATE_ADMIN_KEY", KEY)
        .stdout(Stdio::piped())
        .spawn()?;
    let mut welcome = String::new();
    BufReader::new(server.stdout.take().context("no output")?).read_line(&mut welcome)?;
    let (_, address) = welcome.trim().split_once("http://").context("the server did not start")?;

    let measured = measure(&Target { address: address.parse()?, key: KEY.into() }).await;
    server.kill()?;
    server.wait()?;
    measured
}

async fn measure(target: &Target) -> Result<()> {
    let lone = rush(target, "lone", PLENTY, 5000, 1).await?;
    let scarce = rush(target, "scarce", 1000, 200_000, CROWD).await?;
    let fresh = rush(target, "hot", PLENTY, 200_000, CROWD).await?;
    rush(target, "hot", PLENTY, 800_000, CROWD).await?;
    let aged = rush(target, "hot", PLENTY, 200_000, CROWD).await?;

    println!("{:<28}{:>10}{:>10}{:>10}{:>10}", "load", "answers/s", "ratio", "median", "p99");
    for (load, report) in [
        ("a crowd, with stock", &fresh),
        ("the same, after a million", &aged),
        ("a crowd, sold out", &scarce),
        ("one buyer at a time", &lone),
    ] {
        let (rate, median, p99) =
            (report.answers_per_second(), report.latency(0.5), report.latency(0.99));
        let ratio = rate / fresh.answers_per_second();
        println!("{load:<28}{rate:>10.0}{ratio:>10.2}{median:>10.1?}{p99:>10.1?}");
    }
    Ok(())
}

async fn rush(
    target: &Target,
    sale: &str,
    stock: u64,
    buyers: u64,
    connections: usize,
) -> Result<Report> {
    let rush = Rush {
        target: target.clone(),
        sale: sale.into(),
        sku: "a".into(),
        buyers,
        connections,
        name_buyer: |_| Uuid::new_v4().to_string(),
    };
    rush.put_sale(stock).await?;
    let report = rush.run(&ProgressBar::hidden()).await?;
    ensure!(report.winners.len() as u64 == stock.min(buyers), "{sale}: {:?}", report.refusals);
    Ok(report)
}
