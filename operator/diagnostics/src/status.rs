//! Builds the status of a SparkApplication or a SparkDriver from the job's view.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use serde_json::{Value, json};
use spark_standalone_api::status::{
    ApplicationPhase, ApplicationState, DriverInfo, DriverState, EndedAttempt, Progress, SparkApplicationStatus,
    SparkDriverStatus,
};
use spark_standalone_api::stored::{Checkpoint, DecodeError};
use spark_standalone_api::{JobKind, Millis, convert_to_time};

use crate::job_state::JobState;
use crate::job_view::JobView;

/// The inputs of a status that depend on the object that it is written to.
pub struct StatusContext<'a> {
    pub generation: i64,
    /// The stored conditions, whose transition times are kept if their status is unchanged.
    pub previous_conditions: &'a [Condition],
    pub warnings: Vec<String>,
    /// `None` for a companion.
    pub checkpoint: Option<&'a Checkpoint>,
    pub now: Millis,
}

/// The state of an object as kstatus reads it from the conditions Ready, Reconciling and Stalled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Readiness {
    Ready,
    Reconciling,
    Stalled,
    /// No condition is true, and Ready is absent: kstatus reads Ready=False as progress, so `helm --wait` would block.
    Suspended,
}

pub fn build_status(kind: JobKind, job: &JobView, context: StatusContext<'_>) -> Value {
    let progress = build_progress(job, context);
    let reason = job.outcome.as_ref().map(|outcome| outcome.reason);
    let (pod_name, node_name) = job.attempts.last().map(|last| (last.pod.clone(), last.node.clone())).unzip();
    let driver_info = DriverInfo { pod_name, node_name };
    if kind == JobKind::Driver {
        return json!(SparkDriverStatus { state: Some(job.driver.state), reason, driver_info, progress });
    }
    let state = match job.state {
        JobState::Completed => ApplicationPhase::Completed,
        JobState::Failed | JobState::Killed => ApplicationPhase::Failed,
        _ if job.started_at.is_some() => ApplicationPhase::Running,
        _ => ApplicationPhase::Submitted,
    };
    let error_message = (state == ApplicationPhase::Failed).then(|| progress.message.clone());
    json!(SparkApplicationStatus {
        application_state: Some(ApplicationState { state, reason, error_message }),
        driver_info,
        spark_application_id: job.application.as_ref().map(|application| application.id.clone()),
        executors: job.executors,
        progress,
    })
}

/// A merge patch for the status of a job whose stored state cannot be decoded. It leaves the checkpoint, the state and
/// the conditions unchanged, so neither another replica nor a client that waits for the job takes it as an outcome.
pub fn build_decode_error_patch(error: &DecodeError) -> Value {
    let message =
        format!("the operator neither starts nor stops this job, because it cannot decode its state: {error}");
    json!({"status": {"message": message, "messageParts": null}})
}

fn build_progress(job: &JobView, context: StatusContext<'_>) -> Progress {
    let message = job.message.format_with_hint();
    let last_attempts = job.attempts.iter().filter_map(|attempt| {
        let termination = attempt.termination.as_ref()?;
        Some(EndedAttempt {
            number: attempt.number,
            node: attempt.node.clone(),
            reason: termination.reason,
            message: termination.message.clone(),
            exit_code: termination.exit_code,
            time: convert_to_time(termination.finished_at),
        })
    });
    Progress {
        observed_generation: context.generation,
        conditions: build_job_conditions(job, &message, &context),
        message,
        message_parts: job.message.to_parts(),
        warnings: context.warnings,
        driver_id: job.driver.id.clone(),
        attempts: Some(job.attempt_count),
        last_attempts: last_attempts.collect(),
        start_time: job.started_at.map(convert_to_time),
        termination_time: job.outcome.as_ref().map(|outcome| convert_to_time(outcome.finished_at)),
        record: context.checkpoint.cloned(),
    }
}

fn build_job_conditions(job: &JobView, message: &str, context: &StatusContext<'_>) -> Vec<Condition> {
    let (readiness, reason) = match (&job.outcome, job.state) {
        (Some(outcome), JobState::Completed) => (Readiness::Ready, outcome.reason.as_str()),
        (Some(outcome), _) => (Readiness::Stalled, outcome.reason.as_str()),
        (None, JobState::Suspended) => (Readiness::Suspended, "Suspended"),
        (None, JobState::Running) => (Readiness::Ready, "Running"),
        (None, _) if job.driver.state == DriverState::Relaunching => (Readiness::Reconciling, "Relaunching"),
        (None, _) => (Readiness::Reconciling, "Submitted"),
    };
    let mut conditions = build_conditions(readiness, reason, message, context.previous_conditions, context.now);
    conditions.extend(job.outcome.as_ref().map(|outcome| Condition {
        type_: "Finished".to_owned(),
        status: "True".to_owned(),
        reason: reason.to_owned(),
        message: String::new(),
        last_transition_time: convert_to_time(outcome.finished_at),
        observed_generation: None,
    }));
    conditions
}

/// The conditions that express `readiness`. One whose status is the same in `previous` keeps its transition time.
pub fn build_conditions(
    readiness: Readiness,
    reason: &str,
    message: &str,
    previous: &[Condition],
    now: Millis,
) -> Vec<Condition> {
    let build_condition = |(condition, type_): (Readiness, &str)| {
        let is_true = condition == readiness;
        let status = if is_true { "True" } else { "False" };
        let unchanged = previous.iter().find(|old| old.type_ == type_ && old.status == status);
        Condition {
            type_: type_.to_owned(),
            status: status.to_owned(),
            reason: reason.to_owned(),
            message: if is_true || condition == Readiness::Ready { message.to_owned() } else { String::new() },
            last_transition_time: unchanged.map_or(convert_to_time(now), |old| old.last_transition_time.clone()),
            observed_generation: None,
        }
    };
    let ready = (readiness != Readiness::Suspended).then_some((Readiness::Ready, "Ready"));
    let others = [(Readiness::Reconciling, "Reconciling"), (Readiness::Stalled, "Stalled")];
    ready.into_iter().chain(others).map(build_condition).collect()
}
