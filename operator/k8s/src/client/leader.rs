//! The client of one leader epoch. It sends no request without a valid Lease.

use std::sync::Arc;
use std::time::Duration;

use spark_standalone_diagnostics::metrics::Metrics;
use tokio::sync::Semaphore;

use super::error::send_request;
use super::{ApiError, RetryPolicy};
use crate::election::LeaseGuard;

/// Each request in flight holds a connection, and the API server's throughput gains little from more.
pub const HIGH_PRIORITY_CONCURRENCY: usize = 56;
/// A launch takes two sequential requests, after which its job makes about five of low priority. With a lower ratio to
/// `BULK_CONCURRENCY`, the backlog of status updates grows throughout a burst.
const LOW_PRIORITY_CONCURRENCY: usize = 3 * BULK_CONCURRENCY;
/// The limit for each kind of operation that arrives in bursts: driver creations, executor creations and status-only
/// updates. Their backlog waits on its own semaphore, so that it does not delay other requests of its priority.
pub const BULK_CONCURRENCY: usize = 16;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);
/// Limited, because the job's status can report the failure.
const RETRY_POLICY: RetryPolicy =
    RetryPolicy::new(Duration::from_millis(200), Duration::from_millis(800)).with_max_attempts(4);

/// Each priority has its own concurrency limit.
#[derive(Clone, Copy, Debug)]
pub enum RequestPriority {
    High,
    /// For requests that only inform users, and must never delay a launch.
    Low,
}

/// Clones share the concurrency limits.
#[derive(Clone)]
pub struct LeaderClient(Arc<Shared>);

struct Shared {
    client: kube::Client,
    metrics: Arc<Metrics>,
    lease: LeaseGuard,
    high_priority_permits: Semaphore,
    low_priority_permits: Semaphore,
}

impl LeaderClient {
    pub fn new(client: kube::Client, metrics: Arc<Metrics>, lease: LeaseGuard) -> Self {
        let high_priority_permits = Semaphore::new(HIGH_PRIORITY_CONCURRENCY);
        let low_priority_permits = Semaphore::new(LOW_PRIORITY_CONCURRENCY);
        Self(Arc::new(Shared { client, metrics, lease, high_priority_permits, low_priority_permits }))
    }

    /// The underlying client, for building a `kube::Api`. Only requests inside [`Self::call`] or [`Self::call_once`]
    /// are fenced and limited.
    pub fn kube(&self) -> kube::Client {
        self.0.client.clone()
    }

    pub(crate) fn metrics(&self) -> &Metrics {
        &self.0.metrics
    }

    /// Sends a request that is safe to repeat, and retries transient errors a few times.
    pub async fn call<T, F: Future<Output = kube::Result<T>>>(
        &self,
        priority: RequestPriority,
        request: impl Fn() -> F,
    ) -> Result<T, ApiError> {
        RETRY_POLICY.run(|| self.call_once(priority, &request), ApiError::is_transient).await
    }

    /// Waits while the Lease is suspended. Never completes if the epoch has ended, since its tasks are then cancelled.
    pub async fn call_once<T, F: Future<Output = kube::Result<T>>>(
        &self,
        priority: RequestPriority,
        request: impl FnOnce() -> F,
    ) -> Result<T, ApiError> {
        let permits = match priority {
            RequestPriority::High => &self.0.high_priority_permits,
            RequestPriority::Low => &self.0.low_priority_permits,
        };
        with_permit(permits, || async {
            // After the process was paused, this task may run before the one that cancels the epoch.
            if !self.0.lease.wait_until_valid().await {
                std::future::pending::<()>().await;
            }
            send_request(&self.0.metrics, REQUEST_TIMEOUT, request()).await
        })
        .await
    }
}

/// Creates the future of `operation` only after acquiring a permit: it takes tens of kilobytes, and thousands of
/// operations may be waiting.
pub async fn with_permit<F: Future>(permits: &Semaphore, operation: impl FnOnce() -> F) -> F::Output {
    let _permit = permits.acquire().await;
    Box::pin(operation()).await
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use futures::FutureExt;
    use futures::future::join_all;
    use k8s_openapi::api::core::v1::Pod;
    use kube::Api;
    use tokio::time::{Instant, timeout};

    use super::*;
    use crate::testing::{Fault, MockApiServer};

    const POD_PATH: &str = "/api/v1/namespaces/jobs/pods/a";
    const HOUR: Duration = Duration::from_secs(3600);

    fn start_server(faults: impl IntoIterator<Item = Fault>) -> MockApiServer {
        let server = MockApiServer::default();
        server.put_object(POD_PATH, serde_json::json!({"metadata": {"name": "a"}}));
        server.inject_faults(faults);
        server
    }

    async fn get_pod(client: &LeaderClient, priority: RequestPriority) -> Result<(), Option<u16>> {
        let api = Api::<Pod>::namespaced(client.kube(), "jobs");
        client.call(priority, || api.get("a")).await.map(drop).map_err(|error| error.status_code())
    }

    #[tokio::test(start_paused = true)]
    async fn only_transient_errors_are_retried_and_at_most_three_times() {
        for (codes, expected_result, expected_request_count, expected_delay_ms) in [
            (&[429, 500, 401][..], Ok(()), 4, 1400),
            (&[503, 503, 503, 504], Err(Some(504)), 4, 1400),
            (&[500, 403], Err(Some(403)), 2, 200),
            (&[404], Err(Some(404)), 1, 0),
            (&[409], Err(Some(409)), 1, 0),
        ] {
            let (server, start) = (start_server(codes.iter().copied().map(Fault::Reject)), Instant::now());
            assert_eq!(get_pod(&server.create_leader_client(), RequestPriority::High).await, expected_result);
            assert_eq!(server.take_requests().len(), expected_request_count, "{codes:?}");
            assert!(start.elapsed().as_millis().abs_diff(expected_delay_ms) < 10, "{codes:?}: {:?}", start.elapsed());
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_request_without_a_response_times_out_and_is_retried() {
        let (server, start) = (start_server([Fault::Hang]), Instant::now());
        assert_eq!(get_pod(&server.create_leader_client(), RequestPriority::High).await, Ok(()));
        assert_eq!(start.elapsed().as_secs(), REQUEST_TIMEOUT.as_secs());
    }

    #[tokio::test(start_paused = true)]
    async fn no_retry_is_sent_after_the_lease_has_expired() {
        let server = start_server([Fault::Reject(500)]);
        let lease = LeaseGuard::create_valid_for(Duration::from_millis(100));
        let client = LeaderClient::new(server.create_client(), Arc::default(), lease);
        assert!(timeout(HOUR, get_pod(&client, RequestPriority::High)).await.is_err());
        assert_eq!(server.take_requests().len(), 1);
    }

    #[tokio::test(start_paused = true)]
    async fn a_low_priority_backlog_is_bounded_and_does_not_delay_high_priority() {
        let server = start_server([Fault::Hang; LOW_PRIORITY_CONCURRENCY]);
        let client = server.create_leader_client();
        let mut backlog = join_all((0..200).map(|_| get_pod(&client, RequestPriority::Low)));
        assert!(timeout(Duration::from_secs(1), &mut backlog).await.is_err());
        assert_eq!(server.take_requests().len(), LOW_PRIORITY_CONCURRENCY);

        let result = timeout(Duration::from_millis(1), get_pod(&client, RequestPriority::High)).await;
        assert_eq!(result, Ok(Ok(())));
    }

    #[test]
    fn an_operation_that_waits_for_a_permit_is_small_and_not_started() {
        let (permits, is_started) = (Semaphore::new(0), Cell::new(false));
        let operation = || {
            is_started.set(true);
            std::future::ready([0_u8; 10_000]).map(|bytes| bytes.len())
        };
        let mut waiting = std::pin::pin!(with_permit(&permits, operation));
        assert!(size_of_val(&*waiting) < 1000);
        assert_eq!((waiting.as_mut().now_or_never(), is_started.get()), (None, false));
        permits.add_permits(1);
        assert_eq!((waiting.now_or_never(), permits.available_permits()), (Some(10_000), 1));
    }
}
