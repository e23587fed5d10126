//! Why an attempt, a run or an application ended.

use std::fmt;

use spark_standalone_api::Millis;
use spark_standalone_api::stored::{Diagnosis, PodRole, Reason, Termination, truncate_message};
use spark_standalone_scheduler::{NodeLoss, NodeName};

use super::executor::ExecutorFailure;
use super::exit::ContainerExit;
use super::pod::{Disruption, PodCreateError, PodStartFailure, StartFailure, describe_node_loss};
use crate::patterns::classify_eviction;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TerminationCause {
    /// `last_executor_failure` is the attempt's latest. It explains a driver that failed because it lost executors.
    DriverExited {
        exit: ContainerExit,
        last_executor_failure: Option<ExecutorFailure>,
    },
    /// The driver exited because it could not register during a change of leader.
    MasterUnreachable {
        exit_code: i32,
    },
    NodeLost {
        node: NodeName,
        loss: NodeLoss,
    },
    DriverDisrupted(Disruption),
    StartFailed(PodStartFailure),
    ExecutorsFailed {
        count: u32,
        last: ExecutorFailure,
    },
    /// The job's Secret cannot be read, with the error.
    SecretUnavailable(String),

    /// With the validation error.
    InvalidSpec(String),
    /// The driver registered with this address.
    LoopbackDriverAddress(String),
    /// With the error from decoding the driver's registration.
    UnsupportedSparkVersion(String),
    /// With the error from writing the job's Secret.
    RegistrationNotStored(String),

    SpecChanged,
    Suspended,
    KillRequested,
    /// The SparkApplication that is the companion of a SparkDriver was deleted.
    CompanionDeleted,
    QueueDeadlineExceeded {
        seconds: u32,
    },
    ActiveDeadlineExceeded {
        seconds: u32,
    },

    SparkContextStopped,
    /// No process listens at the address of a client-mode driver.
    ClientExited,
    ClientUnresponsive {
        address: String,
        seconds: u32,
    },
    ClientNotRegistered,
    ClientSuperseded,
}

/// Why an application was removed. `Display` writes the message for its driver.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ApplicationRemoval {
    /// With the message of the stored termination.
    Terminated(String),
    Replaced,
    JobDeleted,
    AttemptEnded,
}

impl TerminationCause {
    pub fn reason(&self) -> Reason {
        match self {
            Self::DriverExited { exit, .. } if exit.code == Some(0) => Reason::Completed,
            Self::DriverExited { exit, .. } if exit.out_of_memory => Reason::OutOfMemory,
            Self::DriverExited { .. } => Reason::DriverFailed,
            Self::MasterUnreachable { .. } => Reason::MasterUnreachable,
            Self::NodeLost { .. } => Reason::NodeLost,
            Self::DriverDisrupted(Disruption::Deleted) => Reason::PodDeleted,
            Self::DriverDisrupted(Disruption::Evicted(_)) => Reason::Evicted,
            Self::StartFailed(start) => match start.failure {
                StartFailure::CreateFailed(PodCreateError::Invalid(_)) => Reason::Invalid,
                _ => Reason::StartFailed,
            },
            Self::ExecutorsFailed { .. } | Self::SecretUnavailable(_) => Reason::ExecutorsFailed,
            Self::InvalidSpec(_)
            | Self::LoopbackDriverAddress(_)
            | Self::UnsupportedSparkVersion(_)
            | Self::RegistrationNotStored(_) => Reason::Invalid,
            Self::SpecChanged => Reason::Restarted,
            Self::Suspended => Reason::Suspended,
            Self::KillRequested | Self::CompanionDeleted => Reason::Killed,
            Self::QueueDeadlineExceeded { .. } | Self::ActiveDeadlineExceeded { .. } => Reason::DeadlineExceeded,
            Self::SparkContextStopped => Reason::Completed,
            Self::ClientExited
            | Self::ClientUnresponsive { .. }
            | Self::ClientNotRegistered
            | Self::ClientSuperseded => Reason::DriverLost,
        }
    }

    pub fn to_termination(&self, now: Millis) -> Termination {
        let reason = self.reason();
        let is_error = !matches!(reason, Reason::Completed | Reason::Killed | Reason::Restarted | Reason::Suspended);
        Termination {
            reason,
            message: truncate_message(self.to_string()),
            diagnosis: is_error.then(|| self.diagnose().unwrap_or(Diagnosis::Unclassified)),
            exit_code: match self {
                Self::DriverExited { exit, .. } => exit.code,
                Self::MasterUnreachable { exit_code } => Some(*exit_code),
                _ => None,
            },
            finished_at: now,
        }
    }

    /// The termination of an attempt whose driver never started, and which is placed again without being counted.
    pub fn to_requeue(&self, now: Millis) -> Termination {
        Termination { reason: Reason::Requeued, ..self.to_termination(now) }
    }

    fn diagnose(&self) -> Option<Diagnosis> {
        match self {
            Self::DriverExited { exit, last_executor_failure } => {
                // Spark quotes the message of the executor's removal, which has the kubelet's if it was evicted.
                let loss_diagnosis = exit.logged_error().filter(|error| error.is_executor_loss()).and_then(|error| {
                    let known_failure = last_executor_failure.as_ref().and_then(ExecutorFailure::diagnose);
                    classify_eviction(&error.text).or(known_failure)
                });
                loss_diagnosis.filter(|_| !exit.out_of_memory).or_else(|| exit.diagnose(PodRole::Driver))
            }
            Self::DriverDisrupted(disruption) => disruption.diagnose(),
            Self::StartFailed(start) => start.failure.diagnose(),
            Self::ExecutorsFailed { last, .. } => last.diagnose(),
            Self::QueueDeadlineExceeded { .. } => Some(Diagnosis::QueueDeadlineExceeded),
            Self::ActiveDeadlineExceeded { .. } => Some(Diagnosis::ActiveDeadlineExceeded),
            _ => None,
        }
    }
}

impl fmt::Display for TerminationCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::DriverExited { exit, .. } => match self.reason() {
                Reason::Completed => f.write_str("the driver finished"),
                Reason::OutOfMemory => f.write_str("the driver was killed for using too much memory"),
                _ => write!(f, "the driver {exit}"),
            },
            Self::MasterUnreachable { .. } => f.write_str("the driver could not register while the Master was down"),
            Self::NodeLost { node, loss } => write!(f, "the driver's node {node} {}", describe_node_loss(*loss)),
            Self::DriverDisrupted(disruption) => write!(f, "the driver pod {disruption}"),
            Self::StartFailed(failure) => failure.fmt(f),
            Self::ExecutorsFailed { count, last } => write!(f, "executors failed {count} times; last, {last}"),
            Self::SecretUnavailable(error) => write!(f, "the driver has no executors, and none can start: {error}"),
            Self::InvalidSpec(error) | Self::UnsupportedSparkVersion(error) => f.write_str(error),
            Self::LoopbackDriverAddress(address) => write!(
                f,
                "executors cannot reach the driver at {address}: set spark.driver.host to an address that pods can reach"
            ),
            Self::RegistrationNotStored(error) => write!(f, "the driver's registration cannot be stored: {error}"),
            Self::SpecChanged => f.write_str("the spec was edited"),
            Self::Suspended => f.write_str("the job was suspended"),
            Self::KillRequested => f.write_str("killed on request"),
            Self::CompanionDeleted => f.write_str("its SparkApplication was deleted"),
            Self::QueueDeadlineExceeded { seconds } => {
                write!(f, "did not start within queueDeadlineSeconds ({seconds} s)")
            }
            Self::ActiveDeadlineExceeded { seconds } => {
                write!(f, "did not finish within activeDeadlineSeconds ({seconds} s)")
            }
            Self::SparkContextStopped => f.write_str("the SparkContext stopped"),
            Self::ClientExited => f.write_str("the driver exited without stopping its SparkContext"),
            Self::ClientUnresponsive { address, seconds } => {
                write!(f, "the driver at {address} has not answered for {seconds} s")
            }
            Self::ClientNotRegistered => f.write_str("the driver did not complete its registration"),
            Self::ClientSuperseded => f.write_str("another SparkContext has taken the driver's address"),
        }
    }
}

impl fmt::Display for ApplicationRemoval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Terminated(message) => message,
            Self::Replaced => "the driver registered another SparkContext",
            Self::JobDeleted => "the job was deleted",
            Self::AttemptEnded => "this attempt is over",
        })
    }
}
