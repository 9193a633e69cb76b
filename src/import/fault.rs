//! Why a file is refused, and which setting may help.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const MAX_QUOTED_CHARS: usize = 60;
const MAX_LISTED: usize = 100;

#[derive(Debug, thiserror::Error, Serialize, Deserialize)]
#[error("{detail}")]
pub struct BadFile {
    pub detail: String,
    pub remedy: Option<Remedy>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Remedy {
    /// With `bad_stock_file`: the parameter that may settle it.
    pub option: Setting,
    /// Its likely values.
    pub choices: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum Setting {
    SkuColumn,
    StockColumn,
    NameColumn,
    SumDuplicates,
    Sheet,
    Encoding,
}

impl BadFile {
    pub fn new(detail: impl Into<String>) -> Self {
        Self { detail: detail.into(), remedy: None }
    }

    pub(super) fn with_remedy(self, option: Setting, choices: Vec<String>) -> Self {
        Self { remedy: Some(Remedy { option, choices }), ..self }
    }
}

/// Quotes a file's text for a message: shortened, and with no control characters.
pub(super) fn quoted(text: &str) -> String {
    let mut chars = text.chars().map(|c| if c.is_control() { '\u{FFFD}' } else { c });
    let start: String = chars.by_ref().take(MAX_QUOTED_CHARS).collect();
    format!("`{start}{}`", if chars.next().is_some() { "…" } else { "" })
}

pub(super) fn listed(names: &[String]) -> String {
    let shown: Vec<_> = names.iter().take(MAX_LISTED).map(|name| quoted(name)).collect();
    shown.join(", ") + if names.len() > MAX_LISTED { ", …" } else { "" }
}
