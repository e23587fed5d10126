//! The controller's inputs that have no reply. Those that have one are methods of the controller.

use std::sync::Arc;

use spark_standalone_api::stored::{Profile, SequenceId};
use spark_standalone_diagnostics::PodCreateError;
use spark_standalone_launch_protocol::ArchiveMiss;
use spark_standalone_scheduler::{ClusterEvent, JobId, NodeName, NodeView, Quota};

use crate::pod::{PodKey, PodView};
use crate::spec::{Companion, JobObject};

#[derive(Clone, Debug)]
pub enum Event {
    NodeUpdated(NodeName, NodeView),
    /// The node's kubelet renewed its Lease.
    NodeHeartbeat(NodeName),
    /// Holds a namespace and its quota, or `None` if it has none.
    QuotaUpdated(Arc<str>, Option<Quota>),
    Cluster(ClusterEvent),

    /// After recovery, new jobs are queued in the order of these events.
    JobUpdated(Box<JobObject>),
    /// The job's checkpoint cannot be decoded.
    JobUndecodable {
        job_id: JobId,
        uid: String,
    },
    CompanionUpdated(Companion),
    /// The job object or companion with this UID was deleted. For a job object, a `deletionTimestamp` counts too.
    ObjectDeleted(String),
    /// The first lists of the nodes, the quotas, the jobs and the companions are complete.
    JobsListed,
    /// The job's last `Action::SaveStatus` is durable.
    StatusSaved(JobId),
    /// An `Action::SaveStatus` found a checkpoint that another leader has written.
    StatusConflict,
    /// An `Action::LoadSecret` failed.
    SecretUnavailable(JobId, SecretError),

    /// The pod watch reported a pod with the labels of a job.
    PodUpdated(PodKey, Arc<PodView>),
    /// The pod with this UID was deleted, or has lost its labels.
    PodDeleted(String),
    /// The pod watch reported a pod of this job whose stored format or annotations cannot be decoded.
    PodUndecodable(JobId),
    /// The first list after `Action::WatchPods` is complete.
    PodsListed,
    /// The response to a create request. It may be older than the last `PodUpdated`.
    PodCreated(PodKey, Box<PodView>),
    PodCreateFailed(PodKey, PodCreateError),
    /// An API request found no pod with this UID.
    PodNotFound(String),
    /// The result of `Action::FetchLog`. `log` is `None` if the request failed.
    LogFetched {
        pod_uid: String,
        log: Option<String>,
    },
    /// A result of `Action::FetchWarnings`: the pod's latest Event of type Warning.
    WarningFetched {
        pod_uid: String,
        warning: String,
    },

    /// A driver pod reported, with a valid stop token, that its JVM has exited.
    DriverStopped {
        job_id: JobId,
        sequence: u32,
        pod_uid: String,
    },
    /// A pod of the attempt `sequence` reported that its JVM started without a CDS archive.
    ArchiveMissed {
        job_id: JobId,
        sequence: u32,
        pod_uid: String,
        miss: ArchiveMiss,
    },
    /// Holds the job and the application ID. It is ignored unless that is the job's current application.
    Application(JobId, SequenceId, ApplicationEvent),
}

#[derive(Clone, Debug)]
pub struct SecretError {
    pub message: String,
    /// Whether the Secret was read, and this release cannot decode it.
    pub is_undecodable: bool,
}

/// An event on the connection to a registered SparkContext.
#[derive(Clone, Debug)]
pub enum ApplicationEvent {
    Unregistered,
    /// The connection closed, or `Action::Reconnect` failed.
    Disconnected,
    /// `Action::Reconnect` showed that the SparkContext no longer listens at its address.
    ConnectionRefused,
    /// Holds absolute executor targets. A profile that is left out keeps its target.
    ExecutorsRequested(Vec<Profile>),
    /// Holds the IDs of the executors to remove.
    KillRequested(Vec<u32>),
}

/// The content of a driver's `RegisterApplication` message.
#[derive(Clone, Debug)]
pub struct Registration {
    /// Where the driver listens.
    pub address: String,
    pub max_cores: Option<u32>,
    /// The default resource profile.
    pub profile: Profile,
}
