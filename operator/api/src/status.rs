//! The status of a job.
//!
//! A job is a SparkApplication and a SparkDriver. The one that was applied stores the operator's [`Checkpoint`], and
//! the other is its companion. Both statuses are derived from that checkpoint.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::stored::{Checkpoint, Reason};

/// The observed state of the job.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SparkApplicationStatus {
    /// The job's state, as Airflow reads it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub application_state: Option<ApplicationState>,
    /// The current driver pod, or the last.
    #[serde(default)]
    pub driver_info: DriverInfo,
    /// The ID of the job's latest SparkContext.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spark_application_id: Option<String>,
    /// The number of executor pods.
    #[serde(default)]
    pub executors: Executors,
    #[serde(flatten)]
    pub progress: Progress,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApplicationState {
    /// SUBMITTED includes queued. RUNNING lasts from the first driver's start to the end, through any relaunch.
    pub state: ApplicationPhase,
    /// The machine-readable reason why the job ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    /// Why the job failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error_message: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum ApplicationPhase {
    Submitted,
    Running,
    Completed,
    Failed,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DriverInfo {
    /// The name of the driver's pod.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pod_name: Option<String>,
    /// The node that the driver was placed on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node_name: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Executors {
    /// Executors whose container has started.
    pub running: u32,
    /// Executors that are placed and have not started.
    pub starting: u32,
    /// Executors once all of the driver's requests are granted. Absent if that depends on the free capacity.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub desired: Option<u32>,
}

/// The observed state of the driver.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SparkDriverStatus {
    /// Spark's driver state. Unlike in Spark, RELAUNCHING is not final: the same driver runs again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<DriverState>,
    /// The machine-readable reason why the driver ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    #[serde(flatten)]
    pub driver_info: DriverInfo,
    #[serde(flatten)]
    pub progress: Progress,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum DriverState {
    #[default]
    Submitted,
    Running,
    Relaunching,
    Finished,
    Failed,
    Killed,
    Error,
}

/// The part of status that both kinds have.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Progress {
    /// The generation of the spec that this status describes. It is -1 until the operator has seen the object.
    pub observed_generation: i64,
    /// Why the job is pending or how it ended, followed by a hint if there is one.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// The parts of `message`, for clients that show them separately. Absent if it has neither a prefix nor a hint.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message_parts: Option<MessageParts>,
    /// Parts of the spec that have no effect here, and problems that did not end the run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// The driver's ID, which stays the same across relaunches.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub driver_id: String,
    /// The number of times that the driver has been launched in this run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempts: Option<u32>,
    /// How the last few attempts ended, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub last_attempts: Vec<EndedAttempt>,
    /// When the run's first driver started.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_time: Option<Time>,
    /// When the run ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub termination_time: Option<Time>,
    /// Ready, Reconciling and Stalled, as kstatus reads them, and Finished once the run has any outcome.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// The operator's checkpoint of the job. Do not edit it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub record: Option<Checkpoint>,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MessageParts {
    /// What is pending: `Queued` or `WaitingForExecutors`.
    pub prefix: Option<String>,
    /// The message without its prefix and its hint.
    pub text: String,
    /// What the user can do.
    pub hint: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EndedAttempt {
    /// The number in the name of its pod.
    pub number: u32,
    /// The node that it ran on.
    pub node: String,
    /// The machine-readable reason why it ended.
    pub reason: Reason,
    /// How it ended.
    pub message: String,
    /// The driver's exit code, if it exited.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// When it ended.
    pub time: Time,
}
