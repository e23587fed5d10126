//! The operator's access to Kubernetes: API clients, leader election, watches and writers.
//!
//! During a leader epoch, [`Watches`] report the cluster's state and the [`Dispatcher`] runs the writers. Both send
//! [`Message`]s to one channel, whose receiver is the event loop.

mod admission;
mod client;
mod dispatcher;
mod election;
mod message;
mod observe;
mod tasks;
#[cfg(test)]
mod testing;
mod watches;
mod write;

pub use client::{
    ApiError, Change, LeaderClient, ReplicaClient, RequestPriority, RetryPolicy, WATCH_RETRY_POLICY,
    WithoutManagedFields, build_watcher_config, connect, delete_params_for_uid, watch_changes,
};
pub use dispatcher::{Dispatcher, WriterSettings};
pub use election::{ElectionOptions, ElectionSettings, LeaderElector, Leadership, LeaseGuard};
pub use message::{Message, WatchEvent, WriteResult};
pub use observe::{ClusterCache, ClusterChange, JobObject, PodInfo, PodUsage, WorkerLimits};
pub use tasks::{SingleFlight, spawn_cancellable};
pub use watches::Watches;
pub use write::{
    DriverPodRequest, ExecutorPodRequest, JobContext, JobSecretData, PodAssignment, PodRef, SecretReadError,
    SecretWriter, WriteError,
};
