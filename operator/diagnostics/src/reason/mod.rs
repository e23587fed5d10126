//! Why a job is pending, a pod failed, or an attempt ended. Each reason has a message and may have a diagnosis.

mod executor;
mod exit;
mod pending;
mod pod;
mod termination;
mod warning;

pub use executor::{ExecutorFailure, ExecutorRemoval};
pub use exit::{ContainerExit, ExitError};
pub use pending::{describe_pending, diagnose_pending, get_pending_label};
pub use pod::{Disruption, MASTER_UNREACHABLE_TEXT, PodCreateError, PodStartFailure, StartFailure};
pub use termination::{ApplicationRemoval, TerminationCause};
pub use warning::RunWarning;
