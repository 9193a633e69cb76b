//! Reads an uploaded stock file, and stores nothing.

use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Problem, Reply,
    auth::Admin,
    body::Upload,
    query::{Query, Switch},
    views,
};
use crate::import::{self, Settings};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct FileQuery {
    /// Found by its name, if left out.
    sku_column: Option<String>,
    /// Found by its name, if left out.
    stock_column: Option<String>,
    /// Found by its name, if left out.
    name_column: Option<String>,
    /// Add up the rows of one SKU.
    sum_duplicates: Option<Switch>,
    /// Of a workbook.
    sheet: Option<String>,
    /// Of a CSV file, such as `GBK`.
    encoding: Option<String>,
}

pub(super) async fn read(_: Admin, Query(query): Query<FileQuery>, Upload(bytes): Upload) -> Reply {
    let FileQuery { sku_column, stock_column, name_column, sum_duplicates, sheet, encoding } =
        query;
    let sum_duplicates = sum_duplicates == Some(Switch::True);
    let settings =
        Settings { sku_column, stock_column, name_column, sum_duplicates, sheet, encoding };
    let read = import::child_process::read(&bytes, &settings).await;
    let file =
        read.map_err(|error| Problem::unavailable(format!("cannot read files now: {error}")))??;
    Ok(views::json(StatusCode::OK, &file))
}
