//! The state of a job. The states that Spark and Airflow expect are derived from it.
//!
//! | [`JobState`] | Condition | Spark's driver state | Airflow's state |
//! |---|---|---|---|
//! | `Queued` | No attempt, and no driver has started | SUBMITTED | SUBMITTED |
//! | `Starting` | A placed attempt whose driver has not started | As before the placement | As before the placement |
//! | `Running` | A started attempt, or a registered SparkContext | RUNNING | RUNNING |
//! | `Relaunching` | No live attempt, and a driver has started | RELAUNCHING | RUNNING |
//! | `Suspended` | `spec.suspend` has taken effect | SUBMITTED, or RUNNING until the SparkContext stops | SUBMITTED |
//! | `Completed` | The outcome is `Completed` | FINISHED | COMPLETED |
//! | `Killed` | The outcome is `Killed` | KILLED | FAILED |
//! | `Failed` | Any other outcome | FAILED, or ERROR for `Invalid`, `StartFailed` and `NodeLost` | FAILED |

use std::fmt;

use serde::{Deserialize, Serialize};
use spark_standalone_api::status::DriverState;
use spark_standalone_api::stored::{Checkpoint, Reason, Termination};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum JobState {
    #[default]
    Queued,
    Suspended,
    Starting,
    Running,
    Relaunching,
    Completed,
    Failed,
    Killed,
}

impl JobState {
    pub const ALL: [Self; 8] = [
        Self::Queued,
        Self::Suspended,
        Self::Starting,
        Self::Running,
        Self::Relaunching,
        Self::Completed,
        Self::Failed,
        Self::Killed,
    ];

    pub fn from_checkpoint(checkpoint: &Checkpoint) -> Self {
        match checkpoint.outcome.as_ref().map(|outcome| outcome.reason) {
            Some(Reason::Completed) => Self::Completed,
            Some(Reason::Killed) => Self::Killed,
            Some(_) => Self::Failed,
            None if checkpoint.suspended => Self::Suspended,
            None if checkpoint.application.is_some() => Self::Running,
            None => match checkpoint.live_attempt() {
                Some(attempt) if attempt.pod_uid.is_some() => Self::Running,
                Some(_) => Self::Starting,
                None if checkpoint.started_at.is_some() => Self::Relaunching,
                None => Self::Queued,
            },
        }
    }

    /// The `state` label of metrics, and the filter and CSS class of the web UI.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Suspended => "suspended",
            Self::Starting => "starting",
            Self::Running => "running",
            Self::Relaunching => "relaunching",
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Killed => "killed",
        }
    }
}

/// Writes the capitalized name.
impl fmt::Display for JobState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (initial, rest) = self.as_str().split_at(1);
        f.pad(&(initial.to_ascii_uppercase() + rest))
    }
}

pub fn get_driver_state(checkpoint: &Checkpoint) -> DriverState {
    match JobState::from_checkpoint(checkpoint) {
        JobState::Completed => DriverState::Finished,
        JobState::Killed => DriverState::Killed,
        JobState::Failed => match checkpoint.outcome.as_ref().map(|outcome| outcome.reason) {
            Some(Reason::Invalid | Reason::StartFailed | Reason::NodeLost) => DriverState::Error,
            _ => DriverState::Failed,
        },
        JobState::Running => DriverState::Running,
        JobState::Suspended if checkpoint.application.is_some() => DriverState::Running,
        _ if checkpoint.started_at.is_some() => DriverState::Relaunching,
        _ => DriverState::Submitted,
    }
}

/// The exit code of a command that waits for a run: 0 if it completed, else the driver's code if that is in 1..=255,
/// else 1.
pub fn get_exit_code(outcome: &Termination) -> u8 {
    let driver_code = outcome.exit_code.and_then(|code| u8::try_from(code).ok());
    if outcome.reason == Reason::Completed { 0 } else { driver_code.unwrap_or(1).max(1) }
}
