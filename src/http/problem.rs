//! Errors, as RFC 9457 problems.

use std::{borrow::Cow, fmt::Display};

use axum::{
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use serde::Serialize;

use super::views;
use crate::{
    domain::{Refusal, Sku},
    engine::NotNow,
    ledger::LedgerError,
};

#[derive(Debug)]
pub(super) struct Problem {
    status: StatusCode,
    code: &'static str,
    detail: Cow<'static, str>,
    sku: Option<Sku>,
    held: Option<i64>,
}

impl Problem {
    pub fn new(
        status: StatusCode,
        code: &'static str,
        detail: impl Into<Cow<'static, str>>,
    ) -> Self {
        Self { status, code, detail: detail.into(), sku: None, held: None }
    }

    /// The request cannot be read at all.
    pub fn malformed(detail: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "malformed", detail.to_string())
    }

    /// It can be read, and a value is wrong. `detail` names the field.
    pub fn invalid(detail: impl Display) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, "invalid", detail.to_string())
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        let status = match refusal {
            Refusal::UnknownSale | Refusal::UnknownOrder => StatusCode::NOT_FOUND,
            Refusal::TermsChanged => StatusCode::PRECONDITION_FAILED,
            Refusal::UnknownSku(_) | Refusal::IdReused | Refusal::MetadataFull(_) => {
                StatusCode::UNPROCESSABLE_ENTITY
            }
            Refusal::Ended
            | Refusal::Paused
            | Refusal::NotStarted
            | Refusal::LimitExceeded { .. }
            | Refusal::SoldOut { .. }
            | Refusal::OrderCancelled
            | Refusal::HoldExpired
            | Refusal::PaidTooLate
            | Refusal::OrderConfirmed
            | Refusal::StockBelowCommitted { .. }
            | Refusal::SaleOpen
            | Refusal::SaleHasHolds => StatusCode::CONFLICT,
        };
        let problem = Self::new(status, refusal.code(), refusal.to_string());
        match refusal {
            Refusal::SoldOut { sku, held } => {
                Self { sku: Some(sku), held: Some(held.0), ..problem }
            }
            Refusal::LimitExceeded { sku, .. } => Self { sku, ..problem },
            Refusal::UnknownSku(sku) | Refusal::StockBelowCommitted { sku, .. } => {
                Self { sku: Some(sku), ..problem }
            }
            _ => problem,
        }
    }
}

impl From<NotNow> for Problem {
    fn from(cause: NotNow) -> Self {
        let code = match cause {
            NotNow::Overloaded => "overloaded",
            NotNow::Unavailable(_) => "unavailable",
        };
        Self::new(StatusCode::SERVICE_UNAVAILABLE, code, format!("{cause}; send the request again"))
    }
}

impl From<LedgerError> for Problem {
    fn from(error: LedgerError) -> Self {
        NotNow::from(error).into()
    }
}

#[derive(Serialize)]
struct ProblemView<'a> {
    title: Option<&'a str>,
    status: u16,
    code: &'a str,
    detail: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    sku: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    held: Option<i64>,
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let view = ProblemView {
            title: self.status.canonical_reason(),
            status: self.status.as_u16(),
            code: self.code,
            detail: &self.detail,
            sku: self.sku.as_ref().map(Sku::as_str),
            held: self.held,
        };
        let mut response = views::json_as("application/problem+json", self.status, &view);
        let (name, value) = match self.status {
            StatusCode::UNAUTHORIZED => (header::WWW_AUTHENTICATE, "Bearer"),
            StatusCode::SERVICE_UNAVAILABLE => (header::RETRY_AFTER, "1"),
            _ => return response,
        };
        response.headers_mut().insert(name, HeaderValue::from_static(value));
        response
    }
}
