//! What each cell and row may hold.

use stockgate::import::{self, Setting, Settings};

use super::{assert_reads, assert_refused, counts, read, table, workbook};

#[test]
fn a_count_is_a_whole_number_in_any_notation() {
    let count = |separator, text: &str| {
        read(format!("SKU{separator}Stock\na{separator}\"{text}\"\n"))
            .map(|file| file.units)
            .map_err(|bad| bad.detail)
    };
    for (expected, texts) in [
        (3, &["3", " 3 ", "+3", "003", "3.0", "3.00", "3.0000", "3,00", "'3", "３", "3e0"][..]),
        (0, &["0", "0.000", "-0", "-4", "−4", "-1,200"]),
        (
            1200,
            &[
                "1,200",
                "1 200",
                "1\u{A0}200",
                "1'200",
                "1,200.00",
                "1.200,00",
                "1200.000",
                "1.2E+03",
            ],
        ),
        (1_000_000_000, &["1,000,000,000", "1.000.000.000"]),
    ] {
        for text in texts {
            assert_eq!(
                [count(',', text), count(';', text)],
                [Ok(expected), Ok(expected)],
                "{text}"
            );
        }
    }
    for (cause, texts) in [
        ("is a fraction", &["2.5", "2,5", "0,200", "1,20", "1,200.50", "-0.5", "999999999.01"][..]),
        ("decimals or thousands", &["1.200", "3.000"]),
        (
            "is not a number",
            &["many", "12 pcs", "NaN", "inf", "1,2,3", "12 34", "1-2", "--1", "#N/A", "50%"],
        ),
        ("is more than", &["1000000001", "1e30"]),
    ] {
        for text in texts {
            let detail = count(',', text).unwrap_err();
            assert!(
                detail.starts_with(&format!("row 2 (`{text}`)")) && detail.contains(cause),
                "{detail}"
            );
        }
    }
    assert_eq!(count(',', "5,000"), Ok(5000));
    for separator in [';', '\t', '|'] {
        assert!(count(separator, "5,000").unwrap_err().contains("decimals or thousands"));
        assert_eq!(count(separator, "5,200"), Ok(5200));
    }
    let as_text = workbook(&table(&[&["SKU", "Stock"], &["a", "5,000"]]), |_| {});
    assert_refused(as_text, "decimals or thousands");
}

#[test]
fn a_sku_is_text_without_a_spreadsheets_wrapping() {
    assert_reads(
        "SKU,Stock\n01234,1\n 1234\u{A0},2\n'007,3\n\"=\"\"0099\"\"\",4\n\u{200B}a b,5\nA B,6\n12E5,7\n5\" pot,8\n",
        "01234=1 1234=2 007=3 0099=4 a b=5 A B=6 12E5=7 5\" pot=8",
    );
    assert_refused("SKU,Stock\n6.92E+12,1\n", "row 2 (`6.92E+12`): the SKU has lost digits");
    assert_refused("SKU;Stock\n4,00638E+12;1\n", "the SKU has lost digits");
    for error in ["#REF!", "#NAME?", "#BEZUG!", "#NV", "Err:502"] {
        assert_refused(format!("SKU,Stock\n{error},1\n"), "the SKU is a spreadsheet's error");
    }
    assert_reads(
        "SKU,Stock\n#1042,1\nTOTAL-9,2\nShoes Total,3\n鞋 汇总,3\nTotal général,3\n",
        "#1042=1 TOTAL-9=2",
    );
    assert_refused(
        format!("SKU,Stock\n{},1\n", "x".repeat(129)),
        "the SKU must be 1 to 128 characters",
    );
    let bad = assert_refused("SKU,Stock\na\u{1B}[2Jb,1\n", "must not contain a control character");
    assert!(!bad.detail.contains('\u{1B}'));
}

#[test]
fn what_is_skipped_or_changed_is_told_by_the_spreadsheets_row() {
    let file = assert_reads(
        "Stock list\r\n\r\nSKU,Name,Stock\r\na,\"two\r\nlines\",-2\r\n\r\n,,\r\nb,,\r\n,Poster,4\r\nc,,Not Stocked\r\nd,,1\r\nTotal,,3\r\n",
        "a=0 d=1",
    );
    assert_eq!(
        file.notes,
        [
            "row 4: read as 0, for having a negative count",
            "rows 7 and 9: skipped, for having no count",
            "row 8: skipped, for having no SKU",
            "row 11: skipped, for being a total",
        ]
    );
    assert_eq!(file.items[0].name.as_deref(), Some("two lines"));
}

#[test]
fn a_broken_row_loses_no_neighbour_in_silence() {
    assert_refused(
        "SKU,Stock\na,1\nb,1,200\n",
        "row 3 (`200`): there are more cells than the header has",
    );
    assert_refused("SKU,Stock,Name\na,1,\"Cap\nb,2,Mug\n", "row 2 opens a quote");
    assert_refused("SKU,Name,Stock\na,\"Cap,1\nb,Mug,2\nc,\"Hat,3\n", "row 2 opens a quote");
    assert_reads("SKU,Name,Text,Stock\na,5\" pot,\"one\ntwo\",5\n", "a=5");
    assert_refused(
        "SKU,Stock\na,x\n#N/A,1\nc,y\n",
        "rows 2 (`x`) and 4 (`y`): the count in `Stock` is not a number. Also row 3",
    );
    assert_reads("SKU, Name, Stock\na, \"Cap, red\", 3\n", "a=3");
}

#[test]
fn a_column_is_never_a_guess() {
    assert_refused(
        "Code,Left\na,1\n",
        "no column has a known name for the SKU; the columns in row 1 are `Code`, `Left`",
    );
    assert_refused("SKU,Available,Stock\na,1,9\n", "could be `Available` or `Stock`");
    let flags = assert_refused("SKU,Available,Left\na,yes,9\n", "is not a number");
    assert_eq!(flags.remedy.unwrap().choices, ["SKU", "Available", "Left"]);
    assert_refused("SKU,Stock,Stock\na,1,9\n", "two columns named `Stock`");
    assert_eq!(
        assert_reads("SKU,On hand\na,9\n", "a=9").notes,
        ["`On hand` includes units that are promised already"]
    );
    assert_refused("SKU,Stock\n", "there is no item under the header in row 1");
    assert_refused(" \r\n", "the file is empty");
}

#[test]
fn flags_are_not_taken_for_counts() {
    let flags = "SKU,Available,On hand\na,1,40\nb,0,0\n";
    for csv in [flags, "SKU,Available,Left\na,1,40\n", "SKU,Available\na,1\na,1\n"] {
        let bad = assert_refused(csv, "`Available` is never above 1, so it could mean yes or no");
        assert_eq!(bad.remedy.unwrap().option, Setting::StockColumn);
    }
    for (column, expected) in [("On hand", "a=40 b=0"), ("Available", "a=1 b=0")] {
        let settings = Settings { stock_column: Some(column.into()), ..Settings::default() };
        assert_eq!(counts(&import::read(flags.as_bytes(), &settings).unwrap()), expected);
    }
    assert_reads("SKU,Available,On hand\na,2,40\nb,1,1\n", "a=2 b=1");
    assert_reads("SKU,Committed,Available,On hand\na,2,1,3\n", "a=1");
    assert_reads("SKU,Stock\na,1\nb,0\n", "a=1 b=0");
}

#[test]
fn rows_between_two_stray_quotes_are_not_taken_for_one_cell() {
    for (csv, row) in [
        ("SKU,Name,Stock\njug,\"Tall jug,3\nhat,Hat,9\nrod,Rod 12\",2\nink,Ink,5\n", 2),
        ("SKU,Name,Stock\r\nink,Ink,5\r\njug,\"Tall, red jug,3\r\nrod,Rod 12\",2\r\n", 3),
        ("SKU,Name,Stock\njug,\"Tall jug,\nhat,Hat,9\nrod,Rod 12\",2\n", 2),
        ("SKU,Name,Stock\njug,\"Tall jug,\nrod,Rod 12\",2\n", 2),
        ("SKU,Name,Stock\njug,\"Tall jug,3\nrod,Rod, steel 12\",2\n", 2),
        ("SKU,Name,Stock,Note\njug,\"Tall jug,3\nink,Ink,5,x\nrod,Rod 12\",2,y\n", 2),
        ("SKU, Name, Stock\njug, \"Tall jug, 3\nrod, Rod 12\", 2\n", 2),
        ("SKU;Stock;Name\njug;3;\"Tall jug\nrod;2;Rod 12\"\nink;5;Ink\n", 2),
        ("SKU,Name,Stock,Note\njug,\"Tall jug,3,\nrod,Rod,2,12\"\nink,Ink,5,\n", 2),
        ("SKU,Name,Stock,Note\njug,\"Tall jug,3\nrod,Rod 12\",2\n", 2),
        ("SKU,Stock,\"Name\njug,3,Jug\nrod,2,Rod 12\"\nink,5,Ink\n", 1),
    ] {
        assert_refused(csv, &format!("row {row} opens a quote (\") that only a later line closes"));
    }
}

#[test]
fn a_description_of_several_lines_is_one_cell_whatever_numbers_it_has() {
    for csv in [
        "SKU,Name,Stock\njug,\"Tall, red jug\nwith a lid, 300 ml\",3\n",
        "SKU,Name,Stock\njug,\"A tall jug,\nred, light, and with a lid\",3\n",
        "SKU,Name,Stock,Description\njug,Jug,3,\"A tall jug.\nSizes 20, 25, 30, 35\"\n",
        "SKU,Name,Stock\njug,\"Sizes:\nS,height,20\nM,height,25\",3\n",
        "SKU,Stock,Description\njug,3,\"Sizes:\nS,20\nM,25\"\n",
        "SKU,Stock,Description\njug,3,\"Red, tall, and light.\nWash it, dry it, keep it.\"\n",
    ] {
        assert_reads(csv, "jug=3");
    }
}

#[test]
fn an_unquoted_separator_is_found_also_where_the_last_cell_is_empty() {
    for row in ["rod,Rod, 12,5,", "rod,Rod,1,200,"] {
        let csv = format!("SKU,Name,Stock,Note\n{row}\nink,Ink,4,\n");
        assert_refused(csv, "row 2: there are more cells than the header has");
    }
    assert_reads("SKU,Name,Stock,Note\nrod,Rod,5,new,\nink,Ink,4,\n", "rod=5 ink=4");
    assert_reads("SKU,Stock,Price\nrod,5,20,\nink,4,3,\n", "rod=5 ink=4");
}
