//! The controller's outputs.

use std::net::IpAddr;
use std::sync::Arc;

use spark_standalone_api::Resources;
use spark_standalone_api::stored::{Checkpoint, Profile, SequenceId};
use spark_standalone_diagnostics::{ApplicationRemoval, ExecutorRemoval, PodRole, StatusReport};
use spark_standalone_launch_protocol::ArchiveMiss;
use spark_standalone_scheduler::{JobId, NodeName};

use crate::pod::{PodKey, PodView};
use crate::spec::ResolvedRun;

/// Actions must be started in order, and `SendToDriver` must be delivered in order. They may complete in any order.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Start the pod watch, and send `PodsListed` after its first list.
    WatchPods,
    /// Another leader has written a checkpoint. Drop this controller, and recover with a new one.
    Rebuild,

    /// Write `report` if the stored checkpoint is still `base` (see [`Checkpoint::conflict`]).
    /// Send `StatusSaved` or `StatusConflict`.
    SaveStatus {
        job_id: JobId,
        base: Option<Box<Checkpoint>>,
        report: Box<StatusReport>,
        run: Option<Arc<ResolvedRun>>,
    },
    /// Write the final-record annotation of a finished job again.
    RepairFinalRecord(JobId),
    /// Drop the cached companion if it has this UID, so that the next write creates another.
    ForgetCompanion {
        job_id: JobId,
        uid: String,
    },
    DeleteJob(JobId),
    /// The job's object is gone. Cancel its writes and close its connections.
    ReleaseJob(JobId),

    /// Read the job's Secret. Call `Controller::restore_secret`, or send `SecretUnavailable`.
    LoadSecret(JobId),
    /// Create the job's Secret again if it has been deleted.
    VerifySecret(JobId, Arc<ResolvedRun>),

    /// Store a new authentication secret, and create the pod. Send `PodCreated` or `PodCreateFailed`.
    CreateDriver {
        job_id: JobId,
        sequence: u32,
        attempt_number: u32,
        node: NodeName,
        run: Arc<ResolvedRun>,
    },
    /// Send `PodCreated` or `PodCreateFailed`.
    CreateExecutor(Box<NewExecutor>),
    /// Annotate a prestarted executor pod with the application ID. It is repeated until the watch shows the annotation.
    ActivateExecutor {
        key: PodKey,
        pod: Arc<PodView>,
        application_id: SequenceId,
    },
    /// Stop the pod's containers, and keep the pod for its log.
    StopPod(PodKey, Arc<PodView>),
    /// Send `PodNotFound` if the pod does not exist.
    DeletePod(PodKey, Arc<PodView>),
    /// Send `PodNotFound` if the pod does not exist.
    CheckPodExists(Arc<PodView>),
    /// Send `LogFetched`, also after a failure.
    FetchLog(PodKey, Arc<PodView>),
    /// Send `WarningFetched` for each of these pods that has an Event of type Warning.
    FetchWarnings(Vec<Arc<PodView>>),
    /// Increment the metric of JVMs that started without a CDS archive.
    CountArchiveMiss(PodRole, ArchiveMiss),

    /// Connect to the driver of this application. Call `Controller::accept_reconnection`, or send `Disconnected` or
    /// `ConnectionRefused`.
    Reconnect(JobId, SequenceId),
    /// Send the message if the application has a connection.
    SendToDriver(JobId, SequenceId, DriverMessage),
    /// Send `ApplicationRemoved` to a client-mode driver, on a new connection if it has none.
    RemoveClient(JobId, SequenceId, ApplicationRemoval),

    ReplyToFencing(RequestId, FencingDecision),
    /// Holds the application ID, or `None` if the pod is not an executor of that attempt.
    ReplyToActivation(RequestId, Option<SequenceId>),
    ReplyToClient(RequestId, ClientJob),
    /// The driver's requests are durable.
    Acknowledge(RequestId),
}

/// Pairs a request with its reply. The caller chooses a new value for each request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RequestId(pub u64);

#[derive(Clone, Debug, PartialEq)]
pub struct NewExecutor {
    pub job_id: JobId,
    pub executor_id: u32,
    /// The driver pod sequence number of its attempt, which is 0 in client mode.
    pub sequence: u32,
    pub node: NodeName,
    pub size: Resources,
    pub run: Arc<ResolvedRun>,
    /// The application ID and the resource profile. `None` for a prestarted executor, which has the size in `run`.
    pub assignment: Option<(SequenceId, Profile)>,
    /// The attempt's driver pod, which becomes a second owner of the executor pod.
    pub driver_pod: Option<Arc<PodView>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum DriverMessage {
    Registered,
    ExecutorAdded { id: u32, node: NodeName, cores: i64, heap_mb: u32 },
    ExecutorEnded { id: u32, end: ExecutorEnd, cause: ExecutorRemoval, pod_ip: Option<IpAddr> },
    Removed(ApplicationRemoval),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExecutorEnd {
    /// Holds the exit code. Spark counts the executor's tasks as failed.
    Exited(i32),
    /// Spark does not count the executor's tasks as failed.
    Lost,
    /// The executor is about to be removed, and the driver may migrate its data.
    Decommissioned,
}

/// The reply to a driver pod that asks whether its JVM may run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FencingDecision {
    Run,
    /// A running JVM may finish its shutdown, and no JVM may start.
    Terminating,
    Stop,
}

/// The reply to a client-mode driver that looks up its job.
#[derive(Clone, Debug, PartialEq)]
pub enum ClientJob {
    NotFound,
    /// The job's Secret has to be created from this run.
    New(JobId, Arc<ResolvedRun>),
    /// The job has a Secret, and the controller has its credentials.
    Existing(JobId),
    /// Holds the message of the job's outcome.
    Finished(String),
}
