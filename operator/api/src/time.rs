//! Timestamps.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;

/// Milliseconds since the Unix epoch. Within one leader epoch, time never decreases.
pub type Millis = i64;

/// Truncates to seconds, which is the precision that Kubernetes stores.
pub fn convert_to_time(millis: Millis) -> Time {
    Time(Timestamp::from_second(millis / 1000).unwrap_or_default())
}
