//! The progress of a job, from which its status message is derived.

use std::borrow::Cow;
use std::fmt;

use spark_standalone_api::status::Executors;
use spark_standalone_api::stored::{Checkpoint, Diagnosis, Termination};
use spark_standalone_scheduler::PendingStatus;

use crate::hint::{get_diagnosis, get_diagnosis_hint, select_termination_hint};
use crate::message::{Message, MessagePrefix};
use crate::patterns::classify_pod_start_error;
use crate::reason::{ExecutorFailure, MASTER_UNREACHABLE_TEXT, PodStartFailure, describe_pending, diagnose_pending};

/// What the controller reports about a job. Its status is built from this.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StatusReport {
    pub checkpoint: Checkpoint,
    /// The generation of the spec that the controller has observed.
    pub generation: i64,
    pub message: Message,
    pub executors: Executors,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum JobProgress<'a> {
    /// The run has this outcome.
    Finished(&'a Termination),
    Suspended,
    Queued(Option<Blocker<'a>>),
    /// The last attempt had this termination, and the next one is not yet queued.
    BackingOff(&'a Termination),
    /// The driver's pod never started, and is being deleted so that the attempt can be placed again.
    Requeued(&'a Termination),
    /// The attempt is over, but its driver may still be running.
    Terminating {
        termination: &'a Termination,
        node: &'a str,
    },
    DriverStarting {
        node: &'a str,
        delay: Option<StartDelay<'a>>,
    },
    DriverRunning {
        node: &'a str,
    },
    ClientRunning,
    /// The job's Secret cannot be read, with the error.
    SecretUnavailable(&'a str),
    DriverDisconnected {
        address: &'a str,
    },
    /// `problem` is Kubernetes' explanation of why the executor's pod has not started.
    ExecutorStarting {
        id: u32,
        problem: &'a str,
    },
    ExecutorsPending(Blocker<'a>),
    ReplacingExecutor(&'a ExecutorFailure),
}

/// Why a pod is not placed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Blocker<'a> {
    Scheduling(&'a PendingStatus),
    /// The job backs off after this failure.
    StartFailure(&'a PodStartFailure),
}

/// Why a placed driver has not started.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StartDelay<'a> {
    /// Its container is running, but has not requested the permission to start.
    MasterUnreachable,
    NotBound,
    /// Kubernetes' explanation.
    PodProblem(&'a str),
    /// The failure of the pod that this one replaces.
    PreviousFailure(&'a PodStartFailure),
}

/// Why an edit of the spec has no effect.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SpecNotice<'a> {
    /// With the validation error.
    InvalidEditIgnored(&'a str),
    RunIdRequired,
}

impl JobProgress<'_> {
    pub fn to_message(&self, notice: Option<SpecNotice<'_>>) -> Message {
        let text = match notice {
            None => self.describe(),
            Some(SpecNotice::InvalidEditIgnored(error)) => {
                format!("{}; the last edit is ignored: {error}", self.describe())
            }
            Some(SpecNotice::RunIdRequired) => {
                format!("{}; the spec has been edited since: change spec.runId to run it again", self.describe())
            }
        };
        let prefix = match self {
            Self::Queued(Some(_)) | Self::Requeued(_) => Some(MessagePrefix::Queued),
            Self::ExecutorsPending(_) => Some(MessagePrefix::WaitingForExecutors),
            _ => None,
        };
        Message { prefix, text, hint: self.select_hint().map(Cow::Borrowed) }
    }

    fn describe(&self) -> String {
        match self {
            Self::Finished(termination) | Self::Requeued(termination) => termination.message.clone(),
            Self::Suspended => "suspended".to_owned(),
            Self::Queued(None) => "queued".to_owned(),
            Self::Queued(Some(blocker)) | Self::ExecutorsPending(blocker) => blocker.describe(),
            Self::BackingOff(termination) => format!("backing off before the next attempt: {}", termination.message),
            Self::Terminating { termination, node } => {
                format!("{}; waiting until the driver on {node} is confirmed to have stopped", termination.message)
            }
            Self::DriverStarting { node, delay: None } => format!("the driver is starting on {node}"),
            Self::DriverStarting { node, delay: Some(delay) } => format!("the driver is starting on {node}: {delay}"),
            Self::DriverRunning { node } => format!("the driver is running on {node}"),
            Self::ClientRunning => "the driver runs in client mode".to_owned(),
            Self::SecretUnavailable(error) => format!("no executors can start: {error}"),
            Self::DriverDisconnected { address } => {
                format!("no executors are started while the driver does not answer at {address}")
            }
            Self::ExecutorStarting { id, problem } => format!("executor {id} is starting: {problem}"),
            Self::ReplacingExecutor(failure) => format!("replacing a failed executor: {failure}"),
        }
    }

    /// A job that has not finished gets a hint only for a specific diagnosis.
    fn select_hint(&self) -> Option<&'static str> {
        let diagnosis = match *self {
            Self::Finished(outcome) => return select_termination_hint(outcome, true),
            Self::BackingOff(termination) | Self::Requeued(termination) | Self::Terminating { termination, .. } => {
                get_diagnosis(termination)
            }
            Self::Queued(Some(blocker)) | Self::ExecutorsPending(blocker) => blocker.diagnose(),
            Self::DriverStarting { delay: Some(StartDelay::PodProblem(problem)), .. }
            | Self::ExecutorStarting { problem, .. } => classify_pod_start_error(problem),
            Self::DriverStarting { delay: Some(StartDelay::PreviousFailure(previous)), .. } => {
                previous.failure.diagnose()
            }
            Self::ReplacingExecutor(failure) => failure.diagnose(),
            Self::Suspended
            | Self::Queued(None)
            | Self::DriverStarting { .. }
            | Self::DriverRunning { .. }
            | Self::ClientRunning
            | Self::SecretUnavailable(_)
            | Self::DriverDisconnected { .. } => None,
        };
        get_diagnosis_hint(diagnosis?)
    }
}

impl Blocker<'_> {
    fn describe(self) -> String {
        match self {
            Self::Scheduling(pending) => describe_pending(pending),
            Self::StartFailure(failure) => failure.to_string(),
        }
    }

    fn diagnose(self) -> Option<Diagnosis> {
        match self {
            Self::Scheduling(pending) => diagnose_pending(&pending.reason),
            Self::StartFailure(start) => start.failure.diagnose(),
        }
    }
}

impl fmt::Display for StartDelay<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MasterUnreachable => f.write_str(MASTER_UNREACHABLE_TEXT),
            Self::NotBound => f.write_str("kube-scheduler has not bound its pod yet"),
            Self::PodProblem(problem) => f.write_str(problem),
            Self::PreviousFailure(failure) => failure.fmt(f),
        }
    }
}
