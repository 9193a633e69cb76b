//! `stockgate demo`

use std::{
    io::{self, Write},
    net::Ipv4Addr,
};

use anyhow::{Result, ensure};
use tokio::{runtime, task};

use super::{
    credentials, crowd,
    format::number,
    node::{self, Node},
    process, progress,
};
use crate::{
    admission,
    bench::{Load, Rehearsal, Verdict},
    client::Target,
    http::{self, Keys},
    ledger::Location,
};

#[derive(clap::Args)]
pub(super) struct Flags {
    #[command(flatten)]
    crowd: crowd::Flags,

    #[command(flatten)]
    stock: crowd::Stock,
}

pub(super) async fn run(Flags { crowd, stock }: Flags) -> Result<()> {
    // Both ends of every connection are in this process, and the operator has one too.
    let sockets = process::raise_file_limit(0)? / 2;
    let load = Load { connections: crowd.connections().min(sockets - 1), ..crowd.load(&stock) };
    let interrupted = process::stop_signal()?;

    let folder = tempfile::Builder::new().prefix("stockgate-demo-").tempdir()?;
    let ledger = Location::Sqlite(folder.path().join("demo.db")).open().await?;
    let listener = http::listen((Ipv4Addr::LOCALHOST, 0).into())?;
    let url = format!("http://{}", listener.local_addr()?).parse()?;
    let target = Target { url, key: credentials::new_key() };
    let settings = node::Settings {
        admission: admission::Settings::default(),
        keys: Keys::new(&target.key, None, None),
        origins: Vec::new(),
        webhooks: None,
        max_connections: sockets,
    };
    let node = Node::start(listener, ledger, settings)?;

    // The buyers get a thread of their own, so that the figures measure the server.
    let buyers = runtime::Builder::new_current_thread().enable_all().build()?;
    let showing = task::spawn_blocking(move || {
        buyers.block_on(process::unless_interrupted(interrupted, show(load, target)))
    });
    let shown = showing.await?;
    node.stop().await?;
    shown
}

async fn show(load: Load, target: Target) -> Result<()> {
    let mut out = io::stdout();
    writeln!(out, "{}", crowd::announce(&load, &target.origin()))?;
    let progress = progress::bar(load.buyers, "answered");
    let (tally, verdict) = Rehearsal::new(load).run(&[target], &progress).await?;
    progress.finish_and_clear();

    print_winners(&mut out, &verdict)?;
    crowd::print_figures(&mut out, &tally, &verdict)?;
    verdict.ensure_passed(&tally)?;
    let wanted = load.stock.min(load.buyers);
    ensure!(verdict.sold == wanted, "{} units were sold, not {wanted}", verdict.sold);
    Ok(())
}

fn print_winners(out: &mut impl Write, verdict: &Verdict) -> io::Result<()> {
    writeln!(out, "\nWho won, first to last:")?;
    for row in verdict.first_winners.chunks(10) {
        row.iter().try_for_each(|buyer| write!(out, "{:>7}", format!("#{buyer}")))?;
        writeln!(out)?;
    }
    match verdict.sold - verdict.first_winners.len() as u64 {
        0 => writeln!(out),
        others => writeln!(out, "  and {} more\n", number(others)),
    }
}
