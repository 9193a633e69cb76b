//! `stockgate sale put`: makes a sale, or sends the terms that were given as a patch.

use anyhow::{Result, ensure};
use jiff::Timestamp;
use reqwest::header::HeaderValue;

use super::{Output, changes::TotalChange, edits, question, remark, stock_file, tables};
use crate::{
    cli::words::counted,
    client::{Item, Operator, Refused, Sale, Tagged, terms_body},
    domain::{Patch, Refusal, Rules, SaleId, Terms},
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

    /// Print the terms that the sale would have and each changed total, and change nothing. It
    /// needs no server
    #[arg(long)]
    dry_run: bool,

    /// Let the stock file lower totals although units are held or sold, without asking
    #[arg(long, short)]
    yes: bool,

    #[command(flatten)]
    file: stock_file::Flags,

    #[command(flatten)]
    edits: edits::Flags,
}

pub(super) async fn run(flags: &Flags, operator: Result<Operator>, output: &Output) -> Result<()> {
    // A mistake in the flags or the file is told before any server is asked.
    let given =
        flags.edits.rules(&Rules::default(), output.time_zone.as_ref(), Timestamp::now())?;
    if given.starts_at.apply(None).is_some_and(|start| start < Timestamp::now()) {
        remark("--starts-at has passed, so the sale does not wait for it");
    }
    let (name, file) = (&flags.name, flags.file.read().await?);
    if flags.dry_run {
        return dry_run(flags, file, operator, output).await;
    }
    let operator = operator?;
    let (sale, tag) = current(&operator, name).await?.unzip();
    ensure!(
        sale.is_some() || flags.edits.starts_at.is_some(),
        "{name} would be a new sale, and needs --starts-at: a time, or now"
    );
    // This machine's clock may be ahead, and the sale would go on selling.
    let now = match sale {
        Some(_) if flags.edits.ends_now() => operator.activity(name).await?.time,
        _ => Timestamp::now(),
    };
    let edit = Edit::new(flags, sale, file, output, now)?;
    let changes = edit.changes();
    if flags.file.is_given() && !changes.is_empty() {
        remark(tables::changes(&changes));
    }
    if let Some(doubt) = edit.doubt(flags, &changes) {
        ensure!(
            question::has_someone_to_ask(),
            "{doubt}. Nothing was changed; to lower all the same, pass --yes"
        );
        ensure!(
            question::is_agreed(&format!("{doubt}.\nLower all the same?"))?,
            "nothing was changed"
        );
    }
    let sent = match tag {
        Some(tag) => operator.patch(name, &edit.patch, tag).await,
        None => operator.create(name, &edit.new).await,
    };
    ensure!(
        !sent.as_ref().is_err_and(|error| Refused::is(error, &Refusal::TermsChanged)),
        "someone else has just changed {name}, so nothing was put; look at it, and try again"
    );
    output.sale(sent?)
}

async fn dry_run(
    flags: &Flags,
    file: Option<StockFile>,
    operator: Result<Operator>,
    output: &Output,
) -> Result<()> {
    let name = &flags.name;
    let current = match async { current(&operator?, name).await }.await {
        Err(error) if !error.is::<Refused>() => {
            remark(format_args!("showing {name} as a new sale, with no server to ask ({error:#})"));
            None
        }
        answer => answer?,
    };
    let edit = Edit::new(flags, current.map(|(sale, _)| sale), file, output, Timestamp::now())?;
    let changes = edit.changes();
    output.print(terms_body(&edit.new), |_| {
        Ok(tables::draft(name.as_str(), &edit.new, &changes, &output.zone()))
    })?;
    if let Some(doubt) = edit.doubt(flags, &changes) {
        remark(format_args!("{doubt}. To lower all the same, pass --yes"));
    }
    Ok(())
}

async fn current(operator: &Operator, name: &SaleId) -> Result<Option<(Sale, HeaderValue)>> {
    match operator.sale(name).await {
        Ok(Tagged { sale, tag }) => Ok(Some((serde_json::from_value(sale)?, tag))),
        Err(error) if Refused::is(&error, &Refusal::UnknownSale) => Ok(None),
        Err(error) => Err(error),
    }
}

/// The patch that the flags and the file make, and the terms that the server will make of it.
struct Edit {
    sale: Option<Sale>,
    old: Terms,
    patch: Patch,
    new: Terms,
}

impl Edit {
    fn new(
        flags: &Flags,
        sale: Option<Sale>,
        file: Option<StockFile>,
        output: &Output,
        now: Timestamp,
    ) -> Result<Self> {
        ensure!(
            sale.as_ref().is_none_or(|sale| sale.closed_at.is_none()),
            "{0} ({1})",
            Refusal::SaleClosed,
            Refusal::SaleClosed.code()
        );
        let old = sale.as_ref().map(Sale::terms).transpose()?.unwrap_or_default();
        let mut patch =
            file.map(|file| flags.file.patch(file, &old)).transpose()?.unwrap_or_default();
        patch.rules = flags.edits.rules(&old.rules, output.time_zone.as_ref(), now)?;
        flags.edits.add_items(&mut patch, &old)?;
        let keeps_any = old.offers.keys().any(|sku| !patch.removed_items.contains(sku));
        ensure!(
            keeps_any || !patch.items.is_empty(),
            "a sale needs items; give --stock-file or --item"
        );
        Ok(Self { new: patch.apply(&old)?, sale, old, patch })
    }

    /// None for a new sale.
    fn changes(&self) -> Vec<TotalChange<'_>> {
        let of_sale = |sale| TotalChange::list(sale, &self.old, &self.new);
        self.sale.as_ref().map(of_sale).unwrap_or_default()
    }

    /// Why the operator must say yes first. In mid-sale, a shop's export counts only what is left.
    fn doubt(&self, flags: &Flags, changes: &[TotalChange<'_>]) -> Option<String> {
        let committed = self.sale.as_ref()?.total(Item::committed);
        let by_file = |change: &&TotalChange<'_>| {
            change.is_lowered() && !flags.edits.sets_total_of(change.sku)
        };
        let lowered = changes.iter().filter(by_file).count();
        (committed > 0 && lowered > 0 && !flags.yes).then(|| {
            format!(
                "the file would lower {} in mid-sale. A count must be the total on offer, \
                 with the units that are held or sold, and not what is left",
                counted(lowered, "total")
            )
        })
    }
}
