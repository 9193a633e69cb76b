//! The shop's own notes on an order.

use std::{str::FromStr, sync::Arc};

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use super::Invalid;

const MAX_BYTES: usize = 1024;
/// Keeps a page of events within what JSON parsers commonly take.
const MAX_DEPTH: usize = 32;

/// The values are never `serde_json::Value`, which rounds numbers and gives some keys a meaning of
/// its own.
type Fields<'a> = IndexMap<String, &'a RawValue>;

/// A JSON object, kept as compact text, with its keys in order and its numbers as they were written.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Metadata(Option<Arc<str>>);

impl Metadata {
    pub fn new(fields: Fields<'_>) -> Result<Self, Invalid> {
        if fields.is_empty() {
            return Ok(Self::default());
        }
        let json = compact_object(fields, 1)?;
        // serde_json writes one reserved key that it refuses to read. What is stored must read back.
        serde_json::from_str::<&RawValue>(json.get())?;
        match json.get().len() {
            ..=MAX_BYTES => Ok(Self(Some(json.get().into()))),
            bytes => {
                Err(Invalid(format!("would take {bytes} bytes, and the limit is {MAX_BYTES}")))
            }
        }
    }

    pub fn as_json(&self) -> &str {
        self.0.as_deref().unwrap_or("{}")
    }

    pub fn as_raw(&self) -> &RawValue {
        serde_json::from_str(self.as_json()).expect("metadata is JSON")
    }

    /// Adds the top-level keys of `more`, which win over those already there.
    pub fn with(&self, more: &Self) -> Result<Self, Invalid> {
        let mut fields: Fields<'_> = serde_json::from_str(self.as_json())?;
        fields.extend(serde_json::from_str::<Fields<'_>>(more.as_json())?);
        Self::new(fields)
    }
}

impl FromStr for Metadata {
    type Err = Invalid;

    fn from_str(json: &str) -> Result<Self, Invalid> {
        Self::new(serde_json::from_str(json)?)
    }
}

/// Drops spaces and needless escapes, so that the limit does not depend on how PHP encoded it.
fn compact(value: &RawValue, depth: usize) -> Result<Box<RawValue>, Invalid> {
    let json = value.get();
    match json.bytes().next() {
        Some(b'{' | b'[') if depth > MAX_DEPTH => {
            Err(Invalid(format!("must not be nested more than {MAX_DEPTH} deep")))
        }
        Some(b'{') => compact_object(serde_json::from_str(json)?, depth),
        Some(b'[') => {
            let list = serde_json::from_str::<Vec<_>>(json)?.into_iter();
            raw(&list.map(|value| compact(value, depth + 1)).collect::<Result<Vec<_>, _>>()?)
        }
        Some(b'"') => raw(&serde_json::from_str::<String>(json)?),
        _ => Ok(value.to_owned()),
    }
}

fn compact_object(fields: Fields<'_>, depth: usize) -> Result<Box<RawValue>, Invalid> {
    let fields = fields.into_iter().map(|(key, value)| Ok((key, compact(value, depth + 1)?)));
    raw(&fields.collect::<Result<IndexMap<_, _>, Invalid>>()?)
}

fn raw(value: &impl Serialize) -> Result<Box<RawValue>, Invalid> {
    Ok(to_raw_value(value)?)
}

impl From<serde_json::Error> for Invalid {
    fn from(error: serde_json::Error) -> Self {
        Self(error.to_string())
    }
}
