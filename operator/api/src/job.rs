//! The spec that SparkApplication and SparkDriver share. Field names follow the Kubeflow operator's.
use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::role::RoleSpec;
use crate::value::{Object, Scalar};

#[serde_with::apply(
    Option => #[serde(default, skip_serializing_if = "Option::is_none")],
    Vec => #[serde(default, skip_serializing_if = "Vec::is_empty")],
    BTreeMap => #[serde(default, skip_serializing_if = "BTreeMap::is_empty")],
    RoleSpec => #[serde(default, skip_serializing_if = "RoleSpec::is_empty")],
)]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct JobSpec {
    /// The jar, Python file or R file to run: `local:///path` in the image, or a URL that the driver can fetch.
    /// `spark-internal` runs a mainClass from Spark's own jars.
    #[schemars(length(min = 1))]
    pub main_application_file: Option<String>,
    /// The class to run. Absent means the jar's Main-Class.
    pub main_class: Option<String>,
    /// Arguments for the application, passed unchanged: `$(NAME)` is not expanded.
    pub arguments: Vec<Scalar>,
    /// The language, which selects the default memory overhead. Absent means the one the main file's name implies.
    #[serde(rename = "type")]
    pub type_: Option<JobType>,
    /// The Spark image for both roles. Absent means the operator's default.
    pub image: Option<String>,
    /// `Always`, `IfNotPresent` or `Never`.
    #[schemars(regex(pattern = "^(Always|IfNotPresent|Never)$"))]
    pub image_pull_policy: Option<String>,
    /// Secrets for pulling images, each a name or `{name: ...}`.
    pub image_pull_secrets: Vec<Scalar>,
    /// The Hadoop user to impersonate.
    pub proxy_user: Option<String>,
    /// Spark properties. A field of the spec overrides the equivalent property.
    pub spark_conf: BTreeMap<String, Scalar>,
    /// Hadoop properties for both roles. The `spark.hadoop.` prefix is added.
    pub hadoop_conf: BTreeMap<String, Scalar>,
    /// A ConfigMap to use as SPARK_CONF_DIR in both roles.
    pub spark_config_map: Option<String>,
    /// A ConfigMap to use as HADOOP_CONF_DIR in both roles, ahead of any Hadoop files in the image or jar.
    pub hadoop_config_map: Option<String>,
    /// Libraries and files that the job needs.
    pub deps: Option<Dependencies>,
    /// Pod volumes. Each role gets those that it mounts. One named `spark-local-dir-*` is scratch space.
    pub volumes: Vec<Object>,
    /// Node labels that both roles require.
    pub node_selector: BTreeMap<String, Scalar>,
    /// Memory beyond the heap, as a fraction of it. The default is 0.1, or 0.4 for Python and R.
    pub memory_overhead_factor: Option<Scalar>,
    /// The driver's size and pod.
    pub driver: RoleSpec,
    /// The executors' number, size and pods.
    pub executor: RoleSpec,
    /// The maximum total cores of all executors (spark.cores.max). Can be changed while the job runs.
    #[schemars(range(min = 1, max = 2147483647))]
    pub total_executor_cores: Option<u32>,
    /// Lets the driver request and release executors according to its load.
    pub dynamic_allocation: Option<DynamicAllocation>,
    /// Relaunch the driver whenever it fails, without limit. For a bounded number of retries use restartPolicy.
    pub supervise: Option<bool>,
    /// When to relaunch the driver. The default is never.
    pub restart_policy: Option<RestartPolicy>,
    /// Change this to run a finished job again.
    pub run_id: Option<Scalar>,
    /// Stop the job's pods and keep it from starting, until this is false again.
    pub suspend: Option<bool>,
    /// Fail the job if it has waited this long for its driver to start.
    #[schemars(range(min = 1, max = 2147483647))]
    pub queue_deadline_seconds: Option<u32>,
    /// Fail the job if it has run this long.
    #[schemars(range(min = 1, max = 2147483647))]
    pub active_deadline_seconds: Option<u32>,
    /// Delete this object this long after the job ends. Absent means keep it.
    #[schemars(range(max = 2147483647))]
    pub time_to_live_seconds: Option<u32>,

    /// Ignored: the image determines the version.
    pub spark_version: Option<Scalar>,
    /// Ignored if 3, otherwise refused.
    pub python_version: Option<Scalar>,
    /// Ignored: use restartPolicy.
    pub failure_retries: Option<i64>,
    /// Ignored: use restartPolicy.
    pub retry_interval: Option<i64>,
    /// Ignored. Airflow adds it.
    pub labels: Option<Object>,
    /// Ignored with a warning: no Service or Ingress is made for the UI.
    #[serde(rename = "sparkUIOptions")]
    pub spark_ui_options: Option<Object>,
    /// Ignored with a warning: the operator queues and places jobs itself.
    pub batch_scheduler: Option<String>,
    /// Ignored with a warning: the operator queues and places jobs itself.
    pub batch_scheduler_options: Option<Object>,
    /// Ignored with a warning: configure metrics in sparkConf.
    pub monitoring: Option<Object>,
    /// Ignored with a warning: create your own Service and Ingress.
    pub driver_ingress_options: Vec<Object>,
    /// Refused if true: create your own PodDisruptionBudget.
    pub driver_pod_disruption_budget: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum JobType {
    Java,
    Scala,
    Python,
    R,
}

#[serde_with::apply(Vec => #[serde(default, skip_serializing_if = "Vec::is_empty")])]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Dependencies {
    /// Jars for both roles' class paths.
    pub jars: Vec<String>,
    /// Files for every executor's working directory.
    pub files: Vec<String>,
    /// .py, .zip or .egg files for the Python path.
    pub py_files: Vec<String>,
    /// Archives to unpack in every executor's working directory.
    pub archives: Vec<String>,
    /// Maven coordinates, as group:artifact:version.
    pub packages: Vec<String>,
    /// Packages to exclude, as group:artifact.
    pub exclude_packages: Vec<String>,
    /// More Maven repositories to search.
    pub repositories: Vec<String>,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DynamicAllocation {
    /// Turns dynamic allocation on.
    pub enabled: Option<bool>,
    /// Executors to start with. The largest of this, minExecutors and executor.instances counts.
    #[schemars(range(max = 2147483647))]
    pub initial_executors: Option<u32>,
    /// The minimum number of executors.
    #[schemars(range(max = 2147483647))]
    pub min_executors: Option<u32>,
    /// The maximum number of executors.
    #[schemars(range(min = 1, max = 2147483647))]
    pub max_executors: Option<u32>,
    /// Keep executors that hold shuffle output. On by default, as there is no shuffle service.
    pub shuffle_tracking_enabled: Option<bool>,
    /// Milliseconds after which an idle executor is removed even though it holds shuffle output.
    #[schemars(range(min = 0))]
    pub shuffle_tracking_timeout: Option<i64>,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RestartPolicy {
    /// `Never`; `OnFailure`, up to onFailureRetries times; or `Always`, after a success too and without limit.
    #[serde(rename = "type")]
    pub type_: Option<RestartType>,
    /// How many times `OnFailure` relaunches. Absent means not at all.
    #[schemars(range(max = 2147483647))]
    pub on_failure_retries: Option<u32>,
    /// Seconds to wait before a relaunch. Absent means the operator's exponential backoff.
    #[schemars(range(max = 2147483647))]
    pub on_failure_retry_interval: Option<u32>,
    /// Ignored: there is no separate submission step.
    pub on_submission_failure_retries: Option<i64>,
    /// Ignored: there is no separate submission step.
    pub on_submission_failure_retry_interval: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum RestartType {
    Never,
    OnFailure,
    Always,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum DeployMode {
    #[default]
    Cluster,
    Client,
}
