//! The health and capacity of nodes and the quotas of namespaces, as reported to the scheduler.

use spark_standalone_api::Resources;

use crate::constraints::NodeAttributes;

#[derive(Clone, Debug, PartialEq)]
pub struct NodeView {
    pub health: Health,
    /// Present while the node has a Ready Worker and accepts new pods.
    pub capacity: Option<NodeCapacity>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Health {
    Reachable,
    /// Kubernetes receives no heartbeats from the kubelet.
    Unreachable,
    /// An administrator has declared the node shut down.
    OutOfService,
    Deleted,
}

/// Why the pods on a node count as lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeLoss {
    Deleted,
    OutOfService,
    /// The node is unreachable, and its last heartbeat is older than `workerTimeoutSeconds`.
    Unreachable,
}

/// A foreign pod is one that this scheduler does not allocate.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeCapacity {
    /// What jobs may allocate, given the requests of foreign pods.
    pub available: Resources,
    /// What jobs could allocate if the node had no foreign pods.
    pub allocatable: Resources,
    pub attributes: NodeAttributes,
    /// In ascending order of priority: what preempting all foreign pods up to that priority adds to `available`.
    pub preemptible: Vec<(i32, Resources)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Quota {
    /// `limit` minus the usage of foreign pods.
    pub available: Resources,
    pub limit: Resources,
}
