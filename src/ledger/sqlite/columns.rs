//! How the domain's values are kept in columns.

use jiff::Timestamp;
use rusqlite::{
    Result, ToSql,
    types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef},
};

use crate::{
    domain::{Basket, BuyerId, Metadata, OrderId, Pause, Refusal, SaleId, Sku, Status, Units},
    ledger::{
        baskets, pauses,
        reasons::{self, Reason},
    },
};

macro_rules! column {
    ($type:ty, |$own:ident| $write:expr, |$stored:ident| $read:expr) => {
        impl ToSql for $type {
            fn to_sql(&self, slot: Assign<'_>) -> Result<()> {
                let $own = self;
                $write.to_sql(slot)
            }
        }

        impl FromSql for $type {
            fn column_result($stored: ValueRef<'_>) -> FromSqlResult<Self> {
                $read
            }
        }
    };
    ($type:ty, $as_text:ident) => {
        column!($type, |own| own.$as_text(), |text| {
            text.as_str()?.parse().map_err(FromSqlError::other)
        });
    };
}

/// Stands for a sale in every table.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct SaleKey(pub i64);

pub(super) struct Micros(pub Timestamp);

column!(SaleId, as_str);
column!(BuyerId, as_str);
column!(OrderId, as_str);
column!(Sku, as_str);
column!(Status, as_str);
column!(Metadata, as_json);
column!(SaleKey, |key| key.0, |number| number.as_i64().map(Self));
column!(Units, |units| units.0, |number| number.as_i64().map(Self));
column!(Micros, |time| time.0.as_microsecond(), |number| {
    Timestamp::from_microsecond(number.as_i64()?).map(Self).map_err(FromSqlError::other)
});
column!(Pause, |pause| pauses::to_number(*pause), |number| {
    pauses::from_number(number.as_i64()?).map_err(FromSqlError::other)
});
column!(Refusal, |reason| reasons::to_text(reason), |text| {
    text.as_str()?.parse().map(|Reason(reason)| reason).map_err(FromSqlError::other)
});
column!(Basket, |basket| baskets::to_json(basket), |json| {
    baskets::from_json(json.as_str()?).map_err(FromSqlError::other)
});
