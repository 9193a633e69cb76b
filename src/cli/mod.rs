//! The command line: flags, wiring and terminal output.

mod admission_flags;
mod backup;
mod banner;
mod bench;
mod compare;
mod credentials;
mod crowd;
mod database;
mod demo;
mod format;
mod logging;
mod node;
mod output_file;
mod process;
mod progress;
mod sale;
mod serve;
mod target;
mod webhooks;

use std::{
    env,
    io::{self, Write},
    process::ExitCode,
};

use clap::{
    Arg, CommandFactory, FromArgMatches, Parser,
    error::{ContextKind, ContextValue},
};
use clap_complete::Shell;

use crate::import;

/// Runs a web shop's flash sales, and never oversells.
#[derive(Parser)]
#[command(name = "stockgate", version)]
enum Cli {
    /// Run the server
    #[command(after_help = credentials::HELP)]
    Serve(serve::Flags),
    /// Make, watch, pause, export and delete the sales of a running server
    Sale(sale::Flags),
    /// Copy a SQLite ledger, also while its server sells
    Backup(backup::Flags),
    /// Send a crowd of buyers at a few units, on a temporary server, and show who won
    Demo(demo::Flags),
    /// Rehearse a rush on a running server, and check every answer against its ledger
    Bench(bench::Flags),
    /// Print a shell's completions
    #[command(after_help = COMPLETIONS_HELP)]
    Completions { shell: Shell },
    #[command(name = import::child_process::SUBCOMMAND, hide = true)]
    ReadStockFile,
}

const COMPLETIONS_HELP: &str = "\
Examples:
  stockgate completions bash > ~/.local/share/bash-completion/completions/stockgate
  stockgate completions zsh > \"${fpath[1]}/_stockgate\"
  stockgate completions fish > ~/.config/fish/completions/stockgate.fish";

pub fn main() -> ExitCode {
    let cli = parse().unwrap_or_else(|error| hide_urls(error).exit());
    match &cli {
        Cli::Serve(flags) => flags.logging.start(),
        _ => logging::Flags::warnings_only().start(),
    }
    match run(cli) {
        Ok(()) => ExitCode::SUCCESS,
        // The reader closed the pipe, as `| head` does, and needs no message.
        Err(error)
            if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::FAILURE
        }
        Err(error) => {
            let _nowhere_else_to_say_it = writeln!(io::stderr(), "stockgate: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// Parses the arguments. An empty variable counts as unset, as in a `.env` file. The database is
/// the exception: a node that fell back on a ledger of its own would sell the same units as the
/// others.
fn parse() -> Result<Cli, clap::Error> {
    fn ignore_empty_variables(command: clap::Command) -> clap::Command {
        let ignore_if_empty = |flag: Arg| {
            let is_empty =
                flag.get_env().and_then(env::var_os).is_some_and(|value| value.is_empty());
            if is_empty && flag.get_id() != "database" { flag.env(None) } else { flag }
        };
        command.mut_args(ignore_if_empty).mut_subcommands(ignore_empty_variables)
    }
    Cli::from_arg_matches(&ignore_empty_variables(Cli::command()).try_get_matches()?)
}

/// Hides URLs in an error. clap prints an argument that it cannot use, and a URL may hold a password.
fn hide_urls(mut error: clap::Error) -> clap::Error {
    for kind in [ContextKind::InvalidArg, ContextKind::InvalidValue, ContextKind::InvalidSubcommand]
    {
        if let Some(ContextValue::String(text)) = error.get(kind)
            && let Some((scheme, _)) = text.split_once("://")
        {
            error.insert(kind, ContextValue::String(format!("{scheme}://…")));
            error.remove(ContextKind::Suggested);
        }
    }
    error
}

fn run(cli: Cli) -> anyhow::Result<()> {
    let runtime = process::runtime()?;
    match cli {
        Cli::Serve(flags) => runtime.block_on(serve::run(flags)),
        Cli::Sale(flags) => runtime.block_on(sale::run(flags)),
        Cli::Backup(flags) => backup::run(&flags),
        Cli::Demo(flags) => runtime.block_on(demo::run(flags)),
        Cli::Bench(flags) => runtime.block_on(bench::run(flags)),
        Cli::Completions { shell } => print_completions(shell),
        Cli::ReadStockFile => Ok(import::child_process::run_child()?),
    }
}

fn print_completions(shell: Shell) -> anyhow::Result<()> {
    let all = Cli::command();
    // The generators would offer a hidden subcommand too.
    let shown = all.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let mut shown =
        clap::Command::new("stockgate").version(env!("CARGO_PKG_VERSION")).subcommands(shown);
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut shown, all.get_name(), &mut script);
    Ok(io::stdout().write_all(&script)?)
}
