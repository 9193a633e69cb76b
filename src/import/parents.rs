//! Finds the rows that stand for a whole product, whose variations have counts of their own.
//! To sell both would sell the same units twice.

use foldhash::HashSet;

use super::{header::Header, row::Row, sku};
use crate::domain::Sku;

/// A column that has the parent's SKU. WooCommerce writes `id:10` for a parent that has none.
const BY_SKU: &[&str] = &["parent", "parentsku"];
const BY_ID: &[&str] = &["parentid"];
const OWN_ID: &[&str] = &["id"];

pub(super) struct Parents {
    by_sku: Option<usize>,
    by_id: Option<usize>,
    own_id: Option<usize>,
    skus: HashSet<Sku>,
    ids: HashSet<String>,
}

impl Parents {
    pub fn new(header: &Header) -> Self {
        let [by_sku, by_id, own_id] =
            [BY_SKU, BY_ID, OWN_ID].map(|names| header.first_among(names).map(|column| column.at));
        Self { by_sku, by_id, own_id, skus: HashSet::default(), ids: HashSet::default() }
    }

    /// The id by which other rows may name this one.
    pub fn id_of(&self, row: &Row<'_>) -> String {
        self.own_id.map(|at| row.text(at).into_owned()).unwrap_or_default()
    }

    /// For each row that has a count. Some exports make a plain product its own parent.
    pub fn note_parent_of(&mut self, row: &Row<'_>, own: &Sku) {
        let named = self.by_sku.and_then(|at| sku::read(row.cell(at)?).ok()?);
        let id = match named.as_ref().and_then(|sku| sku.as_str().strip_prefix("id:")) {
            Some(id) => Some(id.to_owned()),
            None => self.by_id.map(|at| row.text(at).into_owned()),
        };
        let own_id = self.id_of(row);
        self.ids.extend(id.filter(|id| !id.is_empty() && *id != own_id));
        self.skus.extend(named.filter(|sku| sku != own));
    }

    pub fn include(&self, sku: &Sku, id: &str) -> bool {
        self.skus.contains(sku) || self.ids.contains(id)
    }
}
