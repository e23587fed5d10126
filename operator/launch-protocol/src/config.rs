//! What a pod's spec tells its launcher. Anyone who can read the pod can read this, so it holds no secret.
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::archives::{ArchiveLocation, ArchiveMiss};

/// The names of the environment variables that the operator sets on a Spark container.
pub mod variables {
    /// The [`PodConfig`](super::PodConfig), as JSON.
    pub const CONFIG: &str = "STANDALONE_CONFIG";
    pub const POD_IP: &str = "STANDALONE_POD_IP";
    pub const POD_UID: &str = "STANDALONE_POD_UID";
    pub const NODE_NAME: &str = "STANDALONE_NODE";
    /// The attempt's authentication secret. Spark prefers this variable to `spark.authenticate.secret`.
    pub const AUTH_SECRET: &str = "_SPARK_AUTH_SECRET";
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PodConfig {
    pub master: MasterAddress,
    pub attempt: AttemptId,
    /// Where the pod's entries of the job's Secret are mounted.
    pub launch_directory: PathBuf,
    /// A directory that the container can write to.
    pub scratch_directory: PathBuf,
    /// Whether the job sets `HADOOP_CONF_DIR`, which then takes precedence over the image's Hadoop configuration.
    pub has_hadoop_config: bool,
    pub heap_mb: u64,
    /// The Spark resource names and counts of the devices to list in the JVM's resources file.
    pub devices: Vec<(String, i64)>,
    pub archive_index: Result<ArchiveLocation, ArchiveMiss>,
    /// False if archives are disabled, so that a JVM without one is expected.
    pub reports_archive_misses: bool,
    pub role: RoleConfig,
}

/// How pods reach the Master.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MasterAddress {
    /// A DNS name or an IP address, without brackets.
    pub host: String,
    pub rpc_port: u16,
    pub http_port: u16,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AttemptId {
    pub namespace: String,
    pub job_uid: String,
    pub driver_pod_sequence: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum RoleConfig {
    Driver(DriverConfig),
    Executor(ExecutorConfig),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DriverConfig {
    /// Whether `spec.master` names a master other than the operator.
    pub has_external_master: bool,
    /// `None` for a driver that is never relaunched, and so need not stop when it is partitioned.
    pub watchdog_timeout: Option<Duration>,
    pub termination_log: PathBuf,
    /// Where the Secret of a submission is mounted, if the job has one.
    pub submission_directory: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ExecutorConfig {
    pub id: u32,
    pub profile: u32,
    pub cores: u32,
    /// `None` for a prestarted executor, which gets its [`LaunchSpec`](crate::LaunchSpec) from the Master.
    pub app_id: Option<String>,
}
