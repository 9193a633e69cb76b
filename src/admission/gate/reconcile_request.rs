//! A request to the reconciler.

use std::sync::Arc;

use tokio::sync::oneshot;

use crate::{
    batcher::Request,
    domain::{OrderRequest, Sku},
};

/// Names counts that may be wrong: the stock of some items, and what an order's buyer has of them.
pub(super) struct ReconcileRequest {
    pub skus: Vec<Sku>,
    pub order: Option<Arc<OrderRequest>>,
    pub done: oneshot::Sender<()>,
}

impl Request for ReconcileRequest {
    fn lines(&self) -> usize {
        self.skus.len()
    }
}
