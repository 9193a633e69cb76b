//! Reads a sale's items from a stock file, as shops and spreadsheets save them.
//!
//! `delimited` and `workbook` turn bytes into rows. `header` finds the columns, and `items` reads on from there.
//! `orders` reads the other kind of file, which has the orders for a restore.

pub mod apostrophes;
pub mod child_process;
mod count;
mod delimited;
mod extra_cells;
mod fault;
mod header;
mod items;
mod listing;
mod names;
pub mod orders;
mod parents;
mod row;
mod row_list;
mod sku;
mod stray_quotes;
mod workbook;

pub use fault::{BadFile, Remedy, Setting};
use serde::{Deserialize, Serialize};

pub const MAX_FILE_MIB: usize = 32;

/// The operator's choices, for what cannot be detected from the file.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Settings {
    pub sku_column: Option<String>,
    pub stock_column: Option<String>,
    pub name_column: Option<String>,
    pub sum_duplicates: bool,
    pub sheet: Option<String>,
    pub encoding: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, schemars::JsonSchema)]
pub struct StockFile {
    /// In the file's order, ready to be a sale's `items`.
    pub items: Vec<Item>,
    pub units: i64,
    /// The header.
    pub columns: Vec<String>,
    pub sku_column: String,
    pub stock_column: String,
    pub name_column: Option<String>,
    /// Of a CSV file. Any but UTF-8 and UTF-16 is a guess, unless it was given.
    pub encoding: Option<String>,
    /// Of a workbook.
    pub sheet: Option<String>,
    /// What was skipped or changed, by row.
    pub notes: Vec<String>,
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[schemars(rename = "StockItem")]
pub struct Item {
    pub sku: String,
    pub stock: i64,
    pub name: Option<String>,
}

/// Reads a stock file. Its bytes decide its format, because its name is often wrong.
pub fn read(bytes: &[u8], settings: &Settings) -> Result<StockFile, BadFile> {
    match bytes {
        _ if bytes.len() > MAX_FILE_MIB << 20 => {
            Err(BadFile::new(format!("the file is larger than {MAX_FILE_MIB} MiB")))
        }
        _ if bytes
            .get(30..)
            .is_some_and(|name| name.starts_with(b"mimetypeapplication/vnd.oasis")) =>
        {
            Err(BadFile::new("the file is an .ods workbook; save it as xlsx or CSV"))
        }
        [b'P', b'K', 3, 4, ..] => workbook::read(bytes, settings),
        [0xD0, 0xCF, 0x11, 0xE0, ..] => Err(BadFile::new(
            "the file is an old .xls workbook, or has a password; save it as xlsx or CSV, with none",
        )),
        _ => delimited::read(bytes, settings),
    }
}
