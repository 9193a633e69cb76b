//! The values of requests, as PHP sends them: numbers and strings for each other, `[]` for `{}`.

use std::{fmt, marker::PhantomData, str::FromStr};

use jiff::Timestamp;
use serde::{
    Deserialize, Deserializer,
    de::{self, Error, IgnoredAny, value::MapAccessDeserializer, value::MapDeserializer},
};
use serde_json::{Map, Value};

use crate::domain::{Invalid, Metadata, Units};

/// A string or a whole number, read as text.
pub(super) struct Text<T>(pub T);

impl<'de, T: FromStr<Err: fmt::Display>> Deserialize<'de> for Text<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(from)?;
        let text = match &value {
            Value::String(text) => text,
            // PHP turns a long number into 1.0e+25, and its digits are lost by then.
            Value::Number(number) if !number.as_str().contains(['.', 'e', 'E']) => number.as_str(),
            _ => return Err(D::Error::custom("must be a string or a whole number")),
        };
        text.parse().map(Self).map_err(D::Error::custom)
    }
}

/// A whole number within bounds, also as `"2"` or `2.0`.
#[derive(Clone, Copy)]
pub(super) struct Whole<const MIN: i64, const MAX: i64>(pub i64);

pub(super) type Stock = Whole<0, { Units::MAX.0 }>;
pub(super) type Quantity = Whole<1, { Units::MAX.0 }>;

impl<const MIN: i64, const MAX: i64> Whole<MIN, MAX> {
    pub fn units(self) -> Units {
        Units(self.0)
    }
}

impl<'de, const MIN: i64, const MAX: i64> Deserialize<'de> for Whole<MIN, MAX> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(from)?;
        let digits = match &value {
            // No decimals here: to half the world, "1.000" is a thousand.
            Value::String(text) => text,
            Value::Number(number) => number.as_str().strip_suffix(".0").unwrap_or(number.as_str()),
            _ => "",
        };
        match digits.parse() {
            Ok(number) if (MIN..=MAX).contains(&number) => Ok(Self(number)),
            _ => Err(D::Error::custom(format_args!("must be a whole number from {MIN} to {MAX}"))),
        }
    }
}

/// An RFC 3339 time, cut to the microseconds that a ledger keeps.
pub(super) struct Moment(pub Timestamp);

impl FromStr for Moment {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let time = text.parse::<Timestamp>().map_err(|cause| {
            let example = "2027-01-01T10:00:00+08:00";
            Invalid(format!("must be an RFC 3339 time with an offset, such as {example} ({cause})"))
        })?;
        match Timestamp::from_microsecond(time.as_microsecond()) {
            Ok(time) if time >= Timestamp::UNIX_EPOCH => Ok(Self(time)),
            _ => Err(Invalid("must be in the years 1970 to 9999".into())),
        }
    }
}

pub(super) struct Notes(pub Metadata);

impl<'de> Deserialize<'de> for Notes {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let Object(fields) = Object::<Map<_, _>>::deserialize(from)?;
        Metadata::new(fields).map(Self).map_err(D::Error::custom)
    }
}

/// An object, or `[]` for an empty one. Left to itself, serde would fill a struct from any array.
pub(super) struct Object<T>(pub T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Object<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        // Asking for any value would hand over a decimal number in the guise of a map.
        from.deserialize_struct("", &[], ObjectVisitor(PhantomData)).map(Self)
    }
}

struct ObjectVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> de::Visitor<'de> for ObjectVisitor<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: de::MapAccess<'de>>(self, fields: A) -> Result<T, A::Error> {
        T::deserialize(MapAccessDeserializer::new(fields))
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut list: A) -> Result<T, A::Error> {
        match list.next_element::<IgnoredAny>()? {
            Some(_) => Err(A::Error::invalid_type(de::Unexpected::Seq, &self)),
            None => T::deserialize(MapDeserializer::new(std::iter::empty::<((), ())>())),
        }
    }
}
