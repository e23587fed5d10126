//! `status.record`: the persistent state of a job. A new leader recovers from it, the job's Secret and the job's pods.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::format::{DecodeError, FormatVersion};
use super::spec_hash::CLIENT_SPEC_HASH;
use super::termination::{Reason, Termination, truncate_message};
use crate::amounts::{ExecutorResources, Resources};
use crate::job::DeployMode;
use crate::time::{Millis, convert_to_time};

/// A unique timestamp. It orders the queue, and determines the ID of a driver or an application.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct SequenceId(pub i64);

impl SequenceId {
    const PER_MILLISECOND: i64 = 100;

    /// The smallest ID that is greater than `self` and not earlier than `now`.
    pub fn after(self, now: Millis) -> Self {
        Self(self.0.saturating_add(1).max(now * Self::PER_MILLISECOND))
    }

    pub fn time(self) -> Millis {
        self.0 / Self::PER_MILLISECOND
    }

    pub fn to_driver_id(self) -> String {
        self.format_spark_id("driver")
    }

    pub fn to_application_id(self) -> String {
        self.format_spark_id("app")
    }

    fn format_spark_id(self, prefix: &str) -> String {
        let index_in_second = self.0 % (1000 * Self::PER_MILLISECOND);
        format!("{prefix}-{}-{index_in_second:05}", convert_to_time(self.time()).0.strftime("%Y%m%d%H%M%S"))
    }
}

/// The operator's persistent state of the job. Times are milliseconds since the Unix epoch.
#[serde_with::apply(
    Option => #[serde(default, skip_serializing_if = "Option::is_none")],
    Vec => #[serde(default, skip_serializing_if = "Vec::is_empty")],
    BTreeMap => #[serde(default, skip_serializing_if = "BTreeMap::is_empty")],
)]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Checkpoint {
    /// The version of this format. Absent means 1.
    #[serde(rename = "version", default)]
    #[schemars(!default, with = "Option<u64>")]
    pub version: FormatVersion,
    /// The epoch of the leader that wrote this record.
    #[serde(rename = "writer")]
    pub leader_epoch: i64,
    /// The run's sequence number, which determines its queue order and its driver ID.
    #[serde(rename = "ticket")]
    pub driver_id: SequenceId,
    /// The hash of the spec that the run started with.
    #[serde(rename = "launch")]
    pub spec_hash: String,
    /// The `spec.runId` that the run started with.
    #[serde(rename = "runId", default, skip_serializing_if = "String::is_empty")]
    pub run_id: String,
    /// The last value of the kill annotation that was handled.
    #[serde(rename = "kill", default, skip_serializing_if = "String::is_empty")]
    pub observed_kill_request: String,
    /// While `kill` is set: the last value of the companion's kill annotation that was handled, or the empty string.
    #[serde(rename = "companionKill")]
    pub observed_companion_kill_request: Option<String>,
    /// The executor limits after the run's last resize.
    #[serde(rename = "resizedLimits")]
    pub resized_limits: Option<ExecutorLimits>,
    /// The warnings that arose during the run, by kind.
    #[serde(rename = "warnings")]
    pub warnings: BTreeMap<String, String>,
    /// Whether `spec.suspend` has taken effect.
    #[serde(rename = "suspended", default, skip_serializing_if = "std::ops::Not::not")]
    pub suspended: bool,
    /// The number of driver pods requested so far, including those of requeued attempts.
    #[serde(rename = "serial")]
    pub driver_pod_sequence: u32,
    /// The number of finished attempts in all runs.
    #[serde(rename = "pastAttempts")]
    pub finished_attempt_count: u32,
    /// The number of attempts that belong to earlier runs.
    #[serde(rename = "earlierAttempts")]
    pub run_attempt_offset: u32,
    /// The number of failed attempts in this run.
    #[serde(rename = "failures")]
    pub failure_count: u32,
    /// The number of consecutive short attempts, which determines the backoff.
    #[serde(rename = "streak")]
    pub backoff_count: u32,
    /// When the run's first driver started.
    #[serde(rename = "startedAt")]
    pub started_at: Option<Millis>,
    /// When the next attempt may join the queue.
    #[serde(rename = "notBefore")]
    pub not_before: Millis,
    /// The current attempt, whose driver may be running.
    #[serde(rename = "attempt")]
    pub attempt: Option<Attempt>,
    /// The most recent finished attempts, oldest first.
    #[serde(rename = "lastAttempts")]
    pub last_attempts: Vec<PastAttempt>,
    /// The registered SparkContext.
    #[serde(rename = "application")]
    pub application: Option<Application>,
    /// The sequence number of the run's latest SparkContext.
    #[serde(rename = "lastApplication")]
    pub last_application: Option<SequenceId>,
    /// The exclusive upper bound of the executor IDs in use.
    #[serde(rename = "executorIds")]
    pub executor_id_limit: u32,
    /// The ID of the failed executor whose pod is retained for its log.
    #[serde(rename = "failedExecutor")]
    pub failed_executor: Option<u32>,
    /// How the run ended.
    #[serde(rename = "outcome")]
    pub outcome: Option<Termination>,
}

/// An absent field means no limit.
#[serde_with::skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ExecutorLimits {
    #[serde(rename = "instances")]
    pub instances: Option<u32>,
    #[serde(rename = "totalCores")]
    pub total_cores: Option<u32>,
}

impl ExecutorLimits {
    /// The limit on the cores of all executors: `total_cores`, or else the `spark.cores.max` that the driver
    /// registered, or else `default_cores` if `instances` is not set either.
    pub fn get_core_limit(&self, registered_cores: Option<u32>, default_cores: Option<u32>) -> i64 {
        let default_cores = default_cores.filter(|_| self.instances.is_none());
        self.total_cores.or(registered_cores).or(default_cores).map_or(Resources::UNLIMITED, i64::from)
    }

    /// The limit on the executors of `profile`. `instances` applies only to the default profile.
    pub fn get_executor_limit(&self, profile: &Profile) -> i64 {
        let instances = self.instances.filter(|_| profile.id == 0);
        instances.into_iter().chain(profile.target).min().map_or(Resources::UNLIMITED, i64::from)
    }
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Attempt {
    #[serde(rename = "node")]
    pub node: String,
    /// Whether the driver stops itself when it cannot reach the Master.
    #[serde(rename = "watched")]
    pub watchdog_enabled: bool,
    /// The UID of the only pod that may start this attempt's JVM. While absent, no JVM has started.
    #[serde(rename = "podUid")]
    pub pod_uid: Option<String>,
    #[serde(rename = "startedAt")]
    pub started_at: Option<Millis>,
    /// Set once the attempt is terminating. Its process may still be running.
    #[serde(rename = "ending")]
    pub termination: Option<Termination>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PastAttempt {
    #[serde(rename = "number")]
    pub number: u32,
    #[serde(rename = "serial")]
    pub driver_pod_sequence: u32,
    #[serde(rename = "node")]
    pub node: String,
    #[serde(rename = "ending")]
    pub termination: Termination,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Application {
    /// The sequence number that determines the application ID.
    #[serde(rename = "ticket")]
    pub id: SequenceId,
    /// The driver's RPC address.
    #[serde(rename = "address")]
    pub address: String,
    #[serde(rename = "maxCores")]
    pub max_cores: Option<u32>,
    /// Lower executor IDs belong to earlier SparkContexts.
    #[serde(rename = "firstExecutor")]
    pub first_executor: u32,
    /// The resource profiles, in ascending order of ID.
    #[serde(rename = "profiles")]
    pub profiles: Vec<Profile>,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Profile {
    #[serde(rename = "id")]
    pub id: u32,
    /// The requests of an executor pod, including its sidecars.
    #[serde(rename = "shape")]
    pub resources: ExecutorResources,
    #[serde(rename = "heapMb")]
    pub heap_mb: u32,
    /// The requests of the Spark container alone.
    #[serde(rename = "container")]
    pub container: Resources,
    /// The number of executors that the driver requested. Absent means no limit.
    #[serde(rename = "target")]
    pub target: Option<u32>,
}

/// Why a conditional write of a checkpoint failed its precondition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conflict {
    /// Another part of the object changed. The write is repeated on the new resource version.
    Retry,
    /// An earlier request for the same write was applied.
    Applied,
    /// Another leader wrote the checkpoint, so this leader's state is stale.
    Superseded,
}

impl Checkpoint {
    /// Decodes the JSON of `status.record`. `null` means that no leader has written one.
    pub fn decode(json: &str) -> Result<Option<Self>, DecodeError> {
        // The parser's message may quote the checkpoint, which has the same readers as the status that shows it.
        serde_json::from_str(json).map_err(|error| {
            DecodeError::from_json_failure("status.record", json.as_bytes(), format!("{:.300}", error.to_string()))
        })
    }

    /// Classifies a failed conditional write of `self` over `base`, given the checkpoint that is `stored` now.
    pub fn classify_conflict(&self, base: Option<&Self>, stored: Option<&Self>) -> Conflict {
        if stored == base {
            Conflict::Retry
        } else if stored == Some(self) {
            Conflict::Applied
        } else {
            Conflict::Superseded
        }
    }

    pub fn deploy_mode(&self) -> DeployMode {
        if self.spec_hash == CLIENT_SPEC_HASH { DeployMode::Client } else { DeployMode::Cluster }
    }

    /// The number in the name of the current driver pod, or of the next.
    pub fn attempt_number(&self) -> u32 {
        self.finished_attempt_count.saturating_add(1)
    }

    /// The current attempt, unless it is terminating.
    pub fn live_attempt(&self) -> Option<&Attempt> {
        self.attempt.as_ref().filter(|attempt| attempt.termination.is_none())
    }

    /// The current attempt, unless it is being requeued, in which case it is not part of the attempt history.
    pub fn counted_attempt(&self) -> Option<&Attempt> {
        let is_requeued = |termination: &Termination| termination.reason == Reason::Requeued;
        self.attempt.as_ref().filter(|attempt| !attempt.termination.as_ref().is_some_and(is_requeued))
    }

    /// The retained finished attempts of the current run, oldest first.
    pub fn list_run_attempts(&self) -> impl DoubleEndedIterator<Item = &PastAttempt> {
        self.last_attempts.iter().filter(|attempt| attempt.number > self.run_attempt_offset)
    }

    /// Whether a driver may be running, in either deploy mode.
    pub fn may_have_driver(&self) -> bool {
        self.attempt.is_some() || self.application.is_some()
    }

    /// Keeps the first `message` of each `kind`, so that repeats cause no status write.
    pub fn add_warning(&mut self, kind: &str, message: String) {
        self.warnings.entry(kind.to_owned()).or_insert_with(|| truncate_message(message));
    }

    pub fn profile(&self, id: u32) -> Option<&Profile> {
        self.application.as_ref()?.profiles.iter().find(|profile| profile.id == id)
    }
}
