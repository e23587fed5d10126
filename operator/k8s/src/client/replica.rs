//! The client for requests on behalf of a waiting caller. Every replica has one, whether or not it is the leader.

use std::sync::Arc;
use std::time::Duration;

use spark_standalone_diagnostics::metrics::Metrics;
use tokio::sync::Semaphore;

use super::error::send_request;
use super::{ApiError, RetryPolicy};

const CONCURRENCY: usize = 16;
/// Includes the wait for a permit. Both attempts must fit in the 10 s timeout of Spark's REST client.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(4);
const RETRY_DELAY: Duration = Duration::from_millis(300);
const RETRY_POLICY: RetryPolicy = RetryPolicy::new(RETRY_DELAY, RETRY_DELAY).with_max_attempts(2);

pub struct ReplicaClient {
    client: kube::Client,
    metrics: Arc<Metrics>,
    permits: Semaphore,
}

impl ReplicaClient {
    pub fn new(client: kube::Client, metrics: Arc<Metrics>) -> Self {
        Self { client, metrics, permits: Semaphore::new(CONCURRENCY) }
    }

    /// The underlying client, for building a `kube::Api`.
    pub fn kube(&self) -> kube::Client {
        self.client.clone()
    }

    /// Sends a request that is safe to repeat, and retries a transient error once.
    pub async fn call<T, F: Future<Output = kube::Result<T>>>(&self, request: impl Fn() -> F) -> Result<T, ApiError> {
        let attempt = || {
            send_request(&self.metrics, REQUEST_TIMEOUT, async {
                let _permit = self.permits.acquire().await;
                request().await
            })
        };
        RETRY_POLICY.run(attempt, ApiError::is_transient).await
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::Pod;

    use super::*;
    use crate::testing::{Fault, MockApiServer};

    #[tokio::test(start_paused = true)]
    async fn two_attempts_end_within_the_timeout_of_sparks_rest_client() {
        let (server, start) = (MockApiServer::default(), tokio::time::Instant::now());
        server.inject_faults([Fault::Hang; 3]);
        let client = ReplicaClient::new(server.create_client(), Arc::default());
        let api = kube::Api::<Pod>::namespaced(client.kube(), "jobs");
        assert_eq!(client.call(|| api.get("a")).await, Err(ApiError::Timeout));
        assert_eq!((server.take_requests().len(), start.elapsed().as_secs()), (2, 8));
    }
}
