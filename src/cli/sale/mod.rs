//! `stockgate sale`

mod changes;
mod close;
mod delete;
mod edits;
mod export;
mod put;
mod question;
mod restore;
mod rewound;
mod server;
mod stock_file;
mod tables;
mod times;

use std::io::{self, Write};

use anyhow::{Result, ensure};
use jiff::tz::TimeZone;
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    format::{counted, printable},
    progress,
};
use crate::{
    client::{Audit, Operator, Sale},
    domain::SaleId,
};

const EXAMPLES: &str = "\
Examples:
  stockgate sale put spring --stock-file stock.xlsx --limit-per-buyer 1 --hold 10m \\
      --starts-at \"2027-01-01 10:00\" --time-zone Asia/Shanghai
  stockgate sale show spring
  stockgate sale close spring
  stockgate sale export spring --status confirmed --output paid.csv

The key is STOCKGATE_ADMIN_KEY. If that is unset, and the server is on this machine, it is the one
that the server keeps beside its SQLite ledger.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Flags {
    #[command(subcommand)]
    action: Action,

    #[command(flatten)]
    server: server::Flags,

    #[command(flatten)]
    output: Output,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a sale, or change its terms. Terms that are not given stay as they are
    Put(Box<put::Flags>),
    /// Print a sale's terms and counts
    Show { name: SaleId },
    /// Print all sales, oldest first
    List,
    /// Stop taking new orders. Payments and cancels go on, and queued orders keep their places
    Pause { name: SaleId },
    /// Take new orders again
    Resume {
        name: SaleId,

        /// Resume a rewound sale too. The units of any order that is not restored go on sale again
        #[arg(long)]
        force: bool,
    },
    /// Give a rewound sale the orders that its ledger has lost. Safe to repeat
    ///
    /// It checks the whole file before it sends anything. It prints each order that was not stored,
    /// and then fails.
    Restore(restore::Flags),
    /// Mark a sale as rewound, after a loss of orders that no node could notice
    ///
    /// The sale stops, and takes restored orders until `resume --force`. Its event numbers jump to
    /// 16 digits for good.
    Rewind(rewound::Flags),
    /// Write the orders as CSV for a spreadsheet
    Export(export::Flags),
    /// Recount the orders against the stock. Fails if they differ
    Audit { name: SaleId },
    /// End a sale for good, and print the unsold units, which can then go back to the shop
    ///
    /// No unit may be held, and no order queued. Afterwards a late payment is refused, and the sale
    /// cannot be edited or resumed. It is safe to repeat, and prints the same unsold units.
    Close(close::Flags),
    /// Remove a sale with all its orders. It must not be open
    ///
    /// At a terminal it asks first. Elsewhere, a sale that has sold anything needs --sold or --yes.
    Delete(delete::Flags),
}

#[derive(clap::Args)]
#[group(skip)]
struct Output {
    /// The zone of times that are typed and printed, such as Asia/Shanghai. Without it, typed times
    /// need an offset, and printed ones are in UTC
    #[arg(long, env = "STOCKGATE_TIME_ZONE", global = true, value_name = "ZONE")]
    #[arg(value_parser = times::zone, help_heading = server::HEADING)]
    time_zone: Option<TimeZone>,

    /// Print JSON, as the API gives it
    #[arg(long, global = true, help_heading = server::HEADING)]
    json: bool,
}

pub(super) async fn run(Flags { action, server, output }: Flags) -> Result<()> {
    let operator = server.operator();
    match action {
        Action::Put(flags) => put::run(&flags, operator, &output).await,
        Action::Show { name } => {
            let operator = operator?;
            output.sale(operator.sale(&name).await?.sale)?;
            mention_queue(&name, &operator).await;
            Ok(())
        }
        Action::List => list(&operator?, &output).await,
        Action::Pause { name } => {
            let operator = operator?;
            output.state(operator.set_paused(&name, true).await?)?;
            mention_queue(&name, &operator).await;
            Ok(())
        }
        Action::Resume { name, force: true } => output.state(operator?.force_resume(&name).await?),
        Action::Resume { name, force: false } => {
            let resumed = operator?.set_paused(&name, false).await;
            output.state(resumed.map_err(|error| rewound::explain(error, &name))?)
        }
        Action::Restore(flags) => restore::run(&flags, operator, &output).await,
        Action::Rewind(flags) => rewound::run(&flags, &operator?, &output).await,
        Action::Export(flags) => export::run(&flags, &operator?, &output).await,
        Action::Audit { name } => audit(&name, &operator?, &output).await,
        Action::Close(flags) => close::run(&flags, &operator?, &output).await,
        Action::Delete(flags) => delete::run(&flags, &operator?, &output).await,
    }
}

async fn mention_queue(name: &SaleId, operator: &Operator) {
    // Ignore an error, as when the queue is down or the key is the shop's: the command itself has
    // worked.
    if let Ok(tickets @ 1..) = operator.activity(name).await.map(|activity| activity.tickets()) {
        print_note(format_args!("{name} has {} in its queue", counted(tickets, "order")));
    }
}

async fn list(operator: &Operator, output: &Output) -> Result<()> {
    let mut sales = Vec::new();
    let keep = |sale: Value| {
        sales.push(sale);
        Ok(())
    };
    operator.each(&[], &[], keep).await?;
    output.print(json!({"sales": sales}), |mut all| {
        Ok(tables::sales(&serde_json::from_value::<Vec<_>>(all["sales"].take())?, &output.zone()))
    })
}

async fn audit(name: &SaleId, operator: &Operator, output: &Output) -> Result<()> {
    let counting = progress::spinner("recounting");
    let audit = operator.audit(name).await?;
    drop(counting);
    output.print(&audit, |Audit { ok, problems, rewound }| {
        let problems: Vec<_> = problems.iter().map(|problem| printable(problem)).collect();
        let result = if *ok {
            format!("{name} adds up: its orders agree with its stock, buyers and events")
        } else {
            problems.join("\n")
        };
        Ok(rewound::with_advice(result, name.as_str(), *rewound))
    })?;
    ensure!(audit.ok, "{name} does not add up");
    Ok(())
}

impl Output {
    fn zone(&self) -> TimeZone {
        self.time_zone.clone().unwrap_or(TimeZone::UTC)
    }

    fn sale(&self, sale: Value) -> Result<()> {
        self.with_advice(sale, |sale| tables::sale(sale, &self.zone()))
    }

    fn state(&self, sale: Value) -> Result<()> {
        self.with_advice(sale, tables::summary)
    }

    fn with_advice(&self, sale: Value, layout: impl FnOnce(&Sale) -> String) -> Result<()> {
        self.print(sale, |sale| {
            let sale: Sale = serde_json::from_value(sale)?;
            Ok(rewound::with_advice(layout(&sale), &sale.id, sale.rewound))
        })
    }

    fn print<T: Serialize>(
        &self,
        answer: T,
        for_people: impl FnOnce(T) -> Result<String>,
    ) -> Result<()> {
        let text =
            if self.json { serde_json::to_string_pretty(&answer)? } else { for_people(answer)? };
        Ok(writeln!(io::stdout(), "{text}")?)
    }
}

/// Prints to standard error, so that piped output stays clean.
fn print_note(text: impl std::fmt::Display) {
    let _nowhere_else_to_say_it = writeln!(io::stderr(), "{text}");
}
