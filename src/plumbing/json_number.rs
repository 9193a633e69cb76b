//! Whole numbers in JSON, which may be longer than any integer type.

/// The digits of a JSON value that is a whole number. `2.0` is whole. PHP's `1.0e+25` is not, since
/// its digits are lost.
pub fn whole_number(json: &str) -> Option<&str> {
    let whole = json.strip_suffix(".0").unwrap_or(json);
    whole.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-').then_some(whole)
}
