//! `stockgate sale close`

use anyhow::{Result, ensure};

use super::{Output, print_note, question, rewound, tables};
use crate::{
    client::{Operator, Sale},
    domain::{SaleId, SaleState},
};

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Flags {
    name: SaleId,

    /// Do not ask first. It asks only at a terminal, about a sale that has not ended
    #[arg(long, short)]
    yes: bool,
}

pub(super) async fn run(
    Flags { name, yes }: &Flags,
    operator: &Operator,
    output: &Output,
) -> Result<()> {
    if !yes && question::is_interactive() {
        let sale: Sale = operator.sale(name).await?.sale;
        if sale.state != SaleState::Ended.as_str() {
            print_note(tables::summary(&sale));
            ensure!(
                question::is_agreed("It has not ended. Close it for good?")?,
                "nothing was changed"
            );
        }
    }
    output.sale(operator.close(name).await.map_err(|error| rewound::explain(error, name))?)
}
