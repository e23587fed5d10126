//! Why a pod did not start, or was stopped from outside.

use std::fmt;

use spark_standalone_api::stored::{Diagnosis, PodRole};
use spark_standalone_scheduler::{NodeLoss, NodeName};

use crate::patterns::{classify_eviction, classify_pod_start_error};

pub const MASTER_UNREACHABLE_TEXT: &str = "it has not reached the Master on port 6066; check DNS and network policies";

/// Why the API server did not create a pod, with its message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PodCreateError {
    /// A retry may succeed: the quota is exhausted, or the API server is overloaded.
    Transient(String),
    /// A retry succeeds only after a user's action, such as creating a service account.
    Forbidden(String),
    /// This pod will never be accepted.
    Invalid(String),
}

/// Each `String` is Kubernetes' reason and message.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StartFailure {
    /// kube-scheduler did not bind the pod in time. Another node may work.
    NotBound {
        node: NodeName,
    },
    /// kube-scheduler or the kubelet rejected the pod. Another node may work.
    Rejected {
        node: NodeName,
        message: String,
    },
    CreateFailed(PodCreateError),
    Timeout {
        node: NodeName,
        seconds: u32,
        problem: Option<String>,
    },
    /// The container can never start.
    Unrecoverable(String),
    /// The driver's container runs, but did not request the permission to start in time.
    MasterUnreachable,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PodStartFailure {
    pub role: PodRole,
    pub failure: StartFailure,
}

/// What stopped a pod before its process exited by itself. `Display` writes a predicate: `was deleted`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Disruption {
    Deleted,
    /// With Kubernetes' reason and message.
    Evicted(String),
}

impl PodCreateError {
    pub fn message(&self) -> &str {
        let (Self::Transient(message) | Self::Forbidden(message) | Self::Invalid(message)) = self;
        message
    }
}

impl StartFailure {
    pub(crate) fn diagnose(&self) -> Option<Diagnosis> {
        classify_pod_start_error(match self {
            Self::Rejected { message, .. } | Self::Unrecoverable(message) => message,
            Self::CreateFailed(error) => error.message(),
            Self::Timeout { problem, .. } => problem.as_ref()?,
            Self::NotBound { .. } | Self::MasterUnreachable => return None,
        })
    }

    pub(super) fn write_message(&self, f: &mut fmt::Formatter<'_>, role: PodRole) -> fmt::Result {
        f.write_str(match role {
            PodRole::Driver => "the driver pod ",
            PodRole::Executor => "an executor pod ",
        })?;
        match self {
            Self::NotBound { node } => write!(f, "was not bound to {node} by kube-scheduler"),
            Self::Rejected { node, message } => write!(f, "was not admitted to {node}: {message}"),
            Self::CreateFailed(error) => write!(f, "was refused: {}", error.message()),
            Self::Timeout { node, seconds, problem } => {
                let problem = problem.as_deref().unwrap_or("see the pod's events");
                write!(f, "did not start on {node} within {seconds} s: {problem}")
            }
            Self::Unrecoverable(message) => write!(f, "cannot start: {message}"),
            Self::MasterUnreachable => write!(f, "did not start: {MASTER_UNREACHABLE_TEXT}"),
        }
    }
}

impl fmt::Display for PodStartFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.failure.write_message(f, self.role)
    }
}

impl Disruption {
    pub(super) fn diagnose(&self) -> Option<Diagnosis> {
        match self {
            Self::Deleted => None,
            Self::Evicted(message) => classify_eviction(message),
        }
    }
}

impl fmt::Display for Disruption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Deleted => f.write_str("was deleted"),
            Self::Evicted(message) => write!(f, "was evicted: {message}"),
        }
    }
}

pub(super) fn describe_node_loss(loss: NodeLoss) -> &'static str {
    match loss {
        NodeLoss::Deleted => "was deleted",
        NodeLoss::OutOfService => "is out of service",
        NodeLoss::Unreachable => "is unreachable",
    }
}
