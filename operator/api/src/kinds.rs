//! The two kinds that describe a job.
// Clippy takes the printer columns' equal types for repeated attributes.
#![allow(clippy::duplicated_attributes)]

use kube::CustomResource;
use kube::api::ApiResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::job::{DeployMode, JobSpec};
use crate::status::{SparkApplicationStatus, SparkDriverStatus};

/// The application to run, and its resources.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "sparkstandalone.io",
    version = "v1alpha1",
    kind = "SparkApplication",
    shortname = "ssapp",
    namespaced,
    derive = "PartialEq",
    status = "SparkApplicationStatus",
    selectable = ".status.driverId",
    doc = "A Spark job: one driver and its executors.",
    printcolumn(name = "State", type_ = "string", json_path = ".status.applicationState.state"),
    printcolumn(name = "Executors", type_ = "integer", json_path = ".status.executors.running"),
    printcolumn(name = "Attempts", type_ = "integer", json_path = ".status.attempts"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Message", type_ = "string", json_path = ".status.message"),
    printcolumn(name = "Node", type_ = "string", json_path = ".status.driverInfo.nodeName", priority = "1"),
    printcolumn(name = "App ID", type_ = "string", json_path = ".status.sparkApplicationId", priority = "1")
)]
pub struct SparkApplicationSpec {
    /// `cluster`, the default, runs the driver in a pod. `client` marks the objects that the operator itself
    /// creates for drivers that were started in another way.
    #[serde(default)]
    pub mode: DeployMode,
    #[serde(flatten)]
    pub job: JobSpec,
}

/// The driver to run, and the executors that it gets if it registers.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "sparkstandalone.io",
    version = "v1alpha1",
    kind = "SparkDriver",
    shortname = "ssdriver",
    namespaced,
    derive = "PartialEq",
    status = "SparkDriverStatus",
    doc = "One Spark driver process, relaunched on failure if it is supervised.",
    printcolumn(name = "State", type_ = "string", json_path = ".status.state"),
    printcolumn(name = "Attempts", type_ = "integer", json_path = ".status.attempts"),
    printcolumn(name = "Node", type_ = "string", json_path = ".status.nodeName"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Message", type_ = "string", json_path = ".status.message"),
    printcolumn(name = "Driver ID", type_ = "string", json_path = ".status.driverId", priority = "1")
)]
pub struct SparkDriverSpec {
    /// Another master for this driver, such as `local[*]` or `yarn`. The operator then runs only the driver.
    /// Absent means the operator's own Master.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1))]
    pub master: Option<String>,
    #[serde(flatten)]
    pub job: JobSpec,
}

/// The kind of one of a job's two objects. The object that a user did not create is the other's companion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum JobKind {
    Application,
    Driver,
}

impl JobKind {
    pub fn api_resource(self) -> ApiResource {
        match self {
            Self::Application => ApiResource::erase::<SparkApplication>(&()),
            Self::Driver => ApiResource::erase::<SparkDriver>(&()),
        }
    }

    pub fn companion(self) -> Self {
        match self {
            Self::Application => Self::Driver,
            Self::Driver => Self::Application,
        }
    }
}
