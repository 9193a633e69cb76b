//! `stockgate sale rewind`, and what the other commands say of a rewound sale.

use anyhow::{Error, Result, anyhow, ensure};

use super::{Output, print_note, question, tables};
use crate::{
    client::{Operator, Refused, Sale},
    domain::{Refusal, SaleId},
};

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Flags {
    name: SaleId,

    /// Do not ask first. It asks only at a terminal
    #[arg(long, short)]
    yes: bool,
}

pub(super) async fn run(
    Flags { name, yes }: &Flags,
    operator: &Operator,
    output: &Output,
) -> Result<()> {
    if !yes && question::is_interactive() {
        print_note(tables::summary(&operator.sale::<Sale>(name).await?.sale));
        ensure!(
            question::is_agreed("Stop it, and mark it as having lost orders?")?,
            "nothing was changed"
        );
    }
    let sale = operator.rewind(name).await?;
    if !sale["closed_at"].is_null() {
        print_note(format_args!(
            "{name} is closed, so it is not marked as rewound; only its event numbers have jumped"
        ));
    }
    output.state(sale)
}

/// Adds what to do to a command's output, if the sale is rewound.
pub(super) fn with_advice(text: String, name: &str, is_rewound: bool) -> String {
    if is_rewound { format!("{text}\n\n{}", advice(name)) } else { text }
}

/// Words the server's `sale_rewound` in commands. Any other error stays as it is.
pub(super) fn explain(error: Error, name: &SaleId) -> Error {
    if !Refused::is(&error, &Refusal::SaleRewound) {
        return error;
    }
    anyhow!("nothing was changed ({})\n{}", Refusal::SaleRewound.code(), advice(name.as_str()))
}

fn advice(name: &str) -> String {
    format!(
        "{name} is rewound: its ledger has gone back in time, and may have lost orders. It sells nothing now.\n  \
           1. Give it the lost orders:  stockgate sale restore {name} FILE\n  \
           2. Let it go on:             stockgate sale resume {name} --force\n\
         The units of any order that is not restored go on sale again."
    )
}
