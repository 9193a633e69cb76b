//! The log, on standard error.

use std::io::{self, IsTerminal};

use clap::ValueEnum;
use tracing_subscriber::{
    filter::{LevelFilter, Targets},
    fmt,
    prelude::*,
};

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Flags {
    /// json gives one object a line
    #[arg(long, env = "STOCKGATE_LOG_FORMAT", value_enum, default_value_t)]
    log_format: Format,

    /// debug adds a line for each order, which slows a rush
    #[arg(long, env = "STOCKGATE_LOG_LEVEL", value_enum, default_value_t)]
    log_level: Level,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Level {
    Error,
    Warn,
    #[default]
    Info,
    Debug,
}

impl Flags {
    /// Logs only warnings and errors, for a command that prints its own output.
    pub fn warnings_only() -> Self {
        Self { log_format: Format::Text, log_level: Level::Warn }
    }

    pub fn start(&self) {
        let level = match self.log_level {
            Level::Error => LevelFilter::ERROR,
            Level::Warn => LevelFilter::WARN,
            Level::Info => LevelFilter::INFO,
            Level::Debug => LevelFilter::DEBUG,
        };
        let targets = Targets::new()
            .with_target(env!("CARGO_CRATE_NAME"), level)
            // Libraries put URLs and queries in their debug lines.
            .with_default(level.min(LevelFilter::INFO))
            // The Cluster client logs every try at a dead shard. stockgate logs the outage once
            // instead.
            .with_target("redis", LevelFilter::OFF);
        // Reporting a failed log write, as on a full disk, would panic.
        let lines =
            fmt::layer().with_writer(io::stderr).with_target(false).log_internal_errors(false);
        let lines = match self.log_format {
            Format::Text => lines.with_ansi(io::stderr().is_terminal()).boxed(),
            Format::Json => lines.json().flatten_event(true).boxed(),
        };
        tracing_subscriber::registry().with(lines).with(targets).init();
    }
}
