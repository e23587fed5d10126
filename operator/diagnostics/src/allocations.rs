//! Workers, and the capacity that jobs have allocated on them.

use serde::{Deserialize, Serialize};
use spark_standalone_api::{Millis, Resources};
use spark_standalone_scheduler::{NodeAttributes, NodeName};

/// A node that has a ready Worker, or that still has pods of jobs. `kubectl spark workers -o json` prints this.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Worker {
    pub name: NodeName,
    pub state: WorkerState,
    /// `allocatable` minus the requests of pods that belong to no job. Zero unless the Worker is alive.
    #[serde(rename = "offer")]
    pub available: Resources,
    #[serde(rename = "ceiling")]
    pub allocatable: Resources,
    /// The sum of the jobs' allocations. It exceeds `available` if that has decreased.
    #[serde(rename = "used")]
    pub allocated: Resources,
    #[serde(rename = "traits")]
    pub attributes: NodeAttributes,
    /// When the kubelet last renewed its Lease.
    #[serde(rename = "heardAt")]
    pub last_heartbeat_time: Millis,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum WorkerState {
    #[default]
    Alive,
    /// Accepts no new pods, as when the node is cordoned or has no Ready Worker pod.
    #[serde(rename = "Withdrawn")]
    Unschedulable,
    Lost,
}

/// Capacity that a job has allocated on one Worker.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AllocationInfo {
    pub owner: AllocationOwner,
    pub node: NodeName,
    pub size: Resources,
    pub state: AllocationState,
    /// When the pod entered its phase, or when the leader's epoch began if that is later.
    pub since: Option<Millis>,
    /// Kubernetes' explanation of why the pod has not started.
    pub problem: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum AllocationOwner {
    Driver,
    /// By executor ID.
    Executor(u32),
    /// Capacity that is reserved until the driver requests an executor.
    FirstExecutor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum AllocationState {
    Reserved,
    Starting,
    Running,
    Stopping,
}

impl Worker {
    /// The capacity for new pods. An amount is negative if the Worker is overcommitted.
    pub fn compute_free_resources(&self) -> Resources {
        self.available.minus(&self.allocated)
    }
}

impl WorkerState {
    pub const ALL: [Self; 3] = [Self::Alive, Self::Unschedulable, Self::Lost];

    /// The `state` label of the metric `workers`, which the web UI and the CLI show too.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Alive => "alive",
            Self::Unschedulable => "withdrawn",
            Self::Lost => "lost",
        }
    }
}

impl AllocationState {
    /// The `state` label of the metric `executors`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Reserved => "reserved",
            Self::Starting => "starting",
            Self::Running => "running",
            Self::Stopping => "stopping",
        }
    }
}
