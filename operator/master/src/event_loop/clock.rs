//! The controller's time: the wall time at the start of the epoch, advanced by a monotonic clock.

use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use spark_standalone_api::Millis;
use tokio::time::Instant;

/// An `Instant` can overflow, and an early poll does no harm.
const MAX_SLEEP: Millis = 3_600_000;

#[derive(Clone, Copy)]
pub(super) struct Clock {
    start_timestamp: Timestamp,
    start_instant: Instant,
}

impl Clock {
    pub fn start() -> Self {
        Self { start_timestamp: Timestamp::now(), start_instant: Instant::now() }
    }

    /// The start time in microseconds, which distinguishes leaders and still fits a JSON number.
    pub fn leader_epoch(&self) -> i64 {
        self.start_timestamp.as_microsecond()
    }

    pub fn start_time(&self) -> Millis {
        self.start_timestamp.as_millisecond()
    }

    pub fn now(&self) -> Millis {
        self.start_time() + self.start_instant.elapsed().as_millis() as Millis
    }

    /// Returns an instant at most `MAX_SLEEP` from now.
    pub fn to_instant(self, time: Millis) -> Instant {
        Instant::now() + Duration::from_millis(time.saturating_sub(self.now()).clamp(0, MAX_SLEEP).unsigned_abs())
    }
}
