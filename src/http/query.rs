//! Reads a query string. An unknown parameter is refused: a mistyped filter must not mean "all".

use std::time::Duration;

use axum::{extract::FromRequestParts, http::request::Parts};
use schemars::JsonSchema;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use super::{Problem, body, fields::Whole};
use crate::ledger::Range;

const DEFAULT_LIMIT: u16 = 100;

pub(super) type After = Whole<0, { i64::MAX }>;
pub(super) type Limit = Whole<1, 1000>;
pub(super) type Wait = Whole<0, 30>;

impl Wait {
    pub fn duration(self) -> Duration {
        Duration::from_secs(self.0.unsigned_abs())
    }
}

/// PHP's `http_build_query` writes booleans as 1 and 0.
#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub(super) enum Switch {
    #[serde(alias = "1")]
    True,
    #[serde(alias = "0")]
    False,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Paging {
    /// The `next` of the page before.
    pub after: Option<After>,
    /// 100 if left out.
    pub limit: Option<Limit>,
}

impl Paging {
    pub fn range(&self) -> Range {
        let limit = self.limit.map(|limit| limit.0.try_into().expect("a limit is at most 1000"));
        Range {
            after: self.after.map_or(0, |after| after.0),
            limit: limit.unwrap_or(DEFAULT_LIMIT),
        }
    }
}

/// A parsed query string. An empty value counts as `null`.
pub(super) struct Query<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Problem> {
        let query = request.uri.query().unwrap_or_default();
        let mut fields = Map::new();
        for (name, value) in url::form_urlencoded::parse(query.as_bytes()) {
            let value = if value.is_empty() { Value::Null } else { value.into() };
            if fields.insert(name.to_string(), value).is_some() {
                return Err(Problem::invalid(format_args!("{name}: must be given once")));
            }
        }
        // Parse as JSON, so that a parameter follows the same rules as a field of a body.
        body::parse(&Value::Object(fields).to_string()).map(Self)
    }
}
