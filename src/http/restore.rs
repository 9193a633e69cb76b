//! The routes that mend a sale whose ledger has gone back in time.

use std::sync::Arc;

use axum::{extract::State, http::StatusCode, response::Response};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Api, Problem, Reply,
    auth::Admin,
    body::{Json, NoFields},
    fields::{List, Moment, Notes, Text},
    orders::{LineBody, basket_of, or_empty},
    path::SalePath,
    terms::Ignored,
    views,
};
use crate::domain::{Basket, BuyerId, Command, LostOrder, OrderId, Refusal, Status, Terms, Units};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "LostOrders")]
#[schemars(example = serde_json::json!({"orders": [{"id": "cart-81f3", "buyer": "42", "items": [{"sku": "a"}], "status": "confirmed"}]}))]
pub(super) struct RestoreBody {
    #[schemars(length(max = LostOrder::MAX_PER_COMMAND))]
    orders: List<LostOrderBody>,
}

/// An order as the API gave it, or as the shop has recorded it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "LostOrder")]
struct LostOrderBody {
    id: Text<OrderId>,
    buyer: Text<BuyerId>,
    #[schemars(length(max = Basket::MAX_ORDER_LINES))]
    items: List<LineBody>,
    status: Text<Status>,
    /// Only `hold_expired` is kept, for a cancelled order that was paid too late.
    reason: Option<String>,
    metadata: Option<Notes>,
    /// Now, if left out.
    created_at: Option<Moment>,
    /// Now, if left out.
    updated_at: Option<Moment>,
    /// If left out, a held order gets a whole new hold.
    expires_at: Option<Moment>,
    #[serde(rename = "sale")]
    _sale: Option<Ignored>,
}

impl LostOrderBody {
    /// The error begins with the name of the field at fault.
    fn into_order(self) -> Result<LostOrder, String> {
        self.id.0.check_fits_a_path().map_err(|cause| format!("id: {cause}"))?;
        let reason = Some(Refusal::PaidTooLate).filter(|reason| {
            self.status.0 == Status::Cancelled && self.reason.as_deref() == Some(reason.code())
        });
        let time = |moment: Option<Moment>| moment.map(|moment| moment.0);
        Ok(LostOrder {
            id: self.id.0,
            buyer: self.buyer.0,
            lines: basket_of(self.items)?,
            status: self.status.0,
            reason,
            metadata: or_empty(self.metadata),
            created_at: time(self.created_at),
            updated_at: time(self.updated_at),
            expires_at: time(self.expires_at),
        })
    }
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Restored<'a> {
    /// The orders that were not stored, in the order in which they were sent.
    failed: Vec<NotRestored<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct NotRestored<'a> {
    id: &'a str,
    /// `sold_out`, `unknown_sku`, `id_reused`, `order_rejected`, `order_cancelled` or `invalid`.
    code: &'a str,
    detail: String,
}

pub(super) fn response(failed: &[(OrderId, Refusal)]) -> Response {
    let failed = failed.iter().map(|(id, refusal)| NotRestored {
        id: id.as_str(),
        code: refusal.code(),
        detail: match refusal {
            Refusal::SoldOut { held, .. } if *held > Units::ZERO => {
                format!(
                    "{refusal}, and {held} are held; restore or cancel the orders that hold them"
                )
            }
            _ => refusal.to_string(),
        },
    });
    views::json(StatusCode::OK, &Restored { failed: failed.collect() })
}

pub(super) async fn restore(
    _: Admin,
    State(api): State<Arc<Api>>,
    SalePath(sale): SalePath,
    Json(RestoreBody { orders: List(orders) }): Json<RestoreBody, { Terms::MAX_KIB }>,
) -> Reply {
    if orders.len() > LostOrder::MAX_PER_COMMAND {
        let most = LostOrder::MAX_PER_COMMAND;
        return Err(Problem::invalid(format_args!("orders: must have at most {most} orders")));
    }
    let orders = orders.into_iter().enumerate().map(|(at, order)| {
        order.into_order().map_err(|cause| Problem::invalid(format_args!("orders[{at}].{cause}")))
    });
    api.run(&sale, Command::Restore(orders.collect::<Result<_, _>>()?)).await
}

pub(super) async fn rewind(
    _: Admin,
    State(api): State<Arc<Api>>,
    SalePath(sale): SalePath,
    _: Json<NoFields>,
) -> Reply {
    api.run(&sale, Command::Rewind { intact_at: Timestamp::MAX }).await
}
