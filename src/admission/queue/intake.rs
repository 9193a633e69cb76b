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
    plumbing::{StallBreaker, TaskGroup},
};

/// How often the intake refreshes the engine's local copy of the sale. A node that only takes
/// orders, while another node decides them, must still learn of a sell-out.
const REFRESH_INTERVAL: Duration = Duration::from_millis(100);

pub(in crate::admission) struct Intake {
    issuer: TicketIssuer,
    batcher: Batcher<TicketRequest>,
}

type EnqueueResult = Result<Enqueued, NotNow>;

pub(in crate::admission) enum Enqueued {
    /// The ticket that the order's id has now. The ticket may be for a different order with that
    /// id.
    Ticket(Queued),
    /// The queue was not asked, so the id may have a ticket from before.
    SaleNotOpen,
    UnknownSale,
}

struct TicketRequest {
    order: Arc<OrderRequest>,
    only_if_open: bool,
    reply: oneshot::Sender<EnqueueResult>,
}

impl Request for TicketRequest {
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
        let issuer = TicketIssuer {
            workers: queues.own.clone()?,
            engine,
            max_backlog: settings.max_backlog.get(),
        };
        Some(Self { issuer, batcher: Batcher::new(tasks) })
    }

    pub async fn enqueue(
        &self,
        sale: &SaleId,
        order: Arc<OrderRequest>,
        only_if_open: bool,
        deadline: Instant,
    ) -> EnqueueResult {
        let (reply, result) = oneshot::channel();
        self.batcher.submit(sale, TicketRequest { order, only_if_open, reply }, |task| {
            self.issuer.clone().serve(task)
        });
        reply_by(deadline, result).await?
    }

    pub fn wait_for_ticket(
        &self,
        sale: &SaleId,
        ticket: &Ticket,
    ) -> impl Future<Output = Option<Answer>> + use<> {
        self.issuer.workers.wait_for_ticket(sale, ticket)
    }
}

#[derive(Clone)]
struct TicketIssuer {
    workers: Workers,
    engine: Engine,
    max_backlog: u32,
}

impl TicketIssuer {
    async fn serve(self, task: BatchTask<TicketRequest>) {
        let (mut next_refresh, stall) =
            (Instant::now() + REFRESH_INTERVAL, StallBreaker::default());
        while let Some(mut requests) = task.next_batch(BATCH_LINES, true).await {
            // Another node may have paused or closed the sale. If the ledger does not answer, the
            // orders get tickets, and meet the pause or the close when they are decided.
            let state = stall.try_briefly(|| self.engine.state(&task.sale)).await.flatten();
            if state.is_some_and(|state| state != SaleState::Open) {
                for request in requests.extract_if(.., |request| request.only_if_open) {
                    let _has_given_up = request.reply.send(Ok(Enqueued::SaleNotOpen));
                }
            }
            requests.retain(|request| !request.reply.is_closed());
            let Some(last) = requests.last() else { continue };
            if Instant::now() >= next_refresh {
                next_refresh = Instant::now() + REFRESH_INTERVAL;
                // Screening refreshes the local copy. The answer is not needed.
                drop(self.engine.screen(
                    &task.sale,
                    last.order.clone(),
                    next_refresh + REQUEST_TIMEOUT,
                ));
            }
            self.issue(&task.sale, requests).await;
        }
    }

    async fn issue(&self, sale: &SaleId, requests: Vec<TicketRequest>) {
        let mut ids = HashSet::default();
        let orders = requests.iter().map(|request| &request.order);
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
        for TicketRequest { order, reply, .. } in requests {
            let _has_given_up = reply.send(match &mut pushed {
                Ok(Some(queue)) => queue
                    .places
                    .get_mut(&order.id)
                    .map(hand_out)
                    .ok_or(NotNow::BacklogFull)
                    .map(Enqueued::Ticket),
                Ok(None) => Ok(Enqueued::UnknownSale),
                Err(error) => Err(error.clone().into()),
            });
        }
    }
}

/// Copies a ticket for one request. A ticket is new only to the first request with its id.
fn hand_out(place: &mut Queued) -> Queued {
    Queued { is_new: std::mem::take(&mut place.is_new), ..place.clone() }
}
