//! Turns the rows under a header into items. It reads on past a bad row, to name the others too.

use indexmap::IndexMap;

use super::{
    BadFile, Item, Setting, Settings, StockFile,
    count::{self, Commas},
    extra_cells::{self, EmptyExtras},
    fault::quoted,
    header::{Column, Header, SKU, STOCK},
    listing::Listings,
    names::Names,
    parents::Parents,
    row::{Row, Rows},
    row_list::RowList,
    sku,
};
use crate::domain::{Sku, Terms, Units};

const TOTALS: [&str; 9] =
    ["total", "totals", "subtotal", "sum", "合计", "总计", "小计", "汇总", "总数"];

pub(super) fn read<'a>(
    header: &Header,
    rows: impl Rows<'a>,
    commas: Commas,
    settings: &Settings,
) -> Result<StockFile, BadFile> {
    let mut reader = ItemReader {
        header,
        sku: header.column(&SKU, settings.sku_column.as_deref())?,
        stock: header.column(&STOCK, settings.stock_column.as_deref())?,
        names: Names::new(header, settings.name_column.as_deref())?,
        listings: Listings::new(header),
        parents: Parents::new(header),
        commas,
        largest_count: Units::ZERO,
        has_unsellable_rows: false,
        empty_extras: EmptyExtras::default(),
        found: IndexMap::new(),
        faults: IndexMap::new(),
        notes: IndexMap::new(),
    };
    for row in rows {
        reader.add(&row?);
        if reader.found.len() > Terms::MAX_ITEMS {
            let most = Terms::MAX_ITEMS;
            return Err(BadFile::new(format!(
                "the file has more than {most} SKUs, the most in a sale"
            )));
        }
    }
    reader.skip_parents();
    reader.check_rows()?;
    reader.empty_extras.check()?;
    if settings.stock_column.is_none() {
        reader.check_flags()?;
    }
    if !settings.sum_duplicates {
        reader.check_duplicates()?;
    }
    reader.finish()
}

struct ItemReader<'h> {
    header: &'h Header,
    sku: &'h Column,
    stock: &'h Column,
    names: Names<'h>,
    listings: Listings,
    parents: Parents,
    commas: Commas,
    largest_count: Units,
    /// Whether a row with a SKU and a count was skipped.
    has_unsellable_rows: bool,
    empty_extras: EmptyExtras,
    found: IndexMap<Sku, Found>,
    /// The bad rows, by cause.
    faults: IndexMap<String, RowList>,
    notes: IndexMap<&'static str, RowList>,
}

#[derive(Default)]
struct Found {
    stock: Units,
    name: Option<String>,
    first_row: u32,
    /// The shop's own product id, by which a variation may name its parent.
    id: Option<String>,
    rows_with_units: RowList,
}

const COUNT: &str = "the count";
const NO_SKU: &str = "skipped, for having no SKU";
const NO_COUNT: &str = "skipped, for having no count";

impl ItemReader<'_> {
    fn add(&mut self, row: &Row<'_>) {
        let (name, listing) = (self.names.of(row), self.listings.of(row));
        self.parents.note_row(row, self.sku.at);
        let Some((sku, count)) = self.sku_and_count(row) else { return };
        self.parents.note_parent_of(row, &sku);
        if let Some(listing) = listing {
            self.note(listing.note(), row);
            if listing.is_skipped() {
                self.has_unsellable_rows = true;
                return;
            }
        }
        if count < Units::ZERO {
            self.note("read as 0, for having a negative count", row);
        }
        self.largest_count = self.largest_count.max(count);
        let found = self.found.entry(sku).or_insert_with(|| Found {
            first_row: row.number,
            id: self.parents.id_of(row),
            ..Found::default()
        });
        if found.name.is_none() || (found.stock == Units::ZERO && count > Units::ZERO) {
            found.name = name.or(found.name.take());
        }
        if count > Units::ZERO {
            found.rows_with_units.add(row.number);
            found.stock += count;
        }
    }

    fn sku_and_count(&mut self, row: &Row<'_>) -> Option<(Sku, Units)> {
        if let Some(cell) = extra_cells::past_the_header(self.header, row) {
            return self.fault(extra_cells::CAUSE.into(), row, &cell.text());
        }
        self.empty_extras.add(self.header, row, self.stock.at, self.commas);
        let sku = match row.cell(self.sku.at).map_or(Ok(None), sku::read) {
            Ok(Some(sku)) if is_total(&sku) => return self.note("skipped, for being a total", row),
            Ok(Some(sku)) => sku,
            Ok(None) => return self.note(NO_SKU, row),
            Err(cause) => {
                return self.fault(format!("the SKU {cause}"), row, &row.text(self.sku.at));
            }
        };
        match row.cell(self.stock.at).map_or(Ok(None), |cell| count::read(cell, self.commas)) {
            Ok(Some(count)) => Some((sku, count)),
            Ok(None) => self.note(NO_COUNT, row),
            Err(cause) => {
                let cause = format!("{COUNT} in {} {cause}", quoted(&self.stock.name));
                self.fault(cause, row, &row.text(self.stock.at))
            }
        }
    }

    fn note(&mut self, note: &'static str, row: &Row<'_>) -> Option<(Sku, Units)> {
        self.notes.entry(note).or_default().add(row.number);
        None
    }

    fn fault(&mut self, cause: String, row: &Row<'_>, text: &str) -> Option<(Sku, Units)> {
        let text = if text.is_empty() { String::new() } else { format!(" ({})", quoted(text)) };
        self.faults.entry(cause).or_default().add(format_args!("{}{text}", row.number));
        None
    }

    fn skip_parents(&mut self) {
        for (_, parent) in
            self.found.extract_if(.., |sku, found| self.parents.include(sku, found.id.as_deref()))
        {
            let note = "skipped, for being a parent whose variations have counts of their own";
            self.notes.entry(note).or_default().add(parent.first_row);
            self.has_unsellable_rows = true;
        }
    }

    fn notes(&self) -> Vec<String> {
        self.notes.iter().map(|(note, rows)| format!("{}: {note}", rows.as_rows())).collect()
    }

    fn check_rows(&self) -> Result<(), BadFile> {
        let empty = |column: &Column, setting| {
            BadFile::new(format!("the column {} is empty in every row", quoted(&column.name)))
                .with_remedy(setting, self.header.names())
        };
        if !self.faults.is_empty() {
            let faults =
                self.faults.iter().map(|(cause, rows)| format!("{}: {cause}", rows.as_rows()));
            let bad = BadFile::new(faults.collect::<Vec<_>>().join(". Also "));
            // If no count at all can be read, the wrong column may have been chosen.
            let is_suspect =
                self.found.is_empty() && self.faults.keys().all(|cause| cause.starts_with(COUNT));
            Err(if is_suspect {
                bad.with_remedy(Setting::StockColumn, self.header.names())
            } else {
                bad
            })
        } else if !self.found.is_empty() {
            Ok(())
        } else if self.has_unsellable_rows {
            Err(BadFile::new(format!("no item is left to sell: {}", self.notes().join("; "))))
        } else if self.notes.contains_key(NO_COUNT) {
            Err(empty(self.stock, Setting::StockColumn))
        } else if self.notes.contains_key(NO_SKU) {
            Err(empty(self.sku, Setting::SkuColumn))
        } else {
            Err(BadFile::new(format!(
                "there is no item under the header in row {}",
                self.header.row
            )))
        }
    }

    fn check_flags(&self) -> Result<(), BadFile> {
        if self.largest_count > Units(1) || !self.header.may_be_flags(self.stock) {
            return Ok(());
        }
        let name = quoted(&self.stock.name);
        Err(BadFile::new(format!("the column {name} is never above 1, so it could mean yes or no"))
            .with_remedy(Setting::StockColumn, self.header.names()))
    }

    fn check_duplicates(&self) -> Result<(), BadFile> {
        let mut duplicates = RowList::default();
        for (sku, found) in
            self.found.iter().filter(|(_, found)| found.rows_with_units.has_several())
        {
            duplicates.add(format_args!(
                "{} ({})",
                quoted(sku.as_str()),
                found.rows_with_units.as_rows()
            ));
        }
        if duplicates.is_empty() {
            return Ok(());
        }
        Err(BadFile::new(format!("a SKU has units in more than one row: {duplicates}"))
            .with_remedy(Setting::SumDuplicates, Vec::new()))
    }

    fn finish(self) -> Result<StockFile, BadFile> {
        if let Some((sku, found)) = self.found.iter().find(|(_, found)| found.stock > Units::MAX) {
            let (rows, sku) = (found.rows_with_units.as_rows(), quoted(sku.as_str()));
            return Err(BadFile::new(format!(
                "{rows}: the counts of {sku} add up to more than {}",
                Units::MAX
            )));
        }
        let mut notes = self.notes();
        if self.stock.is_on_hand() {
            notes.push(format!(
                "{} includes units that are promised already",
                quoted(&self.stock.name)
            ));
        }
        let item = |(sku, found): (Sku, Found)| Item {
            sku: sku.to_string(),
            stock: found.stock.0,
            name: found.name,
        };
        Ok(StockFile {
            units: self.found.values().map(|found| found.stock.0).sum(),
            items: self.found.into_iter().map(item).collect(),
            columns: self.header.names(),
            sku_column: self.sku.name.clone(),
            stock_column: self.stock.name.clone(),
            name_column: self.names.column.map(|column| column.name.clone()),
            encoding: None,
            sheet: None,
            notes,
        })
    }
}

/// Whether a SKU is really the label of a sum, such as Excel's `Grand Total` or `Shoes Total`.
fn is_total(sku: &Sku) -> bool {
    let label = sku.as_str().to_lowercase();
    let mut words = label.trim_end_matches([':', '：']).split(' ');
    [words.next(), words.next_back()].iter().flatten().any(|word| TOTALS.contains(word))
}
