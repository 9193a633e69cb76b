//! `stockgate backup`

use std::{
    io::{self, Write},
    path::PathBuf,
};

use anyhow::{Result, bail};

use super::{database, format::counted, progress};
use crate::ledger::{Location, sqlite};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  stockgate backup /backups/stockgate-$(date +%F-%H%M).db")]
#[command(mut_arg("database", |flag| flag.help("The ledger, as the server has it: sqlite://PATH")))]
pub(super) struct Flags {
    /// Where the copy goes. It must not exist
    file: PathBuf,

    #[command(flatten)]
    database: database::Flag,
}

pub(super) fn run(Flags { file, database }: &Flags) -> Result<()> {
    let Location::Sqlite(ledger) = database.location()? else {
        bail!(
            "this copies SQLite; back MySQL up with: mysqldump --single-transaction --no-tablespaces DATABASE"
        );
    };
    let copying = progress::spinner("copying the ledger");
    let (sales, orders) = sqlite::back_up(&ledger, file)?;
    drop(copying);
    let (sales, orders) = (counted(sales, "sale"), counted(orders, "order"));
    Ok(writeln!(io::stdout(), "{} has {sales} and {orders}", file.display())?)
}
