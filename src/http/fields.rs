//! The values of requests, as PHP sends them: numbers and strings for each other, `[]` for `{}`.

use std::{borrow::Cow, fmt, marker::PhantomData, str::FromStr};

use jiff::Timestamp;
use serde::{
    Deserialize, Deserializer,
    de::{self, Error, IgnoredAny, value::MapAccessDeserializer, value::MapDeserializer},
};
use serde_json::value::RawValue;

use crate::{
    domain::{Change, Metadata, Units, as_stored},
    plumbing::whole_number,
};

/// A string or a whole number, read as text.
pub(super) struct Text<T>(pub T);

impl<'de, T: FromStr<Err: fmt::Display>> Deserialize<'de> for Text<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let text =
            scalar(from)?.ok_or_else(|| D::Error::custom("must be a string or a whole number"))?;
        text.parse().map(Self).map_err(D::Error::custom)
    }
}

/// A whole number within bounds, which may be sent as `"2"`. `"1.000"` is refused: in many
/// countries it is 1000.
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
        match scalar(from)?.and_then(|digits| digits.parse().ok()) {
            Some(number) if (MIN..=MAX).contains(&number) => Ok(Self(number)),
            _ => Err(D::Error::custom(format_args!("must be a whole number from {MIN} to {MAX}"))),
        }
    }
}

/// The text of a string, or the digits of a whole number, however long.
fn scalar<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Cow<'de, str>>, D::Error> {
    let json = <&RawValue>::deserialize(from)?.get();
    if let Some(quoted) = json.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        return Ok(Some(if quoted.contains('\\') {
            serde_json::from_str::<String>(json).map_err(D::Error::custom)?.into()
        } else {
            quoted.into()
        }));
    }
    Ok(whole_number(json).map(Cow::from))
}

/// serde calls this only for a field that is present, so the field needs `#[serde(default)]`.
impl<'de, T: Deserialize<'de>> Deserialize<'de> for Change<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Option::deserialize(from).map(Self::from)
    }
}

/// An RFC 3339 time.
#[derive(Clone, Copy)]
pub(super) struct Moment(pub Timestamp);

impl<'de> Deserialize<'de> for Moment {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let time = scalar(from)?.and_then(|text| as_stored(text.parse().ok()?));
        time.map(Self).ok_or_else(|| {
            D::Error::custom(
                "must be an RFC 3339 time with an offset, such as \"2027-01-01T10:00:00+08:00\", \
                 from 1970 to 9999-12-30; or null, for none",
            )
        })
    }
}

pub(super) struct Notes(pub Metadata);

impl<'de> Deserialize<'de> for Notes {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let Object(fields) = Object::deserialize(from)?;
        Metadata::new(fields).map(Self).map_err(D::Error::custom)
    }
}

/// An object, or `[]` for an empty one. Left to itself, serde would fill a struct from any array.
pub(super) struct Object<T>(pub T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Object<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(ObjectVisitor(PhantomData)).map(Self)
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

/// An array of objects.
pub(super) struct List<T>(pub Vec<T>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_seq(Self(Vec::new()))
    }
}

impl<'de, T: Deserialize<'de>> de::Visitor<'de> for List<T> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array (PHP sends one with gaps as an object: use array_values)")
    }

    fn visit_seq<A: de::SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some(Object(entry)) = list.next_element()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}
