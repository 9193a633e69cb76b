//! Any XML in a valid archive, since a mutated archive fails its checksums.
//!
//! The input may begin with a line of settings. Each further line is the content of one of `PARTS`.

#![no_main]

use std::io::{Cursor, Write};

use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target};
use stockgate_fuzz::stock_file;
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

const RELATIONS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
/// The files of a workbook: a path, the outer tags, and the content to use if the input has no line
/// for it.
const PARTS: [(&str, &[&str], &str); 5] = [
    ("xl/1.xml", &["worksheet", "sheetData"], ""),
    ("xl/sharedStrings.xml", &["sst"], ""),
    ("xl/styles.xml", &["styleSheet"], ""),
    ("xl/workbook.xml", &["workbook", "sheets"], r#"<sheet name="Stock" r:id="1"/>"#),
    ("xl/2.xml", &["worksheet", "sheetData"], ""),
];

fn workbook(input: &[u8]) -> std::io::Result<Vec<u8>> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    for (path, kind, targets) in [
        ("_rels/.rels", "officeDocument", &["xl/workbook.xml"][..]),
        ("xl/_rels/workbook.xml.rels", "worksheet", &["1.xml", "2.xml"]),
    ] {
        zip.start_file(path, stored)?;
        write!(zip, "<Relationships>")?;
        for (id, to) in (1..).zip(targets) {
            write!(zip, r#"<Relationship Id="{id}" Type="{RELATIONS}/{kind}" Target="{to}"/>"#)?;
        }
        write!(zip, "</Relationships>")?;
    }
    let mut lines = input.split(|&byte| byte == b'\n').filter(|line| !line.is_empty());
    for (path, tags, default) in PARTS {
        zip.start_file(path, stored)?;
        tags.iter().try_for_each(|tag| write!(zip, r#"<{tag} xmlns:r="{RELATIONS}">"#))?;
        zip.write_all(lines.next().unwrap_or(default.as_bytes()))?;
        tags.iter().rev().try_for_each(|tag| write!(zip, "</{tag}>"))?;
    }
    Ok(zip.finish()?.into_inner())
}

fuzz_target!(|input: &[u8]| -> Corpus {
    let (settings, parts) = stock_file::settings_and_rest(input);
    stock_file::check(&workbook(parts).unwrap(), &settings)
});

fuzz_mutator!(|input: &mut [u8], size: usize, max_size: usize, seed: u32| {
    stockgate_fuzz::mutate(input, size, max_size, seed)
});
