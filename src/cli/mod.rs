//! The command line: flags, wiring and terminal output.

mod credentials;
mod demo;
mod node;
mod process;
mod serve;
mod welcome;

use std::{
    io::{self, Write},
    process::ExitCode,
};

use clap::Parser;

/// Runs a web shop's flash sales, and never oversells.
#[derive(Parser)]
#[command(name = "stockgate", version)]
enum Cli {
    /// Run the server
    #[command(after_help = credentials::HELP)]
    Serve(serve::Flags),
    /// Send a crowd of buyers at a few units, on a temporary server, and show who won
    Demo(demo::Flags),
}

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    process::start_logging();
    match run(cli) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let _nowhere_else_to_say_it = writeln!(io::stderr(), "stockgate: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(cli: Cli) -> anyhow::Result<()> {
    let runtime = process::runtime()?;
    match cli {
        Cli::Serve(flags) => runtime.block_on(serve::run(flags)),
        Cli::Demo(flags) => runtime.block_on(demo::run(flags)),
    }
}
