//! The shop's webhook endpoint, which turns some posts away and records the rest.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use fastrand::Rng;
use parking_lot::Mutex;
use serde_json::from_value;

use super::{
    history::{Event, Status},
    plan::{Plan, one_in},
};
use crate::support::receiver::Receiver;

/// 0 hangs up.
const FAILURES: [u16; 4] = [0, 404, 500, 503];

pub struct Endpoint {
    /// What makes a node send to this endpoint.
    pub flags: String,
    inbox: Arc<Inbox>,
}

#[derive(Default)]
struct Inbox {
    is_healed: AtomicBool,
    /// The events that were answered with 204, by sale.
    accepted: Mutex<HashMap<String, Vec<Event>>>,
}

impl Endpoint {
    pub fn open(plan: &Plan) -> Self {
        let inbox = Arc::<Inbox>::default();
        if plan.sent_types.is_empty() {
            return Self { flags: String::new(), inbox };
        }
        let (shared, rng) = (inbox.clone(), Mutex::new(Rng::with_seed(plan.seed)));
        let receiver = Receiver::answering(move |post| {
            let rng = &mut rng.lock();
            if one_in(12, rng) && !shared.is_healed.load(Ordering::SeqCst) {
                return rng.choice(FAILURES).unwrap();
            }
            let sale = post.event["data"]["sale"].as_str().unwrap().to_owned();
            let event = from_value(post.event.clone()).unwrap();
            shared.accepted.lock().entry(sale).or_default().push(event);
            204
        });
        let event_type = |status: &Status| format!("order.{status:?}").to_lowercase();
        let types: Vec<_> = plan.sent_types.iter().map(event_type).collect();
        let flags =
            format!("--webhook-url {} --webhook-events {}", receiver.url(), types.join(","));
        Self { flags, inbox }
    }

    pub fn heal(&self) {
        self.inbox.is_healed.store(true, Ordering::SeqCst);
    }

    pub fn accepted(&self, sale: &str) -> Vec<Event> {
        self.inbox.accepted.lock().get(sale).cloned().unwrap_or_default()
    }
}
