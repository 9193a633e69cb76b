//! Which handler answers which request.

use std::sync::Arc;

use axum::{
    Router,
    body::Body,
    handler::Handler,
    http::{Method, Request, StatusCode, Uri},
    response::Response,
    routing::{get, post},
};
use hyper::body::Incoming;
use tokio_util::either::Either;
use tower_service::Service;

use super::{Api, Keys, Problem, events, health, orders, sales};
use crate::admission::Admission;

#[derive(Clone)]
pub struct Routes {
    api: Arc<Api>,
    router: Router,
}

impl Routes {
    pub fn new(admission: Admission, keys: Keys) -> Self {
        let api = Arc::new(Api { admission, keys });
        let router = Router::new()
            .route("/healthz", get(health::alive))
            .route("/readyz", get(health::ready))
            .route("/v1/sales", get(sales::list))
            .route("/v1/sales/{sale}", get(sales::show).put(sales::put).delete(sales::delete))
            .route("/v1/sales/{sale}/pause", post(sales::pause))
            .route("/v1/sales/{sale}/resume", post(sales::resume))
            .route("/v1/sales/{sale}/audit", get(sales::audit))
            .route("/v1/sales/{sale}/events", get(events::list))
            .route("/v1/sales/{sale}/orders", get(orders::list).post(orders::place))
            .route("/v1/sales/{sale}/orders/{id}", get(orders::show))
            .route("/v1/sales/{sale}/orders/{id}/confirm", post(orders::confirm))
            .route("/v1/sales/{sale}/orders/{id}/cancel", post(orders::cancel))
            .fallback(no_such_path)
            .method_not_allowed_fallback(no_such_method)
            .with_state(api.clone());
        Self { api, router }
    }

    /// A rush is all new orders, so they go straight to their handler. The router lists it only
    /// for `Allow`, and a layer that is put on the router does not see them.
    pub(super) fn answer(
        &self,
        request: Request<Incoming>,
    ) -> impl Future<Output = Response> + use<> {
        if is_new_order(&request) {
            return Either::Left(orders::place.call(request.map(Body::new), self.api.clone()));
        }
        let routed = Box::pin(self.router.clone().call(request));
        Either::Right(async {
            let Ok(response) = routed.await;
            response
        })
    }
}

fn is_new_order(request: &Request<Incoming>) -> bool {
    let tail =
        request.uri().path().strip_prefix("/v1/sales/").and_then(|rest| rest.split_once('/'));
    request.method() == Method::POST && matches!(tail, Some((_, "orders")))
}

async fn no_such_path(uri: Uri) -> Problem {
    Problem::new(
        StatusCode::NOT_FOUND,
        "not_found",
        format!("there is no route for {}", uri.path()),
    )
}

async fn no_such_method(method: Method) -> Problem {
    let detail = format!("this path does not take {method}");
    Problem::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", detail)
}
