//! The sale and the order that a path names.

use std::str::FromStr;

use axum::{
    extract::{FromRequestParts, Path},
    http::request::Parts,
};
use serde::de::DeserializeOwned;

use super::Problem;
use crate::domain::{Invalid, OrderId, Refusal, SaleId};

/// For a sale that may be new, whose name is then input like any other.
pub(super) struct NewSalePath(pub SaleId);
pub(super) struct SalePath(pub SaleId);
pub(super) struct OrderPath(pub SaleId, pub OrderId);

impl<S: Sync> FromRequestParts<S> for NewSalePath {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Problem> {
        let sale = segments::<String>(request).await?.parse();
        sale.map(Self).map_err(|cause| Problem::invalid(format_args!("the sale's name {cause}")))
    }
}

impl<S: Sync> FromRequestParts<S> for SalePath {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Problem> {
        existing(&segments::<String>(request).await?, Refusal::UnknownSale).map(Self)
    }
}

impl<S: Sync> FromRequestParts<S> for OrderPath {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Problem> {
        let (sale, id): (String, String) = segments(request).await?;
        Ok(Self(existing(&sale, Refusal::UnknownSale)?, existing(&id, Refusal::UnknownOrder)?))
    }
}

async fn segments<T: DeserializeOwned + Send>(request: &mut Parts) -> Result<T, Problem> {
    let path = Path::from_request_parts(request, &()).await;
    path.map(|Path(segments)| segments).map_err(Problem::malformed)
}

/// Nothing can exist under a name that is not valid.
fn existing<T: FromStr<Err = Invalid>>(name: &str, missing: Refusal) -> Result<T, Problem> {
    name.parse().map_err(|_| missing.into())
}
