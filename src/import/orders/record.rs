//! An order as text, from either kind of file, and the checks that make it an order.

use std::{borrow::Cow, str::FromStr};

use jiff::Timestamp;

use super::{
    OrderFile,
    times::{Reading, TimeFormat},
};
use crate::{
    domain::{Basket, BuyerId, Invalid, LostOrder, Metadata, OrderId, Refusal, Status, Units},
    import::{
        count::{self, Commas},
        fault::quoted,
        row::Cell,
    },
};

/// `None` for a value that is left out, null or empty.
pub(super) type Text<'a> = Option<Cow<'a, str>>;

#[derive(Debug)]
pub struct FileOrder {
    /// Where the order begins in the file.
    pub line: usize,
    pub order: LostOrder,
}

/// All that a file says of an order, except its id, buyer and items.
#[derive(Debug)]
pub struct StatusOnly {
    pub(super) line: usize,
    status: Status,
    reason: Option<Refusal>,
    metadata: Metadata,
    times: [Option<Timestamp>; 3],
}

impl StatusOnly {
    pub(super) fn with(self, id: &OrderId, buyer: BuyerId, lines: Basket) -> FileOrder {
        let Self { line, status, reason, metadata, times: [created_at, updated_at, expires_at] } =
            self;
        let id = id.clone();
        let order = LostOrder {
            id,
            buyer,
            lines,
            status,
            reason,
            metadata,
            created_at,
            updated_at,
            expires_at,
        };
        FileOrder { line, order }
    }
}

pub(super) struct Record<'a> {
    pub line: usize,
    pub id: Text<'a>,
    pub buyer: Text<'a>,
    /// Each SKU, and its quantity.
    pub items: Vec<(Text<'a>, Text<'a>)>,
    pub status: Text<'a>,
    pub reason: Text<'a>,
    pub metadata: Text<'a>,
    pub created_at: Text<'a>,
    pub updated_at: Text<'a>,
    pub expires_at: Text<'a>,
}

impl Record<'_> {
    /// Returns the order, unless it is one that `file` keeps as a status only. The error begins with
    /// the name of the field at fault.
    pub fn check(
        &self,
        format: &TimeFormat<'_>,
        file: &mut OrderFile,
    ) -> Result<Option<FileOrder>, String> {
        let id: OrderId = required("id", self.id.as_deref())?;
        id.check_fits_a_path().map_err(|cause| format!("id {cause}"))?;
        let status: Status =
            required("status", self.status.as_deref().map(str::to_lowercase).as_deref())?;
        let reason = Some(Refusal::PaidTooLate)
            .filter(|reason| self.reason.as_deref() == Some(reason.code()));
        let (metadata, times) = (self.metadata()?, self.times(format, &mut file.notes)?);
        let rest = StatusOnly { line: self.line, status, reason, metadata, times };
        if !status.has_units() && (self.buyer.is_none() || self.items.is_empty()) {
            file.status_only.entry(id).or_insert_with(|| Vec::with_capacity(1)).push(rest);
            return Ok(None);
        }
        Ok(Some(rest.with(&id, required("buyer", self.buyer.as_deref())?, self.basket()?)))
    }

    fn metadata(&self) -> Result<Metadata, String> {
        match self.metadata.as_deref() {
            // PHP writes an empty object as `[]`.
            None | Some("{}" | "[]") => Ok(Metadata::default()),
            Some(json) if !json.starts_with('{') => {
                Err(format!("metadata {} must be a JSON object", quoted(json)))
            }
            Some(json) => json.parse().map_err(|cause| format!("metadata: {cause}")),
        }
    }

    fn times(
        &self,
        format: &TimeFormat<'_>,
        notes: &mut Vec<String>,
    ) -> Result<[Option<Timestamp>; 3], String> {
        let mut read = |name: &str, text: Option<&str>, is_an_end: bool| {
            let Some(text) = text else { return Ok::<_, String>(None) };
            let reading =
                format.read(text).map_err(|cause| format!("{name} {} {cause}", quoted(text)))?;
            Ok(Some(match reading {
                Reading::Once(time) => time,
                // The export has no offsets and may be the only copy, so this must not stop a restore.
                Reading::Twice(first, second) => {
                    if notes.is_empty() {
                        notes.push(format!(
                            "line {}: the clocks were set back, so {} came twice. Such a time is read \
                             as the first, and the end of a hold as the second",
                            self.line,
                            quoted(text)
                        ));
                    }
                    if is_an_end { second } else { first }
                }
            }))
        };
        Ok([
            read("created_at", self.created_at.as_deref(), false)?,
            read("updated_at", self.updated_at.as_deref(), false)?,
            read("expires_at", self.expires_at.as_deref(), true)?,
        ])
    }

    fn basket(&self) -> Result<Basket, String> {
        let lines = self.items.iter().map(|(sku, units)| {
            Ok((required("sku", sku.as_deref())?, quantity(units.as_deref())?))
        });
        let lines: Vec<_> = lines.collect::<Result<_, String>>()?;
        Basket::of_order(lines.into_iter()).map_err(|cause| format!("items: {cause}"))
    }
}

fn required<T: FromStr<Err = Invalid>>(name: &str, text: Option<&str>) -> Result<T, String> {
    let text = text.ok_or_else(|| format!("{name} is missing"))?;
    text.parse().map_err(|cause| format!("{name} {} {cause}", quoted(text)))
}

fn quantity(text: Option<&str>) -> Result<Units, String> {
    let text = text.ok_or("quantity is missing")?;
    let units = count::read(&Cell::Text(text.into()), Commas::MayBeDecimal)
        .and_then(|units| units.filter(|&units| units > Units::ZERO).ok_or("must be at least 1"));
    units.map_err(|cause| format!("quantity {} {cause}", quoted(text)))
}
