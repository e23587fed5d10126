//! How an attempt or a run ended.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::diagnosis::Diagnosis;
use crate::time::Millis;

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Termination {
    #[serde(rename = "reason")]
    pub reason: Reason,
    #[serde(rename = "message")]
    pub message: String,
    /// The class of the underlying error, which selects the hint. The first release did not write it.
    #[serde(rename = "diagnosis")]
    #[schemars(with = "Option<String>")]
    pub diagnosis: Option<Diagnosis>,
    #[serde(rename = "exitCode")]
    pub exit_code: Option<i32>,
    #[serde(rename = "at")]
    pub finished_at: Millis,
}

// The variant names are stored. An old replica cannot decode a new variant, so prefer a new `Diagnosis`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Reason {
    Completed,
    DriverFailed,
    OutOfMemory,
    PodDeleted,
    Evicted,
    NodeLost,
    DriverLost,
    StartFailed,
    MasterUnreachable,
    ExecutorsFailed,
    Killed,
    DeadlineExceeded,
    Invalid,
    Restarted,
    Suspended,
    #[serde(rename = "Withdrawn")]
    Requeued,
}

impl Reason {
    /// The name in status, Events and metrics.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Completed => "Completed",
            Self::DriverFailed => "DriverFailed",
            Self::OutOfMemory => "OutOfMemory",
            Self::PodDeleted => "PodDeleted",
            Self::Evicted => "Evicted",
            Self::NodeLost => "NodeLost",
            Self::DriverLost => "DriverLost",
            Self::StartFailed => "StartFailed",
            Self::MasterUnreachable => "MasterUnreachable",
            Self::ExecutorsFailed => "ExecutorsFailed",
            Self::Killed => "Killed",
            Self::DeadlineExceeded => "DeadlineExceeded",
            Self::Invalid => "Invalid",
            Self::Restarted => "Restarted",
            Self::Suspended => "Suspended",
            Self::Requeued => "Withdrawn",
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// Bounds the size of a stored message, which may quote a log.
pub fn truncate_message(mut message: String) -> String {
    const MAX_MESSAGE_BYTES: usize = 1000;
    message.truncate(message.floor_char_boundary(MAX_MESSAGE_BYTES));
    message
}
