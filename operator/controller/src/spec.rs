//! A job's Kubernetes objects, reduced to the fields that the controller acts on.

use std::sync::Arc;

use spark_standalone_api::stored::Checkpoint;
use spark_standalone_api::{self as api, DeployMode, JobKind};
use spark_standalone_job_config::{CompressedSpec, RunSpec};
use spark_standalone_scheduler::JobId;

/// The SparkApplication or SparkDriver that a user or a submission created. Its status holds the checkpoint.
#[derive(Clone, Debug)]
pub struct JobObject {
    pub id: JobId,
    pub uid: String,
    /// The creation time in seconds, and the `resourceVersion`, which orders the objects of one second.
    pub creation_order: (i64, Option<u64>),
    pub spec: JobSpec,
    /// `None` until a leader has written the status.
    pub checkpoint: Option<Checkpoint>,
    /// Whether the object has the final-record annotation.
    pub has_final_record: bool,
}

/// The object of the other kind, which the operator creates for a job.
#[derive(Clone, Debug)]
pub struct Companion {
    pub job_id: JobId,
    pub uid: String,
    pub kind: JobKind,
    /// The value of its kill annotation, or the empty string.
    pub kill_request: String,
    /// Whether it has a `deletionTimestamp`.
    pub is_deleting: bool,
}

/// The desired state of a job.
#[derive(Clone, Debug, PartialEq)]
pub struct JobSpec {
    pub namespace: Arc<str>,
    pub generation: i64,
    /// The error is the validation message of an invalid spec.
    pub run: Result<Arc<ResolvedRun>, String>,
    pub run_id: String,
    /// The value of the kill annotation. Each new non-empty value kills the current run.
    pub kill_request: String,
    pub suspend: bool,
    pub queue_deadline_seconds: Option<u32>,
    pub active_deadline_seconds: Option<u32>,
    pub time_to_live_seconds: Option<u32>,
    /// Whether the finished job counts towards `retainedJobs`.
    pub has_bounded_retention: bool,
    /// The context label of a client-mode job: a hash of the driver's address, a dot, and a hash of its request.
    pub client_context: Option<String>,
}

/// A valid spec with the defaults applied. A run keeps the one that it started with, whatever is edited later.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ResolvedRun {
    /// The inputs of scheduling and supervision.
    pub spec: RunSpec,
    /// The input of the pod builders. The controller only passes it on in actions.
    pub compressed: Arc<CompressedSpec>,
}

impl JobSpec {
    /// Returns the spec of a new job that has no deadline, `runId` or kill request.
    pub fn new(namespace: &str, run: Result<Arc<ResolvedRun>, String>) -> Self {
        Self {
            namespace: namespace.into(),
            generation: 1,
            run,
            run_id: String::new(),
            kill_request: String::new(),
            suspend: false,
            queue_deadline_seconds: None,
            active_deadline_seconds: None,
            time_to_live_seconds: None,
            has_bounded_retention: false,
            client_context: None,
        }
    }

    /// Copies the fields of `spec` that control a run from outside.
    ///
    /// `runId` and `suspend` are ignored in client mode, because the operator cannot start such a driver again.
    pub fn with_lifecycle_fields(self, spec: &api::JobSpec, deploy_mode: DeployMode) -> Self {
        let is_restartable = deploy_mode == DeployMode::Cluster;
        let run_id = spec.run_id.as_ref().filter(|_| is_restartable);
        Self {
            run_id: run_id.map_or_default(|id| id.0.as_str().map_or_else(|| id.0.to_string(), str::to_owned)),
            suspend: is_restartable && spec.suspend == Some(true),
            queue_deadline_seconds: spec.queue_deadline_seconds,
            active_deadline_seconds: spec.active_deadline_seconds,
            time_to_live_seconds: spec.time_to_live_seconds,
            ..self
        }
    }
}
