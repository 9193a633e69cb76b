//! `stockgate sale delete`

use anyhow::{Result, bail, ensure};
use serde_json::json;

use super::{Output, question, remark, tables};
use crate::{
    cli::words::counted,
    client::{Operator, Refused, Sale},
    domain::SaleId,
};

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Flags {
    name: SaleId,

    /// Do not ask, and delete it only if just so many units are sold, or none
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i64).range(0..))]
    sold: Option<i64>,

    /// Do not ask, and delete it however many units are sold
    #[arg(long, short, conflicts_with = "sold")]
    yes: bool,
}

pub(super) async fn run(flags: &Flags, operator: &Operator, output: &Output) -> Result<()> {
    let name = &flags.name;
    let agreed = match flags.sold {
        None if flags.yes || question::has_someone_to_ask() => {
            let sale: Sale = serde_json::from_value(operator.sale(name).await?.sale)?;
            ensure!(flags.yes || is_agreed(&sale)?, "nothing was deleted");
            sale.sold()
        }
        given => given.unwrap_or(0),
    };
    let deleted = operator.delete(name, agreed).await;
    if let Some(sold) =
        deleted.as_ref().err().and_then(|error| error.downcast_ref::<Refused>()?.sold)
    {
        bail!(
            "{name} has sold {}, so nothing was deleted; export its orders, and then \
             pass --sold {sold} to delete them for good (sale_has_orders)",
            counted(sold, "unit")
        );
    }
    deleted?;
    output
        .print(json!({"id": name.as_str(), "deleted": true}), |_| Ok(format!("{name} is deleted")))
}

fn is_agreed(sale: &Sale) -> Result<bool> {
    remark(tables::summary(sale));
    if sale.sold() == 0 {
        return Ok(question::is_agreed("Delete it and all its orders, for good?")?);
    }
    let name = &sale.id;
    remark(format_args!(
        "To keep a copy of its paid orders, first run: stockgate sale export {name}"
    ));
    Ok(question::ask("To delete them for good, type the sale's name:")? == *name)
}
