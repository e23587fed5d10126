//! Requests to the API server, with timeouts, concurrency limits, retries and metrics.

mod changes;
mod error;
mod leader;
mod managed_fields;
mod replica;
mod retry;

use std::time::Duration;

pub use changes::{Change, WATCH_RETRY_POLICY, build_watcher_config, watch_changes};
pub use error::ApiError;
use kube::api::{DeleteParams, Preconditions};
pub use leader::{BULK_CONCURRENCY, HIGH_PRIORITY_CONCURRENCY, LeaderClient, RequestPriority, with_permit};
pub use managed_fields::WithoutManagedFields;
pub use replica::ReplicaClient;
pub use retry::{RetryPolicy, retry_forever};

/// Creates a client with kube's own retries disabled: only the caller knows whether a request is safe to repeat, and
/// for how long.
pub async fn connect() -> kube::Result<kube::Client> {
    let mut config = kube::Config::infer().await.map_err(kube::Error::InferConfig)?;
    config.default_retry = false;
    config.connect_timeout = Some(Duration::from_secs(3));
    // The only timeout of a watch's list request. It exceeds the server-side timeout of an idle watch.
    config.read_timeout = Some(Duration::from_secs(65));
    config.try_into()
}

/// Deletes in the background, and only the object with `uid`.
pub fn delete_params_for_uid(uid: &str) -> DeleteParams {
    DeleteParams::background().preconditions(Preconditions { uid: Some(uid.to_owned()), resource_version: None })
}
