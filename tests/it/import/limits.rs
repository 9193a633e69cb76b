//! Files that are large, or only claim to be.

use std::{
    fmt::Write as _,
    io::{self, Cursor, Read},
};

use zip::{ZipWriter, write::SimpleFileOptions};

use super::{assert_reads, assert_refused, read, table, workbook};

#[test]
fn a_file_has_up_to_10000_skus_in_any_number_of_rows() {
    let mut csv = String::from("SKU,Stock\n");
    for n in 0..10_000 {
        writeln!(csv, "s{n},2\n,image").unwrap();
    }
    let file = read(&csv).unwrap();
    assert_eq!((file.items.len(), file.units), (10_000, 20_000));
    assert!(file.notes[0].contains("39, 41 and 9980 more: skipped"), "{:?}", file.notes);
    assert_refused(csv + "one-more,1\n", "more than 10000 SKUs");
}

#[test]
fn an_oversized_file_is_refused() {
    assert_refused(vec![b'a'; (32 << 20) + 1], "larger than 32 MiB");
    assert_refused("x,;\t|".repeat(20_000), "row 1 has more than 16384 cells");
}

#[test]
fn a_workbook_that_unpacks_to_a_huge_one_is_refused_whatever_it_says_of_itself() {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    zip.start_file("xl/a.xml", SimpleFileOptions::default().compression_level(Some(1))).unwrap();
    io::copy(&mut io::repeat(b' ').take(1 << 20), &mut zip).unwrap();
    for copy in 0..128 {
        zip.deep_copy_file("xl/a.xml", &format!("xl/{copy}.xml")).unwrap();
    }
    let bomb = zip.finish().unwrap().into_inner();
    assert_refused(&bomb, "unpacks to more than 128 MiB");

    let (mut liar, size) = (bomb.clone(), (1_u32 << 20).to_le_bytes());
    let headers =
        |mark: &'static [u8]| bomb.windows(4).enumerate().filter(move |(_, bytes)| *bytes == mark);
    for at in headers(b"PK\x01\x02")
        .map(|(at, _)| at + 24)
        .chain(headers(b"PK\x03\x04").map(|(at, _)| at + 22))
    {
        assert_eq!(liar[at..at + 4], size);
        liar[at..at + 4].copy_from_slice(&10_u32.to_le_bytes());
    }
    let detail = read(liar).unwrap_err().detail;
    assert!(detail.contains("unpacks to more") || detail.contains("is damaged"), "{detail}");
}

#[test]
fn a_stray_cell_in_the_far_corner_costs_nothing() {
    let book = workbook(&table(&[&["SKU", "Stock"], &["a", "1"]]), |sheet| {
        sheet.write(1_048_575, 16_383, "oops").unwrap();
    });
    assert_eq!(assert_reads(book, "a=1").notes, ["row 1048576: skipped, for having no SKU"]);
}
