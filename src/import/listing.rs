//! What a shop's export says of a product beside its count: archived, a draft, or not counted.

use super::{
    header::{Header, PRODUCT},
    row::Row,
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Listing {
    /// A draft is kept, because a sale's goods are often hidden until it starts.
    Draft,
    /// The shop does not track the stock, so the count means nothing.
    Untracked,
    Archived,
}

impl Listing {
    pub fn is_skipped(self) -> bool {
        self != Self::Draft
    }

    pub fn note(self) -> &'static str {
        match self {
            Self::Draft => "kept, although the shop has it as a draft or does not show it",
            Self::Untracked => "skipped, since the shop does not track its stock",
            Self::Archived => "skipped, for being archived",
        }
    }
}

/// The names of a column, the values in it, and what those mean.
const MARKS: [(&[&str], &[&str], Listing); 7] = [
    (&["status"], &["archived"], Listing::Archived),
    (&["status"], &["draft"], Listing::Draft),
    (&["archived"], &["y", "yes", "true", "1"], Listing::Archived),
    (&["published", "active01"], &["false", "0", "-1", "'-1"], Listing::Draft),
    (&["variantinventorytracker", "inventorytracker"], &[""], Listing::Untracked),
    (&["producttype"], &["configurable"], Listing::Untracked),
    (&["inventorytracking", "trackinventory"], &["none"], Listing::Untracked),
];

pub(super) struct Listings {
    marks: Vec<Mark>,
    product: Option<usize>,
    last_product: String,
}

struct Mark {
    column: usize,
    values: &'static [&'static str],
    listing: Listing,
    /// Whether the mark was set in the previous row.
    is_set: bool,
}

impl Listings {
    pub fn new(header: &Header) -> Self {
        let mark = |(names, values, listing)| {
            Some(Mark { column: header.position_of(names)?, values, listing, is_set: false })
        };
        let marks = MARKS.into_iter().filter_map(mark).collect();
        Self { marks, product: header.position_of(PRODUCT), last_product: String::new() }
    }

    /// Call this for every row, because Shopify gives a product's status only in its first row.
    pub fn of(&mut self, row: &Row<'_>) -> Option<Listing> {
        let product = self.product.map(|at| row.text(at)).unwrap_or_default();
        let is_later_variant = !product.is_empty() && product == self.last_product;
        self.last_product = product.into_owned();
        for mark in &mut self.marks {
            let text = row.text(mark.column);
            // Each variant has its own tracking.
            let inherits =
                is_later_variant && text.is_empty() && mark.listing != Listing::Untracked;
            if !inherits {
                mark.is_set = mark.values.iter().any(|value| text.eq_ignore_ascii_case(value));
            }
        }
        self.marks.iter().filter(|mark| mark.is_set).map(|mark| mark.listing).max()
    }
}
