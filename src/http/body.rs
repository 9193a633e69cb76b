//! Reads a request's body as JSON or as a file, whatever its `Content-Type` says.

use std::time::Duration;

use axum::{
    body::{Body, Bytes, HttpBody},
    extract::{FromRequest, Request},
    http::StatusCode,
};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use schemars::JsonSchema;
use serde::{
    Deserialize,
    de::{DeserializeOwned, IgnoredAny},
};

use super::{Problem, connection::CLIENT_TIMEOUT, fields::Object};
use crate::import::MAX_FILE_MIB;

pub(super) const ORDER_KIB: usize = 64;
const UPLOAD_TIMEOUT: Duration = Duration::from_mins(5);

/// A JSON body. It may be left out, or be `null`, if it has no required field.
pub(super) struct Json<T, const MAX_KIB: usize = ORDER_KIB>(pub T);

/// For a request that takes no fields, so that one sent by mistake is not ignored.
#[derive(Deserialize, JsonSchema)]
#[schemars(inline, description = "It takes no fields.")]
#[serde(deny_unknown_fields)]
pub(super) struct NoFields {}

impl<S: Sync, T: DeserializeOwned, const MAX_KIB: usize> FromRequest<S> for Json<T, MAX_KIB> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self, Problem> {
        let bytes = read(request.into_body(), MAX_KIB, CLIENT_TIMEOUT).await?;
        // Editors and shells on Windows begin a file with a byte-order mark.
        let (text, _, is_garbled) = encoding_rs::UTF_8.decode(&bytes);
        if is_garbled {
            return Err(Problem::malformed("the body is not UTF-8"));
        }
        if matches!(text.trim_ascii(), "" | "null") {
            return parse("{}").map(Self).map_err(|_| Problem::malformed("the body is empty"));
        }
        parse(&text).map(Self)
    }
}

pub(super) struct Upload(pub Bytes);

impl<S: Sync> FromRequest<S> for Upload {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self, Problem> {
        read(request.into_body(), MAX_FILE_MIB * 1024, UPLOAD_TIMEOUT).await.map(Self)
    }
}

async fn read(body: Body, max_kib: usize, timeout: Duration) -> Result<Bytes, Problem> {
    let too_large = || {
        let detail = format!("the body is larger than {max_kib} KiB");
        Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", detail)
    };
    if body.size_hint().lower() > max_kib as u64 * 1024 {
        return Err(too_large());
    }
    let read = tokio::time::timeout(timeout, Limited::new(body, max_kib * 1024).collect()).await;
    let too_slow =
        |_| Problem::new(StatusCode::REQUEST_TIMEOUT, "timeout", "the body did not arrive in time");
    match read.map_err(too_slow)? {
        Ok(body) => Ok(body.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => Err(too_large()),
        Err(error) => Err(Problem::malformed(format_args!("the body broke off: {error}"))),
    }
}

pub(super) fn parse<T: DeserializeOwned>(json: &str) -> Result<T, Problem> {
    serde_json::from_str(json).map(|Object(fields)| fields).map_err(|error| {
        // Parse again to find the field at fault. Only a bad request pays for this.
        if let Err(error) = serde_json::from_str::<IgnoredAny>(json) {
            return Problem::malformed(format_args!("the body is not JSON: {error}"));
        }
        let mut again = serde_json::Deserializer::from_str(json);
        match serde_path_to_error::deserialize::<_, Object<T>>(&mut again) {
            Err(located) => invalid(&located, located.inner()),
            Ok(_) => invalid(&error, &error),
        }
    })
}

/// Drops serde's line and column, because the field's path is more useful.
fn invalid(message: &impl ToString, cause: &serde_json::Error) -> Problem {
    let position = format!(" at line {} column {}", cause.line(), cause.column());
    Problem::invalid(message.to_string().trim_end_matches(&position))
}
