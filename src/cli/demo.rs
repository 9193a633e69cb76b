//! `stockgate demo`

use std::{
    io::{self, Write},
    net::Ipv4Addr,
};

use anyhow::{Result, anyhow, ensure};
use clap::value_parser;
use indicatif::{HumanCount, ProgressBar, ProgressStyle};
use serde::Deserialize;
use tokio::{runtime, task};

use super::{
    credentials,
    node::{self, Node},
    process,
};
use crate::{
    admission,
    bench::{Report, Rush},
    client::{Operator, Target},
    domain::Units,
    http::{self, Keys},
    ledger::Location,
};

const SALE: &str = "demo";
const SKU: &str = "runner-42";
const MAX_BUYERS: u64 = 1_000_000_000;
const WINNERS_SHOWN: usize = 100;

#[derive(clap::Args)]
pub(super) struct Flags {
    /// How many buyers want one unit each
    #[arg(long, default_value_t = 100_000, value_parser = value_parser!(u64).range(1..=MAX_BUYERS))]
    buyers: u64,

    /// How many units there are
    #[arg(long, default_value_t = 100)]
    #[arg(value_parser = value_parser!(u64).range(..=Units::MAX.0.unsigned_abs()))]
    stock: u64,

    /// How many buyers ask at the same moment
    #[arg(long, default_value_t = 1000, value_parser = value_parser!(u16).range(1..))]
    connections: u16,
}

#[derive(Deserialize)]
struct Order {
    buyer: String,
}

pub(super) async fn run(flags: Flags) -> Result<()> {
    // Both ends of every connection are in this process.
    let sockets = process::make_room_for_sockets()? / 2;
    let connections = usize::from(flags.connections).min(sockets - 1).min(flags.buyers.try_into()?);
    let interrupted = process::stop_signal()?;

    let folder = tempfile::Builder::new().prefix("stockgate-demo-").tempdir()?;
    let ledger = Location::Sqlite(folder.path().join("demo.db")).open().await?;
    let listener = http::listen((Ipv4Addr::LOCALHOST, 0).into())?;
    let target = Target { address: listener.local_addr()?, key: credentials::new_key() };
    let settings = node::Settings {
        front: admission::Settings::default(),
        keys: Keys::new(&target.key, None, None),
        origins: Vec::new(),
        webhooks: None,
        max_connections: sockets,
    };
    let node = Node::start(listener, ledger, settings)?;

    // The buyers get a thread of their own, so that the figures are the server's.
    let crowd = runtime::Builder::new_current_thread().enable_all().build()?;
    let showing = task::spawn_blocking(move || {
        crowd.block_on(async {
            tokio::select! {
                shown = show(&flags, connections, target) => shown,
                () = interrupted => Err(anyhow!("interrupted")),
            }
        })
    });
    let shown = showing.await?;
    node.stop().await?;
    shown
}

async fn show(
    &Flags { buyers, stock, .. }: &Flags,
    connections: usize,
    target: Target,
) -> Result<()> {
    let mut out = io::stdout();
    let rush = Rush {
        target: target.clone(),
        sale: SALE.into(),
        sku: SKU.into(),
        buyers,
        connections,
        name_buyer: |number| number.to_string(),
    };
    rush.put_sale(stock).await?;
    writeln!(
        out,
        "{} buyers want {} units, over {} connections to http://{}.",
        HumanCount(buyers),
        HumanCount(stock),
        HumanCount(connections.try_into()?),
        target.address,
    )?;

    let style = ProgressStyle::with_template("{wide_bar} {human_pos} of {human_len} answered")?;
    let progress = ProgressBar::new(buyers).with_style(style);
    let mut report = rush.run(&progress).await?;
    progress.finish_and_clear();

    let operator = Operator::new(format!("http://{}", target.address).parse()?, target.key)?;
    let mut stored = stored_buyers(&operator).await?;
    let mut problems = operator.audit(&SALE.parse()?).await?.problems;
    print_winners(&mut out, &stored)?;
    print_figures(&mut out, &report)?;

    stored.sort_unstable();
    report.winners.sort_unstable();
    if stored != report.winners {
        problems.push("the buyers who were told yes are not those in the ledger".into());
    }
    if u64::try_from(stored.len())? != stock.min(buyers) {
        problems.push(format!("{} units were sold, not {}", stored.len(), stock.min(buyers)));
    }
    ensure!(problems.is_empty(), "the audit failed: {}", problems.join("; "));
    writeln!(out, "audit     clean: every yes is in the ledger, and its books add up")?;
    Ok(())
}

/// In the order in which they won.
async fn stored_buyers(operator: &Operator) -> Result<Vec<String>> {
    let mut buyers = Vec::new();
    let keep = |order| {
        buyers.push(serde_json::from_value::<Order>(order)?.buyer);
        Ok(())
    };
    operator.each(&[SALE, "orders"], &[], keep).await?;
    Ok(buyers)
}

fn print_winners(out: &mut impl Write, winners: &[String]) -> io::Result<()> {
    writeln!(out, "\nWho won, first to last:")?;
    let (shown, others) = winners.split_at(winners.len().min(WINNERS_SHOWN));
    for row in shown.chunks(10) {
        row.iter().try_for_each(|buyer| write!(out, "{:>7}", format!("#{buyer}")))?;
        writeln!(out)?;
    }
    if !others.is_empty() {
        writeln!(out, "  and {} more", HumanCount(others.len() as u64))?;
    }
    Ok(())
}

fn print_figures(out: &mut impl Write, report: &Report) -> io::Result<()> {
    writeln!(out, "\nwinners   {}", HumanCount(report.winners.len() as u64))?;
    for (code, &count) in &report.refusals {
        writeln!(out, "{code:<9} {}", HumanCount(count))?;
    }
    let rate = indicatif::HumanFloatCount(report.answers_per_second().round());
    writeln!(out, "rate      {rate} answers a second, for {:.1?}", report.elapsed)?;
    let [median, p99, slowest] = [0.5, 0.99, 1.0].map(|share| report.latency(share));
    writeln!(out, "latency   median {median:.1?}, 99% within {p99:.1?}, slowest {slowest:.1?}")
}
