//! The load generator: a crowd of buyers, each of whom asks once for one unit.

use std::{
    num::NonZero,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use anyhow::{Result, anyhow, bail, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use hyper::{Request, Response, StatusCode, Uri, body::Bytes};
use indicatif::ProgressBar;
use parking_lot::Mutex;
use serde::Deserialize;
use tokio::{
    task::JoinSet,
    time::{Instant, sleep, sleep_until, timeout_at},
};

use super::tally::{Heard, Names, Tally};
use crate::{
    client::{Connection, Connector, Target},
    domain::{Offer, Rules, SaleId, Terms, Units},
};

pub const SKU: &str = "rehearsal";
/// How long a buyer goes on resending. It covers the restart of a node.
const RESEND_TIMEOUT: Duration = Duration::from_secs(30);
const RESEND_DELAY: Duration = Duration::from_millis(200);
/// This many connections fit in any listener's backlog.
const CONNECTS_AT_ONCE: usize = 100;

#[derive(Clone, Copy)]
pub struct Load {
    pub buyers: u64,
    /// The stock of each sale.
    pub stock: u64,
    pub sales: NonZero<u16>,
    pub connections: usize,
    /// Buyers a second. Without it, a connection sends its next buyer as soon as it has an answer.
    pub rate: Option<NonZero<u32>>,
}

impl Load {
    /// The terms of each sale that the crowd buys from.
    pub fn terms(&self) -> Result<Terms> {
        let offer = Offer { stock: Units(self.stock.try_into()?), ..Offer::default() };
        let rules = Rules { limit_per_buyer: Some(Units(1)), ..Rules::default() };
        Ok(Terms { rules, offers: [(SKU.parse()?, offer)].into() })
    }
}

/// Buyers are numbered from 1, and go to the sales in turn.
pub(super) fn sale_of(number: u64, sales: usize) -> usize {
    usize::try_from(number % sales as u64).expect("it is below a length")
}

/// Sends the crowd. Its connections are spread over the targets, and all open before the clock starts.
pub async fn rush(
    targets: &[Target],
    sales: &[SaleId],
    load: Load,
    progress: &ProgressBar,
) -> Result<Tally> {
    let mut endpoints = Vec::new();
    for target in targets {
        endpoints.push(Endpoint::to(target, sales)?);
    }
    let connections: Vec<_> = stream::iter(endpoints.iter().cycle().take(load.connections))
        .map(Endpoint::open)
        .buffered(CONNECTS_AT_ONCE)
        .try_collect()
        .await?;

    let names = Names::default();
    let crowd = Arc::new(Crowd {
        load,
        tally: Mutex::new(Tally::new(names.clone())),
        names,
        started: Instant::now(),
        sent: AtomicU64::new(0),
        progress: progress.clone(),
    });
    let mut senders: JoinSet<_> =
        connections.into_iter().map(|sender| crowd.clone().send_buyers(sender)).collect();
    while let Some(sent) = senders.join_next().await {
        sent??;
    }
    let Crowd { tally, started, .. } = Arc::into_inner(crowd).expect("its senders have ended");
    Ok(Tally { elapsed: started.elapsed(), ..tally.into_inner() })
}

/// A server, and where it takes each sale's orders.
pub(super) struct Endpoint {
    connector: Arc<Connector>,
    orders: Arc<[Uri]>,
}

pub(super) struct OrderSender {
    connection: Connection,
    orders: Arc<[Uri]>,
    resends: u64,
}

impl Endpoint {
    pub fn to(target: &Target, sales: &[SaleId]) -> Result<Self> {
        let connector = Connector::new(target)?;
        let orders = sales.iter().map(|sale| connector.uri_of(&[sale.as_str(), "orders"]));
        Ok(Self { orders: orders.collect::<Result<_>>()?, connector })
    }

    pub async fn open(&self) -> Result<OrderSender> {
        let connected = timeout_at(Instant::now() + RESEND_TIMEOUT, self.connector.connect()).await;
        let connection =
            connected.map_err(|_| anyhow!("the server takes no more connections"))??;
        Ok(OrderSender { connection, orders: self.orders.clone(), resends: 0 })
    }
}

impl OrderSender {
    /// Places an order. If no answer comes, it sends the same id again, as a careful shop does.
    pub async fn order(&mut self, number: u64, id: &str, buyer: &str) -> Result<Response<Bytes>> {
        let order = format!(r#"{{"id":"{id}","buyer":"{buyer}","items":[{{"sku":"{SKU}"}}]}}"#);
        let (order, give_up) = (Bytes::from(order), Instant::now() + RESEND_TIMEOUT);
        loop {
            let request = Request::post(&self.orders[sale_of(number, self.orders.len())]);
            match timeout_at(give_up, self.connection.send(request.body(order.clone())?)).await {
                Ok(Ok(answer)) => return Ok(answer),
                Ok(Err(_)) if Instant::now() + 2 * RESEND_DELAY < give_up => {}
                Ok(Err(error)) => bail!("an order got no answer in {RESEND_TIMEOUT:?}: {error:#}"),
                Err(_) => bail!("an order got no answer in {RESEND_TIMEOUT:?}"),
            }
            self.resends += 1;
            sleep(RESEND_DELAY).await;
        }
    }
}

struct Crowd {
    load: Load,
    names: Names,
    started: Instant,
    sent: AtomicU64,
    tally: Mutex<Tally>,
    progress: ProgressBar,
}

impl Crowd {
    async fn send_buyers(self: Arc<Self>, mut sender: OrderSender) -> Result<()> {
        loop {
            let number = self.sent.fetch_add(1, Ordering::Relaxed) + 1;
            if number > self.load.buyers {
                self.tally.lock().resends += sender.resends;
                return Ok(());
            }
            let arrived = self.arrival_of(number).await;
            let (id, buyer) = (self.names.order(number), self.names.buyer(number));
            let answer = sender.order(number, &id, &buyer).await?;
            let waited = arrived.elapsed();
            let (heard, outcome) = read(&answer, &id, &buyer)?;
            self.tally.lock().add(number, heard, outcome, waited);
            self.progress.inc(1);
        }
    }

    /// Waits until the buyer is due. At a fixed rate, latency counts from the scheduled time, even
    /// if no connection was free then. Otherwise a slow server would slow the load, and hide its
    /// own delay.
    async fn arrival_of(&self, number: u64) -> Instant {
        let Some(rate) = self.load.rate else { return Instant::now() };
        let due = self.started + Duration::from_secs(number - 1) / rate.get();
        if due > Instant::now() {
            sleep_until(due).await;
        }
        due
    }
}

/// The fields that the crowd reads from an order or a problem.
#[derive(Default, Deserialize)]
struct Answer<'a> {
    id: Option<&'a str>,
    buyer: Option<&'a str>,
    code: Option<&'a str>,
}

/// Classifies an answer. Fails on one that a new buyer should never get.
fn read<'a>(answer: &'a Response<Bytes>, id: &str, buyer: &str) -> Result<(Heard, &'a str)> {
    let (status, text) = (answer.status(), || String::from_utf8_lossy(answer.body()));
    // A proxy's own errors are not JSON.
    let told: Answer<'_> = serde_json::from_slice(answer.body()).unwrap_or_default();
    if status.is_success() {
        let is_theirs = (told.id, told.buyer) == (Some(id), Some(buyer));
        ensure!(is_theirs, "order {id} was answered {status} with another: {:.300?}", text());
    }
    Ok(match (status, told.code) {
        (StatusCode::CREATED | StatusCode::OK, _) => (Heard::Yes, "won"),
        (StatusCode::ACCEPTED, _) => (Heard::Queued, "queued"),
        (StatusCode::CONFLICT, Some(code @ "sold_out")) => (Heard::SoldOut, code),
        _ if status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error() => {
            let is_word = |code: &&str| code.bytes().all(|byte| byte.is_ascii_graphic());
            (Heard::NotNow, told.code.filter(is_word).unwrap_or("proxy_error"))
        }
        (_, Some(code)) => bail!("order {id} was answered {status}, with the code {code:?}"),
        _ => bail!("order {id} was answered {status}: {:.300?}", text()),
    })
}
