//! Writes histories for the checker's tests.

use jiff::Timestamp;

use crate::campaign::{
    checker::{Kind, check},
    history::{
        Answer, Call, Cart, Effects, Event, History, Item, Ledger, Line, Order, Refusal, Request,
        Rewind, Sale, Span,
        Status::{self, Cancelled, Confirmed, Held, Queued, Rejected},
    },
};

/// Builds the history of a sale of two units with a limit of one. An id begins with its buyer's
/// letter.
pub struct HistoryBuilder {
    pub history: History,
    pub ledger: Ledger,
    pub second: i64,
    /// How many numbers the next event skips.
    pub jump: u64,
    /// Whether the follower reads the rest of the feed before the check.
    pub follows_to_the_end: bool,
}

pub fn terms(stock: i64) -> Sale {
    let items = vec![Item { sku: "a".into(), stock, ..Item::default() }];
    Sale { items, limit_per_buyer: Some(1), hold_seconds: Some(1), ..Sale::default() }
}

pub fn cart(id: &str) -> Cart {
    Cart {
        id: id.into(),
        buyer: id[..1].into(),
        items: vec![Line { sku: "a".into(), quantity: 1 }],
    }
}

pub fn place(id: &str) -> Request {
    Request::Place { cart: cart(id), is_async: false }
}

pub fn refusal(code: &str) -> Answer {
    Answer::Refused(Refusal {
        code: code.into(),
        sku: Some("a".into()),
        held: Some(0),
        rejected: false,
    })
}

pub fn shown(order: Order) -> Answer {
    Answer::Order { order, is_new: false }
}

impl HistoryBuilder {
    pub fn new() -> Self {
        let history = History {
            terms: terms(2),
            calls: Vec::new(),
            sent_types: Vec::new(),
            webhooks: Vec::new(),
            effects: Effects { faults_injected: 1, ..Effects::default() },
        };
        let (orders, events, tickets, audit_problems) = Default::default();
        let mut ledger = Ledger { sale: terms(2), orders, events, tickets, audit_problems };
        ledger.sale.items[0].available = 2;
        Self { history, ledger, second: 0, jump: 0, follows_to_the_end: true }
    }

    pub fn sold_out() -> Self {
        let mut builder = Self::new();
        builder.sell("x1").sell("y1");
        builder
    }

    pub fn now(&self) -> Timestamp {
        Timestamp::from_second(self.second).unwrap()
    }

    pub fn around_now(&self) -> Span {
        let [from, until] = [-1, 1].map(|more| Timestamp::from_second(self.second + more).unwrap());
        Span { from, until }
    }

    pub fn order(&self, id: &str, status: Status) -> Order {
        let (now, stored) =
            (self.now(), self.ledger.orders.iter().find(|order| order.cart.id == id));
        let created_at = stored.map_or(now, |order| order.created_at);
        let reason = (status == Rejected).then(|| "sold_out".into());
        Order { cart: cart(id), status, reason, created_at, updated_at: now, expires_at: Some(now) }
    }

    pub fn item(&mut self) -> &mut Item {
        &mut self.ledger.sale.items[0]
    }

    pub fn store(&mut self, id: &str, status: Status) -> Order {
        self.restore(self.order(id, status))
    }

    /// Stores the order with the times that it has.
    pub fn restore(&mut self, order: Order) -> Order {
        let Ledger { sale, orders, events, .. } = &mut self.ledger;
        orders.retain(|stored| stored.cart.id != order.cart.id);
        orders.push(order.clone());
        let seq = events.last().map_or(0, |last| last.seq) + 1 + std::mem::take(&mut self.jump);
        events.push(Event { seq, data: order.clone() });
        let count = |status| orders.iter().map(|order| i64::from(order.status == status)).sum();
        let item = &mut sale.items[0];
        (item.held, item.sold) = (count(Held), count(Confirmed));
        item.available = item.stock - item.held - item.sold;
        order
    }

    pub fn call(&mut self, request: Request, answer: Answer) -> &mut Self {
        self.history.calls.push(Call {
            node: 0,
            token: None,
            request,
            answer,
            shows_metadata: false,
            span: self.around_now(),
        });
        self.second += 10;
        self
    }

    pub fn change(&mut self, request: Request, status: Status) -> &mut Self {
        let order = self.store(request.order_id().unwrap(), status);
        self.call(request, Answer::Order { order, is_new: status == Held })
    }

    pub fn pay(&mut self, id: &str) -> &mut Self {
        self.change(Request::Confirm { id: id.into() }, Confirmed)
    }

    pub fn sell(&mut self, id: &str) -> &mut Self {
        self.change(place(id), Held).pay(id)
    }

    pub fn refund(&mut self, id: &str) -> &mut Self {
        self.change(Request::Cancel { id: id.into(), force: true }, Cancelled)
    }

    /// Records a restock request, and does not change the ledger.
    pub fn ask_for_stock(&mut self, stock: i64, answer: Answer) -> &mut Self {
        self.call(Request::Restock { terms: terms(stock), tag: "old".into() }, answer)
    }

    pub fn queue(&mut self, id: &str) -> &mut Self {
        self.call(place(id), shown(self.order(id, Queued)))
    }

    pub fn follow(&mut self, after: u64) -> &mut Self {
        let events = self.ledger.events.iter().filter(|event| event.seq > after).cloned().collect();
        self.call(Request::Follow { after }, Answer::Events(events))
    }

    /// Marks the last call as made with a buyer's token.
    pub fn by_token(&mut self, buyer: &str) -> &mut Self {
        self.history.calls.last_mut().unwrap().token = Some(buyer.into());
        self
    }

    /// Runs `lost`, and then takes the ledger back to before it. Returns the events that are lost.
    pub fn rewind(&mut self, lost: impl FnOnce(&mut Self)) -> Vec<Event> {
        let (copied_at, copy) = (self.around_now().from, self.ledger.clone());
        lost(self);
        let (switch, kept) = (self.around_now(), copy.events.len());
        self.history.effects.may_stop_from = Some(switch.from);
        self.history.effects.rewind =
            Some(Rewind { copied_at, switch, is_witnessed: true, takes_tickets: false });
        (self.second, self.jump) = (self.second + 10, 1000);
        std::mem::replace(&mut self.ledger, copy).events.split_off(kept)
    }

    pub fn resume(&mut self) -> &mut Self {
        let sale = self.ledger.sale.clone();
        self.call(Request::Resume, Answer::Sale { sale, tag: String::new() })
    }

    #[track_caller]
    pub fn breaks(&mut self, kinds: &[Kind]) {
        if self.follows_to_the_end {
            self.follow(0);
        }
        let violations = check(&self.history, &self.ledger);
        if self.follows_to_the_end {
            self.history.calls.pop();
        }
        let mut found: Vec<_> = violations.iter().map(|violation| violation.kind).collect();
        found.sort();
        found.dedup();
        assert_eq!(found, kinds, "{violations:#?}");
    }
}
