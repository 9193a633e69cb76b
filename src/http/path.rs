//! The sale and the order that a path names: `/v1/sales/{sale}/orders/{id}`.

use std::{borrow::Cow, str::FromStr};

use axum::{
    extract::FromRequestParts,
    http::{Uri, request::Parts},
};
use percent_encoding::{
    AsciiSet, NON_ALPHANUMERIC, PercentDecode, percent_decode, utf8_percent_encode,
};

use super::Problem;
use crate::domain::{Invalid, OrderId, Refusal, SaleId};

const SALE_SEGMENT: usize = 3;
const ORDER_SEGMENT: usize = 5;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// The name of a sale that may be new. An invalid name is then refused as bad input.
pub(super) struct NewSalePath(pub SaleId);
/// Nothing can exist under a name that is not valid, so such a name is simply not found.
pub(super) struct SalePath(pub SaleId);
pub(super) struct OrderPath(pub SaleId, pub OrderId);

impl<S: Sync> FromRequestParts<S> for NewSalePath {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Problem> {
        let sale = segment(request, SALE_SEGMENT);
        sale.map(Self).map_err(|cause| Problem::invalid(format_args!("the sale's name {cause}")))
    }
}

impl<S: Sync> FromRequestParts<S> for SalePath {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Problem> {
        Ok(Self(segment(request, SALE_SEGMENT).map_err(|_| Refusal::UnknownSale)?))
    }
}

impl<S: Sync> FromRequestParts<S> for OrderPath {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, state: &S) -> Result<Self, Problem> {
        let SalePath(sale) = SalePath::from_request_parts(request, state).await?;
        Ok(Self(sale, segment(request, ORDER_SEGMENT).map_err(|_| Refusal::UnknownOrder)?))
    }
}

pub(super) fn of_order(sale: &SaleId, id: &OrderId) -> String {
    format!("/v1/sales/{sale}/orders/{}", utf8_percent_encode(id.as_str(), ESCAPED))
}

/// Reads from the path itself, because new orders do not pass through the router.
fn segment<T: FromStr<Err = Invalid>>(request: &Parts, at: usize) -> Result<T, Invalid> {
    decoded(&request.uri, at).decode_utf8().map_err(|_| Invalid("must be UTF-8".into()))?.parse()
}

/// The sale's name in the path, which may be invalid.
pub(super) fn sale_as_sent(uri: &Uri) -> Cow<'_, str> {
    decoded(uri, SALE_SEGMENT).decode_utf8_lossy()
}

fn decoded(uri: &Uri, at: usize) -> PercentDecode<'_> {
    percent_decode(uri.path().as_bytes().split(|&byte| byte == b'/').nth(at).unwrap_or_default())
}
