//! A sale's orders as CSV, a page at a time, so that memory stays flat and no snapshot is held open.

use std::sync::Arc;

use axum::{
    body::Body,
    extract::State,
    http::header::{CACHE_CONTROL, CONTENT_DISPOSITION, CONTENT_TYPE},
    response::IntoResponse,
};
use csv::{QuoteStyle, Terminator, WriterBuilder};
use futures_util::{StreamExt, stream};
use jiff::{Timestamp, tz::TimeZone};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    Api, Problem, Reply, auth::Admin, fields::Text, path::SalePath, query::Query,
    spreadsheet::as_text, with_timeout,
};
use crate::{
    domain::{Order, Refusal, Sale, SaleId, Status},
    ledger::{self, LedgerError, OrderFilter, Range},
};

/// Without the byte-order mark, Excel reads UTF-8 in the system's old code page.
const HEADER: &str = "\u{FEFF}id,buyer,status,sku,name,quantity,reason,\
    created_at,updated_at,expires_at,time_zone,metadata\r\n";
/// Pages are small, because buyers wait while one is formatted.
const PAGE: u16 = 500;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ExportQuery {
    status: Option<Text<Status>>,
    /// Such as `Asia/Shanghai`. UTC if left out.
    time_zone: Option<String>,
}

struct Export {
    api: Arc<Api>,
    id: SaleId,
    sale: Sale,
    filter: OrderFilter,
    zone: TimeZone,
}

pub(super) async fn orders(
    _: Admin,
    State(api): State<Arc<Api>>,
    SalePath(id): SalePath,
    Query(ExportQuery { status, time_zone }): Query<ExportQuery>,
) -> Reply {
    let zone = time_zone.map_or(Ok(TimeZone::UTC), |name| TimeZone::get(&name));
    let zone =
        zone.map_err(|_| Problem::invalid("time_zone: must be a name such as Asia/Shanghai"))?;
    let sale = with_timeout(api.ledger.sale(&id)).await?.ok_or(Refusal::UnknownSale)?.sale;
    let attachment = format!("attachment; filename=\"{id}-orders.csv\"");
    let filter = OrderFilter { status: status.map(|status| status.0), buyer: None };

    // An error breaks the connection, so that no client takes a partial export for a whole one.
    let pages = stream::try_unfold(
        (Export { api, id, sale, filter, zone }, Some(0)),
        async |(export, after)| {
            let Some(after) = after else { return Ok::<_, LedgerError>(None) };
            let (rows, next) = export.page(after).await?;
            Ok(Some((rows, (export, next))))
        },
    );
    let body = Body::from_stream(stream::iter([ledger::Result::Ok(HEADER.into())]).chain(pages));
    let headers = [
        (CONTENT_TYPE, "text/csv; charset=utf-8"),
        (CONTENT_DISPOSITION, &attachment),
        (CACHE_CONTROL, "no-store"),
    ];
    Ok((headers, body).into_response())
}

impl Export {
    async fn page(&self, after: i64) -> ledger::Result<(Vec<u8>, Option<i64>)> {
        let range = Range { after, limit: PAGE };
        let page = with_timeout(self.api.ledger.orders(&self.id, self.filter.clone(), range));
        let page = page.await?.ok_or_else(|| LedgerError::Failed("the sale was deleted".into()))?;
        // LibreOffice would also split a bare cell at a semicolon.
        let mut rows = WriterBuilder::new()
            .quote_style(QuoteStyle::NonNumeric)
            .terminator(Terminator::CRLF)
            .from_writer(Vec::new());
        for order in &page.entries {
            self.write(order, &mut rows).expect("memory takes any row");
        }
        Ok((rows.into_inner().expect("memory takes any row"), page.next))
    }

    /// Writes a row for each line of the order.
    fn write(&self, order: &Order, rows: &mut csv::Writer<Vec<u8>>) -> csv::Result<()> {
        // Excel reads this format as a time. With an offset, it would read it as text.
        let local = |time: Timestamp| self.zone.to_datetime(time).strftime("%F %T").to_string();
        for (sku, units) in order.lines.iter() {
            let name = self.sale.items.get(sku).and_then(|item| item.offer.name.as_deref());
            rows.write_record([
                &*as_text(order.id.as_str()),
                &as_text(order.buyer.as_str()),
                order.status.as_str(),
                &as_text(sku.as_str()),
                &as_text(name.unwrap_or_default()),
                &units.to_string(),
                order.reason_code().unwrap_or_default(),
                &local(order.created_at),
                &local(order.updated_at),
                &order.expires_at.map(local).unwrap_or_default(),
                self.zone.iana_name().unwrap_or("UTC"),
                &as_text(order.metadata.as_raw().get()),
            ])?;
        }
        Ok(())
    }
}
