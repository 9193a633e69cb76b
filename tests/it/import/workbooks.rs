//! What only xlsx has.

use rust_xlsxwriter::{ExcelDateTime, Format, Formula, Workbook};
use stockgate::import::{self, Setting, Settings};

use super::{assert_reads, assert_refused, counts, fill, table, workbook};

fn with_sku(number: f64, format: &str) -> Vec<u8> {
    workbook(&table(&[&["SKU", "Stock"], &["", "1"]]), |sheet| {
        sheet.write_with_format(1, 0, number, &Format::new().set_num_format(format)).unwrap();
    })
}

#[test]
fn a_sku_that_became_a_number_is_read_as_shown_or_refused() {
    for format in ["General", "@", "[$-409]General", "0\\ ", "_-* #,##0_-;-* #,##0_-"] {
        assert_reads(with_sku(4160., format), "4160=1");
    }
    for format in ["00000", "00000_ ", "[$-804]00000"] {
        assert_reads(with_sku(1234., format), "01234=1");
    }
    assert_refused(with_sku(1234., "00-00"), "whose format adds text");
    assert_reads(with_sku(6_921_168_509_256., "0"), "6921168509256=1");
    assert_refused(with_sku(123_456_789_012_345_678., "0"), "the SKU has lost digits");
    assert_refused(with_sku(12., "\"AB\"000"), "whose format adds text");
    let date = workbook(&table(&[&["SKU", "Stock"], &["", "1"]]), |sheet| {
        let (day, format) =
            (ExcelDateTime::from_ymd(2027, 3, 1).unwrap(), Format::new().set_num_format("d-mmm"));
        sheet.write_with_format(1, 0, &day, &format).unwrap();
    });
    assert_refused(date, "row 2: the SKU is a date");
}

#[test]
fn a_count_may_be_a_number_or_a_formulas_result() {
    let book = |last: f64| {
        workbook(&table(&[&[], &["SKU", "Stock"], &["a"], &["b"], &["c"]]), |sheet| {
            sheet.write(2, 1, 1200).unwrap();
            sheet.write(3, 1, Formula::new("=1.1*100").set_result("110.00000000000001")).unwrap();
            sheet.write(4, 1, last).unwrap();
        })
    };
    assert_reads(book(0.), "a=1200 b=110 c=0");
    assert_refused(book(1.2), "row 5 (`1.2`): the count in `Stock` is a fraction");
}

#[test]
fn the_sheet_is_the_one_that_has_stock() {
    let book = |is_old_hidden| {
        let mut book = Workbook::new();
        for (name, rows) in [
            ("Read me", table(&[&["Fill in the next sheet", "by", "Friday"]])),
            ("春季", table(&[&["货号", "库存"], &["a", "1"]])),
            ("Old", table(&[&["SKU", "Stock"], &["b", "2"]])),
        ] {
            let sheet = book.add_worksheet().set_name(name).unwrap();
            fill(sheet.set_hidden(is_old_hidden && name == "Old"), &rows);
        }
        book.save_to_buffer().unwrap()
    };
    assert_eq!(assert_reads(book(true), "a=1").sheet.as_deref(), Some("春季"));
    let remedy =
        assert_refused(book(false), "more than one sheet has stock: `春季`, `Old`").remedy.unwrap();
    assert_eq!((remedy.option, remedy.choices.len()), (Setting::Sheet, 2));
    let notes = Settings { sheet: Some("Read me".into()), ..Settings::default() };
    assert!(
        import::read(&book(false), &notes)
            .unwrap_err()
            .detail
            .starts_with("in the sheet `Read me`, no column")
    );
    let old = Settings { sheet: Some("old".into()), ..Settings::default() };
    assert_eq!(counts(&import::read(&book(false), &old).unwrap()), "b=2");
}

#[test]
fn other_files_are_named_for_what_they_are() {
    assert_refused(b"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1", "an old .xls workbook, or has a password");
    assert_refused(
        [&b"PK\x03\x04"[..], &[0; 26], b"mimetypeapplication/vnd.oasis.opendocument"].concat(),
        "an .ods workbook",
    );
    assert_refused(&with_sku(1., "0")[..900], "is damaged");
    assert_refused(b"\xFF\xD8\xFF\xE0\0\x10JFIF\0", "neither xlsx nor text");
}
