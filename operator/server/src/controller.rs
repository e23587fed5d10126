//! The interface to the leader's event loop, which owns the controller.

use std::net::IpAddr;
use std::sync::Arc;

use futures::future::BoxFuture;
use spark_rpc::{Command, Dialect, Outgoing, ReplyTo, ResourceProfile, Secret};
use spark_standalone_api::DeployMode;
use spark_standalone_api::stored::{self, Profile, SequenceId};
use spark_standalone_controller::{FencingDecision, Registration};
use spark_standalone_diagnostics::{Overview, TerminationCause};
use spark_standalone_launch_protocol::{ArchiveMiss, LaunchKey, StopToken};
use spark_standalone_scheduler::JobId;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use crate::error::ApiError;

pub type DriverEndpoint = stored::DriverEndpoint<Dialect>;

/// Valid for one leader epoch. After that, requests are dropped.
#[derive(Clone)]
pub struct ControllerHandle {
    requests: mpsc::Sender<Request>,
    /// Cancelled when the leader epoch ends.
    pub(crate) cancellation: CancellationToken,
}

impl ControllerHandle {
    pub fn new(requests: mpsc::Sender<Request>, cancellation: CancellationToken) -> Self {
        Self { requests, cancellation }
    }

    /// Waits while the queue is full, which bounds its memory.
    pub(crate) async fn send(&self, request: Request) {
        let _ = self.requests.send(request).await;
    }

    /// Returns `None` if the event loop drops the request without a reply.
    pub(crate) async fn call<T>(&self, build_request: impl FnOnce(oneshot::Sender<T>) -> Request) -> Option<T> {
        let (reply, response) = oneshot::channel();
        self.send(build_request(reply)).await;
        response.await.ok()
    }
}

pub enum Request {
    Fencing(FencingRequest),
    PodReport(PodReport),
    GetLaunchSpec(LaunchSpecRequest),
    /// The live attempts that may be connecting from this address.
    FindDrivers(IpAddr, oneshot::Sender<Vec<Arc<DriverIdentity>>>),
    FindClientJob(ClientJobRequest),
    GetOverview(oneshot::Sender<Overview>),
    SessionEvent(Arc<Session>, Box<SessionEvent>),
    /// [`crate::DriverDialer::reconnect`] failed.
    ReconnectFailed {
        job_id: JobId,
        application_id: SequenceId,
        /// Nothing listens at the driver's address, or another application does.
        is_refused: bool,
    },
}

/// A driver pod asks whether it may start or keep running.
pub struct FencingRequest {
    pub job_id: JobId,
    /// The driver pod's sequence number.
    pub sequence: u32,
    pub pod_uid: String,
    pub archive_miss: Option<ArchiveMiss>,
    pub reply: oneshot::Sender<FencingDecision>,
}

/// A prestarted executor's long poll. The event loop holds it until the pod is activated or `reply` is closed.
pub struct LaunchSpecRequest {
    pub job_id: JobId,
    pub sequence: u32,
    pub pod_uid: String,
    /// The receiver must verify it with the attempt's `launch_key`.
    pub token: String,
    pub reply: oneshot::Sender<LaunchSpecResponse>,
}

pub enum LaunchSpecResponse {
    /// The encrypted launch specification.
    Ready(Vec<u8>),
    /// The token is wrong, or the pod is not an executor of that attempt.
    Forbidden,
}

/// An unauthenticated report from a job's pod.
pub struct PodReport {
    pub job_id: JobId,
    pub sequence: u32,
    pub pod_uid: String,
    pub content: ReportContent,
}

pub enum ReportContent {
    /// The driver's JVM has exited. The receiver must verify `token`.
    DriverStopped {
        token: String,
    },
    ArchiveMiss(ArchiveMiss),
}

/// A client-mode driver's lookup of its job.
pub struct ClientJobRequest {
    pub namespace: String,
    /// The value of the job's context label.
    pub context_label: String,
    /// The job that was just created for the driver. If absent, any unfinished job with `context_label` matches.
    pub uid: Option<String>,
    /// Empty if the driver does not authenticate.
    pub auth_secret: String,
    pub reply: oneshot::Sender<ClientJob>,
}

pub enum ClientJob {
    NotFound,
    /// The job has no Secret yet.
    New(Arc<DriverIdentity>),
    Existing(Arc<DriverIdentity>),
    /// The job has finished, with this message.
    Finished(String),
}

/// The driver of one attempt, or a client-mode driver.
pub struct DriverIdentity {
    pub job_id: JobId,
    /// The driver pod's sequence number, or 0 in client mode.
    pub sequence: u32,
    /// The `spark.authenticate` secret. Only a client-mode driver may have none.
    pub(crate) secret: Option<Secret>,
    pub stop_token: StopToken,
    pub launch_key: LaunchKey,
    pub deploy_mode: DeployMode,
    pub(crate) job: Box<dyn JobHandle>,
}

impl DriverIdentity {
    /// `auth_secret` is empty if the driver does not authenticate.
    pub fn new(
        job_id: JobId,
        sequence: u32,
        deploy_mode: DeployMode,
        auth_secret: &str,
        job: Box<dyn JobHandle>,
    ) -> Self {
        let secret = (!auth_secret.is_empty()).then(|| Secret::new(auth_secret));
        let (stop_token, launch_key) = (StopToken::derive(auth_secret), LaunchKey::derive(auth_secret));
        Self { job_id, sequence, secret, stop_token, launch_key, deploy_mode, job }
    }

    pub fn is_client(&self) -> bool {
        self.deploy_mode == DeployMode::Client
    }
}

/// The operations on one attempt that are too slow for the event loop, and run on the connection's task.
pub trait JobHandle: Send + Sync {
    /// `NAMESPACE/NAME`, for logs.
    fn get_path(&self) -> String;

    /// Cancelled when the job is deleted or the leader epoch ends.
    fn get_cancellation_token(&self) -> &CancellationToken;

    /// Computes the executor size of each profile, and pairs it with its target count. Returns `None` if the run's
    /// resolved spec cannot be decoded.
    fn resolve_profiles(&self, profiles: &[(&ResourceProfile, Option<u32>)]) -> Option<Vec<Profile>>;

    /// Creates the Secret of a client-mode job.
    fn store_client_secret<'a>(&'a self, auth_secret: &'a str) -> BoxFuture<'a, Result<(), ApiError>>;

    /// Adds the executors' command and the driver's endpoint to the job's Secret.
    fn store_registration<'a>(
        &'a self,
        command: Command,
        endpoint: &'a DriverEndpoint,
    ) -> BoxFuture<'a, Result<(), ApiError>>;
}

/// One authenticated connection to a driver.
pub struct Session {
    pub driver: Arc<DriverIdentity>,
    pub outgoing: Outgoing,
    /// The verified address at which the Master may dial a client-mode driver.
    pub(crate) route: Option<IpAddr>,
}

#[expect(clippy::large_enum_variant, reason = "`Request` boxes it")]
pub enum SessionEvent {
    /// Sent after the registration has been stored in the job's Secret.
    Register(Registration, DriverEndpoint),
    /// The driver of this application has accepted this leader as its Master.
    Acknowledged(SequenceId),
    Unregister,
    RequestExecutors(Vec<Profile>, Option<ReplyTo>),
    KillExecutors(Vec<u32>, Option<ReplyTo>),
    /// The driver cannot be served, for this reason.
    Failed(TerminationCause),
    Closed,
}
