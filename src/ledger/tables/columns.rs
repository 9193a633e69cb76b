//! How sales, items, orders and buyers are kept in columns. Each list of columns stands beside the
//! function that writes it and the one that reads it, and all three have the same order.

use std::{collections::BTreeMap, sync::LazyLock};

use jiff::{SignedDuration, Timestamp};
use serde::Serializer;

use super::{Row, Sql, Value, row::required};
use crate::{
    domain::{
        Basket, BuyerId, Invalid, Item, Offer, Order, Pause, Refusal, Revision, Rules, Sale,
        SeqJumps, Sku, Units,
    },
    ledger::{
        fault::{Fault, Result},
        loaded::{SaleRow, implied_holdings},
    },
};

/// Rewrites each name in a list of columns, such as `a, b` into `o.a, o.b`.
pub fn each(columns: &str, rewrite: impl Fn(&str) -> String) -> String {
    columns.split(", ").map(rewrite).collect::<Vec<_>>().join(", ")
}

/// The times are microseconds since 1970, since the API takes years that a DATETIME does not.
pub const SALE: &str = "starts_at, ends_at, limit_per_buyer, hold_seconds, cooldown_seconds, \
    created_at, revision, cooldown_since, paused, closed_at, last_seq, rewound, seq_jumps";

/// What [`Row::sale`] reads, of `stockgate_sales s`.
pub fn keyed_sale<S: Sql>() -> String {
    format!("s.sale, {}, {SALE}", S::DIALECT.sale_version)
}

pub fn sale_values<'a>(sale: &Sale) -> impl Iterator<Item = Value<'a>> + use<'a> {
    let rules = sale.rules;
    let numbers = [
        rules.starts_at.map(Timestamp::as_microsecond),
        rules.ends_at.map(Timestamp::as_microsecond),
        rules.limit_per_buyer.map(|limit| limit.0),
        rules.hold.map(|hold| hold.as_secs()),
        rules.cooldown.map(|cooldown| cooldown.as_secs()),
        Some(sale.created_at.as_microsecond()),
        Some(sale.revision.0),
        Some(sale.cooldown_since.0),
        Some(pause_number(sale.pause)),
        sale.closed_at.map(Timestamp::as_microsecond),
        Some(sale.last_seq),
        Some(sale.is_rewound.into()),
    ];
    numbers.into_iter().map(Value::from).chain([sale.jumps.to_string().into()])
}

impl Row<'_> {
    /// The sale comes without its items.
    pub fn sale(&mut self) -> Result<(SaleRow, Sale)> {
        let row = SaleRow { key: self.int()?, version: self.int()? };
        let sale = Sale {
            rules: Rules {
                starts_at: self.microseconds()?,
                ends_at: self.microseconds()?,
                limit_per_buyer: self.optional_int()?.map(Units),
                hold: self.optional_int()?.map(SignedDuration::from_secs),
                cooldown: self.optional_int()?.map(SignedDuration::from_secs),
            },
            created_at: required(self.microseconds()?)?,
            revision: Revision(self.int()?),
            cooldown_since: Revision(self.int()?),
            pause: pause_of(self.int()?)?,
            closed_at: self.microseconds()?,
            last_seq: self.int()?,
            is_rewound: self.int()? != 0,
            jumps: self.jumps()?,
            ..Sale::default()
        };
        Ok((row, sale))
    }

    pub fn jumps(&mut self) -> Result<SeqJumps> {
        self.optional_str()?.unwrap_or_default().parse().map_err(Fault::damaged)
    }

    fn microseconds(&mut self) -> Result<Option<Timestamp>> {
        self.optional_int()?.map(Timestamp::from_microsecond).transpose().map_err(Fault::damaged)
    }
}

/// In the order of their numbers. The first two are the `false` and `true` of the earliest formats.
const PAUSES: [Pause; 4] = [
    Pause { stops_orders: false, stops_queue: false },
    Pause { stops_orders: true, stops_queue: true },
    Pause { stops_orders: true, stops_queue: false },
    Pause { stops_orders: false, stops_queue: true },
];

pub fn pause_number(pause: Pause) -> i64 {
    (0..).zip(PAUSES).find(|&(_, listed)| listed == pause).expect("every pause is listed").0
}

fn pause_of(number: i64) -> Result<Pause> {
    let listed = usize::try_from(number).ok().and_then(|at| PAUSES.get(at));
    listed.copied().ok_or_else(|| Fault::damaged("a pause is of no known kind"))
}

pub const ITEM: &str = "sku, name, stock, limit_per_buyer, held, sold, unsold";

pub fn item_values<'a>(sku: &'a Sku, item: &'a Item) -> [Value<'a>; 7] {
    let Item { offer: Offer { name, stock, limit_per_buyer }, held, sold, unsold } = item;
    let counts = [Some(*stock), *limit_per_buyer, Some(*held), Some(*sold), *unsold];
    let [stock, limit, held, sold, unsold] = counts.map(Value::from);
    [sku.into(), name.as_deref().into(), stock, limit, held, sold, unsold]
}

impl Row<'_> {
    pub fn item(&mut self) -> Result<(Sku, Item)> {
        let (sku, name) = (self.text()?, self.optional_str()?.map(String::from));
        let (stock, limit_per_buyer) = (Units(self.int()?), self.optional_int()?.map(Units));
        let (held, sold, unsold) = (Units(self.int()?), Units(self.int()?), self.optional_int()?);
        let offer = Offer { name, stock, limit_per_buyer };
        Ok((sku, Item { offer, held, sold, unsold: unsold.map(Units) }))
    }
}

/// The part of an order that never changes.
pub const ORDER_FIXED: &str = "number, id, buyer, items, created_at";
/// The part of an order that can change. `stockgate_events` has these columns too.
pub const ORDER_STATE: &str = "status, reason, reason_detail, updated_at, expires_at, metadata";

/// What [`Row::order`] reads, of `stockgate_orders o`.
pub static ORDER: LazyLock<String> = LazyLock::new(|| order_with(|column| format!("o.{column}")));

/// Like [`ORDER`], with the state from elsewhere, such as from an event.
pub fn order_with(state: impl Fn(&str) -> String) -> String {
    format!("{}, {}", each(ORDER_FIXED, |column| format!("o.{column}")), each(ORDER_STATE, state))
}

pub fn fixed_values(order: &Order) -> [Value<'_>; 5] {
    let Order { number, id, buyer, lines, created_at, .. } = order;
    [(*number).into(), id.into(), buyer.into(), lines.into(), (*created_at).into()]
}

pub fn state_values(order: &Order) -> [Value<'_>; 6] {
    [
        order.status.as_str().into(),
        order.reason_code().into(),
        order.reason.as_ref().and_then(reason_detail).into(),
        order.updated_at.into(),
        order.expires_at.into(),
        order.metadata.as_json().into(),
    ]
}

impl Row<'_> {
    pub fn order(&mut self) -> Result<Order> {
        Ok(Order {
            number: self.int()?,
            id: self.text()?,
            buyer: self.text()?,
            lines: required(self.optional_basket()?)?,
            created_at: self.time()?,
            status: self.text()?,
            reason: self.reason()?,
            updated_at: self.time()?,
            expires_at: self.optional_time()?,
            metadata: self.text()?,
        })
    }

    fn reason(&mut self) -> Result<Option<Refusal>> {
        let (code, detail) = (self.optional_str()?, self.optional_str()?.unwrap_or_default());
        if code.is_none() && detail == CANCELLED_WHILE_REWOUND {
            return Ok(Some(Refusal::OrderCancelled));
        }
        let unknown = || Fault::damaged("an order's reason is of no known kind");
        code.map(|code| reason_of(code, detail).ok_or_else(unknown)).transpose()
    }
}

/// The detail of the one reason that users do not see, and that so has no code.
const CANCELLED_WHILE_REWOUND: &str = "rewound";

/// What a reason has besides its code: any count, and then any SKU.
fn reason_detail(reason: &Refusal) -> Option<String> {
    match reason {
        Refusal::SoldOut { sku, held: count }
        | Refusal::LimitExceeded { sku: Some(sku), limit: count } => Some(format!("{count} {sku}")),
        Refusal::LimitExceeded { sku: None, limit } => Some(limit.to_string()),
        Refusal::UnknownSku(sku) => Some(sku.to_string()),
        Refusal::OrderCancelled => Some(CANCELLED_WHILE_REWOUND.into()),
        _ => None,
    }
}

fn reason_of(code: &str, detail: &str) -> Option<Refusal> {
    let (count, sku) = detail.split_once(' ').unwrap_or((detail, ""));
    let (count, sku) = (count.parse().ok().map(Units), sku.parse().ok());
    Some(match code {
        "hold_expired" => Refusal::PaidTooLate,
        "ended" => Refusal::Ended,
        "paused" => Refusal::Paused,
        "not_started" => Refusal::NotStarted,
        "sold_out" => Refusal::SoldOut { held: count?, sku: sku? },
        "limit_exceeded" => Refusal::LimitExceeded { limit: count?, sku },
        "unknown_sku" => Refusal::UnknownSku(detail.parse().ok()?),
        _ => return None,
    })
}

/// Of a buyer's first order in `stockgate_orders o`, and of their row in `stockgate_buyers b` if any.
pub const BUYER: &str = "o.buyer, o.number, o.status, o.items, b.holdings";

impl Row<'_> {
    /// The buyer, the number of their first order, and their holdings.
    pub fn buyer(&mut self) -> Result<(BuyerId, i64, Basket)> {
        let (buyer, number, status) = (self.text()?, self.int()?, self.text()?);
        let (lines, stored) = (required(self.optional_basket()?)?, self.optional_basket()?);
        Ok((buyer, number, stored.unwrap_or_else(|| implied_holdings(status, &lines).clone())))
    }

    fn optional_basket(&mut self) -> Result<Option<Basket>> {
        self.optional_str()?.map(basket_from_json).transpose().map_err(Fault::damaged)
    }
}

/// A basket is stored as a JSON object of units by SKU.
pub(super) fn basket_to_json(basket: &Basket) -> String {
    let mut json = Vec::with_capacity(64);
    let lines = basket.iter().map(|(sku, units)| (sku.as_str(), units.0));
    let written = serde_json::Serializer::new(&mut json).collect_map(lines);
    written.ok().and_then(|()| String::from_utf8(json).ok()).expect("strings and integers are JSON")
}

fn basket_from_json(json: &str) -> Result<Basket, Invalid> {
    let lines: BTreeMap<String, i64> = serde_json::from_str(json)?;
    lines.into_iter().map(|(sku, units)| Ok((sku.parse()?, Units(units)))).collect()
}
