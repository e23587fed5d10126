//! Jobs on a schedule. Field names follow the Kubeflow operator's.
// Clippy takes the printer columns' equal types for repeated attributes.
#![allow(clippy::duplicated_attributes)]

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::kinds::SparkApplicationSpec;

/// Label: the name of the schedule that started a job.
pub const SCHEDULE_LABEL: &str = "sparkstandalone.io/schedule";
/// Annotation: the time that a job was scheduled for.
pub const SCHEDULED_TIME_ANNOTATION: &str = "sparkstandalone.io/scheduled-for";
/// Annotation: present while the operator keeps a new job suspended, until its schedule has recorded it.
pub const HELD_ANNOTATION: &str = "sparkstandalone.io/held";

pub const CLIENT_TEMPLATE: &str = "a schedule starts its own drivers; use cluster";

/// What to run, and when.
#[serde_with::skip_serializing_none]
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "sparkstandalone.io",
    version = "v1alpha1",
    kind = "ScheduledSparkApplication",
    shortname = "sscron",
    namespaced,
    derive = "PartialEq",
    status = "ScheduleStatus",
    doc = "Starts a SparkApplication at each scheduled time.",
    printcolumn(name = "Schedule", type_ = "string", json_path = ".spec.schedule"),
    printcolumn(name = "Zone", type_ = "string", json_path = ".status.timeZone"),
    printcolumn(name = "State", type_ = "string", json_path = ".status.scheduleState"),
    printcolumn(name = "Active", type_ = "integer", json_path = ".status.activeRuns"),
    printcolumn(name = "Last run", type_ = "date", json_path = ".status.lastRun"),
    // kubectl shows a date in the future as <invalid>.
    printcolumn(name = "Next run", type_ = "string", json_path = ".status.nextRun"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Message", type_ = "string", json_path = ".status.message"),
    printcolumn(name = "Last run name", type_ = "string", json_path = ".status.lastRunName", priority = "1"),
    printcolumn(name = "Last success", type_ = "date", json_path = ".status.lastSuccessfulRun", priority = "1")
)]
#[serde(rename_all = "camelCase")]
pub struct ScheduledSparkApplicationSpec {
    /// Five cron fields (`30 2 * * MON-FRI`), `@hourly`, `@daily`, `@weekly`, `@monthly`, `@yearly`, or an interval
    /// (`@every 1h30m`). It may start with `CRON_TZ=` and a time zone.
    #[schemars(length(min = 1, max = 500))]
    pub schedule: String,
    /// The IANA time zone of the schedule, such as `Europe/Paris`. The default is UTC.
    #[schemars(length(max = 100))]
    pub time_zone: Option<String>,
    /// The spec of each run. An edit applies from the next run.
    pub template: SparkApplicationSpec,
    /// Start no runs until this is false again. Runs that have started continue.
    pub suspend: Option<bool>,
    /// What happens at a scheduled time while an earlier run is unfinished: `Allow` (the default) starts another,
    /// `Forbid` starts none, and `Replace` kills the earlier run first.
    pub concurrency_policy: Option<ConcurrencyPolicy>,
    /// Skip a scheduled time whose run could not be created within this many seconds. Absent means that the latest
    /// scheduled run starts regardless of the delay.
    #[schemars(range(min = 1, max = 2147483647))]
    pub starting_deadline_seconds: Option<u32>,
    /// How many completed runs to keep. The default is 1.
    #[schemars(range(max = 2147483647))]
    pub successful_run_history_limit: Option<u32>,
    /// How many failed runs to keep. The default is 1.
    #[schemars(range(max = 2147483647))]
    pub failed_run_history_limit: Option<u32>,
    /// Ignored: a run's name ends in its scheduled date and time.
    pub timestamp_precision: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ConcurrencyPolicy {
    #[default]
    Allow,
    Forbid,
    Replace,
}

/// The observed state of the schedule.
#[serde_with::apply(
    Option => #[serde(skip_serializing_if = "Option::is_none")],
    Vec => #[serde(skip_serializing_if = "Vec::is_empty")],
    String => #[serde(skip_serializing_if = "String::is_empty")],
)]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct ScheduleStatus {
    /// The generation of the spec that this status describes. It is -1 until the operator has seen the object.
    pub observed_generation: i64,
    /// `Scheduled`, `Suspended` or `FailedValidation`.
    pub schedule_state: Option<ScheduleState>,
    /// What is wrong with the spec, or why the latest scheduled run has not started.
    pub message: String,
    /// Parts of the spec that have no effect here.
    pub warnings: Vec<String>,
    /// The schedule that nextRun follows.
    pub schedule: String,
    /// The time zone that nextRun follows.
    pub time_zone: String,
    /// The first scheduled time that has been neither started nor skipped.
    pub next_run: Option<Time>,
    /// The latest scheduled time that was started. No time up to it starts again.
    pub last_run: Option<Time>,
    /// The name of that time's SparkApplication.
    pub last_run_name: String,
    /// The UID of that time's SparkApplication.
    pub last_run_uid: String,
    /// The latest scheduled time whose run completed.
    pub last_successful_run: Option<Time>,
    /// The latest scheduled time that was skipped because of Forbid or the starting deadline.
    pub last_skipped: Option<Skipped>,
    /// The number of unfinished runs.
    pub active_runs: u32,
    /// Ready, Reconciling and Stalled, as kstatus reads them.
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ScheduleState {
    Scheduled,
    Suspended,
    FailedValidation,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Skipped {
    /// The scheduled time.
    pub time: Time,
    /// Why it was skipped.
    pub cause: String,
}
