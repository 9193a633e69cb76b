//! The pages in the binary: the buyer's, the console and the API's reference. They use only the public API.
//!
//! Their links are relative, so they work under any prefix that a proxy gives them.

use std::sync::Arc;

use axum::{
    Router,
    body::Bytes,
    http::{HeaderMap, StatusCode, header},
    response::IntoResponse,
    routing::{MethodRouter, get},
};
use sha2::{Digest, Sha256};

/// Nothing comes from another host, no script is inline, and no other site may frame the Buy button.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

macro_rules! files {
    ($($path:literal => $file:literal,)+) => {
        [$(($path, $file, include_bytes!($file).as_slice()),)+]
    };
}

pub fn pages() -> Router {
    let files = files! {
        "/buy" => "buy/index.html",
        "/assets/buy/style.css" => "buy/style.css",
        "/assets/buy/api.js" => "buy/api.js",
        "/assets/buy/link.js" => "buy/link.js",
        "/assets/buy/main.js" => "buy/main.js",
        "/assets/buy/scene.js" => "buy/scene.js",
        "/assets/buy/view.js" => "buy/view.js",
        "/assets/buy/visit.js" => "buy/visit.js",
        "/assets/buy/words.js" => "buy/words.js",
        "/console" => "console/index.html",
        "/assets/console/base.css" => "console/base.css",
        "/assets/console/chart.css" => "console/chart.css",
        "/assets/console/views.css" => "console/views.css",
        "/assets/console/api.js" => "console/api.js",
        "/assets/console/changes.js" => "console/changes.js",
        "/assets/console/chart.js" => "console/chart.js",
        "/assets/console/clock.js" => "console/clock.js",
        "/assets/console/controls.js" => "console/controls.js",
        "/assets/console/dom.js" => "console/dom.js",
        "/assets/console/draft.js" => "console/draft.js",
        "/assets/console/editor.js" => "console/editor.js",
        "/assets/console/format.js" => "console/format.js",
        "/assets/console/history.js" => "console/history.js",
        "/assets/console/items-form.js" => "console/items-form.js",
        "/assets/console/layers.js" => "console/layers.js",
        "/assets/console/live.js" => "console/live.js",
        "/assets/console/main.js" => "console/main.js",
        "/assets/console/orders.js" => "console/orders.js",
        "/assets/console/parts.js" => "console/parts.js",
        "/assets/console/plots.js" => "console/plots.js",
        "/assets/console/poll.js" => "console/poll.js",
        "/assets/console/records.js" => "console/records.js",
        "/assets/console/restock.js" => "console/restock.js",
        "/assets/console/rules-form.js" => "console/rules-form.js",
        "/assets/console/sale.js" => "console/sale.js",
        "/assets/console/sales.js" => "console/sales.js",
        "/assets/console/sign-in.js" => "console/sign-in.js",
        "/assets/console/table.js" => "console/table.js",
        "/assets/console/upload.js" => "console/upload.js",
        "/assets/console/watch.js" => "console/watch.js",
        "/assets/console/webhooks.js" => "console/webhooks.js",
        "/assets/console/zone.js" => "console/zone.js",
        "/docs" => "docs/index.html",
        "/assets/docs/main.js" => "docs/main.js",
    };
    let mut router = Router::new();
    for (path, name, bytes) in files {
        router = router.route(path, file(name, bytes.into()));
    }
    for name in ["swagger-ui.css", "swagger-ui-bundle.js"] {
        let found = utoipa_swagger_ui::serve(name, Arc::default()).ok().flatten();
        let bytes = Bytes::from_owner(found.expect("it is in the binary").bytes);
        router = router.route(&format!("/assets/docs/{name}"), file(name, bytes));
    }
    router
}

/// A browser asks again each time, so that it never mixes the files of two releases.
fn file(name: &str, bytes: Bytes) -> MethodRouter {
    let kind = match name.rsplit_once('.') {
        Some((_, "js")) => "text/javascript; charset=utf-8",
        Some((_, "css")) => "text/css; charset=utf-8",
        _ => "text/html; charset=utf-8",
    };
    let tag = format!("\"{}\"", hex::encode(&Sha256::digest(&bytes)[..12]));
    get(async move |request: HeaderMap| {
        let headers = [
            (header::CONTENT_TYPE, kind),
            (header::ETAG, &tag),
            (header::CACHE_CONTROL, "no-cache"),
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (header::REFERRER_POLICY, "no-referrer"),
        ];
        let known = request.get(header::IF_NONE_MATCH).and_then(|tags| tags.to_str().ok());
        if known.is_some_and(|tags| tags.contains(&tag)) {
            (StatusCode::NOT_MODIFIED, headers).into_response()
        } else {
            (headers, bytes).into_response()
        }
    })
}
