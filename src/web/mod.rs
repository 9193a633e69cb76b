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
    ($($file:literal,)+) => {
        [$(($file, include_bytes!($file).as_slice()),)+]
    };
}

pub fn pages() -> Router {
    let files = files! {
        "buy/index.html",
        "buy/style.css",
        "buy/api.js",
        "buy/link.js",
        "buy/main.js",
        "buy/scene.js",
        "buy/view.js",
        "buy/order-flow.js",
        "buy/words.js",
        "console/index.html",
        "console/base.css",
        "console/chart.css",
        "console/views.css",
        "console/api.js",
        "console/changes.js",
        "console/chart.js",
        "console/clock.js",
        "console/controls.js",
        "console/dom.js",
        "console/draft.js",
        "console/editor.js",
        "console/ending.js",
        "console/format.js",
        "console/history.js",
        "console/items-form.js",
        "console/layers.js",
        "console/live.js",
        "console/main.js",
        "console/orders.js",
        "console/parts.js",
        "console/plots.js",
        "console/poll.js",
        "console/records.js",
        "console/restock.js",
        "console/rewound.js",
        "console/rules-form.js",
        "console/sale.js",
        "console/sales.js",
        "console/sign-in.js",
        "console/table.js",
        "console/upload.js",
        "console/watch.js",
        "console/webhooks.js",
        "console/zone.js",
        "docs/index.html",
        "docs/main.js",
    };
    let mut router = Router::new();
    for (name, bytes) in files {
        let page = name.strip_suffix("/index.html");
        let path = page.map_or_else(|| format!("/assets/{name}"), |page| format!("/{page}"));
        router = router.route(&path, file(name, bytes.into()));
    }
    for name in ["swagger-ui.css", "swagger-ui-bundle.js"] {
        let found = utoipa_swagger_ui::serve(name, Arc::default()).ok().flatten();
        let bytes = Bytes::from_owner(found.expect("it is in the binary").bytes);
        router = router.route(&format!("/assets/docs/{name}"), file(name, bytes));
    }
    router
}

/// Serves a file. Browsers must revalidate it each time, so that they never mix the files of two
/// releases.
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
        // Compare without the quotes, because a proxy that compresses may add to a tag.
        if known.is_some_and(|tags| tags.contains(tag.trim_matches('"'))) {
            (StatusCode::NOT_MODIFIED, headers).into_response()
        } else {
            (headers, bytes).into_response()
        }
    })
}
