//! The rules of a sale. Nothing here does I/O, reads a clock or awaits.

mod books;
mod command;
mod decide;
mod editing;
mod ending;
mod facts;
mod metadata;
mod names;
mod order;
mod ordering;
mod patch;
mod refusal;
mod restoring;
mod sale;
mod seq;
mod terms;
mod ticket;
mod units;

pub use command::{Answer, Command, OrderRequest, Outcome, Precondition};
pub use decide::{decide, screen};
pub use facts::{Changes, Decision, Facts, Needs};
use jiff::Timestamp;
pub use metadata::Metadata;
pub use names::{BuyerId, MAX_NAME_CHARS, MAX_SALE_ID_CHARS, OrderId, SaleId, Sku};
pub use order::{Count, Event, Order, Status};
pub use patch::{Change, OfferPatch, Patch, RulesPatch};
pub use refusal::Refusal;
pub use restoring::LostOrder;
pub use sale::{Cooldown, Item, Levels, Pause, Revision, Sale, SaleReport, SaleState};
pub use seq::SeqJumps;
pub use terms::{Offer, Rules, Terms};
pub use ticket::{Queued, Span, Ticket};
pub use units::{Basket, Units};

/// Why a value cannot be used, worded to follow the name of its field.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(pub String);

/// Cuts a time to the microseconds that every ledger keeps, so that it reads back unchanged.
/// `None` before 1970.
pub fn as_stored(time: Timestamp) -> Option<Timestamp> {
    Timestamp::from_microsecond(time.as_microsecond())
        .ok()
        .filter(|&time| time >= Timestamp::UNIX_EPOCH)
}
