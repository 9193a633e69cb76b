//! The flags of a stock file, and what it does to the items that are there.

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow};

use super::{
    edits::{ITEMS, Offers, offer_of},
    remark,
};
use crate::{
    cli::progress,
    cli::words::{counted, harmless},
    import::{self, BadFile, MAX_FILE_MIB, Setting, Settings, StockFile},
};

const HEADING: &str = "Reading the stock file";
const REMOVED_NAMED: usize = 10;

#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Flags {
    /// The items, from CSV or xlsx, or - for standard input. Its counts are the totals on offer.
    /// Items for which it has none leave the sale
    #[arg(long, value_name = "FILE", help_heading = ITEMS)]
    stock_file: Option<PathBuf>,

    /// Keep the sale's items for which the file has no count
    #[arg(long, requires = "stock_file", help_heading = ITEMS)]
    keep_other_items: bool,

    /// The column of SKUs, if its name is not a usual one
    #[arg(long, requires = "stock_file", value_name = "NAME", help_heading = HEADING)]
    sku_column: Option<String>,

    /// The column of counts
    #[arg(long, requires = "stock_file", value_name = "NAME", help_heading = HEADING)]
    stock_column: Option<String>,

    /// The column of names
    #[arg(long, requires = "stock_file", value_name = "NAME", help_heading = HEADING)]
    name_column: Option<String>,

    /// Add up the rows of one SKU, such as those of two locations
    #[arg(long, requires = "stock_file", help_heading = HEADING)]
    sum_duplicates: bool,

    /// The workbook's sheet, if several have stock
    #[arg(long, requires = "stock_file", value_name = "NAME", help_heading = HEADING)]
    sheet: Option<String>,

    /// The CSV's encoding, such as GBK, if the guess is wrong
    #[arg(long, requires = "stock_file", value_name = "NAME", help_heading = HEADING)]
    encoding: Option<String>,
}

impl Flags {
    pub async fn read(&self) -> Result<Option<StockFile>> {
        let Some(path) = &self.stock_file else { return Ok(None) };
        let name = path.display();
        let settings = Settings {
            sku_column: self.sku_column.clone(),
            stock_column: self.stock_column.clone(),
            name_column: self.name_column.clone(),
            sum_duplicates: self.sum_duplicates,
            sheet: self.sheet.clone(),
            encoding: self.encoding.clone(),
        };
        let reading = progress::spinner("reading the stock file");
        let read = async { import::apart::read(&bytes_of(path)?, &settings).await };
        let file = read.await.with_context(|| format!("cannot read {name}"))?;
        let file = file.map_err(|bad| anyhow!("{name}: {bad}{}", advice(&bad)))?;
        drop(reading);

        let (items, units) = (counted(file.items.len(), "item"), counted(file.units, "unit"));
        let sheet =
            file.sheet.as_ref().map(|sheet| format!(" of the sheet `{sheet}`")).unwrap_or_default();
        let source = harmless(&format!("`{}` and `{}`{sheet}", file.sku_column, file.stock_column));
        remark(format_args!("{name}: {items} and {units}, from the columns {source}"));
        file.notes.iter().for_each(|note| remark(format_args!("{name}: {note}")));
        Ok(Some(file))
    }

    /// An item that stays keeps its limit, and its name if the file has none.
    pub fn apply(&self, file: StockFile, offers: &mut Offers) {
        let mut before = if self.keep_other_items { Offers::new() } else { std::mem::take(offers) };
        for item in file.items {
            offers.extend(before.swap_remove_entry(&item.sku));
            let offer = offer_of(offers, &item.sku);
            offer.stock = item.stock;
            offer.name = item.name.or(offer.name.take());
        }
        if !before.is_empty() {
            let skus: Vec<_> = before.keys().take(REMOVED_NAMED).map(String::as_str).collect();
            let more = if before.len() > REMOVED_NAMED { ", …" } else { "" };
            let (items, skus) = (counted(before.len(), "item"), skus.join(", "));
            remark(format_args!(
                "leaving out {items} for which the file has no count: {skus}{more} (--keep-other-items keeps them)"
            ));
        }
    }
}

/// Just enough of an oversized one to know that it is.
fn bytes_of(path: &Path) -> io::Result<Vec<u8>> {
    let source: Box<dyn Read> =
        if path == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    source.take((MAX_FILE_MIB as u64) << 20 | 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn advice(bad: &BadFile) -> &'static str {
    bad.remedy.as_ref().map_or("", |remedy| match remedy.option {
        Setting::SkuColumn => "; choose the SKUs' column with --sku-column",
        Setting::StockColumn => "; choose the counts' column with --stock-column",
        Setting::NameColumn => "; choose the names' column with --name-column",
        Setting::SumDuplicates => "; to add them up, pass --sum-duplicates",
        Setting::Sheet => "; choose one with --sheet",
        Setting::Encoding => "; if it is CSV, name its encoding with --encoding",
    })
}
