//! Kubernetes quantities, in exact integer arithmetic.

use std::{fmt, ops::Add, str::FromStr};

use serde::{Deserialize, Deserializer, de};

const NANO: i128 = 1_000_000_000;
const BINARY_SUFFIXES: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];

/// A quantity such as `500m` or `64Gi`, held in billionths as Kubernetes holds it.
///
/// It saturates at the range of an `i64` of whole units.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Quantity(i128);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a quantity such as 8, 500m or 64Gi")]
pub struct InvalidQuantity(String);

impl Quantity {
    pub const ZERO: Self = Self(0);
    const MAX_NANOS: i128 = i64::MAX as i128 * NANO;

    fn from_nanos(nanos: i128) -> Self {
        Self(nanos.clamp(-Self::MAX_NANOS, Self::MAX_NANOS))
    }

    pub fn from_units(units: i64) -> Self {
        Self::from_nanos(i128::from(units) * NANO)
    }

    /// Whole units, rounded up.
    pub fn units(self) -> i64 {
        self.rounded_up(NANO)
    }

    /// Thousandths, rounded up.
    pub fn millis(self) -> i64 {
        self.rounded_up(NANO / 1000)
    }

    /// The integer that Kueue and kube-scheduler count: millicores for `cpu`, else whole units.
    pub fn amount_of(self, resource: &str) -> i64 {
        if resource == "cpu" {
            self.millis()
        } else {
            self.units()
        }
    }

    pub fn as_f64(self) -> f64 {
        self.0 as f64 / NANO as f64
    }

    pub fn times(self, factor: Self) -> Self {
        // Split, because the full product of two byte counts in billionths overflows.
        let whole = (self.0 / NANO).saturating_mul(factor.0);
        let fraction = (self.0 % NANO) * factor.0 / NANO;
        Self::from_nanos(whole.saturating_add(fraction))
    }

    fn rounded_up(self, step: i128) -> i64 {
        let steps = self.0.unsigned_abs().div_ceil(step.unsigned_abs());
        i64::try_from(steps).unwrap_or(i64::MAX) * self.0.signum() as i64
    }
}

impl Add for Quantity {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::from_nanos(self.0 + other.0)
    }
}

impl FromStr for Quantity {
    type Err = InvalidQuantity;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        parse(text.trim()).ok_or_else(|| InvalidQuantity(text.chars().take(64).collect()))
    }
}

fn parse(text: &str) -> Option<Quantity> {
    let (sign, text) = match text.strip_prefix('-') {
        Some(rest) => (-1, rest),
        None => (1, text.strip_prefix('+').unwrap_or(text)),
    };
    let (whole, rest) = split_digits(text);
    let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_digits);
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    let (multiplier, exponent) = scale(suffix)?;

    // Digits past what 128 bits hold only matter for rounding up.
    let room = u128::MAX / 100 / multiplier;
    let mut mantissa = 0_u128;
    let mut exponent = exponent + 9 - fraction.len() as i64;
    let mut inexact = false;
    for digit in whole.bytes().chain(fraction.bytes()) {
        if mantissa < room {
            mantissa = mantissa * 10 + u128::from(digit - b'0');
        } else {
            exponent += 1;
            inexact |= digit != b'0';
        }
    }
    let value = mantissa * multiplier + u128::from(inexact);
    let power = 10_u128.saturating_pow(exponent.unsigned_abs().min(64) as u32);
    let nanos = if exponent < 0 {
        value.div_ceil(power)
    } else {
        value.saturating_mul(power)
    };
    Some(Quantity::from_nanos(
        sign * i128::try_from(nanos).unwrap_or(i128::MAX),
    ))
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

/// A suffix as a multiplier and a power of ten.
fn scale(suffix: &str) -> Option<(u128, i64)> {
    if let Some(index) = DECIMAL_SUFFIXES.iter().position(|known| *known == suffix) {
        return Some((1, 3 * index as i64 - 9));
    }
    if let Some(index) = BINARY_SUFFIXES.iter().position(|known| *known == suffix) {
        return Some((1 << (10 * (index + 1)), 0));
    }
    let exponent: i32 = suffix.strip_prefix(['e', 'E'])?.parse().ok()?;
    Some((1, exponent.into()))
}

/// Exactly, though not always in the form in which it was written.
impl serde::Serialize for Quantity {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let (step, suffix) = [(NANO, ""), (NANO / 1000, "m")]
            .into_iter()
            .find(|(step, _)| self.0 % step == 0)
            .unwrap_or((1, "n"));
        to.collect_str(&format_args!("{}{suffix}", self.0 / step))
    }
}

impl<'de> Deserialize<'de> for Quantity {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        struct Visitor;

        impl de::Visitor<'_> for Visitor {
            type Value = Quantity;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a quantity such as 8, 500m or 64Gi")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Quantity, E> {
                text.parse().map_err(E::custom)
            }

            fn visit_i64<E: de::Error>(self, number: i64) -> Result<Quantity, E> {
                Ok(Quantity::from_units(number))
            }

            fn visit_u64<E: de::Error>(self, number: u64) -> Result<Quantity, E> {
                Ok(Quantity::from_nanos(i128::from(number) * NANO))
            }

            // By way of its shortest decimal form, so that 0.1 is exactly 100m.
            fn visit_f64<E: de::Error>(self, number: f64) -> Result<Quantity, E> {
                self.visit_str(&number.to_string())
            }
        }

        from.deserialize_any(Visitor)
    }
}

/// An amount of a resource, displayed as the quantity that a user would write.
#[derive(Clone, Copy)]
pub struct Amount<'a>(pub &'a str, pub i64);

impl fmt::Display for Amount<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(resource, amount) = *self;
        if resource == "cpu" {
            return match amount % 1000 {
                0 => write!(f, "{}", amount / 1000),
                _ => write!(f, "{amount}m"),
            };
        }
        if amount != 0 && counts_bytes(resource) {
            let binary = (1..)
                .zip(BINARY_SUFFIXES)
                .map(|(n, suffix)| (1024_i64.pow(n), suffix));
            let decimal = (1..)
                .zip(&DECIMAL_SUFFIXES[4..])
                .map(|(n, s)| (1000_i64.pow(n), *s));
            let exact = binary
                .chain(decimal)
                .filter(|(unit, _)| amount % unit == 0)
                .max();
            if let Some((unit, suffix)) = exact {
                return write!(f, "{}{suffix}", amount / unit);
            }
        }
        write!(f, "{amount}")
    }
}

impl serde::Serialize for Amount<'_> {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

fn counts_bytes(resource: &str) -> bool {
    matches!(resource, "memory" | "ephemeral-storage") || resource.starts_with("hugepages-")
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn quantity(text: &str) -> Quantity {
        text.parse().unwrap()
    }

    #[test]
    fn parses_every_notation_exactly() {
        for (text, nanos) in [
            ("137999999999n", 137_999_999_999),
            ("500m", NANO / 2),
            (".5", NANO / 2),
            ("+5.", 5 * NANO),
            ("-1k", -1000 * NANO),
            ("1.5Ki", 1536 * NANO),
            ("1e3", 1000 * NANO),
            ("1E-3", NANO / 1000),
            ("1E", 1_000_000_000_000_000_000 * NANO),
            ("0.0000000001", 1),
            ("1e-2000000000", 1),
            ("0e2000000000", 0),
            ("1.00000000000000000000000000000000000000000001", NANO + 1),
            ("99Ei", Quantity::MAX_NANOS),
        ] {
            assert_eq!(quantity(text), Quantity(nanos), "{text}");
        }
    }

    #[test]
    fn refuses_what_is_not_a_quantity() {
        for text in [
            "", "Gi", "1GB", "1 Gi", "1K", "1.2.3", "--1", "1e", "1e1.5", "1,5",
        ] {
            assert!(text.parse::<Quantity>().is_err(), "{text}");
        }
    }

    #[test]
    fn rounds_up_and_multiplies() {
        assert_eq!(quantity("100u").amount_of("cpu"), 1);
        assert_eq!(quantity("1500m").amount_of("memory"), 2);
        assert_eq!(quantity("1Ti").times(quantity("1.5")), quantity("1536Gi"));
        assert_eq!(quantity("1Ei").times(quantity("1Ei")).units(), i64::MAX);
    }

    #[test]
    fn displays_amounts_as_users_write_them() {
        for (resource, text) in [
            ("cpu", "1500m"),
            ("cpu", "8"),
            ("memory", "64Gi"),
            ("memory", "5G"),
            ("gpu", "1024"),
        ] {
            assert_eq!(
                Amount(resource, quantity(text).amount_of(resource)).to_string(),
                text
            );
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_text_panics(text in r"[-+]?[0-9]{0,60}\.?[0-9]{0,60}([eE]-?[0-9]{1,11}|[KMEnm]i?|\PC{0,3})") {
            if let Ok(parsed) = text.parse::<Quantity>() {
                prop_assert!(parsed.times(parsed).units() >= 0);
                prop_assert!(parsed.millis().abs() >= parsed.units().abs());
            }
        }

        #[test]
        fn displayed_amounts_parse_back(amount in 0..i64::MAX, shift in 0..63, resource in "cpu|memory|gpu") {
            let amount = amount >> shift << shift;
            let text = Amount(&resource, amount).to_string();
            prop_assert_eq!(quantity(&text).amount_of(&resource), amount);
        }
    }
}
