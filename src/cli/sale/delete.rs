//! `stockgate sale delete`

use anyhow::{Error, Result, anyhow, ensure};
use serde_json::json;

use super::{Output, print_note, question, tables};
use crate::{
    cli::format::counted,
    client::{Operator, Refused, Sale},
    domain::SaleId,
};

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Flags {
    name: SaleId,

    /// Do not ask. If units are sold, it is deleted only if their number is N
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i64).range(0..))]
    sold: Option<i64>,

    /// Do not ask, and delete it however many units are sold
    #[arg(long, short, conflicts_with = "sold")]
    yes: bool,
}

pub(super) async fn run(flags: &Flags, operator: &Operator, output: &Output) -> Result<()> {
    let name = &flags.name;
    let sale: Sale = operator.sale(name).await?.sale;
    let sold = sale.sold();
    if flags.sold.is_none() && !flags.yes && question::is_interactive() {
        ensure!(is_agreed(&sale)?, "nothing was deleted");
    } else if !flags.yes && sold > 0 && flags.sold != Some(sold) {
        return Err(has_orders(name, sold));
    }
    operator.delete(name, sold).await.map_err(|error| {
        let sold_since = error.downcast_ref::<Refused>().and_then(|refused| refused.sold);
        sold_since.map_or(error, |sold| has_orders(name, sold))
    })?;
    output
        .print(json!({"id": name.as_str(), "deleted": true}), |_| Ok(format!("{name} is deleted")))
}

fn has_orders(name: &SaleId, sold: i64) -> Error {
    anyhow!(
        "{name} has sold {}, so nothing was deleted; export its orders, and then \
         pass --sold {sold} to delete them for good (sale_has_orders)",
        counted(sold, "unit")
    )
}

fn is_agreed(sale: &Sale) -> Result<bool> {
    print_note(tables::summary(sale));
    if sale.sold() == 0 {
        return Ok(question::is_agreed("Delete it and all its orders, for good?")?);
    }
    let name = &sale.id;
    print_note(format_args!(
        "To keep a copy of its paid orders, first run: stockgate sale export {name}"
    ));
    Ok(question::ask("To delete them for good, type the sale's name:")? == *name)
}
