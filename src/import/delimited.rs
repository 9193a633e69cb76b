//! CSV and other delimited text, in any encoding.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use csv::{ReaderBuilder, StringRecord};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::{
    BadFile, Setting, Settings, StockFile,
    count::Commas,
    fault::quoted,
    header::{Header, SKU, STOCK},
    items,
    row::{Cell, Row, Rows, trimmed},
    stray_quotes::{LINE_ENDS, Shape, is_padded},
};

pub(super) const SEPARATORS: [u8; 4] = *b"|\t;,";
const USUAL_ENCODINGS: [&str; 10] = [
    "UTF-8",
    "GBK",
    "Big5",
    "Shift_JIS",
    "EUC-KR",
    "windows-1252",
    "windows-1251",
    "windows-1250",
    "UTF-16LE",
    "UTF-16BE",
];
/// The detector is slow, so it reads only this many bytes, from the first that is not ASCII.
const SAMPLE_BYTES: usize = 256 * 1024;
/// As many columns as a spreadsheet has.
const MAX_COLUMNS: usize = 16_384;

pub(super) fn read(bytes: &[u8], settings: &Settings) -> Result<StockFile, BadFile> {
    let (text, encoding) = decode(bytes, settings.encoding.as_deref(), "neither xlsx nor text")?;
    // Pick the separator that gives the best header. Titles and descriptions would mislead a simple
    // count.
    let fit = |&separator: &u8| {
        Header::find(&mut rows(&text, separator, None), settings).ok().map(|header| header.fit())
    };
    let separator = SEPARATORS.into_iter().max_by_key(fit).expect("there are some");
    let (text, is_padded) = without_padding(&text, separator);

    let header = Header::find(&mut rows(&text, separator, None), settings)?;
    let shape = Shape {
        separator: separator.into(),
        is_padded,
        fields: header.fields,
        sku_column: header.column(&SKU, settings.sku_column.as_deref())?.at,
        stock_column: header.column(&STOCK, settings.stock_column.as_deref())?.at,
    };
    // Read from the top again, because the header may have a stray quote too.
    let rows = rows(&text, separator, Some(shape))
        .skip_while(|row| row.as_ref().is_ok_and(|row| row.number <= header.row));
    let commas = if separator == b',' { Commas::Thousands } else { Commas::MayBeDecimal };
    let mut file = items::read(&header, rows, commas, settings)?;
    if is_guessed(encoding, settings.encoding.as_deref()) {
        file.notes.push(format!("the encoding, {}, is a guess; check the text", encoding.name()));
    }
    Ok(StockFile { encoding: Some(encoding.name().into()), ..file })
}

/// `not_text` says what a file is if it cannot be decoded.
pub(super) fn decode<'a>(
    bytes: &'a [u8],
    given: Option<&str>,
    not_text: &str,
) -> Result<(Cow<'a, str>, &'static Encoding), BadFile> {
    let refuse = |detail: String| {
        BadFile::new(detail).with_remedy(Setting::Encoding, USUAL_ENCODINGS.map(Into::into).into())
    };
    let label = given.unwrap_or_else(|| guess(bytes).name());
    let encoding = Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or_else(|| refuse(format!("{} is not a known encoding", quoted(label))))?;
    let (text, encoding, is_garbled) = encoding.decode(bytes);
    if is_garbled || text.lines().next().is_some_and(|first| first.contains('\0')) {
        return Err(refuse(format!("the file is {not_text} in {}", encoding.name())));
    }
    Ok((text, encoding))
}

pub(super) fn is_guessed(encoding: &'static Encoding, given: Option<&str>) -> bool {
    given.is_none() && ![UTF_8, UTF_16LE, UTF_16BE].contains(&encoding)
}

/// Guesses the encoding, which a byte-order mark overrules. A stock file has few words, and the
/// detector often takes them for Korean or Japanese. So if the bytes come in pairs, as in GBK, it
/// is told to expect Chinese.
fn guess(bytes: &[u8]) -> &'static Encoding {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    let sample = bytes.len().min(Encoding::ascii_valid_up_to(bytes) + SAMPLE_BYTES);
    detector.feed(&bytes[..sample], sample == bytes.len());
    let has_pairs = bytes.split(u8::is_ascii).all(|word| word.len() % 2 == 0);
    detector.guess(has_pairs.then_some(b"cn"), Utf8Detection::Allow)
}

/// Some files have a space after every separator. This removes such spaces before quotes, so that
/// the quotes open their cells. Also returns whether the file is padded.
pub(super) fn without_padding(text: &str, separator: u8) -> (Cow<'_, str>, bool) {
    let separator = char::from(separator);
    let first = text.split(LINE_ENDS).find(|line| line.contains(separator));
    if first.is_some_and(|line| is_padded(line, separator)) {
        (text.replace(&format!("{separator} \""), &format!("{separator}\"")).into(), true)
    } else {
        (text.into(), false)
    }
}

pub(super) fn rows(text: &str, separator: u8, shape: Option<Shape>) -> impl Rows<'static> {
    let mut reader = ReaderBuilder::new();
    reader.has_headers(false).flexible(true).delimiter(separator);
    let (mut reader, mut record) = (reader.from_reader(text.as_bytes()), StringRecord::new());
    let (mut number, mut read_to) = (1, 0);
    let all = std::iter::from_fn(move || {
        reader.read_record(&mut record).expect("it is text in memory").then_some(())?;
        let end = usize::try_from(reader.position().byte()).expect("it is in memory");
        // The reader skips empty lines, but a spreadsheet counts them in its row numbers.
        let with_gap = text[read_to..end].trim_end_matches(LINE_ENDS);
        let source = with_gap.trim_start_matches(LINE_ENDS);
        let gap = &with_gap[..with_gap.len() - source.len()];
        number += gap.len() - gap.matches("\r\n").count();
        read_to += with_gap.len();
        Some(row(number.try_into().expect("a file has fewer bytes"), &record, source, shape))
    });
    all.filter(|row| !row.as_ref().is_ok_and(|row| row.cells.is_empty()))
}

fn row(
    number: u32,
    record: &StringRecord,
    source: &str,
    shape: Option<Shape>,
) -> Result<Row<'static>, BadFile> {
    if record.len() > MAX_COLUMNS {
        return Err(BadFile::new(format!("row {number} has more than {MAX_COLUMNS} cells")));
    }
    if !are_quotes_closed(record, source) {
        return Err(BadFile::new(format!("row {number} opens a quote (\") and does not close it")));
    }
    shape.map_or(Ok(()), |shape| shape.check(number, record))?;
    let filled = record.iter().enumerate().filter(|(_, text)| !trimmed(text).is_empty());
    let cells = filled.map(|(column, text)| (column, Cell::Text(text.to_owned().into())));
    Ok(Row { number, cells: cells.collect(), fields: record.len() })
}

/// Detects a stray quote, after which the reader takes all later rows for one cell. A real
/// multi-line cell has both its quotes in the source.
fn are_quotes_closed(record: &StringRecord, source: &str) -> bool {
    let mut long_cells = record.iter().filter(|cell| cell.contains(LINE_ENDS));
    let rest = long_cells.try_fold(source, |rest, cell| {
        Some(rest.split_once(&format!("\"{}\"", cell.replace('"', "\"\"")))?.1)
    });
    rest.is_some()
}
