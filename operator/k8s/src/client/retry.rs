//! The retry policy of all requests and watches.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder, Retryable};
use tracing::warn;

use super::ApiError;

const UNLIMITED_RETRIES: RetryPolicy = RetryPolicy::new(Duration::from_millis(200), Duration::from_millis(12_800));
/// A 404 usually means that the job was just deleted, and that its tasks are about to be cancelled.
const UNLOGGED_NOT_FOUND_COUNT: u32 = 3;

/// Exponential backoff: the delay doubles after each failure, up to a maximum.
#[derive(Clone, Copy, Debug)]
pub struct RetryPolicy(ExponentialBuilder);

impl RetryPolicy {
    /// A policy with unlimited attempts.
    pub const fn new(initial_delay: Duration, max_delay: Duration) -> Self {
        Self(ExponentialBuilder::new().with_min_delay(initial_delay).with_max_delay(max_delay).without_max_times())
    }

    /// `max_attempts` includes the first attempt.
    pub const fn with_max_attempts(self, max_attempts: usize) -> Self {
        Self(self.0.with_max_times(max_attempts.saturating_sub(1)))
    }

    /// Returns the delay after `failure_count` consecutive failures, for a caller that has its own loop.
    pub fn get_delay(&self, failure_count: u32) -> Duration {
        // 64 doublings reach any maximum.
        self.0.build().take(failure_count.min(64) as usize).last().unwrap_or_default()
    }

    /// Repeats `attempt` until it succeeds, `should_retry` rejects its error, or no attempts remain.
    pub fn run<T, E, F: Future<Output = Result<T, E>>>(
        self,
        attempt: impl FnMut() -> F,
        should_retry: impl FnMut(&E) -> bool,
    ) -> impl Future<Output = Result<T, E>> {
        attempt.retry(self.0).when(should_retry)
    }
}

/// Repeats `attempt` after any error, until it succeeds or is cancelled. `operation` and `job` are for the log.
pub async fn retry_forever<T, F: Future<Output = Result<T, ApiError>>>(
    operation: &str,
    job: &str,
    attempt: impl Fn() -> F,
) -> T {
    let mut failure_count = 0_u32;
    loop {
        match attempt().await {
            Ok(value) => return value,
            Err(error) if error.is_not_found() && failure_count < UNLOGGED_NOT_FOUND_COUNT => {}
            Err(error) => warn!(job, %error, "failed to {operation}; retrying"),
        }
        failure_count = failure_count.saturating_add(1);
        tokio::time::sleep(UNLIMITED_RETRIES.get_delay(failure_count)).await;
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[test]
    fn the_delay_doubles_up_to_the_maximum() {
        let delays_ms = [0, 1, 2, 3, 7, 8, u32::MAX].map(|count| UNLIMITED_RETRIES.get_delay(count).as_millis());
        assert_eq!(delays_ms, [0, 200, 400, 800, 12_800, 12_800, 12_800]);
    }

    #[tokio::test(start_paused = true)]
    async fn retry_forever_also_retries_permanent_errors() {
        let attempt_count = Cell::new(0);
        let attempt = || async {
            attempt_count.set(attempt_count.get() + 1);
            let error = ApiError::Status { code: 403, message: "forbidden".into() };
            if attempt_count.get() < 20 { Err(error) } else { Ok(attempt_count.get()) }
        };
        assert_eq!(retry_forever("test", "jobs/a", attempt).await, 20);
    }
}
