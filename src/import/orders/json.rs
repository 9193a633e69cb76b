//! Orders as JSON: one after another, in an array, or in the `orders` of an object.

use serde::Deserialize;
use serde_json::{Deserializer, value::RawValue};

use super::{
    OrderFile, Settings, at_line,
    record::{Record, Text},
    times::TimeFormat,
};
use crate::{
    domain::SaleId,
    import::{BadFile, fault::quoted},
};

/// The values stay raw, so that a long number keeps its digits. A shop's other fields are ignored.
#[derive(Deserialize)]
struct Fields<'a> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    sale: Option<&'a RawValue>,
    buyer: Option<&'a RawValue>,
    items: Option<&'a RawValue>,
    status: Option<&'a RawValue>,
    reason: Option<&'a RawValue>,
    metadata: Option<&'a RawValue>,
    created_at: Option<&'a RawValue>,
    updated_at: Option<&'a RawValue>,
    expires_at: Option<&'a RawValue>,
    orders: Option<&'a RawValue>,
}

type LineFields<'a> = indexmap::IndexMap<String, &'a RawValue>;

struct Reader<'a> {
    /// The text after the start of the last order, and that order's line.
    rest: &'a str,
    line: usize,
    sale: Option<&'a SaleId>,
    format: TimeFormat<'a>,
    file: &'a mut OrderFile,
}

pub(super) fn read(text: &str, settings: &Settings, file: &mut OrderFile) -> Result<(), BadFile> {
    let format = TimeFormat { zone: settings.time_zone.as_ref(), date_order: settings.date_order };
    let mut reader = Reader { rest: text, line: 1, sale: settings.sale.as_ref(), format, file };
    let mut values = Deserializer::from_str(text).into_iter::<&RawValue>();
    loop {
        let next = text[values.byte_offset()..].trim_start();
        match values.next() {
            Some(Ok(value)) => reader.read_outer(value)?,
            // serde's own line can be a later one, as when this line is cut short.
            Some(Err(error)) => {
                return Err(at_line(
                    reader.line_of(next),
                    format!("this is not valid JSON: {error}"),
                ));
            }
            None => return Ok(()),
        }
    }
}

impl<'a> Reader<'a> {
    fn read_outer(&mut self, value: &'a RawValue) -> Result<(), BadFile> {
        let line = self.line_of(value.get());
        let list = if value.get().starts_with('[') {
            value
        } else {
            match fields_of(value).map_err(|cause| at_line(line, cause))? {
                Fields { id: None, orders: Some(list), .. } => list,
                fields => return self.add(line, &fields),
            }
        };
        let orders: Vec<&RawValue> = serde_json::from_str(list.get())
            .map_err(|_| at_line(line, "orders must be an array"))?;
        orders.into_iter().try_for_each(|order| {
            let line = self.line_of(order.get());
            self.add(line, &fields_of(order).map_err(|cause| at_line(line, cause))?)
        })
    }

    fn add(&mut self, line: usize, fields: &Fields<'_>) -> Result<(), BadFile> {
        self.check_sale(fields).map_err(|cause| at_line(line, cause))?;
        let order = fields.record(line).and_then(|record| record.check(&self.format, self.file));
        self.file.orders.extend(order.map_err(|cause| at_line(line, cause))?);
        Ok(())
    }

    /// Two sales may have the same SKUs, so the server would take the other sale's orders.
    fn check_sale(&self, fields: &Fields<'_>) -> Result<(), String> {
        let named = fields.sale.and_then(|json| serde_json::from_str::<String>(json.get()).ok());
        match named.zip(self.sale) {
            Some((named, sale)) if named != sale.as_str() => Err(format!(
                "this order is of the sale {}; leave it out, or remove its `sale` to give it to {sale}",
                quoted(&named)
            )),
            _ => Ok(()),
        }
    }

    /// `part` is a slice of the text, and starts no earlier than the last one did.
    fn line_of(&mut self, part: &str) -> usize {
        let (passed, rest) = self.rest.split_at(part.as_ptr().addr() - self.rest.as_ptr().addr());
        self.line += passed.matches(['\r', '\n']).count() - passed.matches("\r\n").count();
        self.rest = rest;
        self.line
    }
}

fn fields_of(value: &RawValue) -> Result<Fields<'_>, String> {
    if !value.get().starts_with('{') {
        return Err(format!("{} is not an order, which is a JSON object", quoted(value.get())));
    }
    serde_json::from_str(value.get()).map_err(|error| {
        let position = format!(" at line {} column {}", error.line(), error.column());
        error.to_string().trim_end_matches(&position).to_owned()
    })
}

impl Fields<'_> {
    fn record(&self, line: usize) -> Result<Record<'_>, String> {
        let items: Vec<LineFields<'_>> = (self.items)
            .map_or(Ok(Vec::new()), |items| serde_json::from_str(items.get()))
            .map_err(|_| r#"items must be an array such as [{"sku": "a", "quantity": 1}]"#)?;
        Ok(Record {
            line,
            id: text("id", self.id)?,
            buyer: text("buyer", self.buyer)?,
            items: items.iter().map(item).collect::<Result<_, _>>()?,
            status: text("status", self.status)?,
            // A shop may have a `reason` of its own, of any type.
            reason: text("reason", self.reason).unwrap_or_default(),
            metadata: self.metadata.map(|json| json.get().into()),
            created_at: text("created_at", self.created_at)?,
            updated_at: text("updated_at", self.updated_at)?,
            expires_at: text("expires_at", self.expires_at)?,
        })
    }
}

fn item<'a>(fields: &LineFields<'a>) -> Result<(Text<'a>, Text<'a>), String> {
    let given = |name| fields.get(name).copied().filter(|value| value.get() != "null");
    let other = fields.keys().find(|name| !["sku", "quantity"].contains(&name.as_str()));
    let quantity = match (given("quantity"), other) {
        (None, None) => Some("1".into()),
        // The other field may be the quantity, such as `qty`.
        (None, Some(name)) => return Err(format!("an item has {} and no quantity", quoted(name))),
        (quantity, _) => text("quantity", quantity)?,
    };
    Ok((text("sku", given("sku"))?, quantity))
}

/// The text of a string, or the digits of a whole number, as the API reads them.
fn text<'a>(name: &str, value: Option<&'a RawValue>) -> Result<Text<'a>, String> {
    let Some(json) = value.map(RawValue::get) else { return Ok(None) };
    if let Some(whole) = crate::plumbing::whole_number(json) {
        return Ok(Some(whole.into()));
    }
    let text: String = serde_json::from_str(json).map_err(|_| {
        format!("{name} {} must be a string, or a whole number with all its digits", quoted(json))
    })?;
    Ok((!text.is_empty()).then(|| text.into()))
}
