//! Finds the header, and the columns in it, by their names.

use super::{
    BadFile, Setting, Settings,
    fault::{listed, quoted},
    row::{Row, Rows, to_half_width, trimmed},
};

/// How many rows with text may stand above the header.
const MAX_TITLE_ROWS: usize = 30;
/// A longer cell cannot be a column's name, and is cut.
const MAX_HEADING_CHARS: usize = 200;
/// Notes in brackets that are ignored in a name, as in `Available (not editable)` and `库存（件）`.
const IGNORED_NOTES: [&str; 7] = ["not editable", "current", "pcs", "units", "件", "个", "必填"];

/// Column names as [`plain`] gives them, with a `*` for any ending. Earlier lists are preferred.
type Ranks = &'static [&'static [&'static str]];

pub(super) struct Role {
    what: &'static str,
    setting: Setting,
    ranks: Ranks,
}

pub(super) const SKU: Role = Role {
    what: "SKU",
    setting: Setting::SkuColumn,
    ranks: &[
        &[
            "sku",
            "variantsku",
            "productsku",
            "sellersku",
            "sku编码",
            "sku商家编码",
            "规格编码",
            "规格商家编码",
        ],
        &["reference", "productcode", "itemcode", "商品编码", "商家编码", "货号"],
        &["productreference", "combinationreference"],
    ],
};

pub(super) const STOCK: Role = Role {
    what: "stock",
    setting: Setting::StockColumn,
    ranks: &[
        &[
            "availablequantity",
            "quantityavailable",
            "salablequantity",
            "可售库存",
            "可用库存",
            "sku库存",
        ],
        // A bare `Available` may be a flag, so it does not beat `Stock`.
        &[
            "available",
            "stock",
            "stockquantity",
            "stockqty",
            "quantity",
            "qty",
            "inventory",
            "inventoryquantity",
            "variantinventoryqty",
            "currentquantity*",
            "库存",
            "库存数量",
            "商品库存",
            "数量",
        ],
        ON_HAND,
    ],
};
const ON_HAND: &[&str] = &["onhand", "quantityonhand", "physicalquantity"];

pub(super) const NAME: Role = Role {
    what: "name",
    setting: Setting::NameColumn,
    ranks: &[
        &["productname", "itemname", "商品名称"],
        &["name", "title", "名称", "品名", "商品标题", "宝贝标题", "标题"],
    ],
};

/// The column that is the same in all rows of one Shopify product.
pub(super) const PRODUCT: &[&str] = &["handle", "urlhandle"];

pub(super) struct Header {
    pub row: u32,
    pub fields: usize,
    pub columns: Vec<Column>,
    fit: Fit,
}

pub(super) struct Column {
    pub at: usize,
    pub name: String,
    plain: String,
}

/// How much a row looks like the header.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Fit {
    /// How many of the two required columns, SKU and stock, the row has.
    roles: usize,
    columns: usize,
}

impl Fit {
    pub fn is_whole(self) -> bool {
        self.roles == 2
    }
}

impl Header {
    /// Returns the first row with both required columns, and leaves `rows` just after it. If there
    /// is none, returns the likeliest row.
    pub fn find<'a>(rows: &mut impl Rows<'a>, settings: &Settings) -> Result<Self, BadFile> {
        let mut best: Option<Self> = None;
        for row in rows.take(MAX_TITLE_ROWS + 1) {
            let header = Self::of(&row?, settings);
            if header.fit.is_whole() {
                return Ok(header);
            }
            if best.as_ref().is_none_or(|best| header.fit > best.fit) {
                best = Some(header);
            }
        }
        best.ok_or_else(|| BadFile::new("the file is empty"))
    }

    fn of(row: &Row<'_>, settings: &Settings) -> Self {
        let columns = row.cells.iter().map(|(at, cell)| {
            let name: String = cell.text().chars().take(MAX_HEADING_CHARS).collect();
            Column { at: *at, plain: plain(&name), name }
        });
        let mut header = Self {
            row: row.number,
            fields: row.fields,
            columns: columns.collect(),
            fit: Fit::default(),
        };
        let roles = [(SKU, &settings.sku_column), (STOCK, &settings.stock_column)];
        let found =
            roles.iter().filter(|(role, given)| !header.matches(role, given.as_deref()).is_empty());
        header.fit = Fit { roles: found.count(), columns: header.columns.len() };
        header
    }

    pub fn fit(&self) -> Fit {
        self.fit
    }

    pub fn names(&self) -> Vec<String> {
        self.columns.iter().map(|column| column.name.clone()).collect()
    }

    pub fn position_of(&self, names: &[&str]) -> Option<usize> {
        self.columns.iter().find(|column| column.is_among(names)).map(|column| column.at)
    }

    /// Whether the column may mean yes or no. Beside `Committed`, as in Shopify, `Available` is a
    /// count.
    pub fn may_be_flags(&self, column: &Column) -> bool {
        column.is_among(&["available"]) && self.position_of(&["committed"]).is_none()
    }

    /// The best columns for a role. Several are returned if they are equally good.
    pub fn matches(&self, role: &Role, given: Option<&str>) -> Vec<&Column> {
        let columns_where = |predicate: &dyn Fn(&Column) -> bool| {
            Some(self.columns.iter().filter(|column| predicate(column)).collect::<Vec<_>>())
                .filter(|found| !found.is_empty())
        };
        let found = match given.map(trimmed) {
            Some(given) => columns_where(&|column| column.name == given).or_else(|| {
                columns_where(&|column| column.plain == plain(given) && !column.plain.is_empty())
            }),
            None => {
                role.ranks.iter().find_map(|names| columns_where(&|column| column.is_among(names)))
            }
        };
        found.unwrap_or_default()
    }

    pub fn column(&self, role: &Role, given: Option<&str>) -> Result<&Column, BadFile> {
        let cause = match (self.matches(role, given).as_slice(), given) {
            ([only], _) => return Ok(only),
            ([], Some(given)) => format!("no column is named {}", quoted(given)),
            ([], None) => format!("no column has a known name for the {}", role.what),
            ([first, second, ..], _) if first.name == second.name => {
                let (name, row) = (quoted(&first.name), self.row);
                return Err(BadFile::new(format!(
                    "row {row} has two columns named {name}; rename one"
                )));
            }
            (candidates, _) => {
                let candidates: Vec<_> =
                    candidates.iter().map(|column| quoted(&column.name)).take(10).collect();
                format!("the {} could be {}", role.what, candidates.join(" or "))
            }
        };
        let detail =
            format!("{cause}; the columns in row {} are {}", self.row, listed(&self.names()));
        Err(BadFile::new(detail).with_remedy(role.setting, self.names()))
    }
}

impl Column {
    pub fn is_among(&self, names: &[&str]) -> bool {
        names.iter().any(|name| match name.strip_suffix('*') {
            Some(start) => self.plain.starts_with(start),
            None => self.plain == *name,
        })
    }

    pub fn is_on_hand(&self) -> bool {
        self.is_among(ON_HAND)
    }
}

/// A name's letters and digits, in lower case. A question mark stays, because `In stock?` is a flag.
fn plain(name: &str) -> String {
    let name = name.chars().map(to_half_width).collect::<String>().to_lowercase();
    let name = IGNORED_NOTES.iter().fold(name, |name, note| name.replace(&format!("({note})"), ""));
    name.chars().filter(|&c| c.is_alphanumeric() || c == '?').collect()
}
