//! Stock files: as shops export them, as spreadsheets save them, and as they go wrong.

mod exports;
mod limits;
mod orders;
mod properties;
mod rules;
mod upload;
mod workbooks;

use rust_xlsxwriter::{Workbook, Worksheet};
use stockgate::import::{self, BadFile, Settings, StockFile};

fn read(bytes: impl AsRef<[u8]>) -> Result<StockFile, BadFile> {
    import::read(bytes.as_ref(), &Settings::default())
}

/// The file's counts as text, such as `a=5 b=0`.
fn counts(file: &StockFile) -> String {
    file.items
        .iter()
        .map(|item| format!("{}={}", item.sku, item.stock))
        .collect::<Vec<_>>()
        .join(" ")
}

#[track_caller]
fn assert_reads(bytes: impl AsRef<[u8]>, expected: &str) -> StockFile {
    let file = read(bytes).unwrap();
    assert_eq!(counts(&file), expected);
    file
}

#[track_caller]
fn assert_refused(bytes: impl AsRef<[u8]>, cause: &str) -> BadFile {
    let bad = read(bytes).unwrap_err();
    assert!(bad.detail.contains(cause), "no `{cause}` in: {bad}");
    bad
}

/// Writes every cell as text.
fn fill(sheet: &mut Worksheet, rows: &[Vec<String>]) {
    for (row, cells) in (0..).zip(rows) {
        sheet.write_row(row, 0, cells).unwrap();
    }
}

fn table(rows: &[&[&str]]) -> Vec<Vec<String>> {
    rows.iter().map(|cells| cells.iter().map(|&cell| cell.into()).collect()).collect()
}

fn workbook(rows: &[Vec<String>], then: impl FnOnce(&mut Worksheet)) -> Vec<u8> {
    let mut book = Workbook::new();
    let sheet = book.add_worksheet();
    fill(sheet, rows);
    then(sheet);
    book.save_to_buffer().unwrap()
}
