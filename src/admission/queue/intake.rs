//! Gives orders their tickets, a batch at a time.

use std::{sync::Arc, time::Duration};

use foldhash::HashSet;
use tokio::{sync::oneshot, time::Instant};

use super::{Queues, Settings, workers::Workers};
use crate::{
    admission::NotNow,
    batcher::{BATCH_LINES, BatchTask, Batcher, Request, reply_by},
    domain::{Answer, OrderRequest, Queued, SaleId, SaleState, Ticket},
    engine::Engine,
    ledger::{REQUEST_TIMEOUT, queue::Arrivals},
    plumbing::{StallGuard, TaskGroup},
};

/// A node that only takes orders, while another decides them, must still learn of a sell-out.
const BETWEEN_LOOKS: Duration = Duration::from_millis(100);

pub(in crate::admission) struct Intake {
    clerk: Clerk,
    batcher: Batcher<Arrival>,
}

type Placing = Result<Joined, NotNow>;

pub(in crate::admission) enum Joined {
    /// The ticket that the order's id has now. It may be that of another order with that id.
    InLine(Queued),
    /// The queue was not asked, so the id may have a ticket from before.
    SaleNotOpen,
    UnknownSale,
}

struct Arrival {
    order: Arc<OrderRequest>,
    only_if_open: bool,
    placing: oneshot::Sender<Placing>,
}

impl Request for Arrival {
    fn lines(&self) -> usize {
        self.order.lines.iter().count()
    }
}

impl Intake {
    pub fn new(
        settings: Settings,
        queues: &Queues,
        engine: Engine,
        tasks: &TaskGroup,
    ) -> Option<Self> {
        let clerk =
            Clerk { workers: queues.own.clone()?, engine, max_backlog: settings.max_backlog.get() };
        Some(Self { clerk, batcher: Batcher::new(tasks) })
    }

    pub async fn join(
        &self,
        sale: &SaleId,
        order: Arc<OrderRequest>,
        only_if_open: bool,
        deadline: Instant,
    ) -> Placing {
        let (placing, placed) = oneshot::channel();
        self.batcher.submit(sale, Arrival { order, only_if_open, placing }, |task| {
            self.clerk.clone().serve(task)
        });
        reply_by(deadline, placed).await?
    }

    pub fn listen(
        &self,
        sale: &SaleId,
        ticket: &Ticket,
    ) -> impl Future<Output = Option<Answer>> + use<> {
        self.clerk.workers.listen(sale, ticket)
    }
}

#[derive(Clone)]
struct Clerk {
    workers: Workers,
    engine: Engine,
    max_backlog: u32,
}

impl Clerk {
    async fn serve(self, task: BatchTask<Arrival>) {
        let (mut next_look, stall) = (Instant::now() + BETWEEN_LOOKS, StallGuard::default());
        while let Some(mut arrivals) = task.next_batch(BATCH_LINES, true).await {
            // Another node may have paused or closed the sale. If the ledger cannot say, the orders
            // get tickets, and meet the pause or the close in their turn.
            let state = stall.try_briefly(|| self.engine.state(&task.sale)).await.flatten();
            if state.is_some_and(|state| state != SaleState::Open) {
                for arrival in arrivals.extract_if(.., |arrival| arrival.only_if_open) {
                    let _has_given_up = arrival.placing.send(Ok(Joined::SaleNotOpen));
                }
            }
            arrivals.retain(|arrival| !arrival.placing.is_closed());
            let Some(last) = arrivals.last() else { continue };
            if Instant::now() >= next_look {
                next_look = Instant::now() + BETWEEN_LOOKS;
                drop(self.engine.screen(
                    &task.sale,
                    last.order.clone(),
                    next_look + REQUEST_TIMEOUT,
                ));
            }
            self.issue(&task.sale, arrivals).await;
        }
    }

    async fn issue(&self, sale: &SaleId, arrivals: Vec<Arrival>) {
        let mut ids = HashSet::default();
        let orders = arrivals.iter().map(|arrival| &arrival.order);
        let orders = orders.filter(|order| ids.insert(&order.id)).cloned().collect();
        let batch = Arrivals {
            orders,
            not_before: self.engine.seen_at(sale),
            max_backlog: self.max_backlog,
        };
        let mut pushed = self.workers.queue().push(sale, batch).await;
        if matches!(pushed, Ok(Some(_))) {
            self.workers.wake(sale);
        }
        for Arrival { order, placing, .. } in arrivals {
            let _has_given_up = placing.send(match &mut pushed {
                Ok(Some(line)) => line
                    .places
                    .get_mut(&order.id)
                    .map(claim)
                    .ok_or(NotNow::BacklogFull)
                    .map(Joined::InLine),
                Ok(None) => Ok(Joined::UnknownSale),
                Err(error) => Err(error.clone().into()),
            });
        }
    }
}

/// A ticket is new only to the first who came with its id.
fn claim(place: &mut Queued) -> Queued {
    Queued { is_new: std::mem::take(&mut place.is_new), ..place.clone() }
}
