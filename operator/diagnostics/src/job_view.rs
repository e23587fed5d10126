//! The view of a job from which its status, the web UI, the metrics and the CLI's output are rendered.

use serde::{Deserialize, Serialize};
use spark_standalone_api::status::{DriverState, Executors};
use spark_standalone_api::stored::{Checkpoint, ExecutorLimits, Termination};
use spark_standalone_api::{DeployMode, Millis, Resources, names};
use spark_standalone_job_config::{JobDescription, RunSpec};
use spark_standalone_scheduler::{JobId, PendingKind};

use crate::allocations::{AllocationInfo, AllocationOwner};
use crate::job_state::{JobState, get_driver_state};
use crate::message::Message;
use crate::progress::StatusReport;

/// A job's current run, or its last. It contains no arguments, environment variables or credentials.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct JobView {
    pub namespace: String,
    pub name: String,
    pub state: JobState,
    pub deploy_mode: DeployMode,
    pub message: Message,
    pub driver: DriverView,
    /// The latest SparkContext.
    pub application: Option<ApplicationView>,
    pub executors: Executors,
    /// The number of attempts in the run.
    pub attempt_count: u32,
    /// The most recent attempts of the run, oldest first.
    pub attempts: Vec<AttemptView>,
    pub submitted_at: Millis,
    /// When the latest attempt joined the queue, or will.
    pub queued_at: Millis,
    pub started_at: Option<Millis>,
    pub outcome: Option<Termination>,

    // The remaining fields are set by `with_snapshot`.
    pub description: JobDescription,
    /// The position among the jobs that wait for admission, starting at 1.
    pub queue_position: Option<usize>,
    /// Why the job or its next executor is pending. Only the leader's metrics read it.
    #[serde(skip)]
    pub pending_kind: Option<PendingKind>,
    pub allocations: Vec<AllocationInfo>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DriverView {
    pub id: String,
    pub state: DriverState,
    /// Set by `with_snapshot`.
    pub size: Resources,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ApplicationView {
    pub id: String,
    pub registered_at: Millis,
    pub is_active: bool,
    /// The size of an executor of the default profile. For elastic executors, the smallest size.
    pub executor_size: Resources,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct AttemptView {
    pub number: u32,
    pub pod: String,
    pub node: String,
    /// Known only for the current attempt.
    pub started_at: Option<Millis>,
    pub termination: Option<Termination>,
}

/// What the leader knows about a job, including the state that it does not store.
pub struct JobSnapshot<'a> {
    pub id: JobId,
    /// The latest report, which may not be stored yet.
    pub report: &'a StatusReport,
    /// `None` for a job that finished under an earlier leader.
    pub run_spec: Option<&'a RunSpec>,
    pub queue_position: Option<usize>,
    pub pending_kind: Option<PendingKind>,
    pub allocations: Vec<AllocationInfo>,
}

impl JobView {
    /// `submission_id` is the driver ID that a submitter was given, which replaces the one in the checkpoint.
    pub fn new(namespace: &str, name: &str, submission_id: Option<&str>, report: &StatusReport) -> Self {
        let checkpoint = &report.checkpoint;
        let finished_count = checkpoint.finished_attempt_count.saturating_sub(checkpoint.run_attempt_offset);
        Self {
            namespace: namespace.to_owned(),
            name: name.to_owned(),
            state: JobState::from_checkpoint(checkpoint),
            deploy_mode: checkpoint.deploy_mode(),
            message: report.message.clone(),
            driver: DriverView {
                id: submission_id.map_or_else(|| checkpoint.driver_id.to_driver_id(), str::to_owned),
                state: get_driver_state(checkpoint),
                size: Resources::default(),
            },
            application: checkpoint.last_application.map(|id| ApplicationView {
                id: id.to_application_id(),
                registered_at: id.time(),
                is_active: checkpoint.application.is_some(),
                executor_size: checkpoint.profile(0).map(|profile| profile.resources.pod.clone()).unwrap_or_default(),
            }),
            executors: report.executors,
            attempt_count: finished_count.saturating_add(checkpoint.counted_attempt().is_some().into()),
            attempts: list_attempts(name, checkpoint),
            submitted_at: checkpoint.driver_id.time(),
            queued_at: checkpoint.not_before,
            started_at: checkpoint.started_at,
            outcome: checkpoint.outcome.clone(),
            ..Self::default()
        }
    }

    pub fn with_snapshot(mut self, snapshot: JobSnapshot<'_>, description: JobDescription) -> Self {
        if let Some(run_spec) = snapshot.run_spec {
            self.driver.size = run_spec.driver.clone();
            // The checkpoint has no profile once the SparkContext has stopped.
            let stopped_application = self.application.as_mut().filter(|application| !application.is_active);
            if let Some((application, executor)) = stopped_application.zip(run_spec.executor.as_ref()) {
                application.executor_size = executor.pod.clone();
            }
        }
        let JobSnapshot { queue_position, pending_kind, allocations, .. } = snapshot;
        Self { description, queue_position, pending_kind, allocations, ..self }
    }

    pub fn sum_allocations(&self) -> Resources {
        self.allocations.iter().fold(Resources::default(), |sum, allocation| sum.plus(&allocation.size))
    }

    /// In ascending order of executor ID.
    pub fn list_executor_allocations(&self) -> impl Iterator<Item = &AllocationInfo> {
        self.allocations.iter().filter(|allocation| matches!(allocation.owner, AllocationOwner::Executor(_)))
    }
}

fn list_attempts(job_name: &str, checkpoint: &Checkpoint) -> Vec<AttemptView> {
    let build_view = |number, node: &str, started_at, termination: Option<&Termination>| AttemptView {
        number,
        pod: names::format_driver_pod_name(job_name, number),
        node: node.to_owned(),
        started_at,
        termination: termination.cloned(),
    };
    let finished = checkpoint
        .list_run_attempts()
        .map(|attempt| build_view(attempt.number, &attempt.node, None, Some(&attempt.termination)));
    let current = checkpoint.counted_attempt().map(|attempt| {
        build_view(checkpoint.attempt_number(), &attempt.node, attempt.started_at, attempt.termination.as_ref())
    });
    finished.chain(current).collect()
}

/// The number of executors that the registered application has once all its requests are granted, within `limits`.
///
/// `None` if no application is registered, or if the number depends on the Workers' free capacity.
pub fn count_desired_executors(checkpoint: &Checkpoint, limits: ExecutorLimits) -> Option<u32> {
    let application = checkpoint.application.as_ref()?;
    let mut remaining_cores = limits.total_cores.or(application.max_cores);
    let mut total_count: u32 = 0;
    for profile in &application.profiles {
        let cores = u32::try_from(profile.resources.pod.cores).unwrap_or(u32::MAX).max(1);
        let has_fixed_size = profile.resources.elastic_cpu_millis.is_none();
        let core_limit = remaining_cores.filter(|_| has_fixed_size).map(|remaining| remaining / cores);
        let count =
            [profile.target, limits.instances.filter(|_| profile.id == 0), core_limit].into_iter().flatten().min()?;
        remaining_cores = remaining_cores.map(|remaining| remaining.saturating_sub(count.saturating_mul(cores)));
        total_count = total_count.saturating_add(count);
    }
    Some(total_count)
}
