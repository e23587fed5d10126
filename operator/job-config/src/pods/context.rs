//! The inputs of a pod other than its job's plan.
use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use spark_standalone_launch_protocol::MasterAddress;

use super::worker::WorkerServer;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PodContext {
    pub namespace: String,
    pub job_name: String,
    pub job_uid: String,
    pub owner: OwnerReference,
    pub secret_name: String,
    /// Unique to each driver pod ever created for the job. An executor has that of its driver.
    pub driver_pod_sequence: u32,
    /// The node that the pod is pinned to.
    pub node: String,
    /// `None` if no Worker on that node serves files.
    pub worker: Option<Arc<WorkerServer>>,
    pub launcher: Arc<LauncherSettings>,
}

/// The settings that are the same for every pod that this replica creates.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LauncherSettings {
    pub master: MasterAddress,
    /// The hexadecimal SHA-256 digests of the launchers in the operator's image, one for each architecture.
    pub digests: Vec<String>,
    /// If false, a JVM without a CDS archive is expected, and is not reported.
    pub archives_enabled: bool,
}
