//! `cargo bench`: the release binary under four loads, as ratios within one run.

mod support;

use anyhow::{Result, ensure};
use indicatif::ProgressBar;
use stockgate::bench::Report;
use support::{CROWD, Node, PLENTY};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    // On the project's disk: the system's temporary folder may be in memory.
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let database = format!("sqlite://{}/bench.db", folder.path().display());
    let node = &Node::start(&[("STOCKGATE_DATABASE", &database)])?;

    let lone = rush(node, "lone", PLENTY, 5000, 1).await?;
    let scarce = rush(node, "scarce", 1000, 200_000, CROWD).await?;
    let fresh = rush(node, "hot", PLENTY, 200_000, CROWD).await?;
    rush(node, "hot", PLENTY, 800_000, CROWD).await?;
    let aged = rush(node, "hot", PLENTY, 200_000, CROWD).await?;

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
    node: &Node,
    sale: &str,
    stock: u64,
    buyers: u64,
    connections: usize,
) -> Result<Report> {
    let rush = node.rush(sale, buyers, connections);
    rush.put_sale(stock).await?;
    let report = rush.run(&ProgressBar::hidden()).await?;
    ensure!(report.winners.len() as u64 == stock.min(buyers), "{sale}: {:?}", report.refusals);
    Ok(report)
}
