//! What drivers and submit clients say about themselves and the processes they want.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

/// A JVM to start. Any part may hold secrets, so `Debug` shows only the main class.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Command {
    pub main_class: String,
    pub arguments: Vec<String>,
    pub environment: BTreeMap<String, String>,
    pub class_path_entries: Vec<String>,
    pub library_path_entries: Vec<String>,
    pub java_opts: Vec<String>,
}

impl fmt::Debug for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Command").field("main_class", &self.main_class).finish_non_exhaustive()
    }
}

/// The size of an executor. What the application did not configure is absent.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ResourceProfile {
    /// 0 is the application's default profile.
    pub id: u32,
    pub cores: Option<u32>,
    pub memory_mb: Option<u64>,
    pub off_heap_mb: Option<u64>,
    pub overhead_mb: Option<u64>,
    pub pyspark_mb: Option<u64>,
    /// By Spark's name for the resource, such as `gpu`.
    pub custom: BTreeMap<String, CustomResource>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CustomResource {
    pub amount: u64,
    /// Empty unless configured.
    pub vendor: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ApplicationDescription {
    pub name: String,
    pub user: String,
    /// Empty without a UI.
    pub app_ui_url: String,
    /// `spark.cores.max`.
    pub max_cores: Option<u32>,
    /// Present with dynamic allocation.
    pub initial_executor_limit: Option<u32>,
    pub event_log_dir: Option<String>,
    pub event_log_codec: Option<String>,
    pub default_profile: ResourceProfile,
    /// Starts an executor, once its placeholders are filled in.
    pub command: Command,
}

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DriverDescription {
    pub jar_url: String,
    pub cores: u32,
    pub memory_mb: u64,
    pub supervise: bool,
    pub command: Command,
    /// Amounts of custom resources, by Spark's name for them.
    pub resources: BTreeMap<String, u64>,
}

/// Leaves out the URL, which may hold a password or a signature.
impl fmt::Debug for DriverDescription {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DriverDescription")
            .field("cores", &self.cores)
            .field("memory_mb", &self.memory_mb)
            .field("supervise", &self.supervise)
            .field("resources", &self.resources)
            .finish_non_exhaustive()
    }
}
