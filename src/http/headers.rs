//! The request headers that handlers take.

use std::convert::Infallible;

use axum::{
    extract::FromRequestParts,
    http::{
        HeaderMap,
        header::{ACCEPT, IF_MATCH, IF_NONE_MATCH},
        request::Parts,
    },
};

use super::Problem;
use crate::{
    admission::Until,
    domain::{Invalid, OrderId, Precondition, Revision},
};

/// Whether a header's comma-separated list has an entry of this name, with whatever parameters.
fn lists(headers: &HeaderMap, header: &str, name: &str) -> bool {
    let lines = headers.get_all(header).into_iter();
    let entries = lines.flat_map(|line| line.as_bytes().split(|&byte| byte == b','));
    let mut names = entries.filter_map(|words| words.split(|byte| b";=".contains(byte)).next());
    names.any(|listed| listed.trim_ascii().eq_ignore_ascii_case(name.as_bytes()))
}

/// The `Prefer` header of RFC 7240. Unknown preferences are ignored.
pub(super) struct Prefer(pub Until);

impl<S: Sync> FromRequestParts<S> for Prefer {
    type Rejection = Infallible;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Infallible> {
        let is_async = lists(&request.headers, "prefer", "respond-async");
        Ok(Self(if is_async { Until::Ticket } else { Until::Outcome }))
    }
}

pub(super) struct IdempotencyKey(pub Option<OrderId>);

impl<S: Sync> FromRequestParts<S> for IdempotencyKey {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Problem> {
        let mut values = request.headers.get_all("idempotency-key").into_iter();
        let key = match (values.next(), values.next()) {
            (None, _) => Ok(None),
            (Some(value), None) => bare_or_quoted(value.as_bytes()).map(Some),
            (Some(_), Some(_)) => Err(Invalid("must be sent once".into())),
        };
        key.map(Self).map_err(|cause| Problem::invalid(format_args!("Idempotency-Key: {cause}")))
    }
}

/// A quoted key is a structured header's string, whose escapes `\"` and `\\` are also JSON's.
fn bare_or_quoted(value: &[u8]) -> Result<OrderId, Invalid> {
    let text = str::from_utf8(value).map_err(|_| Invalid("must be UTF-8".into()))?;
    if text.starts_with('"') {
        let unquoted = serde_json::from_str::<String>(text);
        unquoted.map_err(|cause| Invalid(format!("is badly quoted: {cause}")))?.parse()
    } else {
        text.parse()
    }
}

pub(super) struct IfMatch(pub Precondition);

impl<S: Sync> FromRequestParts<S> for IfMatch {
    type Rejection = Infallible;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Infallible> {
        Ok(Self(precondition(&request.headers)))
    }
}

/// A tag that is not one of ours matches nothing.
fn precondition(headers: &HeaderMap) -> Precondition {
    if !headers.contains_key(IF_MATCH) {
        let must_be_new = headers.get(IF_NONE_MATCH).is_some_and(|tags| tags == "*");
        return if must_be_new { Precondition::Absent } else { Precondition::None };
    }
    let lines = headers.get_all(IF_MATCH).into_iter().filter_map(|line| line.to_str().ok());
    let tags: Vec<&str> = lines.flat_map(|line| line.split(',')).map(str::trim).collect();
    if tags == ["*"] {
        return Precondition::Exists;
    }
    Precondition::OneOf(tags.into_iter().filter_map(revision_in).collect())
}

/// A proxy that compresses an answer marks its tag: nginx as `W/"7"`, Apache and Caddy as `"7-gzip"`.
fn revision_in(tag: &str) -> Option<Revision> {
    let text = tag.trim_start_matches("W/").trim_matches('"');
    text.split(|c: char| !c.is_ascii_alphanumeric()).next()?.parse().ok().map(Revision)
}

/// Whether the client wants events as a stream, and where its last stream ended.
pub(super) enum Framing {
    Page,
    Stream { last_event_id: Option<i64> },
}

impl<S: Sync> FromRequestParts<S> for Framing {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Problem> {
        if !lists(&request.headers, ACCEPT.as_str(), "text/event-stream") {
            return Ok(Self::Page);
        }
        let given = request.headers.get("last-event-id").filter(|value| !value.is_empty());
        let seq = given.map(|value| {
            let seq = value.to_str().ok().and_then(|text| text.parse().ok());
            seq.filter(|&seq| seq >= 0)
                .ok_or_else(|| Problem::invalid("Last-Event-ID: must be the seq of an event"))
        });
        Ok(Self::Stream { last_event_id: seq.transpose()? })
    }
}
