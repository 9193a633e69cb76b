//! A value on its way into a statement.

use std::borrow::Cow;

use jiff::Timestamp;

use crate::domain::{Basket, BuyerId, OrderId, SaleId, Sku, Units};

#[derive(Clone)]
pub enum Value<'a> {
    Null,
    Int(i64),
    Text(Cow<'a, str>),
    /// For a column of the database's own type for times.
    Time(Timestamp),
    /// The present time, by the ledger's clock.
    Now,
}

macro_rules! value_from {
    ($($type:ty),+ => |$own:ident| $value:expr) => {$(
        impl<'a> From<$type> for Value<'a> {
            fn from($own: $type) -> Self {
                $value
            }
        }
    )+};
}

value_from!(i64 => |number| Self::Int(number));
value_from!(Units => |units| Self::Int(units.0));
value_from!(Timestamp => |time| Self::Time(time));
value_from!(&'a str, String => |text| Self::Text(text.into()));
value_from!(&'a SaleId, &'a OrderId, &'a BuyerId, &'a Sku => |name| name.as_str().into());
value_from!(&Basket => |basket| super::columns::basket_to_json(basket).into());

impl<T: Into<Self>> From<Option<T>> for Value<'_> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
