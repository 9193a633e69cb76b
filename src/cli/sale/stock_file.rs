//! The flags of a stock file, and the patch that it makes.

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow};

use super::{edits::ITEMS, print_note};
use crate::{
    cli::format::{counted, printable},
    cli::progress,
    domain::{Change, OfferPatch, Patch, Sku, Terms, Units},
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
        let read = async { import::child_process::read(&bytes_of(path)?, &settings).await };
        let file = read.await.with_context(|| format!("cannot read {name}"))?;
        let file = file.map_err(|bad| anyhow!("{name}: {bad}{}", advice(&bad)))?;
        drop(reading);

        let (items, units) = (counted(file.items.len(), "item"), counted(file.units, "unit"));
        let sheet =
            file.sheet.as_ref().map(|sheet| format!(" of the sheet `{sheet}`")).unwrap_or_default();
        let source =
            printable(&format!("`{}` and `{}`{sheet}", file.sku_column, file.stock_column));
        print_note(format_args!("{name}: {items} and {units}, from the columns {source}"));
        file.notes.iter().for_each(|note| print_note(format_args!("{name}: {note}")));
        Ok(Some(file))
    }

    /// Turns the file into a patch. An item that stays keeps its limit, and its name if the file
    /// has none.
    pub fn patch(&self, file: StockFile, old: &Terms) -> Result<Patch> {
        let items = file.items.into_iter().map(|item| {
            let name = item.name.map_or(Change::LeftOut, Change::Set);
            let offer =
                OfferPatch { name, stock: Some(Units(item.stock)), ..OfferPatch::default() };
            Ok((item.sku.parse()?, offer))
        });
        let patch = Patch {
            items: items.collect::<Result<_>>()?,
            removes_other_items: !self.keep_other_items,
            ..Patch::default()
        };
        let others = old.offers.keys().filter(|sku| !patch.items.contains_key(*sku));
        let others: Vec<_> = others.map(Sku::as_str).collect();
        if patch.removes_other_items && !others.is_empty() {
            let more = if others.len() > REMOVED_NAMED { ", …" } else { "" };
            let skus = others[..others.len().min(REMOVED_NAMED)].join(", ");
            print_note(format_args!(
                "leaving out {} for which the file has no count: {skus}{more} (--keep-other-items keeps them)",
                counted(others.len(), "item")
            ));
        }
        Ok(patch)
    }
}

/// Reads at most one byte past the size limit, which is enough to refuse the file.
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
