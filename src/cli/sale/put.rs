//! `stockgate sale put`: makes a sale, or sends the terms that were given as a patch.

use anyhow::{Error, Result, anyhow, ensure};
use jiff::Timestamp;
use reqwest::header::HeaderValue;

use super::{Output, changes::TotalChange, edits, print_note, question, stock_file, tables};
use crate::{
    cli::format::counted,
    client::{Activity, Item, Operator, Refused, Sale, Tagged, terms_body},
    domain::{Patch, Refusal, Rules, SaleId, SaleState, Terms, Units},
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

    /// Do not ask before a stock file lowers totals in mid-sale, or an end rejects a paused queue
    #[arg(long, short)]
    yes: bool,

    #[command(flatten)]
    file: stock_file::Flags,

    #[command(flatten)]
    edits: edits::Flags,
}

pub(super) async fn run(flags: &Flags, operator: Result<Operator>, output: &Output) -> Result<()> {
    // Report a mistake in the flags or the file before calling a server.
    let given =
        flags.edits.rules(&Rules::default(), output.time_zone.as_ref(), Timestamp::now())?;
    if given.starts_at.apply(None).is_some_and(|start| start < Timestamp::now()) {
        print_note("--starts-at has passed, so the sale does not wait for it");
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
    let activity = match sale {
        Some(_) if flags.edits.ends_at_is_given() => Some(operator.activity(name).await?),
        _ => None,
    };
    // Prefer the server's clock. If ours is ahead, `--ends-at now` would let the sale go on selling.
    let now = activity.as_ref().map_or_else(Timestamp::now, |activity| activity.time);
    let edit = Edit::new(flags, sale, file, output, now)?;
    let changes = edit.changes();
    if !changes.is_empty() {
        print_note(tables::changes(&changes));
    }
    check_covers_orders(&changes)?;
    let about_queue = activity.and_then(|activity| edit.queue_warning(&activity));
    for warning in
        edit.totals_warning(flags, &changes).into_iter().chain(about_queue).filter(|_| !flags.yes)
    {
        ensure!(
            question::is_interactive(),
            "{warning}. Nothing was changed; to do it anyway, pass --yes"
        );
        ensure!(question::is_agreed(&format!("{warning}.\nDo it anyway?"))?, "nothing was changed");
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
            print_note(format_args!(
                "showing {name} as a new sale, with no server to ask ({error:#})"
            ));
            None
        }
        answer => answer?,
    };
    let edit = Edit::new(flags, current.map(|(sale, _)| sale), file, output, Timestamp::now())?;
    let changes = edit.changes();
    output.print(terms_body(&edit.new, &edit.old), |_| {
        Ok(tables::preview(name.as_str(), &edit.new, &changes, &output.zone()))
    })?;
    check_covers_orders(&changes)?;
    if let Some(warning) = edit.totals_warning(flags, &changes).filter(|_| !flags.yes) {
        print_note(format_args!("{warning}. To do it anyway, pass --yes"));
    }
    Ok(())
}

/// Fails if a total is below what is held or sold. The server would refuse that, so we do not ask
/// first.
fn check_covers_orders(changes: &[TotalChange<'_>]) -> Result<()> {
    match changes.iter().find(|change| change.left() < Units::ZERO) {
        Some(&TotalChange { sku, committed, .. }) => {
            Err(refused(&Refusal::StockBelowCommitted { sku: sku.clone(), committed }))
        }
        None => Ok(()),
    }
}

/// Words a refusal as the server would.
fn refused(refusal: &Refusal) -> Error {
    anyhow!("{refusal} ({})", refusal.code())
}

async fn current(operator: &Operator, name: &SaleId) -> Result<Option<(Sale, HeaderValue)>> {
    match operator.sale(name).await {
        Ok(Tagged { sale, tag }) => Ok(Some((sale, tag))),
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
        if sale.as_ref().is_some_and(|sale| sale.closed_at.is_some()) {
            return Err(refused(&Refusal::SaleClosed));
        }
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

    /// The changed totals. A new sale has none.
    fn changes(&self) -> Vec<TotalChange<'_>> {
        let of_sale = |sale| TotalChange::list(sale, &self.old, &self.new);
        self.sale.as_ref().map(of_sale).unwrap_or_default()
    }

    /// Warns if the file lowers totals in mid-sale. A shop's export then counts only what is left.
    fn totals_warning(&self, flags: &Flags, changes: &[TotalChange<'_>]) -> Option<String> {
        let committed = self.sale.as_ref()?.total(Item::committed);
        let by_file = |change: &&TotalChange<'_>| {
            change.is_lowered() && !flags.edits.sets_total_of(change.sku)
        };
        let lowered = changes.iter().filter(by_file).count();
        (committed > 0 && lowered > 0).then(|| {
            format!(
                "the file would lower or remove {} in mid-sale. A count must be the total on offer, \
                 with the units that are held or sold, and not what is left",
                counted(lowered, "total")
            )
        })
    }

    /// Warns if the edit ends a paused sale, which rejects every order in its queue.
    fn queue_warning(&self, activity: &Activity) -> Option<String> {
        let is_paused = self.sale.as_ref()?.state == SaleState::Paused.as_str();
        let has_ended = self.new.rules.ends_at? <= activity.time;
        (is_paused && has_ended && activity.tickets() > 0).then(|| {
            let queued = counted(activity.tickets(), "order");
            format!("the sale is paused, so its end would reject {queued} in the queue. To serve them, resume it first")
        })
    }
}
