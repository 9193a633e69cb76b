//! `stockgate sale put`: reads the terms, changes those that were given, and puts them back.

use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::{Output, edits, remark, stock_file, tables};
use crate::{
    client::{Operator, Refused, Sale, Tagged, Terms},
    domain::{Refusal, SaleId},
    import::StockFile,
};

const EXAMPLES: &str = "\
Examples:
  Check a file, with no server:
    stockgate sale put spring --stock-file stock.csv --dry-run
  Schedule a sale:
    stockgate sale put spring --stock-file stock.csv --limit-per-buyer 1 --hold 10m \\
        --starts-at \"2027-01-01 10:00\" --time-zone Asia/Shanghai
  Open one now, with no file:
    stockgate sale put trial --item runner-42=100 --starts-at now
  Raise an item's total to 150, and change nothing else:
    stockgate sale put trial --item runner-42=150
  End it:
    stockgate sale put trial --ends-at now";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[group(skip)]
pub(super) struct Flags {
    /// Up to 64 of A-Z a-z 0-9 . _ -
    name: SaleId,

    /// Print what would be put, and change nothing. It needs no server
    #[arg(long)]
    dry_run: bool,

    #[command(flatten)]
    file: stock_file::Flags,

    #[command(flatten)]
    edits: edits::Flags,
}

pub(super) async fn run(flags: &Flags, operator: Result<Operator>, output: &Output) -> Result<()> {
    // A mistake in the flags or the file is told before any server is asked.
    let mut given = Terms::default();
    flags.edits.apply_to_rules(&mut given, output.time_zone.as_ref(), Timestamp::now())?;
    if given.starts_at.is_some_and(|start| start < Timestamp::now()) {
        remark("--starts-at has passed, so the sale does not wait for it");
    }
    let (name, file) = (&flags.name, flags.file.read().await?);
    if flags.dry_run {
        let current = match async { current(&operator?, name).await }.await {
            Err(error) if !error.is::<Refused>() => {
                remark(format_args!(
                    "showing {name} as a new sale, with no server to ask ({error:#})"
                ));
                None
            }
            answer => answer?,
        };
        let terms =
            flags.terms(current.map(|current| current.sale), file, output, Timestamp::now())?;
        return output
            .print(terms, |terms| Ok(tables::draft(name.as_str(), &terms, &output.zone())));
    }
    let operator = operator?;
    let (sale, tag) =
        current(&operator, name).await?.map(|Tagged { sale, tag }| (sale, tag)).unzip();
    ensure!(
        sale.is_some() || flags.edits.starts_at.is_some(),
        "{name} would be a new sale, and needs --starts-at: a time, or now"
    );
    // This machine's clock may be ahead, and the sale would go on selling.
    let now = match sale {
        Some(_) if flags.edits.ends_now() => operator.activity(name).await?.time,
        _ => Timestamp::now(),
    };
    let put = operator.put(name, &flags.terms(sale, file, output, now)?, tag).await;
    ensure!(
        !put.as_ref().is_err_and(|error| Refused::is(error, &Refusal::TermsChanged)),
        "someone else has just changed {name}, so nothing was put; look at it, and try again"
    );
    output.sale(put?)
}

async fn current(operator: &Operator, name: &SaleId) -> Result<Option<Tagged>> {
    match operator.sale(name).await {
        Err(error) if Refused::is(&error, &Refusal::UnknownSale) => Ok(None),
        found => found.map(Some),
    }
}

impl Flags {
    fn terms(
        &self,
        sale: Option<serde_json::Value>,
        file: Option<StockFile>,
        output: &Output,
        now: Timestamp,
    ) -> Result<Terms> {
        let sale = sale.map(serde_json::from_value::<Sale>).transpose()?;
        let mut terms = sale.map(Sale::into_terms).unwrap_or_default();
        self.edits.apply_to_rules(&mut terms, output.time_zone.as_ref(), now)?;
        let mut offers = terms.items.into_iter().map(|offer| (offer.sku.clone(), offer)).collect();
        if let Some(file) = file {
            self.file.apply(file, &mut offers);
        }
        self.edits.apply_to_items(&mut offers)?;
        ensure!(!offers.is_empty(), "a sale needs items; give --stock-file or --item");
        Ok(Terms { items: offers.into_values().collect(), ..terms })
    }
}
