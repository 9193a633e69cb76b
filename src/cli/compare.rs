//! `stockgate bench compare`

use std::{
    env,
    io::{self, Write},
    path::PathBuf,
    thread,
};

use anyhow::{Context, Result, anyhow, ensure};
use clap::value_parser;
use jiff::Timestamp;

use super::{
    crowd,
    format::{counted, table},
    output_file::temp_file_for,
    process, progress,
};
use crate::{
    bench::compare::{self, COLUMNS, Comparison, PREFACE, Plan, Runner, Scenario},
    ledger::Location,
    redis::Address,
};

const HELP: &str = "\
It starts its own nodes on this machine, and makes stockgate's tables in the database, which must have
no sales. Give it a new database on the server that the shop will use, and drop that afterwards.

Example:
  export STOCKGATE_SCRATCH_DATABASE=mysql://USER:PASSWORD@HOST/scratch STOCKGATE_REDIS=redis://HOST
  stockgate bench compare";

#[derive(clap::Args)]
#[command(after_help = HELP, mut_arg("buyers", |flag| flag.default_value("30000")))]
pub(super) struct Flags {
    /// An empty database: mysql://USER:PASSWORD@HOST:PORT/DATABASE, or sqlite://PATH
    // Both URLs are checked after clap, whose errors would print a password. The variable differs from
    // `serve`'s, because merely opening a shop's ledger would migrate it.
    #[arg(long, env = "STOCKGATE_SCRATCH_DATABASE", hide_env_values = true, value_name = "URL")]
    database: String,

    /// As for `serve`. Without it, what needs Redis is left out
    #[arg(long, env = "STOCKGATE_REDIS", hide_env_values = true, value_name = "URL")]
    redis: Option<String>,

    /// How many nodes split the crowd [default: 2 on MySQL, 1 on SQLite]
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(1..=16))]
    nodes: Option<u8>,

    #[command(flatten)]
    crowd: crowd::Flags,

    /// How often each is run
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = value_parser!(u8).range(1..))]
    rounds: u8,

    /// The HTML report. It replaces a file of that name
    #[arg(long, value_name = "FILE", default_value = "stockgate-compare.html")]
    report: PathBuf,
}

pub(super) async fn run(flags: Flags) -> Result<()> {
    let (plan, setting) = flags.plan()?;
    // Create the file first, so that a wrong folder fails before the long run.
    let cannot_write = || format!("cannot write {}", flags.report.display());
    let mut file = temp_file_for(&flags.report, 0o666).with_context(cannot_write)?;
    writeln!(io::stdout(), "{setting}")?;

    let (mut runner, progress) = (Runner::new(&plan), progress::bar(1, "runs"));
    let ran = process::unless_interrupted(process::stop_signal()?, runner.run(&progress)).await;
    progress.set_message("removing the sales");
    let removed = process::unless_interrupted(process::stop_signal()?, runner.clean_up()).await;
    progress.finish_and_clear();

    let shown = ran.and_then(|comparison| {
        file.write_all(compare::html(&comparison, &setting).as_bytes())?;
        file.persist(&flags.report).with_context(cannot_write)?;
        print(&comparison)?;
        Ok(writeln!(io::stdout(), "\nThe report is in {}", flags.report.display())?)
    });
    process::combine_errors(
        shown,
        removed.context("cannot remove the rehearsals; drop the database"),
    )
}

impl Flags {
    /// Returns the plan, and a sentence that describes it without passwords.
    fn plan(&self) -> Result<(Plan, String)> {
        let location =
            Location::parse(&self.database).map_err(|cause| anyhow!("--database {cause}"))?;
        let (has_guards, database) = match location {
            Location::Sqlite(file) => (false, format!("SQLite, in {}", file.display())),
            Location::Mysql(settings) => (true, settings.address.to_string()),
        };
        let redis = self.redis.as_deref().map(Address::parse).transpose();
        let redis = redis.map_err(|cause| anyhow!("--redis {cause}"))?;
        let nodes = self.nodes.unwrap_or(if has_guards { 2 } else { 1 });
        ensure!(has_guards || nodes == 1, "SQLite serves one node; leave out --nodes");
        let plan = Plan {
            program: env::current_exe()?,
            database: self.database.clone(),
            has_guards,
            redis: self.redis.clone(),
            nodes,
            buyers: self.crowd.buyers,
            connections: self.crowd.connections_within(process::raise_file_limit(0)?)?,
            rounds: self.rounds,
        };
        let setting = format!(
            "{} over {}, in {}, with {} on {database}{}. stockgate {}, on {}, {}.",
            counted(plan.buyers, "buyer"),
            counted(plan.connections, "connection"),
            counted(plan.rounds, "round"),
            counted(nodes, "node"),
            redis.map(|redis| format!(" and {redis}")).unwrap_or_default(),
            env!("CARGO_PKG_VERSION"),
            counted(thread::available_parallelism()?.get(), "core"),
            Timestamp::now().strftime("%Y-%m-%d %H:%M UTC"),
        );
        Ok((plan, setting))
    }
}

fn print(comparison: &Comparison) -> io::Result<()> {
    let (mut out, (texts, numbers)) = (io::stdout(), COLUMNS.split_at(1));
    writeln!(out, "\n{}", PREFACE.join("\n"))?;
    for scenario in Scenario::ALL {
        let rows = comparison.rows.iter().map(|row| compare::cells(row, scenario).into());
        writeln!(out, "\n{}\n{}", scenario.title(), table(texts, numbers, rows))?;
    }
    writeln!(out)?;
    for (variant, reason) in &comparison.left_out {
        writeln!(out, "{} was left out: {reason}", variant.name())?;
    }
    compare::advice(comparison).iter().try_for_each(|sentence| writeln!(out, "{sentence}"))
}
