//! A ticket as every queue stores it: a number, a time, and its order as JSON.

use std::{borrow::Cow, collections::BTreeMap, sync::Arc};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::domain::{Basket, Invalid, OrderRequest, Ticket, Units};

/// A ticket as it was found in a queue. It may be damaged.
#[derive(Debug, Clone)]
pub struct StoredTicket {
    pub number: i64,
    /// Microseconds since 1970 UTC.
    pub arrived_at: Option<i64>,
    pub body: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
struct Body<'a> {
    #[serde(borrow)]
    id: Cow<'a, str>,
    #[serde(borrow)]
    buyer: Cow<'a, str>,
    #[serde(borrow)]
    items: BTreeMap<Cow<'a, str>, i64>,
    metadata: &'a RawValue,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    by_token: bool,
}

pub fn body_of(order: &OrderRequest) -> String {
    let body = Body {
        id: order.id.as_str().into(),
        buyer: order.buyer.as_str().into(),
        items: order.lines.iter().map(|(sku, units)| (sku.as_str().into(), units.0)).collect(),
        metadata: order.metadata.as_raw(),
        by_token: order.is_by_token,
    };
    serde_json::to_string(&body).expect("it has only string keys")
}

impl StoredTicket {
    /// Checks the order by the rules of the API, since whoever can write a queue can put anything in it.
    pub fn read(&self) -> Result<Ticket, Invalid> {
        let arrived_at = (self.arrived_at.filter(|&at| at >= 0))
            .and_then(|at| Timestamp::from_microsecond(at).ok())
            .ok_or_else(|| Invalid("it has no time of arrival".into()))?;
        let Body { id, buyer, items, metadata, by_token } = serde_json::from_slice(&self.body)?;
        let line = |(sku, units): (Cow<'_, str>, i64)| match units {
            1.. => Ok((sku.parse()?, Units(units))),
            _ => Err(Invalid("a quantity is not positive".into())),
        };
        let lines = items.into_iter().map(line).collect::<Result<Vec<_>, _>>()?;
        let order = OrderRequest {
            id: id.parse()?,
            buyer: buyer.parse()?,
            lines: Basket::of_order(lines.into_iter())?,
            metadata: metadata.get().parse()?,
            is_by_token: by_token,
        };
        Ok(Ticket { number: self.number, order: Arc::new(order), arrived_at })
    }
}
