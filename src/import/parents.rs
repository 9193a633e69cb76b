//! Finds the rows that stand for a whole product, whose variations have counts of their own.
//! To sell both would sell the same units twice.

use foldhash::HashSet;

use super::{header::Header, row::Row, sku};
use crate::domain::Sku;

/// Columns that usually have the parent's SKU, with WooCommerce's translations.
const BY_SKU: &[&str] =
    &["parent", "parentsku", "übergeordnetesprodukt", "superior", "genitore", "父级"];
const BY_ID: &[&str] = &["parentid"];
const OWN_ID: &[&str] = &["id", "productid", "postid", "entityid"];

#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    Sku(String),
    Id(String),
}

pub(super) struct Parents {
    by_sku: Option<usize>,
    by_id: Option<usize>,
    own_id: Option<usize>,
    kind: Option<usize>,
    /// The latest variable product. WooCommerce lists variations under their product, so no column
    /// need name it.
    last_variable: Option<String>,
    /// The SKU and id of every row, with or without a count.
    rows: HashSet<Key>,
    /// What the rows with a count give as their parent.
    named: HashSet<Key>,
}

impl Parents {
    pub fn new(header: &Header) -> Self {
        let [by_sku, by_id, own_id, kind] =
            [BY_SKU, BY_ID, OWN_ID, &["type"]].map(|names| header.position_of(names));
        let kind = kind.filter(|_| by_sku.or(by_id).is_none());
        Self {
            by_sku,
            by_id,
            own_id,
            kind,
            last_variable: None,
            rows: HashSet::default(),
            named: HashSet::default(),
        }
    }

    /// The id by which other rows may name this one.
    pub fn id_of(&self, row: &Row<'_>) -> Option<String> {
        name_in(row, self.own_id)
    }

    pub fn note_row(&mut self, row: &Row<'_>, sku_column: usize) {
        if self.is_of_kind(row, "variable") {
            self.last_variable = name_in(row, Some(sku_column));
        }
        if self.by_sku.or(self.by_id).is_some() {
            self.rows.extend(name_in(row, Some(sku_column)).map(Key::Sku));
            self.rows.extend(self.id_of(row).map(Key::Id));
        }
    }

    /// Records the parent of a row that has a count. Some exports make a plain product its own parent.
    pub fn note_parent_of(&mut self, row: &Row<'_>, sku: &Sku) {
        // WooCommerce writes `id:10` for a parent that has no SKU.
        let key = |name: String| {
            name.strip_prefix("id:").map(|id| Key::Id(id.into())).unwrap_or(Key::Sku(name))
        };
        let keys = [name_in(row, self.by_sku).map(key), name_in(row, self.by_id).map(Key::Id)];
        if self.is_of_kind(row, "variation") {
            self.named.extend(self.last_variable.clone().map(Key::Sku));
        }
        let own_id = self.id_of(row);
        self.named.extend(keys.into_iter().flatten().filter(|key| match key {
            Key::Sku(name) => name != sku.as_str(),
            Key::Id(id) => Some(id) != own_id.as_ref(),
        }));
    }

    /// A type may have several words, as in `variation, virtual`.
    fn is_of_kind(&self, row: &Row<'_>, kind: &str) -> bool {
        self.kind.is_some_and(|at| row.text(at).starts_with(kind))
    }

    /// Whether this product is a parent. A column of parent SKUs may hold ids, or the reverse. SKUs
    /// can be numbers too, so the other meaning is tried only if no row matches the header's
    /// meaning.
    pub fn include(&self, sku: &Sku, id: Option<&str>) -> bool {
        let is_named = |name: &str, kind: fn(String) -> Key, other_kind: fn(String) -> Key| {
            let other = other_kind(name.into());
            self.named.contains(&kind(name.into()))
                || (self.named.contains(&other) && !self.rows.contains(&other))
        };
        is_named(sku.as_str(), Key::Sku, Key::Id)
            || id.is_some_and(|id| is_named(id, Key::Id, Key::Sku))
    }
}

/// Reads a SKU or id, without the marks that stop a spreadsheet from making it a number.
fn name_in(row: &Row<'_>, column: Option<usize>) -> Option<String> {
    Some(sku::read(row.cell(column?)?).ok()??.to_string())
}
