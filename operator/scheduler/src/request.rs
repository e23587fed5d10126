//! The scheduler's input for one job.

use std::sync::Arc;

use spark_standalone_api::{ExecutorResources, Millis, Resources};

use crate::constraints::Constraints;
use crate::ids::NodeName;
use crate::topology::PodTopology;

/// Requests are served in ascending order of this key, and then of the job's ID.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct OrderKey(pub i64);

/// Everything that a job currently requests. It replaces the job's previous request.
#[derive(Clone, Debug)]
pub struct JobRequest<'a> {
    pub namespace: &'a Arc<str>,
    /// No pod of the job is placed on these nodes.
    pub avoided_nodes: Vec<NodeName>,
    pub driver_topology: &'a Arc<PodTopology>,
    pub executor_topology: &'a Arc<PodTopology>,
    /// Whether the job counts towards `maxDrivers`.
    pub has_driver: bool,
    pub admission: Option<AdmissionRequest<'a>>,
    pub executors: Option<ExecutorRequest<'a>>,
}

/// A driver and its first executor, which are placed together or not at all.
#[derive(Clone, Copy, Debug)]
pub struct AdmissionRequest<'a> {
    pub order: OrderKey,
    /// From this time on, nodes and quota are reserved for the request, so that later requests cannot starve it.
    /// It is compared with `now` when the request is set, so the caller must set the request again at this time.
    pub overdue_at: Millis,
    /// `None` if the driver is already placed. Such a request is ignored while the job has a hold.
    pub driver: Option<PodRequest<'a>>,
    /// `None` if the driver uses another master, or the job has an executor limit of 0.
    pub executor: Option<PodRequest<'a>>,
}

/// A pod before Kubernetes' admission adds the overhead and constraints of its RuntimeClass.
#[derive(Clone, Copy, Debug)]
pub struct PodRequest<'a> {
    pub size: &'a Resources,
    pub constraints: &'a Constraints,
}

/// Additional executors for a registered application. Any part of the request can be granted.
#[derive(Clone, Debug)]
pub struct ExecutorRequest<'a> {
    pub order: OrderKey,
    /// The application's core cap minus the cores of its executors. All profiles share it.
    pub max_cores: i64,
    /// An application without executors may get one on reserved capacity.
    pub has_executors: bool,
    pub constraints: &'a Constraints,
    /// In the order in which they are served.
    pub profiles: Vec<ProfileRequest<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub struct ProfileRequest<'a> {
    pub id: u32,
    pub resources: &'a ExecutorResources,
    /// The profile's executor limit minus its executors. [`Resources::UNLIMITED`] stands for no limit.
    pub max_executors: i64,
}
