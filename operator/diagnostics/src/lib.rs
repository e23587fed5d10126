//! Typed reasons, and everything that users see of them: messages, hints, status, metrics and exit codes.
//!
//! ```text
//! reason ──Display──> message text
//!    └──diagnose()──> Diagnosis (stored with a termination) ──> hint
//! ```
//!
//! A `String` in a reason is a name, or text from Kubernetes, Spark or a container's log. Only such text is searched
//! for patterns, so rewording a message of this crate changes no hint.

mod allocations;
mod hint;
mod job_state;
mod job_view;
mod log;
mod message;
pub mod metrics;
mod overview;
mod patterns;
mod progress;
mod reason;
pub mod status;
mod stored_job;

pub use allocations::{AllocationInfo, AllocationOwner, AllocationState, Worker, WorkerState};
pub use job_state::{JobState, get_driver_state, get_exit_code};
pub use job_view::{ApplicationView, AttemptView, DriverView, JobSnapshot, JobView, count_desired_executors};
pub use log::{LoggedError, Misconfiguration};
pub use message::{Message, MessagePrefix};
pub use overview::Overview;
pub use progress::{Blocker, JobProgress, SpecNotice, StartDelay, StatusReport};
pub use reason::{
    ApplicationRemoval, ContainerExit, Disruption, ExecutorFailure, ExecutorRemoval, ExitError, PodCreateError,
    PodStartFailure, RunWarning, StartFailure, TerminationCause, describe_pending, get_pending_label,
};
pub use spark_standalone_api::stored::PodRole;
pub use spark_standalone_job_config::JobDescription;
pub use spark_standalone_scheduler::NodeLoss;
pub use stored_job::StoredJob;
