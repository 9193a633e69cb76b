//! Sends requests, and records each with its answer and its times.

use std::{net::SocketAddr, time::Duration};

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{from_str, json};

use super::{
    history::{Answer, Call, Event, Order, Request, Span, Status},
    plan::PlannedSale,
};
use crate::support::{
    server::{ADMIN_KEY, Api, Reply},
    shop::respond_async,
};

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
    journal: &'a Mutex<Vec<Call>>,
}

#[derive(Deserialize)]
pub struct EventPage {
    pub events: Vec<Event>,
}

impl<'a> Client<'a> {
    pub fn new(shop: &'a Shop<'_>, timeout: Duration) -> Self {
        let path = format!("/v1/sales/{}", shop.sale.id);
        let sale = |&address| Api::with_timeout(timeout, address, ADMIN_KEY).under(&path);
        Self { nodes: shop.addresses.iter().map(sale).collect(), journal: &shop.journal }
    }

    /// Sends a request to a node. `node` wraps around, so any number will do.
    pub fn call(&self, node: usize, request: Request) -> Answer {
        let (node, from) = (node % self.nodes.len(), Timestamp::now());
        let reply = send(&self.nodes[node], &request);
        let span = Span { from, until: Timestamp::now() };
        let answer = reply.map_or(Answer::Unknown, |reply| {
            let garbled = || Answer::Garbled(format!("{} {}", reply.status, reply.text));
            understand(&request, &reply).unwrap_or_else(garbled)
        });
        self.journal.lock().push(Call { node, request, answer: answer.clone(), span });
        answer
    }
}

pub fn events_after(seq: usize) -> String {
    format!("/events?after={seq}&limit=1000")
}

fn send(sale: &Api, request: &Request) -> Option<Reply> {
    let bare = |method, path: &str| sale.try_send(method, path, b"");
    let reply = match request {
        Request::Place { cart, is_async } => {
            let sale = if *is_async { &respond_async(sale) } else { sale };
            sale.try_send("POST", "/orders", json!(cart).to_string().as_bytes())
        }
        Request::Confirm { id } => bare("POST", &format!("/orders/{id}/confirm")),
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
    };
    reply.ok()
}

fn understand(request: &Request, reply: &Reply) -> Option<Answer> {
    let text = &reply.text;
    Some(match (reply.status, request) {
        (429 | 503, _) => Answer::Unknown,
        (404 | 409 | 412, _) => Answer::Refused(from_str(text).ok()?),
        (200, Request::ReadSale | Request::Restock { .. }) => {
            Answer::Sale { sale: from_str(text).ok()?, tag: reply.header("etag").into() }
        }
        (200, Request::Follow { .. }) => Answer::Events(from_str::<EventPage>(text).ok()?.events),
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
