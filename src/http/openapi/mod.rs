//! Builds the router and its OpenAPI 3.1 document together, so that neither can lack a route.

mod arguments;
mod operation;
mod values;

use std::sync::Arc;

use arguments::Argument;
use axum::{
    Router,
    body::Bytes,
    handler::Handler,
    http::{Method, header::CONTENT_TYPE},
    routing::{get, on},
};
use operation::{Operation, Schemas};
use serde_json::{Value, json};

use super::{Api, views::EventView};

const ABOUT: &str = "Runs a web shop's flash sales, and never oversells.

- 200 and 201 to an order mean that it has its units now. 202 means that it is in line.
- 429, 503 and a timeout say nothing of the outcome: send the same `id` again.
- Numbers and strings are taken for each other, `[]` is an empty object, and `null` is the same as left out.";

#[derive(Default)]
pub(super) struct Table {
    router: Router<Arc<Api>>,
    paths: Value,
    schemas: Schemas,
    section: &'static str,
}

impl Table {
    pub fn section(&mut self, name: &'static str) {
        self.section = name;
    }

    pub fn route<H: Handler<A, Arc<Api>>, A: Argument + 'static>(
        &mut self,
        method: Method,
        path: &str,
        handler: H,
    ) -> Operation<'_> {
        let json = &mut self.paths[path][method.as_str().to_lowercase()];
        *json = json!({"tags": [self.section], "parameters": []});
        let handler = on(method.try_into().expect("it is a usual method"), handler);
        self.router = std::mem::take(&mut self.router).route(path, handler);
        A::describe(Operation { json, schemas: &mut self.schemas })
    }

    /// Returns the router, which also serves the document.
    pub fn into_router(mut self) -> Router<Arc<Api>> {
        let document = Bytes::from(self.document().to_string());
        self.router.route("/openapi.json", get(([(CONTENT_TYPE, "application/json")], document)))
    }

    fn document(&mut self) -> Value {
        let webhook = self.webhook();
        let bearer = |about| json!({"type": "http", "scheme": "bearer", "description": about});
        json!({
            "openapi": "3.1.0",
            "info": {"title": "stockgate", "version": env!("CARGO_PKG_VERSION"), "description": ABOUT},
            // The URL is relative to this document, so it works under any prefix of a proxy.
            "servers": [{"url": ".", "description": "This server"}],
            "paths": self.paths,
            "webhooks": {"event": {"post": webhook}},
            "components": {
                "schemas": self.schemas.take_definitions(),
                "securitySchemes": {
                    "adminKey": bearer("STOCKGATE_ADMIN_KEY"),
                    "shopKey": bearer("STOCKGATE_SHOP_KEY"),
                    "buyerToken": bearer("An HS256 JWT with sub, sale and exp, signed with STOCKGATE_TOKEN_SECRET"),
                },
            },
        })
    }

    fn webhook(&mut self) -> Value {
        let header = |name| json!({"name": name, "in": "header", "required": true, "schema": {"type": "string"}});
        let event = self.schemas.answers.subschema_for::<EventView<'_>>();
        json!({
            "summary": "Each event, posted to --webhook-url at least once, and signed as Standard Webhooks says",
            "parameters": (["webhook-id", "webhook-timestamp", "webhook-signature"].map(header)),
            "requestBody": {"required": true, "content": {"application/json": {"schema": event}}},
            "responses": {"2XX": {"description": "The shop has it. Any other answer brings a retry"}},
        })
    }
}
