//! What the document says of one route.

use axum::http::StatusCode;
use schemars::{JsonSchema, SchemaGenerator, generate::SchemaSettings};
use serde_json::{Map, Value, json};

use crate::http::problem::ProblemView;

/// Requests and answers have separate generators, because an optional field is always present in an
/// answer.
pub(in crate::http) struct Schemas {
    pub requests: SchemaGenerator,
    pub answers: SchemaGenerator,
}

impl Default for Schemas {
    fn default() -> Self {
        let settings = SchemaSettings::draft2020_12()
            .with(|settings| settings.definitions_path = "/components/schemas".into());
        Self {
            requests: settings.clone().for_deserialize().into(),
            answers: settings.for_serialize().into(),
        }
    }
}

impl Schemas {
    pub fn take_definitions(&mut self) -> Map<String, Value> {
        [&mut self.requests, &mut self.answers]
            .into_iter()
            .flat_map(|each| each.take_definitions(true))
            .collect()
    }
}

pub(in crate::http) struct Operation<'a> {
    pub json: &'a mut Value,
    pub schemas: &'a mut Schemas,
}

impl Operation<'_> {
    pub fn named(self, id: &str, summary: &str) -> Self {
        self.json["operationId"] = id.into();
        self.json["summary"] = summary.into();
        self
    }

    pub fn answers<T: JsonSchema>(self, status: u16, meaning: &str) -> Self {
        self.responds::<T>(status, meaning, "application/json")
    }

    pub fn answers_nothing(mut self, meaning: &str) -> Self {
        *self.response(204) = json!({"description": meaning});
        self
    }

    pub fn for_example(mut self, status: u16, example: Value) -> Self {
        self.response(status)["content"]["application/json"]["example"] = example;
        self
    }

    /// Adds one cause of an error status. Put its codes in backticks.
    pub fn refuses(self, status: u16, cause: &str) -> Self {
        const PROBLEM: &str = "application/problem+json";
        let title = StatusCode::from_u16(status).ok().and_then(|status| status.canonical_reason());
        let example = json!({"title": title, "status": status, "code": cause.split('`').nth(1), "detail": "…"});
        let mut route = self.responds::<ProblemView<'_>>(status, cause, PROBLEM);
        route.response(status)["content"][PROBLEM]["example"] = example;
        route
    }

    pub fn answers_text(mut self, media_type: &str, meaning: &str) -> Self {
        self.response(200)["description"] = meaning.into();
        self.response(200)["content"][media_type] = json!({"schema": {"type": "string"}});
        self
    }

    pub fn sends_header(mut self, status: u16, name: &str, meaning: &str) -> Self {
        self.response(status)["headers"][name] =
            json!({"description": meaning, "schema": {"type": "string"}});
        self
    }

    pub(super) fn takes(self, place: &str, name: &str, mut schema: Value) -> Self {
        let mut parameter = json!({"name": name, "in": place, "required": place == "path"});
        if let Some(about) = schema.as_object_mut().and_then(|schema| schema.remove("description"))
        {
            parameter["description"] = about;
        }
        parameter["schema"] = schema;
        self.json["parameters"].as_array_mut().expect("it is a list").push(parameter);
        self
    }

    fn responds<T: JsonSchema>(mut self, status: u16, meaning: &str, media_type: &str) -> Self {
        let schema = self.schemas.answers.subschema_for::<T>();
        let response = self.response(status);
        response["description"] = match response["description"].as_str() {
            Some(others) if others.contains(meaning) => others.into(),
            Some(others) => format!("{others}\n\n{meaning}").into(),
            None => meaning.into(),
        };
        response["content"][media_type] = json!({"schema": schema});
        self
    }

    fn response(&mut self, status: u16) -> &mut Value {
        &mut self.json["responses"][status.to_string()]
    }
}
