//! The shop's own notes on an order.

use std::{str::FromStr, sync::Arc};

use serde_json::{Map, Value};

use super::Invalid;

const MAX_BYTES: usize = 1024;

/// A JSON object, kept as compact text, with its keys in order and its numbers exact.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Metadata(Option<Arc<str>>);

impl Metadata {
    pub fn new(fields: Map<String, Value>) -> Result<Self, Invalid> {
        if fields.is_empty() {
            return Ok(Self::default());
        }
        let json = Value::Object(fields).to_string();
        match json.len() {
            ..=MAX_BYTES => Ok(Self(Some(json.into()))),
            bytes => {
                Err(Invalid(format!("would take {bytes} bytes, and the limit is {MAX_BYTES}")))
            }
        }
    }

    pub fn as_json(&self) -> &str {
        self.0.as_deref().unwrap_or("{}")
    }

    /// Adds the top-level keys of `more`, which win over those already there.
    pub fn with(&self, more: &Self) -> Result<Self, Invalid> {
        let mut fields = parse(self.as_json())?;
        fields.extend(parse(more.as_json())?);
        Self::new(fields)
    }
}

impl FromStr for Metadata {
    type Err = Invalid;

    fn from_str(json: &str) -> Result<Self, Invalid> {
        Self::new(parse(json)?)
    }
}

fn parse(json: &str) -> Result<Map<String, Value>, Invalid> {
    serde_json::from_str(json).map_err(|error| Invalid(error.to_string()))
}
