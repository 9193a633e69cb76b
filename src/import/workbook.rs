//! Reads xlsx cell by cell, because a sheet may claim to have billions of cells.

use std::{
    fmt::Display,
    io::{self, Cursor, Read},
};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};
use zip::ZipArchive;

use super::{
    BadFile, Setting, Settings, StockFile,
    count::Commas,
    fault::{listed, quoted},
    header::{Fit, Header},
    items,
    row::{Cell, Row, Rows, trimmed},
};

const MAX_UNPACKED_MIB: u64 = 128;
const MAX_SHEETS: usize = 100;

type Book<'a> = Xlsx<Cursor<&'a [u8]>>;

pub(super) fn read(bytes: &[u8], settings: &Settings) -> Result<StockFile, BadFile> {
    check_unpacked_size(bytes)?;
    let mut book = Xlsx::new(Cursor::new(bytes)).map_err(damaged)?;
    let sheet = choose_sheet(&mut book, settings)?;
    let has_others = book.sheets_metadata().len() > 1;
    let mut rows = rows(&mut book, &sheet)?;
    let file = Header::find(&mut rows, settings)
        .and_then(|header| items::read(&header, rows, Commas::MayBeDecimal, settings));
    let place =
        if has_others { format!("in the sheet {}, ", quoted(&sheet)) } else { String::new() };
    let file = file.map_err(|bad| BadFile { detail: place + &bad.detail, ..bad })?;
    Ok(StockFile { sheet: Some(sheet), ..file })
}

/// Unpacks the archive to measure it, because the sizes that it states may be false.
fn check_unpacked_size(bytes: &[u8]) -> Result<(), BadFile> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    let mut room = MAX_UNPACKED_MIB << 20;
    for at in 0..archive.len() {
        let mut part = archive.by_index(at).map_err(damaged)?.take(room + 1);
        let size = io::copy(&mut part, &mut io::sink()).map_err(damaged)?;
        room = room.checked_sub(size).ok_or_else(|| {
            BadFile::new(format!("the workbook unpacks to more than {MAX_UNPACKED_MIB} MiB"))
        })?;
    }
    Ok(())
}

fn choose_sheet(book: &mut Book<'_>, settings: &Settings) -> Result<String, BadFile> {
    let shown = book.sheets_metadata().iter().filter(|sheet| {
        sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible
    });
    let names: Vec<_> = shown.map(|sheet| sheet.name.clone()).collect();
    let refuse = |detail: String, names: Vec<String>| {
        BadFile::new(format!("{detail} {}", listed(&names))).with_remedy(Setting::Sheet, names)
    };
    if let Some(wanted) = &settings.sheet {
        let found = names.iter().find(|name| name.to_lowercase() == wanted.to_lowercase()).cloned();
        return found
            .ok_or_else(|| refuse(format!("no sheet is {}; there are", quoted(wanted)), names));
    }
    if names.len() > MAX_SHEETS {
        return Err(refuse(format!("the workbook has more than {MAX_SHEETS} sheets:"), names));
    }
    let mut fits = Vec::new();
    for name in names {
        let header = Header::find(&mut rows(book, &name)?, settings);
        fits.push((header.ok().map(|header| header.fit()), name));
    }
    let tables = fits.iter().filter(|(fit, _)| fit.is_some_and(Fit::is_whole));
    let tables: Vec<_> = tables.map(|(_, name)| name.clone()).collect();
    if tables.len() > 1 {
        return Err(refuse("more than one sheet has stock:".into(), tables));
    }
    let best = fits.into_iter().rev().max_by_key(|(fit, _)| *fit);
    best.map(|(_, name)| name).ok_or_else(|| damaged("it shows no sheet"))
}

fn rows<'a>(book: &'a mut Book<'_>, sheet: &str) -> Result<impl Rows<'a>, BadFile> {
    let mut reader = book.worksheet_cells_reader(sheet).map_err(damaged)?;
    let (mut row, mut has_ended) = (Row::default(), false);
    let mut next_row = move || {
        while !has_ended
            && let Some((found, style)) = reader.next_cell_with_style_id().map_err(damaged)?
        {
            let format =
                || Some(reader.styles().get(style)?.number_format.as_ref()?.format_code.clone());
            let Some(cell) = cell(found.get_value(), format) else { continue };
            let (at, column) = found.get_position();
            let (number, cell) = (at.saturating_add(1), (column as usize, cell));
            if number == row.number {
                row.cells.push(cell);
                continue;
            }
            let done = std::mem::replace(&mut row, Row { number, cells: vec![cell], fields: 0 });
            if !done.cells.is_empty() {
                return Ok(Some(done));
            }
        }
        has_ended = true;
        Ok(Some(std::mem::take(&mut row)).filter(|last| !last.cells.is_empty()))
    };
    Ok(std::iter::from_fn(move || next_row().transpose()))
}

fn cell<'a>(value: &DataRef<'a>, format: impl FnOnce() -> Option<String>) -> Option<Cell<'a>> {
    let text = match value {
        DataRef::Empty => return None,
        DataRef::Float(number) => return Some(Cell::Number(*number, format().unwrap_or_default())),
        DataRef::DateTime(_) | DataRef::DateTimeIso(_) | DataRef::DurationIso(_) => {
            return Some(Cell::Date);
        }
        DataRef::SharedString(text) => (*text).into(),
        DataRef::String(text) => text.clone().into(),
        DataRef::Int(number) => number.to_string().into(),
        DataRef::Bool(truth) => if *truth { "TRUE" } else { "FALSE" }.into(),
        DataRef::Error(error) => error.to_string().into(),
    };
    Some(text).filter(|text: &std::borrow::Cow<'_, str>| !trimmed(text).is_empty()).map(Cell::Text)
}

fn damaged(cause: impl Display) -> BadFile {
    let cause = quoted(&cause.to_string());
    BadFile::new(format!(
        "the file is not an xlsx workbook, or is damaged ({cause}); save it again as xlsx or CSV"
    ))
}
