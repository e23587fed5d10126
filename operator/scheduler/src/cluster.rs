//! The state of the cluster, other than capacity, that decides where a pod can run.

use std::sync::Arc;

use crate::constraints::{NodeAttributes, Requirement, Toleration};
use crate::ids::NodeName;
use crate::topology::{Labels, PodTopology};
use spark_standalone_api::Resources;

#[derive(Clone, Debug)]
pub enum ClusterEvent {
    /// A pod that the scheduler does not allocate is on the node.
    ForeignPodAdded(NodeName, Arc<PodTopology>),
    /// Undoes one `ForeignPodAdded`.
    ForeignPodRemoved(NodeName, Arc<PodTopology>),
    /// Follows each `set_node` call without capacity: the node's pods still count in its zone.
    NodeUnschedulable {
        name: NodeName,
        attributes: NodeAttributes,
        /// Whether it has a Worker, and Kubernetes reports the node as not ready.
        is_unready_worker: bool,
    },
    /// `name` is `NAMESPACE/NAME` for a namespaced object.
    ObjectApplied {
        uid: String,
        name: String,
        object: ClusterObject,
    },
    ObjectDeleted {
        uid: String,
    },
}

/// What placement uses of a Kubernetes object.
#[derive(Clone, Debug, PartialEq)]
pub enum ClusterObject {
    Namespace(Labels),
    Claim {
        /// Set once the claim is bound.
        volume_name: Option<String>,
        storage_class: Option<String>,
    },
    /// Unless `node_terms` is empty, a node must match one of them.
    Volume {
        node_terms: Vec<Vec<Requirement>>,
    },
    StorageClass {
        /// Its `allowedTopologies`, as alternatives.
        node_terms: Vec<Vec<Requirement>>,
        /// The creation time of a default class, in seconds. The newest default applies.
        default_since: Option<i64>,
    },
    RuntimeClass {
        overhead: Box<Resources>,
        selector: Vec<Requirement>,
        tolerations: Vec<Toleration>,
    },
    PriorityClass {
        value: i32,
        can_preempt: bool,
        is_default: bool,
    },
}
