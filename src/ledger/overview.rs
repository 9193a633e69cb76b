//! The whole ledger in a few figures, cheap enough to read every few seconds.

use crate::domain::{Levels, SaleId, SaleState};

pub struct Overview {
    /// The newest sales that have not ended, up to [`Overview::MAX_SALES`].
    pub sales: Vec<(SaleId, SaleState, Levels)>,
    pub rewound_sales: i64,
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
