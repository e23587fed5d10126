//! Memory sizes as Spark users write them. Every unit is a power of two, in either case.
use crate::quantity::Decimal;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a size such as 512m, 2g, 1.5g or 2Gi (a bare number is MiB, and the most is 1024t)")]
pub struct InvalidSize(String);

const MAX_MIB: u64 = 1 << 30;

/// The size in MiB, rounded up. A bare number is MiB.
pub fn parse_mebibytes(text: &str) -> Result<u64, InvalidSize> {
    parse_size(text, 20)
}

/// The same for the few Spark properties in which a bare number is bytes.
pub fn parse_mebibytes_from_bytes(text: &str) -> Result<u64, InvalidSize> {
    parse_size(text, 0)
}

fn parse_size(text: &str, default_exponent: u32) -> Result<u64, InvalidSize> {
    let bytes = Decimal::split(text.trim()).and_then(|(number, unit)| {
        let binary_exponent = match unit.trim_start().to_ascii_lowercase().as_str() {
            "" => default_exponent,
            "b" => 0,
            "k" | "kb" | "ki" | "kib" => 10,
            "m" | "mb" | "mi" | "mib" => 20,
            "g" | "gb" | "gi" | "gib" => 30,
            "t" | "tb" | "ti" | "tib" => 40,
            _ => return None,
        };
        number.times(binary_exponent, 0)
    });
    bytes.map(|bytes| bytes.div_ceil(1 << 20)).filter(|mib| *mib <= MAX_MIB).ok_or_else(|| InvalidSize(text.to_owned()))
}
