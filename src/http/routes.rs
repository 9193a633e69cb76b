//! Takes each request to its handler.

use std::{sync::Arc, time::Instant};

use axum::{
    Router,
    body::Body,
    handler::Handler,
    http::{Method, Request, StatusCode, Uri},
    response::Response,
};
use futures_util::FutureExt;
use tokio_util::either::Either;
use tower_service::Service;

use super::{Api, Problem, cors, orders, path, table};

#[derive(Clone)]
pub struct Routes {
    api: Arc<Api>,
    router: Router,
}

impl Routes {
    /// `pages` are served beside the API.
    pub fn new(api: Api, pages: Router) -> Self {
        let api = Arc::new(api);
        let router = (table::router().with_state(api.clone()).merge(pages))
            .fallback(no_such_path)
            .method_not_allowed_fallback(no_such_method);
        Self { api, router }
    }

    /// Answers a request. New orders skip the router, because a rush consists of them. The router
    /// lists their route only for `Allow`, so a layer on the router does not see them.
    pub fn answer(&self, request: Request<Body>) -> impl Future<Output = Response> + use<> {
        let origin = cors::allowed(&self.api.origins, &request);
        let answer = if is_new_order(&request) {
            Either::Left(place_order(self.api.clone(), request))
        } else {
            Either::Right(Box::pin(route(self.router.clone(), request, origin.is_some())))
        };
        async {
            let mut response = answer.await;
            if let Some(origin) = origin {
                cors::share(&mut response, origin);
            }
            response
        }
    }
}

fn place_order(api: Arc<Api>, request: Request<Body>) -> impl Future<Output = Response> {
    let (uri, arrived) = (request.uri().clone(), Instant::now());
    orders::place.call(request, api.clone()).inspect(move |answer| {
        api.answers.count(&path::sale_as_sent(&uri), answer, arrived);
    })
}

async fn route(mut router: Router, request: Request<Body>, is_allowed_origin: bool) -> Response {
    if cors::is_preflight(&request) {
        return cors::answer_preflight(is_allowed_origin);
    }
    let Ok(response) = router.call(request).await;
    response
}

fn is_new_order(request: &Request<Body>) -> bool {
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
