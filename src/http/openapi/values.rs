//! The schemas of the values that have readers or writers of their own.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Value, json};

use crate::{
    domain::{BuyerId, Change, MAX_NAME_CHARS, MAX_SALE_ID_CHARS, OrderId, Sku, Status},
    http::{
        fields::{List, Moment, Notes, Text, Whole},
        query::Switch,
        views::Time,
    },
};

macro_rules! schemas {
    ($([$($generics:tt)*] $type:ty: |$generator:pat_param| $schema:expr;)+) => {$(
        impl<$($generics)*> JsonSchema for $type {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                std::any::type_name::<Self>().into()
            }

            fn json_schema($generator: &mut SchemaGenerator) -> Schema {
                $schema.try_into().expect("it is an object")
            }
        }
    )+};
}

schemas! {
    [] Text<BuyerId>: |_| or_integer(name());
    [] Text<OrderId>: |_| or_integer(name());
    [] Text<Sku>: |_| or_integer(name());
    [] Text<String>: |_| or_integer(json!({}));
    [] Text<Status>: |_| json!({"type": "string", "enum": Status::ALL.map(Status::as_str)});
    [const MIN: i64, const MAX: i64] Whole<MIN, MAX>: |_| {
        json!({"type": ["integer", "string"], "minimum": MIN, "maximum": MAX, "pattern": "^[+-]?[0-9]+$"})
    };
    [] Switch: |_| json!({"type": "boolean"});
    [] Moment: |_| time();
    [] Time: |_| time();
    [] Notes: |_| {
        json!({"type": ["object", "array"], "maxItems": 0, "description": "The shop's own, up to 1 KiB"})
    };
    [T: JsonSchema] Change<T>: |generator| Option::<T>::json_schema(generator).to_value();
    [T: JsonSchema] List<T>: |generator| {
        json!({"type": "array", "minItems": 1, "items": generator.subschema_for::<T>()})
    };
}

pub(super) fn sale_id() -> Value {
    json!({"type": "string", "pattern": "^[A-Za-z0-9][A-Za-z0-9._-]*$", "maxLength": MAX_SALE_ID_CHARS, "examples": ["first-drop"]})
}

pub(super) fn name() -> Value {
    json!({"type": "string", "minLength": 1, "maxLength": MAX_NAME_CHARS})
}

/// A body with no fields, as PHP may send it.
pub(super) fn nothing() -> Value {
    json!({"type": ["null", "array"], "maxItems": 0})
}

/// In a query everything is text, so a value's other spellings mean nothing there.
pub(super) fn as_parameter(mut schema: Value) -> Value {
    let fields = schema.as_object_mut().expect("it is an object");
    if let Some(Value::Array(types)) = fields.get("type") {
        fields["type"] = types[0].clone();
    }
    if let Some(Value::Array(choices)) = fields.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
    fields.remove("pattern");
    schema
}

fn time() -> Value {
    json!({"type": "string", "format": "date-time"})
}

fn or_integer(mut schema: Value) -> Value {
    schema["type"] = json!(["string", "integer"]);
    schema
}
