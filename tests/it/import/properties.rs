//! However a table is saved, it gives the same items, and names the same row.

use proptest::{
    collection::{btree_map, vec},
    prelude::*,
    sample::{Index, select},
};
use stockgate::import::Item;

use super::{read, workbook};
use crate::support::random::seeded;

#[derive(Debug, Clone, Copy)]
enum Bytes {
    Utf8,
    Utf8WithMark,
    Utf16Little,
    Utf16Big,
    Gbk,
    Xlsx,
}

#[derive(Debug, Clone)]
struct Way {
    header: [&'static str; 3],
    /// The order of the columns: SKU, name, count and a decoy.
    order: Vec<usize>,
    titles: Vec<&'static str>,
    /// How many empty rows follow each item, in turn.
    gaps: Vec<usize>,
    sku_wrapping: (&'static str, &'static str),
    count_ending: &'static str,
    separator: &'static str,
    line_end: &'static str,
    has_trailing_separator: bool,
    quotes_everything: bool,
    bytes: Bytes,
}

fn ways() -> impl Strategy<Value = Way> {
    use Bytes::{Gbk, Utf8, Utf8WithMark, Utf16Big, Utf16Little, Xlsx};
    let headers = vec![
        ["SKU", "Name", "Stock"],
        ["sku ", "TITLE", " Qty"],
        ["Reference #", "Name *", "Quantity"],
        ["商品编码", "商品名称", "库存"],
        ["货号", "名称", "数量"],
    ];
    let layout = (
        select(headers),
        Just(vec![0, 1, 2, 3]).prop_shuffle(),
        vec(select(vec!["", "Stock", "春季库存表", "As of Friday, 9:00; draft"]), 0..3),
        vec(0..3_usize, 1..4),
        select(vec![("", ""), ("'", ""), (" ", "  "), ("", "\t")]),
        select(vec!["", ".0000", ".0", " "]),
    );
    let saving = (
        select(vec![",", ";", "\t"]),
        select(vec!["\n", "\r\n", "\r"]),
        any::<[bool; 2]>(),
        select(vec![Utf8, Utf8WithMark, Utf16Little, Utf16Big, Gbk, Xlsx]),
    );
    (layout, saving).prop_map(|(layout, saving)| {
        let (header, order, titles, gaps, sku_wrapping, count_ending) = layout;
        let (separator, line_end, [has_trailing_separator, quotes_everything], bytes) = saving;
        Way {
            header,
            order,
            titles,
            gaps,
            sku_wrapping,
            count_ending,
            separator,
            line_end,
            has_trailing_separator,
            quotes_everything,
            bytes,
        }
    })
}

fn items() -> impl Strategy<Value = Vec<Item>> {
    let (sku, name) =
        ("[0-9A-D鞋帽红][0-9a-d,;\"鞋色-]{0,8}", "[a-c跑鞋茶杯,;\"=]{1,6}( [a-c蓝色]{1,3})?");
    let stock = prop_oneof![0..20_i64, 0..=1_000_000_000_i64];
    let item = |(sku, (name, stock))| Item { sku, stock, name: Some(name) };
    btree_map(sku, (name, stock), 1..12)
        .prop_map(move |items| items.into_iter().map(item).collect())
}

impl Way {
    /// Returns the rows, and each item's row number. `spoilt` is the item whose count is a fraction.
    fn rows(&self, items: &[Item], spoilt: Option<usize>) -> (Vec<Vec<String>>, Vec<usize>) {
        let arranged =
            |cells: [String; 4]| self.order.iter().map(|&at| cells[at].clone()).collect();
        let mut rows: Vec<Vec<String>> =
            self.titles.iter().map(|&title| vec![title.into()]).collect();
        let [sku, name, stock] = self.header.map(String::from);
        rows.push(arranged([sku, name, stock, "Minimal quantity".into()]));
        let mut numbers = Vec::new();
        for (at, (item, &gap)) in items.iter().zip(self.gaps.iter().cycle()).enumerate() {
            let sku = format!("{}{}{}", self.sku_wrapping.0, item.sku, self.sku_wrapping.1);
            let count = format!(
                "{}{}",
                item.stock,
                if spoilt == Some(at) { ".5" } else { self.count_ending }
            );
            rows.push(arranged([sku, item.name.clone().unwrap(), count, "one,\nor two".into()]));
            numbers.push(rows.len());
            rows.extend(vec![Vec::new(); gap]);
        }
        (rows, numbers)
    }

    fn save(&self, rows: &[Vec<String>]) -> Vec<u8> {
        let cell = |text: &String| {
            let is_quoted = self.quotes_everything
                || text.contains(self.separator)
                || text.contains(['"', '\n']);
            if is_quoted { format!("\"{}\"", text.replace('"', "\"\"")) } else { text.clone() }
        };
        let end =
            [if self.has_trailing_separator { self.separator } else { "" }, self.line_end].concat();
        let line = |row: &Vec<String>| {
            row.iter().map(cell).collect::<Vec<_>>().join(self.separator) + &end
        };
        let text: String = rows.iter().map(line).collect();
        let marked = format!("\u{FEFF}{text}");
        match self.bytes {
            Bytes::Utf8 => text.into(),
            Bytes::Utf8WithMark => marked.into(),
            Bytes::Utf16Little => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Bytes::Utf16Big => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            Bytes::Gbk => encoding_rs::GBK.encode(&text).0.into(),
            Bytes::Xlsx => workbook(rows, |_| {}),
        }
    }
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn the_way_of_saving_changes_no_item(items in items(), way in ways()) {
        let bytes = way.save(&way.rows(&items, None).0);
        // A character or two of GBK can happen to be UTF-8 too, and then nothing tells them apart.
        prop_assume!(!matches!(way.bytes, Bytes::Gbk) || bytes.is_ascii() || str::from_utf8(&bytes).is_err());
        assert_eq!(read(bytes).unwrap().items, items);
    }

    #[test]
    fn a_bad_count_is_named_by_its_row(items in items(), way in ways(), spoilt: Index) {
        let spoilt = spoilt.index(items.len());
        let (rows, numbers) = way.rows(&items, Some(spoilt));
        let detail = read(way.save(&rows)).unwrap_err().detail;
        let named = format!("row {} (`{}.5`): the count", numbers[spoilt], items[spoilt].stock);
        assert!(detail.starts_with(&named) && detail.ends_with("is a fraction"), "{detail}");
    }

    #[test]
    fn a_damaged_file_gives_an_error_or_items_that_a_sale_takes(
        items in items(),
        way in ways(),
        damage in vec((any::<Index>(), select(b"\0\"'\r\n,;\t-.e09\xE4\xFF".to_vec())), 1..6),
    ) {
        let mut bytes = way.save(&way.rows(&items, None).0);
        for (at, byte) in damage {
            *at.get_mut(&mut bytes) = byte;
        }
        match read(bytes) {
            Ok(file) => assert!(file.items.iter().all(|item| {
                item.sku.parse::<stockgate::domain::Sku>().is_ok() && (0..=1_000_000_000).contains(&item.stock)
            })),
            Err(bad) => assert!(!bad.detail.is_empty() && !bad.detail.contains(char::is_control), "{bad}"),
        }
    }
}
