//! Keeps the losers' path from refusing an order that has a ticket, and so may yet win.

use crate::{
    domain::{Command, Facts, OrderId, SaleId},
    ledger::{
        self,
        queue::{Queue, QueueState},
    },
};

/// To be read before the ledger: a ticket leaves its queue only once the ledger has its order.
pub(super) enum InLine {
    Known(QueueState),
    /// The queue cannot say.
    Anyone,
}

impl InLine {
    pub async fn among(ids: &[OrderId], queue: Option<&dyn Queue>, sale: &SaleId) -> Self {
        let Some(queue) = queue else { return Self::Known(QueueState::default()) };
        let look = async {
            // Once a sale is sold out its line is empty, and the crowd's ids need not travel.
            let line = queue.find(sale, Vec::new()).await?;
            if line.length == 0 {
                ledger::Result::Ok(line)
            } else {
                queue.find(sale, ids.to_vec()).await
            }
        };
        look.await.map_or(Self::Anyone, Self::Known)
    }

    pub fn awaits_decision(&self, command: &Command, facts: &Facts) -> bool {
        let Command::Place(order) = command else { return false };
        let may_have_ticket = match self {
            Self::Known(line) => line.places.contains_key(&order.id),
            Self::Anyone => true,
        };
        may_have_ticket && facts.sale.is_some() && !facts.orders.contains_key(&order.id)
    }
}
