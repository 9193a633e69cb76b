//! The flags that name the server.

use anyhow::Result;

use crate::{
    cli::{database, target},
    client::Operator,
};

pub(super) const HEADING: &str = "For every sale command";

#[derive(clap::Args)]
#[group(skip)]
#[command(mut_arg("database", |flag| {
    flag.global(true).help_heading(HEADING).help(target::DATABASE_HELP)
}))]
pub(super) struct Flags {
    /// The server
    // The URL is checked after clap, whose errors would print a password in it.
    #[arg(long, env = "STOCKGATE_URL", hide_env_values = true, global = true, help_heading = HEADING)]
    #[arg(default_value = target::DEFAULT_URL)]
    url: String,

    #[command(flatten)]
    database: database::Flag,
}

impl Flags {
    pub fn operator(&self) -> Result<Operator> {
        Operator::new(target::find(&self.url, &self.database)?)
    }
}
