//! Gives each row the name that buyers see.

use super::{
    BadFile,
    header::{Column, Header, NAME, PRODUCT},
    row::Row,
};

const MAX_CHARS: usize = 200;
/// Columns that are added to the name. Without them, all sizes of a shoe would have one name.
const VARIANTS: &[&str] = &[
    "option1value",
    "option2value",
    "option3value",
    "variationname",
    "combinationname",
    "size",
    "color",
    "colour",
    "规格",
    "规格名称",
    "颜色",
    "尺码",
];
/// What Shopify, Square and PrestaShop call the only variant.
const NO_VARIANT: [&str; 4] = ["", "Default Title", "Regular", "N/A"];

pub(super) struct Names<'h> {
    pub column: Option<&'h Column>,
    variants: Vec<usize>,
    product: Option<usize>,
    /// The product and the title of the row before. Shopify titles only a product's first row.
    last: (String, String),
}

impl<'h> Names<'h> {
    pub fn new(header: &'h Header, given: Option<&str>) -> Result<Self, BadFile> {
        let column = match given {
            Some(_) => Some(header.column(&NAME, given)?),
            None => header.matches(&NAME, None).first().copied(),
        };
        let others =
            header.columns.iter().filter(|other| column.is_some_and(|own| own.at != other.at));
        let among =
            |names| others.clone().filter(move |other| other.is_among(names)).map(|other| other.at);
        let variants = among(VARIANTS).take(VARIANTS.len()).collect();
        Ok(Self { column, variants, product: among(PRODUCT).next(), last: Default::default() })
    }

    /// Call this for every row, even one that is skipped.
    pub fn of(&mut self, row: &Row<'_>) -> Option<String> {
        let title = one_line(&row.text(self.column?.at));
        let product = self.product.map(|at| one_line(&row.text(at))).unwrap_or_default();
        if !title.is_empty() || product.is_empty() || product != self.last.0 {
            self.last = (product, title);
        }
        let title = Some(&self.last.1).filter(|title| !title.is_empty())?;
        let variants = self.variants.iter().map(|&at| one_line(&row.text(at)));
        let variants: Vec<_> = variants
            .filter(|variant| variant != title && !NO_VARIANT.contains(&variant.as_str()))
            .collect();
        Some(if variants.is_empty() {
            title.clone()
        } else {
            format!("{title}, {}", variants.join(" / "))
        })
    }
}

fn one_line(text: &str) -> String {
    let mut chars = text.chars().map(|c| if c.is_control() { ' ' } else { c });
    let start: String = chars.by_ref().take(MAX_CHARS).collect();
    let words: Vec<_> = start.split(' ').filter(|word| !word.is_empty()).collect();
    words.join(" ") + if chars.next().is_some() { "…" } else { "" }
}
