//! The whole ledger in a few figures, cheap enough to read every few seconds.

use crate::domain::{Levels, SaleId, SaleState};

pub struct Overview {
    /// The newest that have not ended, up to [`Overview::MAX_SALES`].
    pub sales: Vec<(SaleId, SaleState, Levels)>,
    pub webhooks: WebhookCounts,
}

impl Overview {
    pub const MAX_SALES: usize = 100;
}

pub struct WebhookCounts {
    /// The events past their sale's cursor.
    pub waiting: i64,
    /// The events of sales that have no cursor.
    pub unseen: i64,
    pub retrying: i64,
    pub given_up: i64,
}

impl WebhookCounts {
    /// The same in both dialects. It gives the fields in their order.
    pub(super) const SELECT: &str = "SELECT * FROM
        (SELECT coalesce(sum(CASE WHEN c.seq < s.last_seq THEN s.last_seq - c.seq END), 0) AS waiting,
                coalesce(sum(CASE WHEN c.seq IS NULL THEN s.last_seq END), 0) AS unseen
         FROM stockgate_sales s LEFT JOIN stockgate_webhook_cursors c ON c.sale = s.sale
         WHERE s.id IS NOT NULL) feeds,
        (SELECT count(retry_at) AS retrying, count(*) - count(retry_at) AS given_up
         FROM stockgate_webhook_failures) failures";
}
