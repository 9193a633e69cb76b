//! The names that shops choose. They compare exactly, byte for byte.

use std::{fmt, str::FromStr, sync::Arc};

use super::Invalid;

pub const MAX_NAME_CHARS: usize = 128;
pub const MAX_SALE_ID_CHARS: usize = 64;

macro_rules! name {
    ($name:ident, $check:ident) => {
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(Arc<str>);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $name {
            type Err = Invalid;

            fn from_str(text: &str) -> Result<Self, Invalid> {
                $check(text)?;
                Ok(Self(text.into()))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    };
}

name!(SaleId, check_sale_id);
name!(BuyerId, check_name);
name!(OrderId, check_name);
name!(Sku, check_name);

impl OrderId {
    /// Checks a new id. An order with such an id could be placed and paid for, but never confirmed.
    pub fn check_fits_a_path(&self) -> Result<(), Invalid> {
        let cause = "must not be `.` or `..`, alone or next to slashes, since clients and proxies \
                     remove those from paths";
        let has_dots = self.0.split('/').any(|part| matches!(part, "." | ".."));
        if has_dots { Err(Invalid(cause.into())) } else { Ok(()) }
    }
}

fn check_name(text: &str) -> Result<(), Invalid> {
    if !(1..=MAX_NAME_CHARS).contains(&text.chars().count()) {
        Err(Invalid(format!("must be 1 to {MAX_NAME_CHARS} characters")))
    } else if text.contains(char::is_control) {
        Err(Invalid("must not contain a control character".into()))
    } else if text.trim() != text {
        Err(Invalid("must not start or end with a space".into()))
    } else {
        Ok(())
    }
}

fn check_sale_id(text: &str) -> Result<(), Invalid> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    let starts_well = text.starts_with(|c: char| c.is_ascii_alphanumeric());
    if starts_well && text.len() <= MAX_SALE_ID_CHARS && text.chars().all(allowed) {
        return Ok(());
    }
    Err(Invalid(format!(
        "must be 1 to {MAX_SALE_ID_CHARS} of A-Z a-z 0-9 . _ -, starting with a letter or digit"
    )))
}
