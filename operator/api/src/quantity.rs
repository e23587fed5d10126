//! Kubernetes quantities as exact integers. Fractions round up, as they do in Kubernetes.

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a quantity such as 2, 500m or 4Gi")]
pub struct InvalidQuantity(String);

/// Thousandths, the unit of CPU: `1.5` and `1500m` are both 1500.
pub fn parse_millis(text: &str) -> Result<u64, InvalidQuantity> {
    parse_scaled(text, 3).ok_or_else(|| InvalidQuantity(text.to_owned()))
}

/// Whole units: bytes of memory, or a count of devices.
pub fn parse_units(text: &str) -> Result<u64, InvalidQuantity> {
    parse_scaled(text, 0).ok_or_else(|| InvalidQuantity(text.to_owned()))
}

fn parse_scaled(text: &str, shift: i32) -> Option<u64> {
    let (number, suffix) = Decimal::split(text.strip_prefix('+').unwrap_or(text))?;
    let (binary_exponent, decimal_exponent) = match suffix {
        "" => (0, 0),
        "n" => (0, -9),
        "u" => (0, -6),
        "m" => (0, -3),
        "k" => (0, 3),
        "M" => (0, 6),
        "G" => (0, 9),
        "T" => (0, 12),
        "P" => (0, 15),
        "E" => (0, 18),
        "Ki" => (10, 0),
        "Mi" => (20, 0),
        "Gi" => (30, 0),
        "Ti" => (40, 0),
        "Pi" => (50, 0),
        "Ei" => (60, 0),
        _ => (0, suffix.strip_prefix(['e', 'E'])?.parse::<i8>().ok()?.into()),
    };
    number.times(binary_exponent, decimal_exponent + shift)
}

/// A number without sign, held exactly as `digits / 10^scale`.
pub struct Decimal {
    digits: u128,
    scale: i32,
}

impl Decimal {
    /// The number that `text` starts with, and the rest.
    pub fn split(text: &str) -> Option<(Self, &str)> {
        let end = text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len());
        let (number, rest) = text.split_at(end);
        let (integer, fraction) = number.split_once('.').unwrap_or((number, ""));
        let digits = format!("{integer}{fraction}").parse().ok()?;
        Some((Self { digits, scale: fraction.len().try_into().ok()? }, rest))
    }

    /// This number times `2^binary_exponent` times `10^decimal_exponent`, rounded up. None if that overflows.
    pub fn times(&self, binary_exponent: u32, decimal_exponent: i32) -> Option<u64> {
        let value = self.digits.checked_mul(1 << binary_exponent)?;
        let decimal_exponent = decimal_exponent - self.scale;
        let power = 10u128.checked_pow(decimal_exponent.unsigned_abs())?;
        let result = if decimal_exponent < 0 { value.div_ceil(power) } else { value.checked_mul(power)? };
        result.try_into().ok()
    }
}
