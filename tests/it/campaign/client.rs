//! Sends requests, and records each with its answer and its times.

use std::{
    net::SocketAddr,
    thread::sleep,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, from_str, from_value, json};

use super::{
    history::{Answer, Call, Event, Order, Request, Span, Status},
    plan::PlannedSale,
};
use crate::support::{
    FOREVER,
    server::{ADMIN_KEY, Api, Reply, with},
    shop::respond_async,
    tokens::{claims, sign},
};

pub const POLL_INTERVAL: Duration = Duration::from_millis(150);

/// One sale, the addresses of its nodes, and every call to it.
pub struct Shop<'a> {
    pub sale: &'a PlannedSale,
    pub addresses: &'a [SocketAddr],
    pub journal: Mutex<Vec<Call>>,
}

impl Shop<'_> {
    pub fn has_a_winner(&self) -> bool {
        let journal = self.journal.lock();
        journal.iter().flat_map(|call| call.answer.orders()).any(|order| order.status.has_units())
    }
}

pub struct Client<'a> {
    /// The sale, on each node.
    pub nodes: Vec<Api>,
    pub shop: &'a Shop<'a>,
}

#[derive(Deserialize)]
pub struct EventPage {
    pub events: Vec<Event>,
}

impl<'a> Client<'a> {
    pub fn new(shop: &'a Shop<'a>, timeout: Duration) -> Self {
        let path = format!("/v1/sales/{}", shop.sale.id);
        let sale = |&address| Api::with_timeout(timeout, address, ADMIN_KEY).under(&path);
        Self { nodes: shop.addresses.iter().map(sale).collect(), shop }
    }

    /// Sends a request to a node. `node` wraps around, so any number will do.
    pub fn call(&self, node: usize, request: Request) -> Answer {
        self.call_as(None, node, request)
    }

    /// Sends the token of the buyer `token`, if there is one, in place of the admin key.
    pub fn call_as(&self, token: Option<String>, node: usize, request: Request) -> Answer {
        let node = node % self.nodes.len();
        let with_token = token.as_ref().map(|buyer| {
            let claims = with(claims(buyer), json!({"sale": self.shop.sale.id}));
            self.nodes[node].with_key(&sign(&claims))
        });
        let from = Timestamp::now();
        let reply = send(with_token.as_ref().unwrap_or(&self.nodes[node]), &request);
        let span = Span { from, until: Timestamp::now() };
        let shows_metadata =
            reply.as_ref().is_some_and(|reply| reply.text.contains(r#""metadata""#));
        let answer = reply.map_or(Answer::Unknown, |reply| {
            let garbled = || Answer::Garbled(format!("{} {}", reply.status, reply.text));
            understand(&request, &reply).unwrap_or_else(garbled)
        });
        let call = Call { node, token, request, answer: answer.clone(), shows_metadata, span };
        self.shop.journal.lock().push(call);
        answer
    }

    /// Retries on the same node, because after the faults every node must recover.
    pub fn call_until_answered(&self, node: usize, request: &Request) -> Answer {
        let deadline = Instant::now() + FOREVER;
        loop {
            match self.call(node, request.clone()) {
                Answer::Unknown => sleep(POLL_INTERVAL),
                answer => return answer,
            }
            let node = node % self.nodes.len();
            assert!(Instant::now() < deadline, "node {node} never answered {request:?}");
        }
    }
}

pub fn events_after(seq: u64) -> String {
    format!("/events?after={seq}&limit=1000")
}

fn send(sale: &Api, request: &Request) -> Option<Reply> {
    let bare = |method, path: &str| sale.try_send(method, path, b"");
    let post = |path: &str, body: Value| sale.try_send("POST", path, body.to_string().as_bytes());
    let reply = match request {
        Request::Place { cart, is_async } => {
            let sale = if *is_async { &respond_async(sale) } else { sale };
            sale.try_send("POST", "/orders", json!(cart).to_string().as_bytes())
        }
        Request::Confirm { id } => {
            post(&format!("/orders/{id}/confirm"), json!({"metadata": {"payment": id}}))
        }
        Request::Cancel { id, force } => {
            bare("POST", &format!("/orders/{id}/cancel?force={force}"))
        }
        Request::Read { id } => bare("GET", &format!("/orders/{id}")),
        Request::ReadSale => bare("GET", ""),
        Request::Restock { terms, tag } => sale.with_header("if-match", tag).try_send(
            "PUT",
            "",
            json!(terms).to_string().as_bytes(),
        ),
        Request::Follow { after } => bare("GET", &events_after(*after)),
        Request::Restore { orders } => post("/restore", json!({"orders": orders})),
        Request::Resume => bare("POST", "/resume?force=true"),
    };
    reply.ok()
}

fn understand(request: &Request, reply: &Reply) -> Option<Answer> {
    let text = &reply.text;
    Some(match (reply.status, request) {
        (429 | 503, _) => Answer::Unknown,
        (404 | 409 | 412, _) => Answer::Refused(from_str(text).ok()?),
        (200, Request::ReadSale | Request::Restock { .. } | Request::Resume) => {
            Answer::Sale { sale: from_str(text).ok()?, tag: reply.header("etag").into() }
        }
        (200, Request::Follow { .. }) => Answer::Events(from_str::<EventPage>(text).ok()?.events),
        (200, Request::Restore { .. }) => {
            Answer::Restored(from_value(from_str::<Value>(text).ok()?["failed"].take()).ok()?)
        }
        (200, _) | (201 | 202, Request::Place { .. }) => {
            let order: Order = from_str(text).ok()?;
            let is_ticket =
                order.status == Status::Queued && !matches!(request, Request::Read { .. });
            (is_ticket == (reply.status == 202)).then_some(())?;
            Answer::Order { order, is_new: reply.status == 201 }
        }
        _ => return None,
    })
}
