//! Stops every sale at once, when nobody can tell which of them have lost orders.

use jiff::Timestamp;

use super::{Sql, sales, write::update_sale};
use crate::{
    domain::SaleId,
    ledger::{fault::Result, loaded::SaleRow},
    metrics::METRICS,
};

/// The caller has locked the sales' rows. Returns the sales that are stopped.
pub async fn rewind_all(db: &mut impl Sql, intact_at: Timestamp) -> Result<Vec<(SaleId, SaleRow)>> {
    let (now, mut stopped) = (db.now().await?, Vec::new());
    for (id, row, mut sale) in sales::all(db).await? {
        sale.rewind(now, intact_at);
        update_sale(db, row.key, &sale)?;
        stopped.extend(sale.is_rewound.then_some((id, row)));
    }
    Ok(stopped)
}

/// Call this once the stop is on disk.
pub fn report_stopped(sale: &SaleId, cause: &str) {
    METRICS.rewinds.inc();
    tracing::error!(
        %sale,
        "the sale is rewound and stopped: {cause}; once it has its lost orders, resume it with --force"
    );
}
