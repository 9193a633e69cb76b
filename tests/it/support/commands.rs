//! A short text notation for commands and their answers.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use stockgate::domain::{
    Answer, Basket, Change, Command, LostOrder, Metadata, OfferPatch, OrderRequest, Outcome, Patch,
    Precondition, Refusal, Revision, RulesPatch, Ticket, Units,
};

/// Reads one of:
///
/// - `put a=5 b=3/1 limit=2 hold=60 cooldown=5 starts=10 ends=20 if=7`: `b` has a limit of 1 for each buyer.
///   It sends null for the terms that it does not name, and `bare-put` leaves them out
/// - `patch a=7 b=/2 c=/none -d hold=none`: `b` keeps its stock, and `d` is removed. `only` removes the other items
/// - `buy ID BUYER a b=2`, or `BUYER!` for an order by token
/// - `redeem ID BUYER a / ID BUYER b @5`: two tickets, of which the second arrived at second 5
/// - `confirm ID`, `confirm ID {"json":1}`, `cancel ID`, `refund ID`
/// - `expire`, `pause`, `resume`, `close`, `rewind`, `force-resume`
/// - `restore ID BUYER held a / ID BUYER confirmed b=2`
/// - `delete`, or `delete sold=2 delivered=3` once webhooks are delivered through event 3
pub fn command(text: &str) -> Command {
    let id = |id: &str| id.parse().unwrap();
    match *text.split_whitespace().collect::<Vec<_>>() {
        [verb @ ("put" | "bare-put"), ref words @ ..] => {
            let (terms, precondition) = patch(words, verb == "put");
            Command::Put { terms, precondition }
        }
        ["patch", ref words @ ..] => {
            let (patch, precondition) = patch(words, false);
            Command::Patch { patch, precondition }
        }
        ["buy", ref words @ ..] => Command::Place(request(&words.join(" "))),
        ["redeem", ref words @ ..] => {
            let tickets = words.split(|&word| word == "/").zip(1..).map(|(words, number)| {
                let text = words.join(" ");
                let (order, second) = text.split_once('@').unwrap_or((&text, "0"));
                let arrived_at = Timestamp::from_second(second.parse().unwrap()).unwrap();
                Ticket { number, order: request(order), arrived_at }
            });
            Command::Redeem { tickets: tickets.collect(), are_in_ledger: false }
        }
        ["confirm", order] => Command::Confirm { id: id(order), metadata: Metadata::default() },
        ["confirm", order, json] => {
            Command::Confirm { id: id(order), metadata: json.parse().unwrap() }
        }
        [verb @ ("cancel" | "refund"), order] => {
            Command::Cancel { id: id(order), force: verb == "refund" }
        }
        ["expire"] => Command::ExpireHolds,
        [verb @ ("pause" | "resume")] => Command::SetPaused(verb == "pause"),
        ["rewind"] => Command::Rewind { intact_at: Timestamp::MAX },
        ["force-resume"] => Command::ForceResume,
        ["restore", ref words @ ..] => {
            Command::Restore(words.split(|&word| word == "/").map(lost_order).collect())
        }
        ["close"] => Command::Close { has_tickets: false },
        ["delete", ref words @ ..] => {
            let given = |name| words.iter().find_map(|word| word.strip_prefix(name));
            Command::Delete {
                precondition: Precondition::None,
                sold: given("sold=").map(units),
                has_tickets: false,
                delivered_through: given("delivered=").map(|seq| seq.parse().unwrap()),
            }
        }
        _ => panic!("not a command: {text}"),
    }
}

fn lost_order(words: &[&str]) -> LostOrder {
    let [id, buyer, status, ref lines @ ..] = *words else { panic!("not a lost order: {words:?}") };
    LostOrder {
        id: id.parse().unwrap(),
        buyer: buyer.parse().unwrap(),
        lines: basket(lines),
        status: status.parse().unwrap(),
        reason: None,
        metadata: Metadata::default(),
        created_at: None,
        updated_at: None,
        expires_at: None,
    }
}

/// Reads `ID BUYER a b=2`.
pub fn request(text: &str) -> Arc<OrderRequest> {
    let [id, buyer, ref lines @ ..] = *text.split_whitespace().collect::<Vec<_>>() else {
        panic!("not an order: {text}");
    };
    let is_by_token = buyer.ends_with('!');
    let (id, buyer) = (id.parse().unwrap(), buyer.trim_end_matches('!').parse().unwrap());
    Arc::new(OrderRequest {
        id,
        buyer,
        lines: basket(lines),
        metadata: Metadata::default(),
        is_by_token,
    })
}

pub fn commands(texts: &[impl AsRef<str>]) -> Vec<Command> {
    texts.iter().map(|text| command(text.as_ref())).collect()
}

fn basket(lines: &[&str]) -> Basket {
    let lines = lines.iter().map(|line| line.split_once('=').unwrap_or((line, "1")));
    lines.map(|(sku, quantity)| (sku.parse().unwrap(), units(quantity))).collect()
}

fn units(text: &str) -> Units {
    Units(text.parse().unwrap())
}

fn patch(words: &[&str], sends_nulls: bool) -> (Box<Patch>, Precondition) {
    let change = |value: Option<&str>| match value {
        None if !sends_nulls => Change::LeftOut,
        None | Some("none") => Change::Remove,
        Some(number) => Change::Set(number.parse::<i64>().unwrap()),
    };
    let mut pairs: Vec<_> =
        words.iter().map(|word| word.split_once('=').unwrap_or((word, ""))).collect();
    let mut take = |name| pairs.extract_if(.., |pair| pair.0 == name).next().map(|pair| pair.1);
    let time = |second| Timestamp::from_second(second).unwrap();
    let rules = RulesPatch {
        starts_at: change(take("starts")).map(time),
        ends_at: change(take("ends")).map(time),
        limit_per_buyer: change(take("limit")).map(Units),
        hold: change(take("hold")).map(SignedDuration::from_secs),
        cooldown: change(take("cooldown")).map(SignedDuration::from_secs),
    };
    let precondition = match take("if") {
        None => Precondition::None,
        Some("*") => Precondition::Exists,
        Some(revision) => Precondition::OneOf(vec![Revision(revision.parse().unwrap())]),
    };
    let mut patch =
        Patch { rules, removes_other_items: take("only").is_some(), ..Patch::default() };
    for (sku, value) in pairs {
        if let Some(sku) = sku.strip_prefix('-') {
            patch.removed_items.insert(sku.parse().unwrap());
            continue;
        }
        let mut numbers = value.split('/');
        let stock = numbers.next().filter(|stock| !stock.is_empty()).map(units);
        let limit_per_buyer = change(numbers.next()).map(Units);
        patch.items.insert(
            sku.parse().unwrap(),
            OfferPatch { stock, limit_per_buyer, name: Change::LeftOut },
        );
    }
    (Box::new(patch), precondition)
}

/// An answer in a few words, such as `new held` or `sold_out a held=1`.
pub fn summary(answer: &Answer) -> String {
    match answer {
        Ok(Outcome::NewOrder(order)) => format!("new {}", order.status.as_str()),
        Ok(Outcome::Order(order)) => order.status.as_str().into(),
        Ok(Outcome::Queued(queued)) => format!("queued {}", queued.position),
        Ok(Outcome::Redeemed(answers)) => {
            answers.iter().map(summary).collect::<Vec<_>>().join(", ")
        }
        Ok(Outcome::NewSale(report)) => format!("new {}", report.state.as_str()),
        Ok(Outcome::Sale(report)) => report.state.as_str().into(),
        Ok(Outcome::HoldsExpired(count)) => format!("{count} expired"),
        Ok(Outcome::Restored { failed }) => {
            let failed = failed.iter().map(|(id, refusal)| format!(", {id} {}", refusal.code()));
            format!("restored{}", failed.collect::<String>())
        }
        Ok(Outcome::Deleted) => "deleted".into(),
        Err(Refusal::SoldOut { sku, held }) => format!("sold_out {sku} held={held}"),
        Err(Refusal::SaleHasOrders { sold }) => format!("sale_has_orders {sold}"),
        Err(Refusal::TermLeftOut { terms, .. }) => format!("term_left_out {}", terms.join(" ")),
        Err(Refusal::Stored(cause)) => summary(&Err(Refusal::clone(cause))),
        Err(refusal) => refusal.code().into(),
    }
}

/// Puts a sale and fills it with holds that are due at once.
pub fn due_holds(count: usize) -> Vec<String> {
    let buys = (0..count).map(|n| format!("buy {n} {n} a"));
    std::iter::once("put a=9999 hold=0".to_owned()).chain(buys).collect()
}
