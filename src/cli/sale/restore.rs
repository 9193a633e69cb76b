//! `stockgate sale restore`

use std::{
    fs,
    io::{self, BufWriter, Read, Write},
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow, ensure};
use indicatif::ProgressBar;
use serde::{Deserialize, Serialize};

use super::{Output, print_note};
use crate::{
    cli::{
        format::{counted, number, printable},
        progress,
    },
    client::{NotNow, NotRestored, Operator, RestoreBody, Sale},
    domain::{Basket, Invalid, SaleId, Status, Units},
    import::orders::{self, DateOrder, FileOrder, OrderFile, Settings},
};

const EXAMPLES: &str = r#"FILE is the CSV or JSON of `stockgate sale export`, or has an order on each line:
  {"id": "cart-81f3", "buyer": "42", "items": [{"sku": "a", "quantity": 1}], "status": "confirmed"}

Examples:
  stockgate sale restore spring orders.jsonl --dry-run
  stockgate sale restore spring orders.jsonl
  stockgate sale resume spring --force"#;
/// How long one call is sent again. It outlasts a failover or a restart.
const PATIENCE: Duration = Duration::from_mins(2);
const PAUSE: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[group(skip)]
pub(super) struct Flags {
    name: SaleId,

    /// The orders, as JSON Lines or as an export, or - for standard input
    file: PathBuf,

    /// Check the file, and send nothing. It needs no server. With --json it prints the orders as
    /// they were read
    #[arg(long)]
    dry_run: bool,

    /// The file's encoding, such as GBK, if it is not UTF-8 or UTF-16
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,

    /// The order of day, month and year, if a spreadsheet has written dates such as 01/02/2027
    #[arg(long, value_name = "ORDER")]
    date_order: Option<DateOrder>,
}

#[derive(Default, Serialize)]
struct Report {
    /// The orders that the ledger now has, whether or not it had them before.
    restored: usize,
    failed: Vec<Failure>,
}

#[derive(Serialize)]
struct Failure {
    #[serde(flatten)]
    refusal: NotRestored,
    line: usize,
    buyer: String,
    status: &'static str,
}

pub(super) async fn run(flags: &Flags, operator: Result<Operator>, output: &Output) -> Result<()> {
    let (name, mut file) = (&flags.name, flags.read(output)?);
    if flags.dry_run {
        return dry_run(&file, output);
    }
    let operator = operator?;
    check_is_rewound(name, &operator).await?;
    if !file.status_only.is_empty() {
        complete_from_ledger(&mut file, name, &operator).await?;
    }
    let mut report = Report::default();
    let sent = send(&file.orders, name, &operator, &mut report).await;
    output.print(&report, |report| Ok(report.for_people(name, file.orders.len())))?;
    sent.context("the restore stopped early, and is safe to run again")?;
    ensure!(
        report.failed.is_empty(),
        "{} could not be restored. Fix the cause and run this again, or refund those who have paid",
        counted(report.failed.len(), "order")
    );
    print_note(format_args!(
        "When {name} has all its orders, run: stockgate sale resume {name} --force"
    ));
    Ok(())
}

impl Flags {
    fn read(&self, output: &Output) -> Result<OrderFile> {
        let (name, reading) = (self.file.display(), progress::spinner("checking the file"));
        let mut bytes = Vec::new();
        let read = if self.file == *"-" {
            io::stdin().read_to_end(&mut bytes).map(|_| bytes)
        } else {
            fs::read(&self.file)
        };
        let settings = Settings {
            sale: Some(self.name.clone()),
            encoding: self.encoding.clone(),
            time_zone: output.time_zone.clone(),
            date_order: self.date_order,
        };
        let file = orders::read(&read.with_context(|| format!("cannot read {name}"))?, &settings);
        let file = file.map_err(|bad| {
            let advice =
                if bad.remedy.is_some() { "; name its encoding with --encoding" } else { "" };
            anyhow!("{name}: {}{advice}. Nothing was sent", printable(&bad.detail))
        })?;
        drop(reading);
        // An empty file is more often a failed query than a sale that has lost nothing.
        ensure!(
            !file.orders.is_empty() || !file.status_only.is_empty(),
            "{name} has no orders. If the sale has lost none, run: stockgate sale resume {} --force",
            self.name
        );
        file.notes.iter().for_each(|note| print_note(format_args!("{name}: {note}")));
        Ok(file)
    }
}

fn dry_run(file: &OrderFile, output: &Output) -> Result<()> {
    let mut out = BufWriter::new(io::stdout());
    if !file.status_only.is_empty() {
        let count = counted(file.status_only.len(), "more order");
        print_note(format_args!("the file gives only an id and a status for {count}"));
    }
    if output.json {
        for FileOrder { order, .. } in &file.orders {
            writeln!(out, "{}", RestoreBody::order_json(order))?;
        }
    } else {
        let counts = Status::ALL.into_iter().filter_map(|status| {
            let count = file.orders.iter().filter(|found| found.order.status == status).count();
            (count > 0).then(|| format!(", {} {}", number(count), status.as_str()))
        });
        let (all, counts) = (counted(file.orders.len(), "order"), counts.collect::<String>());
        writeln!(out, "the file has {all}{counts}; nothing was sent")?;
    }
    Ok(out.flush()?)
}

async fn check_is_rewound(name: &SaleId, operator: &Operator) -> Result<()> {
    let sale: Sale = match operator.sale(name).await {
        // A server that cannot be reached at the start is more likely a wrong URL than an outage.
        Err(error) if NotNow::is(&error) && !NotNow::is_unreachable(&error) => {
            patiently(&ProgressBar::hidden(), async || operator.sale(name).await).await?.sale
        }
        answer => answer?.sale,
    };
    ensure!(sale.closed_at.is_none(), "{name} is closed, so it takes no restored orders");
    ensure!(
        sale.rewound,
        "{name} is not rewound, so it takes no restored orders. If it has lost orders, first run: \
         stockgate sale rewind {name}"
    );
    Ok(())
}

/// Finds the buyer and the items of the orders for which the file has only an id and a status.
async fn complete_from_ledger(
    file: &mut OrderFile,
    name: &SaleId,
    operator: &Operator,
) -> Result<()> {
    #[derive(Deserialize)]
    struct Stored {
        id: String,
        buyer: String,
        items: Vec<Line>,
    }
    #[derive(Deserialize)]
    struct Line {
        sku: String,
        quantity: i64,
    }
    let progress = progress::counter("stored orders read");
    let mut complete = |Stored { id, buyer, items }| {
        progress.inc(1);
        let lines = items.iter().map(|line| Ok((line.sku.parse()?, Units(line.quantity))));
        file.complete(&id.parse()?, &buyer.parse()?, &lines.collect::<Result<Basket, Invalid>>()?);
        Ok(())
    };
    patiently(&progress, async || {
        operator.each(&[name.as_str(), "orders"], &[], &mut complete).await
    })
    .await?;
    drop(progress);
    file.sort();
    if !file.status_only.is_empty() {
        print_note(format_args!(
            "skipping {} that the ledger does not have: the file gives no buyer or items, and no units are at stake",
            counted(file.status_only.len(), "ended order")
        ));
    }
    Ok(())
}

/// Sends one request at a time, so that the orders get their units in turn.
async fn send(
    mut orders: &[FileOrder],
    name: &SaleId,
    operator: &Operator,
    report: &mut Report,
) -> Result<()> {
    let progress = progress::bar(orders.len() as u64, "orders");
    while !orders.is_empty() {
        let body = RestoreBody::of_first(orders.iter().map(|found| &found.order));
        let failed = patiently(&progress, async || operator.restore(name, &body).await).await?;
        let mut sent = orders[..body.orders].iter();
        report.restored += body.orders.saturating_sub(failed.len());
        for refusal in failed {
            let found = sent.find(|found| found.order.id.as_str() == refusal.id);
            let FileOrder { line, order } =
                found.context("the server named an order that it was not sent")?;
            let (buyer, status) = (order.buyer.to_string(), order.status.as_str());
            report.failed.push(Failure { refusal, line: *line, buyer, status });
        }
        progress.inc(body.orders as u64);
        orders = &orders[body.orders..];
    }
    Ok(())
}

/// Repeats a call while the server is busy or away.
async fn patiently<T>(
    progress: &ProgressBar,
    mut call: impl AsyncFnMut() -> Result<T>,
) -> Result<T> {
    let (start, mut has_told) = (Instant::now(), false);
    loop {
        match call().await {
            Err(error) if NotNow::is(&error) && start.elapsed() < PATIENCE => {
                if !std::mem::replace(&mut has_told, true) {
                    let cause = printable(&error.to_string());
                    progress.suspend(|| {
                        print_note(format_args!(
                            "trying again for up to {} s: {cause}",
                            PATIENCE.as_secs()
                        ));
                    });
                }
                tokio::time::sleep(PAUSE).await;
            }
            answer => return answer,
        }
    }
}

impl Report {
    fn for_people(&self, name: &SaleId, total: usize) -> String {
        let failures = self.failed.iter().map(|Failure { refusal, line, buyer, status }| {
            let NotRestored { id, code, detail } = refusal;
            printable(&format!(
                "line {line}: {status} order `{id}` of buyer `{buyer}`: {detail} ({code})"
            ))
        });
        let summary = format!(
            "{name} has {} of the file's {}",
            number(self.restored),
            counted(total, "order")
        );
        failures.chain([summary]).collect::<Vec<_>>().join("\n")
    }
}
