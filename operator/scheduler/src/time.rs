//! Arithmetic on durations in milliseconds.

use spark_standalone_api::Millis;

pub fn seconds_to_millis(seconds: u32) -> Millis {
    Millis::from(seconds) * 1000
}

/// Returns `initial * 2^retry_count`, limited to `maximum`. The exponent is limited to 20 to prevent overflow.
pub fn compute_backoff(initial: Millis, retry_count: u32, maximum: Millis) -> Millis {
    (initial << retry_count.min(20)).min(maximum)
}
