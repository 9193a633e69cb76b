//! Orders from the CSV export, which has a row for each line of an order.

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use jiff::tz::TimeZone;

use super::{
    FileOrder, OrderFile, Settings, at_line,
    record::{Record, Text},
    times::TimeFormat,
};
use crate::{
    domain::{Basket, LostOrder},
    import::{
        BadFile, apostrophes,
        delimited::{SEPARATORS, rows, without_padding},
        fault::quoted,
        row::{Cell, Row},
        sku::is_rounded,
    },
};

const REQUIRED: [&str; 5] = ["id", "buyer", "status", "sku", "quantity"];
const OPTIONAL: [&str; 6] =
    ["reason", "created_at", "updated_at", "expires_at", "time_zone", "metadata"];
/// People add a title and notes above the header.
const MAX_TITLE_ROWS: usize = 50;
/// A spreadsheet turns any later digit of a number into 0.
const EXACT_DIGITS: usize = 15;

struct Table {
    header_row: u32,
    columns: HashMap<&'static str, usize>,
    fields: usize,
    /// A spreadsheet writes no byte-order mark when it saves in an old code page.
    has_bom: bool,
}

pub(super) fn read(
    text: &str,
    has_bom: bool,
    settings: &Settings,
    file: &mut OrderFile,
) -> Result<(), BadFile> {
    let (separator, header) = find_header(text)?;
    let table = Table::new(&header, has_bom)?;
    let (text, _) = without_padding(text, separator);
    let mut places = HashMap::default();
    for row in rows(&text, separator, None) {
        let row = row?;
        if row.number <= table.header_row {
            continue;
        }
        let at_row = |cause| at_line(row.number as usize, cause);
        let Some(order) = table.order(&row, settings, file).map_err(at_row)? else { continue };
        match places.entry(order.order.id.clone()) {
            Entry::Occupied(place) => {
                add_line(&mut file.orders[*place.get()], &order.order).map_err(at_row)?;
            }
            Entry::Vacant(place) => {
                place.insert(file.orders.len());
                file.orders.push(order);
            }
        }
    }
    Ok(())
}

/// Returns the separator and the row that have the most of the required columns.
fn find_header(text: &str) -> Result<(u8, Row<'static>), BadFile> {
    let candidates = SEPARATORS.into_iter().flat_map(|separator| {
        rows(text, separator, None).take(MAX_TITLE_ROWS).flatten().map(move |row| (separator, row))
    });
    let missing = |row: &Row<'_>| -> Vec<_> {
        REQUIRED.into_iter().filter(|name| columns_named(row, name).next().is_none()).collect()
    };
    let best = candidates.min_by_key(|(_, row)| missing(row).len());
    match best.map(|(separator, row)| (missing(&row), separator, row)) {
        Some((missing, separator, row)) if missing.is_empty() => Ok((separator, row)),
        Some((missing, _, row)) if missing.len() < REQUIRED.len() => Err(at_line(
            row.number as usize,
            format!("the header has no column `{}`", missing.join("`, `")),
        )),
        _ => Err(BadFile::new(format!(
            "the file does not begin with an order as JSON, and has no CSV header with {}",
            REQUIRED.join(", ")
        ))),
    }
}

fn columns_named(header: &Row<'_>, name: &str) -> impl Iterator<Item = usize> {
    let is_named = move |cell: &Cell<'_>| {
        cell.text().trim_matches('"').replace([' ', '-'], "_").eq_ignore_ascii_case(name)
    };
    header.cells.iter().filter(move |(_, cell)| is_named(cell)).map(|(column, _)| *column)
}

impl Table {
    fn new(header: &Row<'_>, has_bom: bool) -> Result<Self, BadFile> {
        let mut columns = HashMap::default();
        for name in REQUIRED.into_iter().chain(OPTIONAL) {
            for column in columns_named(header, name) {
                if columns.insert(name, column).is_some() {
                    return Err(at_line(
                        header.number as usize,
                        format!("two columns are named `{name}`"),
                    ));
                }
            }
        }
        Ok(Self { header_row: header.number, columns, fields: header.fields, has_bom })
    }

    fn order(
        &self,
        row: &Row<'_>,
        settings: &Settings,
        file: &mut OrderFile,
    ) -> Result<Option<FileOrder>, String> {
        let is_short = self.columns.values().any(|&column| column >= row.fields);
        if is_short || row.cells.last().is_some_and(|(column, _)| *column >= self.fields) {
            return Err(format!(
                "the header has {} cells, and this row has {}",
                self.fields, row.fields
            ));
        }
        let plain = |column| self.cell(row, column).map(apostrophes::remove);
        let zone = plain("time_zone").map(|name| {
            TimeZone::get(&name).map_err(|_| {
                format!("time_zone {} must be a name such as Asia/Shanghai", quoted(&name))
            })
        });
        let zone = zone.transpose()?;
        let format = TimeFormat {
            zone: zone.as_ref().or(settings.time_zone.as_ref()),
            date_order: settings.date_order,
        };
        let item = (self.name(row, "sku")?, plain("quantity"));
        let record = Record {
            line: row.number as usize,
            id: self.name(row, "id")?,
            buyer: self.name(row, "buyer")?,
            items: if item == (None, None) { Vec::new() } else { vec![item] },
            status: plain("status"),
            reason: plain("reason"),
            metadata: plain("metadata"),
            created_at: plain("created_at"),
            updated_at: plain("updated_at"),
            expires_at: plain("expires_at"),
        };
        record.check(&format, file)
    }

    /// Trims only white space, since any other character can be part of an id.
    fn cell<'a>(&self, row: &'a Row<'_>, column: &str) -> Option<&'a str> {
        let Cell::Text(text) = row.cell(*self.columns.get(column)?)? else { return None };
        Some(text.trim())
    }

    /// Reads an id, a buyer or a SKU. The export puts an apostrophe before every long number, so one
    /// that has none has been through a spreadsheet as a number.
    fn name<'a>(&self, row: &'a Row<'_>, column: &str) -> Result<Text<'a>, String> {
        let Some(cell) = self.cell(row, column) else { return Ok(None) };
        let ends_in_zeros = cell.len() > EXACT_DIGITS
            && cell.bytes().all(|byte| byte.is_ascii_digit())
            && cell.trim_end_matches('0').len() <= EXACT_DIGITS;
        let lost = if is_rounded(cell) || ends_in_zeros {
            "digits"
        } else if !self.has_bom && cell.contains("??") && !cell.starts_with('\'') {
            "characters"
        } else {
            return Ok(Some(apostrophes::remove(cell)));
        };
        Err(format!(
            "{column} {} seems to have lost {lost} in a spreadsheet; use the file as it was exported, \
             or write the true value with an apostrophe before it",
            quoted(cell)
        ))
    }
}

/// Adds a later row of an order to its first.
fn add_line(FileOrder { line, order }: &mut FileOrder, row: &LostOrder) -> Result<(), String> {
    let id = || quoted(row.id.as_str());
    if *order != (LostOrder { lines: order.lines.clone(), ..row.clone() }) {
        return Err(format!(
            "line {line} has the order {} too, with another buyer, status, time or metadata",
            id()
        ));
    }
    let lines: Vec<_> = order
        .lines
        .iter()
        .chain(row.lines.iter())
        .map(|(sku, units)| (sku.clone(), units))
        .collect();
    let count = lines.len();
    order.lines = Basket::of_order(lines.into_iter())
        .map_err(|cause| format!("the order {} {cause}", id()))?;
    // The export has each SKU of an order once. To add up a copied row would take too many units.
    if order.lines.iter().count() < count {
        return Err(format!(
            "the order {}, which begins on line {line}, has this SKU twice; remove one of the rows",
            id()
        ));
    }
    Ok(())
}
