//! Why an executor ended.

use std::fmt;

use spark_standalone_api::stored::{Diagnosis, PodRole};
use spark_standalone_scheduler::{NodeLoss, NodeName};

use super::exit::ContainerExit;
use super::pod::{Disruption, StartFailure, describe_node_loss};

/// An end of an executor that is attributed to its job.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ExecutorFailure {
    Exited {
        id: u32,
        exit: ContainerExit,
    },
    /// The kubelet evicted it for its own use of disk or memory.
    Evicted {
        id: u32,
        disruption: Disruption,
    },
    StartFailed(StartFailure),
}

/// Why an executor was removed. `Display` writes the message for its driver.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ExecutorRemoval {
    Failed(ExecutorFailure),
    NodeLost {
        node: NodeName,
        loss: NodeLoss,
    },
    Disrupted(Disruption),
    /// Its pod appeared after the leader had recovered, from a delayed request of an earlier leader.
    CreatedLate,
    KilledByDriver,
    ScaledDown,
}

impl ExecutorFailure {
    pub(crate) fn diagnose(&self) -> Option<Diagnosis> {
        match self {
            Self::Exited { exit, .. } => exit.diagnose(PodRole::Executor),
            Self::Evicted { disruption, .. } => disruption.diagnose(),
            Self::StartFailed(failure) => failure.diagnose(),
        }
    }
}

impl fmt::Display for ExecutorFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited { id, exit } if exit.out_of_memory => {
                write!(f, "executor {id} was killed for using too much memory: raise executor.memoryOverhead")
            }
            Self::Exited { id, exit } => write!(f, "executor {id} {exit}"),
            Self::Evicted { id, disruption } => write!(f, "executor {id} {disruption}"),
            Self::StartFailed(failure) => failure.write_message(f, PodRole::Executor),
        }
    }
}

impl fmt::Display for ExecutorRemoval {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Failed(failure) => failure.fmt(f),
            Self::NodeLost { node, loss } => write!(f, "its node {node} {}", describe_node_loss(*loss)),
            Self::Disrupted(disruption) => write!(f, "its pod {disruption}"),
            Self::CreatedLate => f.write_str("its pod was created late"),
            Self::KilledByDriver => f.write_str("killed at the application's request"),
            Self::ScaledDown => f.write_str("the job was scaled down"),
        }
    }
}
