//! Every way in which the rules say no.

use super::{Invalid, OrderRequest, Sku, Units};

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("there is no such sale")]
    UnknownSale,
    #[error("the sale has no such order")]
    UnknownOrder,
    #[error("the sale has no item `{0}`")]
    UnknownSku(Sku),
    #[error("this id belongs to an order with another buyer or other items")]
    IdReused,
    #[error("metadata: {0}")]
    MetadataFull(Invalid),

    #[error("the sale has ended")]
    Ended,
    #[error("the sale is paused")]
    Paused,
    #[error("the sale has not started")]
    NotStarted,
    /// `sku` is `None` for the limit over the whole sale.
    #[error("this would pass the limit of {limit} for each buyer {}", scope(.sku.as_ref()))]
    LimitExceeded { sku: Option<Sku>, limit: Units },
    #[error("not enough of `{sku}` is left")]
    SoldOut { sku: Sku, held: Units },

    /// One of the refusals above, as it was stored with an order that lost in a queue.
    #[error("in its turn, this order was rejected for good: {0}; try again with a new id")]
    Stored(Box<Refusal>),

    #[error(
        "a buyer token orders only in a sale with hold_seconds and a sale-wide limit_per_buyer"
    )]
    NotForTokens,
    #[error("a buyer token cannot give its buyer more than {} orders", OrderRequest::MAX_BY_TOKEN)]
    TooManyOrders,

    #[error("the order was cancelled")]
    OrderCancelled,
    #[error(
        "the order's hold expired; confirming it takes its units again, if the sale still has them"
    )]
    HoldExpired,
    #[error("the order was paid after its hold expired, and gets no units; refund the payment")]
    PaidTooLate,
    #[error("the order is confirmed; to cancel it all the same, add ?force=true")]
    OrderConfirmed,
    #[error("the order is still in the queue; wait for its outcome")]
    OrderQueued,
    #[error("the order was rejected, and never had units")]
    OrderRejected,

    #[error(
        "{committed} of `{sku}` are held or sold, so it cannot be removed, or have a stock below that"
    )]
    StockBelowCommitted { sku: Sku, committed: Units },
    #[error("{0}")]
    InvalidTerms(Invalid),
    /// `sku` is `None` for terms of the whole sale.
    #[error(
        "this PUT leaves out {}, which {} has; send each term, or null to remove it, \
         or use PATCH to change only what you send",
        .terms.join(", "),
        .sku.as_ref().map_or("the sale".into(), |sku| format!("the item `{sku}`"))
    )]
    TermLeftOut { sku: Option<Sku>, terms: Vec<&'static str> },
    #[error("the sale is closed for good; to sell more, make a new sale")]
    SaleClosed,
    #[error("the sale is not as If-Match or If-None-Match expects; read it again")]
    TermsChanged,
    #[error("the sale is open; pause or end it first")]
    SaleOpen,
    #[error("the sale has held orders; confirm or cancel them, or let them expire")]
    SaleHasHolds,
    #[error(
        "the sale has queued orders; wait until they are decided, and if it is paused, resume or end it"
    )]
    SaleHasTickets,
    #[error("the sale has undelivered webhooks; wait, or discard them with DELETE …/webhooks")]
    SaleHasWebhooks,
    #[error(
        "the sale's count of sold units is {sold}; to delete it with their orders, add ?sold={sold}"
    )]
    SaleHasOrders { sold: Units },

    #[error(
        "the sale's ledger has gone back in time; restore its lost orders, and then resume it with ?force=true"
    )]
    SaleRewound,
    #[error("the sale is not rewound, so it takes no restored orders")]
    NotRewound,
    #[error(
        "the sale's ledger has gone back in time, and this order may not be restored yet; send the request again later"
    )]
    NotRestoredYet,
}

fn scope(sku: Option<&Sku>) -> String {
    sku.map_or("in this sale".into(), |sku| format!("of `{sku}`"))
}

impl Refusal {
    /// The stable name that programs match on.
    pub fn code(&self) -> &'static str {
        match self {
            Self::UnknownSale => "unknown_sale",
            Self::UnknownOrder => "unknown_order",
            Self::UnknownSku(_) => "unknown_sku",
            Self::IdReused => "id_reused",
            Self::MetadataFull(_) | Self::InvalidTerms(_) => "invalid",
            Self::Ended => "ended",
            Self::Paused => "paused",
            Self::NotStarted => "not_started",
            Self::LimitExceeded { .. } | Self::TooManyOrders => "limit_exceeded",
            Self::NotForTokens => "forbidden",
            Self::SoldOut { .. } => "sold_out",
            Self::Stored(cause) => cause.code(),
            Self::OrderCancelled => "order_cancelled",
            Self::HoldExpired | Self::PaidTooLate => "hold_expired",
            Self::OrderConfirmed => "order_confirmed",
            Self::OrderQueued => "order_queued",
            Self::OrderRejected => "order_rejected",
            Self::StockBelowCommitted { .. } => "stock_below_committed",
            Self::TermLeftOut { .. } => "term_left_out",
            Self::SaleClosed => "sale_closed",
            Self::TermsChanged => "terms_changed",
            Self::SaleOpen => "sale_open",
            Self::SaleHasHolds => "sale_has_holds",
            Self::SaleHasTickets => "sale_has_tickets",
            Self::SaleHasWebhooks => "sale_has_webhooks",
            Self::SaleHasOrders { .. } => "sale_has_orders",
            Self::SaleRewound => "sale_rewound",
            Self::NotRewound => "not_rewound",
            Self::NotRestoredYet => "unavailable",
        }
    }
}
