//! What each type of handler argument adds to its route's documentation. Every argument must have
//! an entry here.

use std::sync::Arc;

use axum::extract::State;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Operation, values};
use crate::http::{
    Api,
    auth::{Admin, Caller, Shop},
    body::{self, Json, Upload},
    headers::{Framing, IdempotencyKey, IfMatch, Prefer},
    path::{NewSalePath, OrderPath, SalePath},
    query::Query,
};
use crate::import::MAX_FILE_MIB;

const INVALID: &str = "`invalid`: `detail` names the field";

pub(in crate::http) trait Argument {
    fn describe(route: Operation<'_>) -> Operation<'_>;
}

/// axum lists a handler's arguments after a marker of its own.
macro_rules! arguments {
    ($($($argument:ident)*;)+) => {$(
        impl<Marker, $($argument: Argument),*> Argument for (Marker, $($argument),*) {
            fn describe(route: Operation<'_>) -> Operation<'_> {
                $(let route = $argument::describe(route);)*
                route
            }
        }
    )+};
}

arguments!(; A; A B; A B C; A B C D; A B C D E; A B C D E F;);

macro_rules! describe {
    ($($argument:ty: |$route:ident| $description:expr;)+) => {$(
        impl Argument for $argument {
            fn describe($route: Operation<'_>) -> Operation<'_> {
                $description
            }
        }
    )+};
}

describe! {
    Admin: |route| open_to(route, &["adminKey"]);
    Shop: |route| open_to(route, &["shopKey", "adminKey"]);
    Caller: |route| open_to(route, &["shopKey", "adminKey", "buyerToken"]);
    State<Arc<Api>>: |route| route
        .refuses(503, "`overloaded` or `unavailable`: the outcome is unknown, so send it again")
        .sends_header(503, "Retry-After", "Seconds to wait");
    NewSalePath: |route| route.takes("path", "sale", values::sale_id());
    SalePath: |route| NewSalePath::describe(route).refuses(404, "`unknown_sale`");
    OrderPath: |route| SalePath::describe(route)
        .takes("path", "id", values::name())
        .refuses(404, "`unknown_order`");
    IdempotencyKey: |route| header(route, "Idempotency-Key", "The order's id, bare or quoted");
    Prefer: |route| header(route, "Prefer", "`respond-async`: with a queue, answer 202 at once");
    IfMatch: |route| {
        let route = header(route, "If-Match", "The `ETag` of the terms that you have read");
        header(route, "If-None-Match", "`*`: only if there is no such sale").refuses(412, "`terms_changed`")
    };
    Upload: |route| {
        let file = json!({"schema": {"type": "string", "format": "binary"}});
        route.json["requestBody"] = json!({"required": true, "content": {"application/octet-stream": file}});
        with_body(route, &format!("{MAX_FILE_MIB} MiB"))
    };
    Framing: |route| header(route, "Last-Event-ID", "Where a stream resumes. It wins over `after`");
}

fn open_to<'a>(route: Operation<'a>, credentials: &[&str]) -> Operation<'a> {
    route.json["security"] = credentials.iter().map(|&name| json!({name: []})).collect();
    route
        .refuses(401, "`unauthorized`: no key or token, or a wrong one")
        .refuses(403, "`forbidden`: this key or token may not do that")
}

fn with_body<'a>(route: Operation<'a>, limit: &str) -> Operation<'a> {
    route
        .refuses(408, "`timeout`: the body did not arrive in time")
        .refuses(413, &format!("`too_large`: the body is past {limit}"))
}

fn header<'a>(route: Operation<'a>, name: &str, meaning: &str) -> Operation<'a> {
    route.takes("header", name, json!({"type": "string", "description": meaning}))
}

impl<T: JsonSchema> Argument for Query<T> {
    fn describe(mut route: Operation<'_>) -> Operation<'_> {
        let query = T::json_schema(&mut route.schemas.requests);
        let parameters = query.get("properties").and_then(Value::as_object);
        for (name, schema) in parameters.into_iter().flatten() {
            route = route.takes("query", name, values::as_parameter(schema.clone()));
        }
        route.refuses(422, INVALID)
    }
}

impl<T: JsonSchema + DeserializeOwned, const MAX_KIB: usize> Argument for Json<T, MAX_KIB> {
    fn describe(route: Operation<'_>) -> Operation<'_> {
        let mut schema = route.schemas.requests.subschema_for::<T>().to_value();
        let is_required = body::parse::<T>("{}").is_err();
        if !is_required {
            schema = json!({"anyOf": [schema, values::nothing()]});
        }
        route.json["requestBody"] =
            json!({"required": is_required, "content": {"application/json": {"schema": schema}}});
        with_body(route, &format!("{MAX_KIB} KiB"))
            .refuses(400, "`malformed`: the body is missing, or is not JSON")
            .refuses(422, INVALID)
    }
}
