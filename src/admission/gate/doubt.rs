//! What the reconciler is asked to look into.

use std::sync::Arc;

use tokio::sync::oneshot;

use crate::{
    batcher::Request,
    domain::{OrderRequest, Sku},
};

/// Counts that may be wrong: of some items, and of what an order's buyer has of them.
pub(super) struct Doubt {
    pub skus: Vec<Sku>,
    pub order: Option<Arc<OrderRequest>>,
    pub done: oneshot::Sender<()>,
}

impl Request for Doubt {
    fn lines(&self) -> usize {
        self.skus.len()
    }
}
