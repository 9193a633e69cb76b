//! Lets pages of the shop's own origins call the API.

use std::str::FromStr;

use axum::{
    http::{HeaderValue, Method, Request, StatusCode, header},
    response::{IntoResponse, Response},
};
use url::{Position, Url};

use super::Problem;
use crate::plumbing::web_url;

/// An origin, spelled as a browser sends it.
#[derive(Clone)]
pub struct Origin(HeaderValue);

impl FromStr for Origin {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_bare = |url: &Url| {
            url[Position::BeforeUsername..Position::BeforeHost].is_empty()
                && &url[Position::BeforePath..] == "/"
                && !text.contains('*')
        };
        let url = web_url(text).filter(is_bare);
        let origin = url.and_then(|url| url.origin().ascii_serialization().try_into().ok());
        origin
            .map(Self)
            .ok_or("give a scheme and a host, with no path and no *, such as https://shop.example")
    }
}

/// The request's origin, if it is allowed.
pub(super) fn allowed<B>(origins: &[Origin], request: &Request<B>) -> Option<HeaderValue> {
    let is_its = |origin: &&Origin| request.headers().get(header::ORIGIN) == Some(&origin.0);
    origins.iter().find(is_its).map(|origin| origin.0.clone())
}

pub(super) fn is_preflight<B>(request: &Request<B>) -> bool {
    request.method() == Method::OPTIONS
        && request.headers().contains_key(header::ACCESS_CONTROL_REQUEST_METHOD)
}

pub(super) fn answer_preflight(is_allowed: bool) -> Response {
    if !is_allowed {
        return Problem::forbidden("this origin is not among the server's --allow-origin")
            .into_response();
    }
    let headers = [
        (header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST"),
        (
            header::ACCESS_CONTROL_ALLOW_HEADERS,
            "Authorization, Content-Type, Idempotency-Key, Prefer",
        ),
        (header::ACCESS_CONTROL_MAX_AGE, "7200"),
    ];
    (StatusCode::NO_CONTENT, headers).into_response()
}

pub(super) fn share(response: &mut Response, origin: HeaderValue) {
    let (headers, exposed) = (response.headers_mut(), "Location, Retry-After, Stockgate-Time");
    headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
    headers.insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static(exposed));
    headers.append(header::VARY, HeaderValue::from_static("Origin"));
}
