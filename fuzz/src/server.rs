//! The real routes on a SQLite ledger, with no socket.

use std::{cell::RefCell, sync::Arc};

use axum::{
    Router,
    body::{Body, Bytes},
    http::{HeaderValue, Method, Request, Response, header},
};
use http_body_util::BodyExt;
use jsonwebtoken::{EncodingKey, Header};
use libfuzzer_sys::Corpus;
use serde_json::{Value, value::RawValue};
use stockgate::{
    admission::{Admission, Settings},
    http::{Answers, Api, Keys, Routes},
    ledger::sqlite::SqliteLedger,
    notify::SharedReads,
};
use tempfile::TempDir;
use tokio::runtime::{Builder, Runtime};

use crate::{cut, echo, tally};

const TOKEN_SECRET: &str = "the secret that signs buyer tokens";
const TERMS: &str = r#"{"items": [{"sku": "a", "stock": 1000000000}, {"sku": "7", "stock": 9},
    {"sku": "鞋", "stock": 2, "limit_per_buyer": 1}],
    "hold_seconds": 86400, "limit_per_buyer": 1000000000}"#;
const ORDER: &str = r#"{"id": "1", "buyer": "1", "items": [{"sku": "a"}], "metadata": {"k": 1}}"#;
/// Keeps a long run's ledger small.
const SALES_A_LEDGER: u32 = 2000;

thread_local!(static SERVER: RefCell<Server> = RefCell::new(Server::start()));

/// Sends one request and checks the answer. `head` is a method, a target, and headers on lines of
/// their own. In `head`, `$` stands for a sale of `TERMS` with one `ORDER`, and a header `Claims`
/// is signed into a token. A request with no credentials gets the admin key.
pub fn check(head: &[u8], body: &[u8]) -> Corpus {
    SERVER.with_borrow_mut(|server| server.check(head, body))
}

struct Server {
    routes: Routes,
    admission: Admission,
    runtime: Runtime,
    sale: u32,
    _folder: TempDir,
}

impl Server {
    fn start() -> Self {
        let runtime = Builder::new_current_thread().enable_all().build().unwrap();
        let (folder, inside) = (TempDir::new().unwrap(), runtime.enter());
        let ledger = Arc::new(SqliteLedger::open(&folder.path().join("ledger")).unwrap());
        let admission = Admission::start(ledger.clone(), Settings::default());
        let shared_reads = Arc::new(SharedReads::new(ledger.clone()));
        // This makes long polls and streams end at once.
        shared_reads.wind_down();
        let api = Api {
            admission: admission.clone(),
            answers: Answers::default(),
            shared_reads,
            keys: Keys::new("admin", Some("shop"), Some(TOKEN_SECRET)),
            ledger,
            origins: vec!["https://shop.example".parse().unwrap()],
            sends_webhooks: false,
        };
        let routes = Routes::new(api, Router::new());
        drop(inside);
        let mut server = Self { routes, admission, runtime, sale: 0, _folder: folder };
        server.begin_sale();
        server
    }

    fn begin_sale(&mut self) {
        self.sale += 1;
        self.expect_success("PUT /v1/sales/$", TERMS.as_bytes());
        self.expect_success("POST /v1/sales/$/orders", ORDER.as_bytes());
    }

    fn check(&mut self, head: &[u8], body: &[u8]) -> Corpus {
        let Some(request) = self.request(head, body) else {
            return tally::count("not HTTP", false);
        };
        let (method, path) = (request.method().clone(), request.uri().path().to_owned());
        // Only a rewound sale takes restored orders.
        let is_restore =
            method == Method::POST && path == format!("/v1/sales/s{}/restore", self.sale);
        if is_restore {
            self.expect_success("POST /v1/sales/$/rewind", b"");
        }
        let answer = self.send(request);
        let status = answer.status();
        assert!(!status.is_server_error(), "{answer:?}");
        if status.is_client_error() {
            check_problem(&method, &answer);
        } else if method == Method::PUT || method == Method::PATCH {
            if method == Method::PUT {
                echo::check_sale(body, &json(&answer));
            }
            let shown = self.expect_success(&format!("GET {path}"), b"");
            let put_back = self.expect_success(&format!("PUT {path}"), shown.body());
            assert_eq!([terms(&shown), terms(&put_back)], [terms(&answer), terms(&answer)]);
        } else if is_restore {
            self.check_restore(body, &answer);
        } else if status == 201 {
            echo::check_order(body, &json(&answer));
        } else if method == Method::POST && path.ends_with("/confirm") {
            echo::check_confirmation(body, &json(&answer));
        }
        // A later input may name this sale, and a rewound sale answers some requests with 503.
        if let Some((sale, "restore" | "rewind")) = path.rsplit_once('/')
            && let Some(resume) =
                self.request(format!("POST {sale}/resume?force=true").as_bytes(), b"")
        {
            self.send(resume);
        }
        // A fresh sale makes the next failure repeatable from its one input.
        if is_restore || status.is_success() || status == 404 || status == 429 {
            self.begin_sale();
        }
        if self.sale > SALES_A_LEDGER {
            self.runtime.block_on(self.admission.stop());
            *self = Self::start();
        }
        tally::count(status.as_str(), !matches!(status.as_u16(), 400 | 404 | 405))
    }

    fn check_restore(&self, body: &[u8], answer: &Response<Bytes>) {
        let stored = self.expect_success("GET /v1/sales/$/orders?limit=1000", b"");
        echo::check_restore(body, &json(answer), &json(&stored));
        assert_eq!(json(&self.expect_success("GET /v1/sales/$/audit", b""))["ok"], true);
    }

    /// Returns `None` for a request that hyper would refuse.
    fn request(&self, head: &[u8], body: &[u8]) -> Option<Request<Body>> {
        let parts: Vec<_> = head.split(|&byte| byte == b'$').collect();
        let head = parts.join(format!("s{}", self.sale).as_bytes());
        let mut lines = head.split(|&byte| byte == b'\n');
        let (method, target) = cut(lines.next()?, b" ");
        let mut request = Request::builder().method(method).uri(target);
        for line in lines.filter(|line| !line.is_empty()) {
            request = match cut(line, b":") {
                (b"Claims", claims) => request.header(header::AUTHORIZATION, bearer(claims)?),
                (name, value) => request.header(name, value.trim_ascii()),
            };
        }
        let admin = HeaderValue::from_static("Bearer admin");
        request.headers_mut()?.entry(header::AUTHORIZATION).or_insert(admin);
        request.body(body.to_vec().into()).ok()
    }

    fn send(&self, request: Request<Body>) -> Response<Bytes> {
        self.runtime.block_on(async {
            let (head, body) = self.routes.answer(request).await.into_parts();
            Response::from_parts(head, body.collect().await.unwrap().to_bytes())
        })
    }

    fn expect_success(&self, head: &str, body: &[u8]) -> Response<Bytes> {
        let answer = self.send(self.request(head.as_bytes(), body).unwrap());
        assert!(answer.status().is_success(), "{head}: {answer:?}");
        answer
    }
}

fn bearer(claims: &[u8]) -> Option<String> {
    let claims: &RawValue = serde_json::from_slice(claims).ok()?;
    let secret = EncodingKey::from_secret(TOKEN_SECRET.as_bytes()).unwrap();
    Some(format!("Bearer {}", jsonwebtoken::encode(&Header::default(), &claims, &secret).ok()?))
}

fn check_problem(method: &Method, answer: &Response<Bytes>) {
    assert_eq!(answer.headers()[header::CONTENT_TYPE], "application/problem+json");
    if method != Method::HEAD {
        let problem = json(answer);
        let has = |field: &str| problem[field].as_str().is_some_and(|text| !text.is_empty());
        assert!(has("code") && has("detail") && problem["status"] == answer.status().as_u16());
    }
}

/// Returns `null` for JSON that `Value` cannot hold, such as `1e999` in metadata.
fn json(answer: &Response<Bytes>) -> Value {
    let json: &RawValue = serde_json::from_slice(answer.body()).unwrap();
    serde_json::from_str(json.get()).unwrap_or_default()
}

/// The sale without its state, which changes with the clock.
fn terms(answer: &Response<Bytes>) -> Value {
    let mut sale = json(answer);
    sale["state"].take();
    sale
}
