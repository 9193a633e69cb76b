//! `stockgate bench`

use std::{
    io::{self, Write},
    num::NonZero,
};

use anyhow::{Context, Result};
use clap::{builder::TypedValueParser, value_parser};

use super::{compare, crowd, database, process, progress, target};
use crate::{
    bench::{Load, Rehearsal, Tally, Verdict},
    client::{Operator, Target},
};

const HELP: &str = "\
It makes a sale called rehearsal-…, which sends no webhooks, and removes it afterwards. The load is real:
live sales share the servers with it. It fails if one unit is oversold, lost, doubled or stranded.
It finds the admin key as `stockgate sale` does.

Examples:
  stockgate bench                                                a rush for 100 units
  stockgate bench --stock 100000                                 every buyer wins, and costs a write
  stockgate bench --rate 5000 --url https://sale.shop.example    a fixed rate, through the proxy";

#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, after_help = HELP)]
#[command(mut_arg("database", |flag| flag.help(target::DATABASE_HELP)))]
pub(super) struct Flags {
    #[command(subcommand)]
    other: Option<Other>,

    /// The server. For several nodes, repeat it, or put commas between
    // The URL is checked after clap, whose errors would print a password in it.
    #[arg(long, env = "STOCKGATE_URL", hide_env_values = true, value_delimiter = ',')]
    #[arg(default_value = target::DEFAULT_URL)]
    url: Vec<String>,

    #[command(flatten)]
    crowd: crowd::Flags,

    #[command(flatten)]
    stock: crowd::Stock,

    /// Buyers arrive at so many a second, however slow the answers, and each wait counts from then
    #[arg(long, value_name = "N")]
    #[arg(value_parser = value_parser!(u32).range(1..=10_000_000).try_map(NonZero::try_from))]
    rate: Option<NonZero<u32>>,

    /// Spread the buyers over so many sales, each with the whole stock
    #[arg(long, value_name = "N", default_value = "1")]
    #[arg(value_parser = value_parser!(u16).range(1..=1000).try_map(NonZero::try_from))]
    sales: NonZero<u16>,

    /// Print the figures as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    database: database::Flag,
}

#[derive(clap::Subcommand)]
enum Other {
    /// Rehearse every guard, gate and queue on an empty database, and write a report
    Compare(compare::Flags),
}

pub(super) async fn run(flags: Flags) -> Result<()> {
    if let Some(Other::Compare(flags)) = flags.other {
        return compare::run(flags).await;
    }
    let find = |url: &String| target::find(url.trim(), &flags.database);
    let targets = flags.url.iter().map(find).collect::<Result<Vec<_>>>()?;
    let load = Load {
        connections: flags.crowd.connections_within(process::raise_file_limit(0)?)?,
        sales: flags.sales,
        rate: flags.rate,
        ..flags.crowd.load(&flags.stock)
    };
    // Find a wrong URL or key now, before there is a sale to remove.
    for target in &targets {
        Operator::new(target.clone())?.check_is_admin().await?;
    }
    if !flags.json {
        let servers: Vec<_> = targets.iter().map(Target::origin).collect();
        writeln!(io::stdout(), "{}\n", crowd::announce(&load, &servers.join(", ")))?;
    }

    let (rehearsal, progress) = (Rehearsal::new(load), progress::bar(load.buyers, "answered"));
    let ran =
        process::unless_interrupted(process::stop_signal()?, rehearsal.run(&targets, &progress))
            .await;
    progress.set_message("removing the sale");
    let removed =
        process::unless_interrupted(process::stop_signal()?, rehearsal.remove(&targets)).await;
    progress.finish_and_clear();

    let shown = ran.and_then(|(tally, verdict)| show(&tally, &verdict, flags.json));
    process::combine_errors(shown, removed.context("cannot remove the rehearsal"))
}

fn show(tally: &Tally, verdict: &Verdict, as_json: bool) -> Result<()> {
    if as_json {
        writeln!(io::stdout(), "{:#}", crowd::figures_as_json(tally, verdict))?;
    } else {
        crowd::print_figures(&mut io::stdout(), tally, verdict)?;
    }
    verdict.ensure_passed(tally)
}
