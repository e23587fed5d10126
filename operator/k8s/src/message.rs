//! What watches and writers report to the event loop. A `String` in the first position is an object's UID.

use spark_standalone_controller::PodKey;
use spark_standalone_diagnostics::PodCreateError;
use spark_standalone_scheduler::JobId;

use crate::observe::{ClusterChange, JobObject, PodInfo};
use crate::write::{JobSecretData, SecretReadError};

pub enum Message {
    Watch(WatchEvent),
    Write(WriteResult),
}

pub enum WatchEvent {
    /// To be passed to [`crate::ClusterCache::apply`].
    Cluster(ClusterChange),
    JobApplied(Box<JobObject>),
    JobDeleted(String),
    /// Sent once, after the first lists of [`crate::Watches::start_cluster_and_job_watches`].
    JobsListed,
    PodApplied(String, Box<PodInfo>),
    PodDeleted(String),
    /// Sent after the first list of pods, and again after each gap in their watch.
    PodsListed,
}

pub enum WriteResult {
    StatusSaved(JobId),
    /// Another leader has written a job's checkpoint, so this epoch's state is stale.
    Superseded,
    PodCreated(Box<PodInfo>),
    PodCreateFailed(PodKey, PodCreateError),
    PodNotFound(String),
    SecretLoaded(JobId, Result<Box<JobSecretData>, Box<SecretReadError>>),
    /// The end of the Spark container's log, if it could be read in time.
    LogFetched(String, Option<String>),
    /// The reason and message of the pod's latest Warning Event.
    WarningFetched(String, String),
}
