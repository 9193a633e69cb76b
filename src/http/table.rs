//! Every route of the API. The router and the OpenAPI document are both made from this.
//!
//! A route lists only the answers that are its own. Its handler's arguments add the rest.

use std::sync::Arc;

use axum::{Router, http::Method};

use super::{
    Api,
    activity::{self, Activity},
    events::{self, EventPage},
    export,
    health::{self, Health},
    openapi::Table,
    orders::{self, OrderPage},
    restore::{self, Restored},
    sales::{self, Audit, SalePage},
    stock_files,
    views::{OrderView, SaleView, example_order},
    webhooks::{self, Retried, WebhookStatusView},
};
use crate::import::StockFile;

const EDIT_REFUSALS: &str =
    "`stock_below_committed`: more units are held or sold. `sale_closed`: its terms are fixed";

pub(super) fn router() -> Router<Arc<Api>> {
    let mut table = Table::default();
    for add in [add_sales, add_orders, add_events, add_operating, add_health] {
        add(&mut table);
    }
    table.into_router()
}

fn add_sales(table: &mut Table) {
    table.section("Sales");
    (table.route(Method::PUT, "/v1/sales/{sale}", sales::put))
        .named("putSale", "Make a sale, or replace its terms")
        .answers::<SaleView<'_>>(200, "Its terms are replaced")
        .answers::<SaleView<'_>>(201, "It is new")
        .refuses(
            409,
            "`term_left_out`: with no `If-Match`, it says nothing of a term that the sale has",
        )
        .refuses(409, EDIT_REFUSALS);
    (table.route(Method::PATCH, "/v1/sales/{sale}", sales::patch))
        .named("patchSale", "Change only the terms that are given")
        .answers::<SaleView<'_>>(200, "The sale")
        .refuses(409, EDIT_REFUSALS);
    (table.route(Method::GET, "/v1/sales/{sale}", sales::show))
        .named("getSale", "Read a sale's terms, state and counts")
        .answers::<SaleView<'_>>(200, "The sale")
        .sends_header(200, "ETag", "Covers the terms, and not the counts")
        .sends_header(200, "Stockgate-Time", "To a buyer token: the ledger's clock, in RFC 3339");
    (table.route(Method::GET, "/v1/sales", sales::list))
        .named("listSales", "List the sales, oldest first")
        .answers::<SalePage<'_>>(200, "A page");
    (table.route(Method::POST, "/v1/sales/{sale}/pause", sales::pause))
        .named("pauseSale", "Stop taking new orders. Queued ones keep their places")
        .answers::<SaleView<'_>>(200, "The sale");
    (table.route(Method::POST, "/v1/sales/{sale}/resume", sales::resume))
        .named("resumeSale", "Take new orders again")
        .answers::<SaleView<'_>>(200, "The sale")
        .refuses(409, "`sale_closed`, or `sale_rewound` without `force`");
    (table.route(Method::POST, "/v1/sales/{sale}/close", sales::close))
        .named("closeSale", "End a sale for good, so that its unsold units can go back to the shop")
        .answers::<SaleView<'_>>(200, "The sale, with `closed_at` and each item's `unsold`")
        .refuses(409, "`sale_has_holds`, `sale_has_tickets` or `sale_rewound`");
    (table.route(Method::GET, "/v1/sales/{sale}/audit", sales::audit))
        .named("auditSale", "Recount the orders against the stock, the buyers and the events")
        .answers::<Audit>(200, "What is wrong, if anything");
    (table.route(Method::DELETE, "/v1/sales/{sale}", sales::delete))
        .named("deleteSale", "Remove a sale, with its orders and events")
        .answers_nothing("It is gone")
        .refuses(409, "`sale_open`, `sale_has_holds`, `sale_has_tickets` or `sale_has_webhooks`")
        .refuses(409, "`sale_has_orders`: `sold` is not the number of units that are sold");
}

fn add_orders(table: &mut Table) {
    table.section("Orders");
    (table.route(Method::GET, "/v1/sales/{sale}/orders", orders::list))
        .named("listOrders", "List the orders, oldest first")
        .answers::<OrderPage<'_>>(200, "A page");
    (table.route(Method::POST, "/v1/sales/{sale}/orders", orders::place))
        .named("placeOrder", "Place an order. Sending its id again is always safe")
        .answers::<OrderView<'_>>(200, "This id has its units already")
        .answers::<OrderView<'_>>(201, "The units are the buyer's, and that is on disk")
        .answers::<OrderView<'_>>(202, "It is in a queue, and has won nothing yet")
        .for_example(202, example_order("queued"))
        .sends_header(202, "Location", "Where to wait for its outcome")
        .refuses(409, "No: `ended`, `paused`, `not_started`, `limit_exceeded` or `sold_out`")
        .refuses(409, "`order_cancelled` or `hold_expired`: this id has lost its units")
        .refuses(422, "`id_reused`: the id has another buyer or other lines")
        .refuses(422, "`unknown_sku`")
        .refuses(429, "`rate_limited`: send the same id again")
        .sends_header(429, "Retry-After", "Seconds to wait");
    (table.route(Method::GET, "/v1/sales/{sale}/orders/{id}", orders::show))
        .named("getOrder", "Read an order")
        .answers::<OrderView<'_>>(200, "The order, in any status");
    (table.route(Method::POST, "/v1/sales/{sale}/orders/{id}/confirm", orders::confirm))
        .named("confirmOrder", "Record a payment")
        .answers::<OrderView<'_>>(200, "It is confirmed")
        .for_example(200, example_order("confirmed"))
        .refuses(409, "`hold_expired`, `order_cancelled` or `order_rejected`: refund the payment")
        .refuses(409, "`order_queued`: wait for its outcome, and confirm again");
    (table.route(Method::POST, "/v1/sales/{sale}/orders/{id}/cancel", orders::cancel))
        .named("cancelOrder", "Give an order's units back")
        .answers::<OrderView<'_>>(200, "It is cancelled")
        .for_example(200, example_order("cancelled"))
        .refuses(409, "`order_confirmed`, `order_queued` or `order_rejected`");
}

fn add_events(table: &mut Table) {
    table.section("Events");
    (table.route(Method::GET, "/v1/sales/{sale}/events", events::list))
        .named("listEvents", "Read, wait for or stream a sale's events")
        .answers::<EventPage<'_>>(200, "In order of `seq`")
        .answers_text("text/event-stream", "In order of `seq`");
    (table.route(Method::GET, "/v1/sales/{sale}/webhooks", webhooks::show))
        .named("getWebhooks", "Count the undelivered webhooks, and list the failures")
        .answers::<WebhookStatusView<'_>>(200, "The counts, and a page of failures");
    (table.route(Method::POST, "/v1/sales/{sale}/webhooks/retry", webhooks::retry))
        .named("retryWebhooks", "Send every failure again now, and for three more days")
        .answers::<Retried>(200, "They are due");
    (table.route(Method::DELETE, "/v1/sales/{sale}/webhooks", webhooks::discard))
        .named(
            "discardWebhooks",
            "Give up all that is undelivered so far. The feed keeps the events",
        )
        .answers_nothing("Nothing is owed");
    (table.route(Method::POST, "/v1/sales/{sale}/webhooks/mute", webhooks::mute))
        .named("muteWebhooks", "Send no more webhooks for this sale, for good")
        .answers_nothing("Nothing is owed, and nothing will be");
}

fn add_operating(table: &mut Table) {
    table.section("Operating");
    (table.route(Method::POST, "/v1/stock-files", stock_files::read))
        .named("readStockFile", "Read the items in a CSV or xlsx file. Nothing is stored")
        .answers::<StockFile>(200, "Its items")
        .refuses(422, "`bad_stock_file`: `detail` names the rows and the cause");
    (table.route(Method::POST, "/v1/sales/{sale}/restore", restore::restore))
        .named("restoreOrders", "Give a rewound sale the orders that it has lost. Safe to repeat")
        .answers::<Restored<'_>>(200, "All are stored, except those that it lists")
        .refuses(409, "`not_rewound`");
    (table.route(Method::POST, "/v1/sales/{sale}/rewind", restore::rewind))
        .named("rewindSale", "Mark a sale as rewound, after a loss that no node could notice")
        .answers::<SaleView<'_>>(200, "The sale, which is stopped unless it is closed");
    (table.route(Method::GET, "/v1/sales/{sale}/activity", activity::show))
        .named("getActivity", "Read a sale's totals, its queue, and this node's latest answers")
        .answers::<Activity<'_>>(200, "How it is going");
    (table.route(Method::GET, "/v1/sales/{sale}/export", export::orders))
        .named("exportOrders", "Stream the orders as CSV for a spreadsheet")
        .answers_text("text/csv", "A row for each line of an order. A failure breaks it off");
}

fn add_health(table: &mut Table) {
    table.section("Health");
    (table.route(Method::GET, "/healthz", health::alive))
        .named("checkAlive", "Whether the process lives")
        .answers::<Health>(200, "It does");
    (table.route(Method::GET, "/readyz", health::ready))
        .named("checkReady", "Whether it can sell")
        .answers::<Health>(200, "It can");
    (table.route(Method::GET, "/metrics", health::metrics))
        .named("getMetrics", "Read this node's metrics")
        .answers_text("text/plain", "For Prometheus");
}
