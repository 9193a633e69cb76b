//! The domain's values, read from rows. Each list of columns stands beside its reader.

use std::{fmt::Display, str::FromStr, vec};

use jiff::{SignedDuration, Timestamp, civil, tz::Offset};
use mysql_async::{Row, Value};

use super::{
    fault::{Fault, Result},
    literals::Time,
};
use crate::{
    domain::{Basket, Item, Offer, Order, Revision, Rules, Sale, Sku, Units},
    ledger::{baskets, pauses, reasons::Reason, tickets::StoredTicket},
};

/// Of `stockgate_sales s`, joined to [`REST_OF_SALE`].
pub(super) const SALE: &str = "s.sale, s.version, s.starts_at, s.ends_at, s.limit_per_buyer, \
    s.hold_seconds, c.seconds, c.since, s.revision, s.paused, s.last_seq, g.created_at, \
    x.closed_at";
pub(super) const REST_OF_SALE: &str = "LEFT JOIN stockgate_cooldowns c ON c.sale = s.sale \
    LEFT JOIN stockgate_origins g ON g.sale = s.sale \
    LEFT JOIN stockgate_closings x ON x.sale = s.sale";
/// Of `stockgate_items i`.
pub(super) const ITEM: &str = "i.sku, i.name, i.stock, i.limit_per_buyer, i.held, i.sold, \
    (SELECT u.units FROM stockgate_unsold u WHERE u.sale = i.sale AND u.sku = i.sku)";
/// Of `stockgate_orders o`.
pub(super) const ORDER: &str = "o.number, o.id, o.buyer, o.items, o.created_at, \
    o.status, COALESCE(IF(o.status = 'rejected', (SELECT r.reason FROM stockgate_reasons r \
        WHERE r.sale = o.sale AND r.number = o.number), NULL), o.reason), \
    o.updated_at, o.expires_at, o.metadata";
/// The same, as of an event in `stockgate_events e`.
pub(super) const ORDER_AT_EVENT: &str = "o.number, o.id, o.buyer, o.items, o.created_at, \
    e.status, e.reason, e.updated_at, e.expires_at, e.metadata";

/// Of `stockgate_tickets`.
pub(super) const TICKET: &str = "number, arrived_at, body";

/// A sale's row, as of one write.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct SaleRow {
    /// Stands for the sale in every table.
    pub key: i64,
    pub version: i64,
}

/// The columns of a row that have not been read yet.
pub(super) struct Cells(vec::IntoIter<Value>);

impl From<Row> for Cells {
    fn from(row: Row) -> Self {
        Self(row.unwrap().into_iter())
    }
}

impl Cells {
    pub fn optional<T: FromStr<Err: Display>>(&mut self) -> Result<Option<T>> {
        let Some(Value::Bytes(bytes)) = self.0.next() else { return Ok(None) };
        str::from_utf8(&bytes).map_err(Fault::damaged)?.parse().map(Some).map_err(Fault::damaged)
    }

    pub fn value<T: FromStr<Err: Display>>(&mut self) -> Result<T> {
        self.optional()?.ok_or_else(|| Fault::damaged("a value is NULL"))
    }

    pub fn time(&mut self) -> Result<Timestamp> {
        Ok(self.value::<Time>()?.0)
    }

    pub fn basket(&mut self) -> Result<Basket> {
        baskets::from_json(&self.value::<String>()?).map_err(Fault::damaged)
    }

    /// Without its items.
    pub fn sale(&mut self) -> Result<(SaleRow, Sale)> {
        let row = SaleRow { key: self.value()?, version: self.value()? };
        let rules = Rules {
            starts_at: self.microseconds()?,
            ends_at: self.microseconds()?,
            limit_per_buyer: self.optional()?.map(Units),
            hold: self.optional()?.map(SignedDuration::from_secs),
            cooldown: self.optional()?.map(SignedDuration::from_secs),
        };
        let sale = Sale {
            rules,
            cooldown_since: self.optional()?.map(Revision).unwrap_or_default(),
            revision: Revision(self.value()?),
            pause: pauses::from_number(self.value()?).map_err(Fault::damaged)?,
            last_seq: self.value()?,
            created_at: self.microseconds()?.unwrap_or_default(),
            closed_at: self.microseconds()?,
            ..Sale::default()
        };
        Ok((row, sale))
    }

    pub fn item(&mut self) -> Result<(Sku, Item)> {
        let (sku, name, stock) = (self.value()?, self.optional()?, Units(self.value()?));
        let offer = Offer { name, stock, limit_per_buyer: self.optional()?.map(Units) };
        let (held, sold) = (Units(self.value()?), Units(self.value()?));
        Ok((sku, Item { offer, held, sold, unsold: self.optional()?.map(Units) }))
    }

    pub fn order(&mut self) -> Result<Order> {
        Ok(Order {
            number: self.value()?,
            id: self.value()?,
            buyer: self.value()?,
            lines: self.basket()?,
            created_at: self.time()?,
            status: self.value()?,
            reason: self.optional()?.map(|Reason(reason)| reason),
            updated_at: self.time()?,
            expires_at: self.optional::<Time>()?.map(|time| time.0),
            metadata: self.value()?,
        })
    }

    pub fn ticket(&mut self) -> Result<StoredTicket> {
        let (number, arrived_at) = (self.value()?, self.optional()?);
        let body = if let Some(Value::Bytes(body)) = self.0.next() { body } else { Vec::new() };
        Ok(StoredTicket { number, arrived_at, body })
    }

    fn microseconds(&mut self) -> Result<Option<Timestamp>> {
        self.optional()?.map(Timestamp::from_microsecond).transpose().map_err(Fault::damaged)
    }
}

impl FromStr for Time {
    type Err = jiff::Error;

    fn from_str(text: &str) -> Result<Self, jiff::Error> {
        Offset::UTC.to_timestamp(text.parse::<civil::DateTime>()?).map(Self)
    }
}
