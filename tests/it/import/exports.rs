//! Files in the shapes that shops' software exports.

use stockgate::import::{self, Setting, Settings};

use super::{assert_reads, assert_refused, counts};

#[test]
fn shopify_products_skip_image_rows_and_name_each_variant() {
    let file = assert_reads(
        "Handle,Title,Body (HTML),Option1 Name,Option1 Value,Option2 Value,Variant SKU,Variant Inventory Qty,Image Src\n\
         parka,Parka,\"<p>Warm, and \"\"dry\"\"</p>\n<p>Two lines</p>\",Size,S,Moss,'0417,4,a.jpg\n\
         parka,,,,M,Moss,PK-M,0,\n\
         parka,,,,,,,,b.jpg\n\
         kettle,Kettle,,Title,Default Title,,KT,12,\n\
         card,Gift card,,Title,Default Title,,,1,\n",
        "0417=4 PK-M=0 KT=12",
    );
    let names: Vec<_> = file.items.iter().map(|item| item.name.as_deref().unwrap()).collect();
    assert_eq!(names, ["Parka, S / Moss", "Parka, M / Moss", "Kettle"]);
    assert_eq!(file.notes, ["rows 4 and 6: skipped, for having no SKU"]);
}

#[test]
fn shopify_inventory_takes_what_is_available_and_adds_locations_only_if_told() {
    let csv = "Handle,Title,SKU,Location,Committed (not editable),Available (not editable),On hand (current),On hand (new)\n\
        cap,Cap,CAP,Depot,2,5,7,\n\
        cap,Cap,CAP,Shop,0,not stocked,not stocked,\n\
        mug,Mug,MUG,Depot,0,0,0,\n\
        mug,Mug,MUG,Shop,1,3,4,\n";
    assert_eq!(assert_reads(csv, "CAP=5 MUG=3").notes, ["row 3: skipped, for having no count"]);

    let csv = format!("{csv}cap,Cap,CAP,Stall,0,2,2,\n");
    let bad = assert_refused(&csv, "`CAP` (rows 2 and 6)");
    assert_eq!(bad.remedy.unwrap().option, Setting::SumDuplicates);
    let summing = Settings { sum_duplicates: true, ..Settings::default() };
    assert_eq!(counts(&import::read(csv.as_bytes(), &summing).unwrap()), "CAP=7 MUG=3");
}

#[test]
fn prestashop_has_semicolons_and_decoys() {
    assert_reads(
        "Product ID;Name *;Categories (x,y,z...);Supplier reference #;Reference #;Minimal quantity;Quantity;Low stock level;Available for order (0 = No, 1 = Yes)\n\
         1;Lamp;Home,Light,Sale;S-9;LMP;1;40;2;1\n",
        "LMP=40",
    );
    assert_reads(
        "Product Reference;Reference;Quantity\nTEE;TEE-S;3\nTEE;TEE-M;4\n",
        "TEE-S=3 TEE-M=4",
    );
}

#[test]
fn woocommerce_has_a_flag_that_is_no_count() {
    let header = "ID,Type,SKU,Name,In stock?,Stock,Low stock amount\n";
    assert_reads(
        format!("{header}1,variable,tee,Tee,1,9,2\n2,variation,tee-s,Tee - S,1,parent,\n"),
        "tee=9",
    );
    assert_refused(
        format!("{header}1,simple,tee,Tee,1,,\n"),
        "the column `Stock` is empty in every row",
    );
    assert_refused("SKU,In stock?\ntee,1\n", "no column has a known name for the stock");
}

#[test]
fn magento_has_decimals_and_a_row_for_each_store_view() {
    let header = "sku,store_view_code,name,qty,out_of_stock_qty,is_in_stock,min_cart_qty\n";
    assert_reads(format!("{header}bag,,Bag,100.0000,0.0000,1,1\nbag,de,Tasche,,,,\n"), "bag=100");
    assert_refused(
        "source_code,sku,status,quantity\nnorth,rope,1,2.5\nnorth,peg,1,8\nsouth,cord,1,0.75\n",
        "rows 2 (`2.5`) and 4 (`0.75`): the count in `quantity` is a fraction",
    );
}

#[test]
fn square_has_a_column_for_each_location() {
    let one = "Token,Item Name,Variation Name,SKU,Current Quantity Quay,New Quantity Quay,Stock Alert Count Quay";
    let file = assert_reads(format!("{one}\nT1,Jam,Regular,J1,6,,2\n"), "J1=6");
    assert_eq!(file.items[0].name.as_deref(), Some("Jam"));

    let two = format!("{one},Current Quantity Mill\nT1,Jam,Large,J1,6,,2,9\n");
    let bad = assert_refused(&two, "could be `Current Quantity Quay` or `Current Quantity Mill`");
    assert_eq!(bad.remedy.unwrap().option, Setting::StockColumn);
    let mill =
        Settings { stock_column: Some("current quantity mill".into()), ..Settings::default() };
    assert_eq!(counts(&import::read(two.as_bytes(), &mill).unwrap()), "J1=9");
}

#[test]
fn the_shortest_chinese_files_are_read_as_gbk() {
    for sku in ["商品编码", "商家编码", "货号", "SKU"] {
        for stock in ["库存", "库存数量", "数量", "库存（件）", "Stock"] {
            for (row, expected) in [("A1,5", "A1=5"), ("茶-1,5", "茶-1=5")] {
                assert_reads(
                    encoding_rs::GBK.encode(&format!("{sku},{stock}\r\n{row}\r\n")).0,
                    expected,
                );
            }
        }
    }
    assert_reads("商品编码,规格编码,商品库存,SKU库存\nA,A-41,7,0\nA,A-42,7,7\n", "A-41=0 A-42=7");
    assert_refused("商品编码,商家编码,库存\n1,2,3\n", "the SKU could be `商品编码` or `商家编码`");
}

#[test]
fn western_files_are_not_taken_for_chinese_and_a_guess_can_be_overruled() {
    let file = assert_reads(
        encoding_rs::WINDOWS_1252.encode("SKU;Stock\nMütze;5\nCrème;2\n").0,
        "Mütze=5 Crème=2",
    );
    assert_eq!(file.notes, ["the encoding, windows-1252, is a guess; check the text"]);

    let korean = encoding_rs::EUC_KR.encode("SKU,Stock\n모자,5\n").0;
    let read_as = |name: &str| {
        import::read(&korean, &Settings { encoding: Some(name.into()), ..Settings::default() })
    };
    assert_eq!(counts(&read_as("euc-kr").unwrap()), "모자=5");
    assert!(read_as("utf-8").unwrap_err().detail.contains("neither xlsx nor text in UTF-8"));
    assert!(read_as("klingon").unwrap_err().detail.contains("not a known encoding"));
}

#[test]
fn a_parent_is_skipped_if_its_variations_have_counts() {
    let file = assert_reads(
        "ID,Type,SKU,Stock,Parent\n\
         1,variable,coat,9,\n\
         2,variation,coat-s,4,coat\n\
         3,variation,coat-m,parent,coat\n\
         4,variation,hat-red,2,id:5\n\
         5,variable,hat,2,\n\
         6,variable,sock,7,\n\
         7,variation,sock-s,parent,sock\n",
        "coat-s=4 hat-red=2 sock=7",
    );
    let note =
        "rows 2 and 6: skipped, for being a parent whose variations have counts of their own";
    assert_eq!(file.notes[1], note);
    assert_reads("Parent SKU,SKU,Stock\n'007,007,5\n'007,007-s,5\nmug,mug,3\n", "007-s=5 mug=3");
    assert_reads("id;parent_id;sku;stock\nf1;;tee;8\nf2;f1;tee-s;8\n;;cap;1\n", "tee-s=8 cap=1");
    for (header, parent) in [
        ("ID,SKU,Stock,Parent", "10"),
        ("Product ID,SKU,Stock,Parent ID", "10"),
        ("ID,SKU,Stock,Parent ID", "tee"),
    ] {
        assert_reads(format!("{header}\n10,tee,8,\n11,tee-s,8,{parent}\n"), "tee-s=8");
    }
    assert_reads("ID,SKU,Stock,Parent\n1,10,,\n2,10-s,8,10\n10,cap,1,\n", "10-s=8 cap=1");
    assert_reads(
        "Type,SKU,Stock\nvariable,tee,8\nvariation,tee-s,8\nsimple,cap,1\n",
        "tee-s=8 cap=1",
    );
    assert_reads("SKU,库存,父级\ntee,8,\ntee-s,8,tee\n", "tee-s=8");
    assert_reads("sku,product_type,qty\ntee-s,simple,8\ntee,configurable,8\n", "tee-s=8");
}

#[test]
fn archived_and_untracked_products_are_skipped_and_drafts_are_kept() {
    let header =
        "Handle,Title,Variant SKU,Variant Inventory Tracker,Variant Inventory Qty,Status\n";
    let file = assert_reads(
        format!(
            "{header}fan,Fan,fan-s,shopify,3,Archived\n\
             fan,,fan-l,shopify,4,\n\
             kite,Kite,kite-red,shopify,30,draft\n\
             kite,,kite-custom,,0,\n\
             kite,,kite-blue,shopify,20,\n\
             pen,Pen,pen,shopify,6,\n"
        ),
        "kite-red=30 kite-blue=20 pen=6",
    );
    assert_eq!(
        file.notes,
        [
            "rows 2 and 3: skipped, for being archived",
            "rows 4 and 6: kept, although the shop has it as a draft or does not show it",
            "row 5: skipped, since the shop does not track its stock",
        ]
    );
    assert_refused(
        format!("{header}pie,Pie,pie,,5,active\n"),
        "no item is left to sell: row 2: skipped, since the shop does not track its stock",
    );
    assert_reads("SKU,Archived,Current Quantity Quay\njam,N,6\nfig,Y,2\n", "jam=6");
    assert_eq!(assert_reads("SKU,Published,Stock\na,1,1\nb,-1,2\n", "a=1 b=2").notes.len(), 1);
}
