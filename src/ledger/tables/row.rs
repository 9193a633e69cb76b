//! Reads a row's columns from left to right.

use std::{fmt::Display, str::FromStr};

use jiff::{Timestamp, civil, tz::Offset};

use crate::ledger::fault::{Fault, Result};

/// A value as a driver gives it. MySQL gives numbers and times as text.
pub enum Column<'a> {
    Null,
    Int(i64),
    Bytes(&'a [u8]),
}

/// A driver's row.
pub trait Columns {
    fn column(&self, at: usize) -> Column<'_>;
}

pub struct Row<'a> {
    columns: &'a dyn Columns,
    next: usize,
}

impl<'a> Row<'a> {
    pub fn new(columns: &'a dyn Columns) -> Self {
        Self { columns, next: 0 }
    }

    pub fn column(&mut self) -> Column<'a> {
        self.next += 1;
        self.columns.column(self.next - 1)
    }

    pub fn optional_str(&mut self) -> Result<Option<&'a str>> {
        match self.column() {
            Column::Null => Ok(None),
            Column::Int(_) => Err(Fault::damaged("a text is a number")),
            Column::Bytes(bytes) => str::from_utf8(bytes).map(Some).map_err(Fault::damaged),
        }
    }

    pub fn optional_int(&mut self) -> Result<Option<i64>> {
        match self.column() {
            Column::Null => Ok(None),
            Column::Int(number) => Ok(Some(number)),
            Column::Bytes(text) => parse(text).map(Some),
        }
    }

    /// SQLite keeps a time as microseconds since 1970, and MySQL as a DATETIME in UTC.
    pub fn optional_time(&mut self) -> Result<Option<Timestamp>> {
        let time = match self.column() {
            Column::Null => return Ok(None),
            Column::Int(microseconds) => Timestamp::from_microsecond(microseconds),
            Column::Bytes(text) => Offset::UTC.to_timestamp(parse::<civil::DateTime>(text)?),
        };
        time.map(Some).map_err(Fault::damaged)
    }

    pub fn text<T: FromStr<Err: Display>>(&mut self) -> Result<T> {
        required(self.optional_str()?)?.parse().map_err(Fault::damaged)
    }

    pub fn int(&mut self) -> Result<i64> {
        required(self.optional_int()?)
    }

    pub fn time(&mut self) -> Result<Timestamp> {
        required(self.optional_time()?)
    }
}

pub(super) fn required<T>(value: Option<T>) -> Result<T> {
    value.ok_or_else(|| Fault::damaged("a value is NULL"))
}

fn parse<T: FromStr<Err: Display>>(text: &[u8]) -> Result<T> {
    str::from_utf8(text).map_err(Fault::damaged)?.parse().map_err(Fault::damaged)
}
