//! Reads the orders for a restore from JSON, or from a CSV export that a spreadsheet may have saved
//! again.
//!
//! `json` and `export` turn the text into records, and `record` checks each of them.

mod export;
mod json;
mod record;
mod times;

use encoding_rs::Encoding;
use foldhash::HashMap;
use jiff::tz::TimeZone;
pub use record::{FileOrder, StatusOnly};
pub use times::DateOrder;

use super::{BadFile, delimited, fault::quoted};
use crate::domain::{Basket, BuyerId, LostOrder, OrderId, SaleId};

/// What the operator says of the file.
#[derive(Default)]
pub struct Settings {
    /// An order that names another sale is refused.
    pub sale: Option<SaleId>,
    pub encoding: Option<String>,
    /// The zone of times for which the file has no offset and no zone.
    pub time_zone: Option<TimeZone>,
    pub date_order: Option<DateOrder>,
}

#[derive(Debug, Default)]
pub struct OrderFile {
    pub orders: Vec<FileOrder>,
    /// The ended orders whose buyer and items are nowhere in the file.
    pub status_only: HashMap<OrderId, Vec<StatusOnly>>,
    pub notes: Vec<String>,
}

/// Reads a file of orders. Its bytes decide its format, because its name is often wrong.
pub fn read(bytes: &[u8], settings: &Settings) -> Result<OrderFile, BadFile> {
    if matches!(bytes, [b'P', b'K', 3, 4, ..] | [0xD0, 0xCF, 0x11, 0xE0, ..]) {
        return Err(BadFile::new("the file is a workbook or an archive; save it as CSV in UTF-8"));
    }
    let given = settings.encoding.as_deref();
    let (text, encoding) = delimited::decode(bytes, given, "not text")?;
    let mut file = OrderFile::default();
    if text.trim_start().starts_with(['{', '[']) {
        json::read(&text, settings, &mut file)?;
    } else if !text.trim().is_empty() {
        export::read(&text, Encoding::for_bom(bytes).is_some(), settings, &mut file)?;
    }
    if delimited::is_guessed(encoding, given) {
        file.check_is_ascii(encoding)?;
    }
    file.complete_from_itself();
    file.sort();
    Ok(file)
}

impl OrderFile {
    /// Makes whole orders of the records that have only this id and a status.
    pub fn complete(&mut self, id: &OrderId, buyer: &BuyerId, lines: &Basket) {
        let records = self.status_only.remove(id).into_iter().flatten();
        self.orders.extend(records.map(|record| record.with(id, buyer.clone(), lines.clone())));
    }

    /// Puts the orders in the turn in which they are to get units. The file's own order counts only
    /// where it has no times, so sorting its rows changes nothing.
    pub fn sort(&mut self) {
        self.orders.sort_by_cached_key(|FileOrder { order, line }| {
            let age = order.created_at.map(|time| (time, order.id.clone()));
            (order.status.restore_priority(), age.is_none(), age, *line)
        });
    }

    fn complete_from_itself(&mut self) {
        for at in 0..self.orders.len() {
            if self.status_only.contains_key(&self.orders[at].order.id) {
                let LostOrder { id, buyer, lines, .. } = self.orders[at].order.clone();
                self.complete(&id, &buyer, &lines);
            }
        }
    }

    /// A stored order cannot be corrected, so none of its text may rest on a guess.
    fn check_is_ascii(&self, guess: &'static Encoding) -> Result<(), BadFile> {
        let whole = self.orders.iter().flat_map(|FileOrder { line, order }| {
            let texts = [order.id.as_str(), order.buyer.as_str(), order.metadata.as_json()];
            let skus = order.lines.iter().map(|(sku, _)| sku.as_str());
            texts.into_iter().chain(skus).map(|text| (*line, text))
        });
        let ids = self.status_only.iter().map(|(id, records)| (records[0].line, id.as_str()));
        let Some((line, text)) = whole.chain(ids).filter(|(_, text)| !text.is_ascii()).min() else {
            return Ok(());
        };
        let (text, guess) = (quoted(text), guess.name());
        Err(BadFile::new(format!(
            "line {line}: the file is not UTF-8, and read as {guess} it has {text}; if that is right, \
             pass --encoding {guess}, or else the true encoding"
        )))
    }
}

fn at_line(line: usize, cause: impl std::fmt::Display) -> BadFile {
    BadFile::new(format!("line {line}: {cause}"))
}
