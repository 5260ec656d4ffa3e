//! A YAML scalar as JSON text, by YAML 1.2's core schema.

use serde_json::Number;

pub(super) fn is_null(text: &str) -> bool {
    matches!(text, "" | "~" | "null" | "Null" | "NULL")
}

/// For a scalar without quotes, whose text decides its type.
pub(super) fn write_plain(text: &str, json: &mut Vec<u8>) {
    match text {
        "true" | "True" | "TRUE" => json.extend_from_slice(b"true"),
        "false" | "False" | "FALSE" => json.extend_from_slice(b"false"),
        _ if is_null(text) => json.extend_from_slice(b"null"),
        _ => match number(text) {
            Some(number) => write(&number, json),
            None => write(text, json),
        },
    }
}

pub(super) fn write_string(text: &str, json: &mut Vec<u8>) {
    write(text, json);
}

fn write(value: &(impl serde::Serialize + ?Sized), json: &mut Vec<u8>) {
    // Neither a string nor a number can fail to serialize, nor a `Vec` to take it.
    let _ = serde_json::to_writer(json, value);
}

/// What JSON has no number for, such as `.inf`, stays a string.
fn number(text: &str) -> Option<Number> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    if !unsigned.starts_with(|first: char| first.is_ascii_digit() || first == '.') {
        return None;
    }
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let integer = magnitude(unsigned).and_then(|magnitude| Number::from_i128(sign * magnitude));
    integer.or_else(|| Number::from_f64(text.parse().ok()?))
}

/// Single underscores may part the digits.
fn magnitude(text: &str) -> Option<i128> {
    let (radix, digits) = match text.as_bytes() {
        [b'0', b'x', ..] => (16, &text[2..]),
        [b'0', b'o', ..] => (8, &text[2..]),
        [b'0', b'b', ..] => (2, &text[2..]),
        [b'0', _, ..] => return None,
        _ => (10, text),
    };
    if digits.split('_').any(str::is_empty) {
        return None;
    }
    let mut digits = digits.chars().filter(|digit| *digit != '_');
    digits.try_fold(0_i128, |number, digit| {
        let digit = digit.to_digit(radix)?;
        number.checked_mul(radix.into())?.checked_add(digit.into())
    })
}
