//! Errors, as RFC 9457 problems.

use std::{borrow::Cow, fmt::Display, time::Duration};

use axum::{
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use schemars::JsonSchema;
use serde::Serialize;

use super::views;
use crate::{
    admission::NotNow,
    batcher::Busy,
    domain::{Refusal, Sku},
    import::{BadFile, Remedy},
    ledger::LedgerError,
};

#[derive(Debug)]
pub(super) struct Problem {
    status: StatusCode,
    code: &'static str,
    detail: Cow<'static, str>,
    sku: Option<Sku>,
    count: Option<Count>,
    limit: Option<&'static str>,
    is_rejected: bool,
    retry_after: Option<Duration>,
    remedy: Option<Box<Remedy>>,
}

#[derive(Debug, Clone, Copy)]
enum Count {
    Held(i64),
    Sold(i64),
}

impl Problem {
    pub fn new(
        status: StatusCode,
        code: &'static str,
        detail: impl Into<Cow<'static, str>>,
    ) -> Self {
        Self {
            status,
            code,
            detail: detail.into(),
            sku: None,
            count: None,
            limit: None,
            is_rejected: false,
            retry_after: None,
            remedy: None,
        }
    }

    /// The request cannot be read at all.
    pub fn malformed(detail: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "malformed", detail.to_string())
    }

    pub fn forbidden(detail: impl Into<Cow<'static, str>>) -> Self {
        Self::new(StatusCode::FORBIDDEN, "forbidden", detail)
    }

    pub fn unavailable(detail: String) -> Self {
        Self::not_now("unavailable", detail)
    }

    fn not_now(code: &'static str, detail: String) -> Self {
        Self {
            retry_after: Some(Duration::ZERO),
            ..Self::new(StatusCode::SERVICE_UNAVAILABLE, code, detail)
        }
    }

    /// The request can be read, but a value is wrong. `detail` names the field.
    pub fn invalid(detail: impl Display) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, "invalid", detail.to_string())
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        let status = match refusal {
            Refusal::Stored(ref cause) => {
                let detail = refusal.to_string().into();
                return Self { detail, is_rejected: true, ..Refusal::clone(cause).into() };
            }
            Refusal::NotRestoredYet => return Self::not_now(refusal.code(), refusal.to_string()),
            Refusal::UnknownSale | Refusal::UnknownOrder => StatusCode::NOT_FOUND,
            Refusal::NotForTokens => StatusCode::FORBIDDEN,
            Refusal::TermsChanged => StatusCode::PRECONDITION_FAILED,
            Refusal::UnknownSku(_)
            | Refusal::IdReused
            | Refusal::MetadataFull(_)
            | Refusal::InvalidTerms(_) => StatusCode::UNPROCESSABLE_ENTITY,
            Refusal::Ended
            | Refusal::Paused
            | Refusal::NotStarted
            | Refusal::LimitExceeded { .. }
            | Refusal::TooManyOrders
            | Refusal::SoldOut { .. }
            | Refusal::OrderCancelled
            | Refusal::HoldExpired
            | Refusal::PaidTooLate
            | Refusal::OrderConfirmed
            | Refusal::OrderQueued
            | Refusal::OrderRejected
            | Refusal::StockBelowCommitted { .. }
            | Refusal::TermLeftOut { .. }
            | Refusal::SaleClosed
            | Refusal::SaleOpen
            | Refusal::SaleRewound
            | Refusal::NotRewound
            | Refusal::SaleHasOrders { .. }
            | Refusal::SaleHasHolds
            | Refusal::SaleHasTickets
            | Refusal::SaleHasWebhooks => StatusCode::CONFLICT,
        };
        let problem = Self::new(status, refusal.code(), refusal.to_string());
        match refusal {
            Refusal::SoldOut { sku, held } => {
                Self { sku: Some(sku), count: Some(Count::Held(held.0)), ..problem }
            }
            Refusal::SaleHasOrders { sold } => Self { count: Some(Count::Sold(sold.0)), ..problem },
            Refusal::LimitExceeded { sku, .. } | Refusal::TermLeftOut { sku, .. } => {
                Self { sku, ..problem }
            }
            Refusal::UnknownSku(sku) | Refusal::StockBelowCommitted { sku, .. } => {
                Self { sku: Some(sku), ..problem }
            }
            _ => problem,
        }
    }
}

impl From<NotNow> for Problem {
    fn from(cause: NotNow) -> Self {
        let detail = format!("{cause}; send the request again after Retry-After");
        let limited = |limit, wait| Self {
            limit: Some(limit),
            retry_after: Some(wait),
            ..Self::new(StatusCode::TOO_MANY_REQUESTS, "rate_limited", detail.clone())
        };
        match cause {
            NotNow::OverMaxRate { wait } => limited("max_rate", wait),
            NotNow::OverTokenPace { wait } => limited("token", wait),
            NotNow::CoolingDown { wait } => limited("cooldown", wait),
            NotNow::BacklogFull | NotNow::Busy(Busy::Overloaded) => {
                Self::not_now("overloaded", detail)
            }
            NotNow::Busy(Busy::Unavailable(_)) => Self::unavailable(detail),
        }
    }
}

impl From<BadFile> for Problem {
    fn from(BadFile { detail, remedy }: BadFile) -> Self {
        let problem = Self::new(StatusCode::UNPROCESSABLE_ENTITY, "bad_stock_file", detail);
        Self { remedy: remedy.map(Box::new), ..problem }
    }
}

impl From<Busy> for Problem {
    fn from(cause: Busy) -> Self {
        NotNow::from(cause).into()
    }
}

impl From<LedgerError> for Problem {
    fn from(error: LedgerError) -> Self {
        NotNow::from(error).into()
    }
}

/// RFC 9457.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Problem")]
pub(super) struct ProblemView<'a> {
    title: Option<&'a str>,
    status: u16,
    /// Stable, for programs to match on.
    code: &'a str,
    /// For people.
    detail: &'a str,
    /// The item at fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    sku: Option<&'a str>,
    /// With `sold_out`: how many units are held, and may yet come back.
    #[serde(skip_serializing_if = "Option::is_none")]
    held: Option<i64>,
    /// With `sale_has_orders`: how many units are sold.
    #[serde(skip_serializing_if = "Option::is_none")]
    sold: Option<i64>,
    /// With `rate_limited`: `cooldown`, `max_rate` or `token`.
    #[serde(skip_serializing_if = "Option::is_none")]
    limit: Option<&'a str>,
    /// The order lost in a queue, and is stored so. Another try needs a new id.
    #[serde(skip_serializing_if = "Option::is_none")]
    rejected: Option<bool>,
    #[serde(flatten)]
    remedy: Option<&'a Remedy>,
}

/// A problem's code, kept in the extensions of its response.
#[derive(Clone, Copy)]
pub(super) struct Code(pub &'static str);

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let (held, sold) = match self.count {
            Some(Count::Held(units)) => (Some(units), None),
            Some(Count::Sold(units)) => (None, Some(units)),
            None => (None, None),
        };
        let view = ProblemView {
            title: self.status.canonical_reason(),
            status: self.status.as_u16(),
            code: self.code,
            detail: &self.detail,
            sku: self.sku.as_ref().map(Sku::as_str),
            held,
            sold,
            limit: self.limit,
            rejected: self.is_rejected.then_some(true),
            remedy: self.remedy.as_deref(),
        };
        let mut response = views::json_as("application/problem+json", self.status, &view);
        response.extensions_mut().insert(Code(self.code));
        let headers = response.headers_mut();
        if self.status == StatusCode::UNAUTHORIZED {
            headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        if let Some(wait) = self.retry_after {
            // Round up, so that a client that obeys the header is not refused again.
            let seconds = wait.as_secs() + u64::from(wait.subsec_nanos() > 0);
            headers.insert(header::RETRY_AFTER, seconds.max(1).into());
        }
        response
    }
}
