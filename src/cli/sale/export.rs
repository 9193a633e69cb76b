//! `stockgate sale export`

use std::{
    io::{self, BufWriter, IsTerminal, Write},
    path::PathBuf,
};

use anyhow::{Context, Result, anyhow, ensure};
use clap::builder::PossibleValuesParser;
use indicatif::ProgressBar;

use super::{Output, print_note};
use crate::{
    cli::{format::counted, output_file::temp_file_for, process, progress},
    client::Operator,
    domain::{SaleId, Status},
};

const EXAMPLES: &str = "\
Examples:
  stockgate sale export spring --status confirmed --time-zone Asia/Shanghai --output paid.csv
  stockgate sale export spring --json | jq -r '.orders[].buyer'";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[group(skip)]
pub(super) struct Flags {
    name: SaleId,

    /// A file to make or replace, once the export is whole. Standard output if left out
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Only the orders that have this status
    #[arg(long, value_parser = PossibleValuesParser::new(Status::ALL.map(Status::as_str)))]
    status: Option<String>,
}

pub(super) async fn run(flags: &Flags, operator: &Operator, output: &Output) -> Result<()> {
    let Some(path) = flags.output.as_ref().filter(|path| *path != "-" && *path != "/dev/stdout")
    else {
        // On a terminal the rows themselves show progress.
        let is_shown = io::stdout().is_terminal();
        let progress = if is_shown { ProgressBar::hidden() } else { progress::counter("rows") };
        return flags.write(operator, output, io::stdout(), &progress).await;
    };
    ensure!(
        !path.extension().is_some_and(|kind| kind.eq_ignore_ascii_case("xlsx")),
        "the export is CSV, which Excel opens; name it .csv"
    );
    let (cannot_write, progress) =
        (|| format!("cannot write {}", path.display()), progress::counter("rows"));
    let temp_file = temp_file_for(path, 0o600).with_context(cannot_write)?;
    // Catch Ctrl-C, because its default action would leave the temporary file behind.
    tokio::select! {
        written = flags.write(operator, output, temp_file.as_file(), &progress) => written?,
        () = process::stop_signal()? => return Err(anyhow!("interrupted")),
    }
    temp_file.as_file().sync_all().with_context(cannot_write)?;
    temp_file.persist(path).with_context(cannot_write)?;
    progress.finish_and_clear();
    print_note(format_args!("{} has {}", path.display(), counted(progress.position(), "row")));
    Ok(())
}

impl Flags {
    async fn write(
        &self,
        operator: &Operator,
        output: &Output,
        to: impl Write,
        rows: &ProgressBar,
    ) -> Result<()> {
        let (mut to, zone) = (BufWriter::new(to), output.zone());
        let status = ("status", self.status.as_deref().unwrap_or_default());
        if output.json {
            let mut before = "{\"orders\": [\n";
            let write = |order: serde_json::Value| {
                rows.inc(1);
                Ok(write!(to, "{}{order}", std::mem::replace(&mut before, ",\n"))?)
            };
            operator.each(&[self.name.as_str(), "orders"], &[status], write).await?;
            writeln!(to, "{}]}}", if rows.position() == 0 { before } else { "\n" })?;
        } else {
            let (mut ends, mut is_quoted) = (0_u64, false);
            let write = |bytes: &[u8]| {
                for &byte in bytes {
                    is_quoted ^= byte == b'"';
                    ends += u64::from(byte == b'\n' && !is_quoted);
                }
                rows.set_position(ends.saturating_sub(1)); // the header
                Ok(to.write_all(bytes)?)
            };
            let zone = ("time_zone", zone.iana_name().unwrap_or_default());
            operator.export(&self.name, &[status, zone], write).await?;
        }
        Ok(to.flush()?)
    }
}
