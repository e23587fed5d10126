//! One node: its capacity, its allocations and its health.

use std::sync::Arc;

use spark_standalone_api::{Millis, Resources};

use super::node_set::NodeIndex;
use crate::allocation::PodAllocation;
use crate::capacity::{Health, NodeCapacity, NodeLoss};
use crate::constraints::NodeAttributes;
use crate::ids::NodeName;
use crate::settings::WorkerSelectionPolicy as Policy;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CapacityKind {
    /// Free now, or after the pod has preempted foreign pods of lower priority.
    Free,
    /// Free without preemption, on a node that has no untolerated `PreferNoSchedule` taint.
    Preferred,
    /// Free after all allocations are released.
    Available,
    /// Free after all allocations are released and all foreign pods have terminated.
    Allocatable,
}

/// A node that exists, or that was deleted and still has allocations.
#[derive(Debug)]
pub struct Node {
    pub name: NodeName,
    /// Present while the node is schedulable. Boxed so that a scan of the pool reads less memory.
    pub capacity: Option<Box<NodeCapacity>>,
    /// The sum of the sizes of the node's allocations.
    pub allocated: Resources,
    pub last_heartbeat_time: Millis,
    pub(crate) index: NodeIndex,
    /// `capacity.available` minus `allocated`.
    pub(crate) free: Resources,
    pub(crate) allocations: Vec<Arc<PodAllocation>>,
    /// The lowest priority in `capacity.preemptible`, cached because each allocation reads it once per indexed pod.
    pub(super) lowest_preemptible_priority: Option<i32>,
    pub(super) health: Health,
    pub(super) is_timed_out: bool,
}

impl Node {
    pub(super) fn new(name: NodeName, index: NodeIndex) -> Self {
        Self {
            name,
            capacity: None,
            allocated: Resources::default(),
            last_heartbeat_time: 0,
            index,
            free: Resources::default(),
            allocations: Vec::new(),
            lowest_preemptible_priority: None,
            health: Health::Deleted,
            is_timed_out: false,
        }
    }

    pub fn loss(&self) -> Option<NodeLoss> {
        match self.health {
            Health::Deleted => Some(NodeLoss::Deleted),
            Health::OutOfService => Some(NodeLoss::OutOfService),
            Health::Reachable | Health::Unreachable => self.is_timed_out.then_some(NodeLoss::Unreachable),
        }
    }

    pub(crate) fn attributes(&self) -> Option<&NodeAttributes> {
        self.capacity.as_ref().map(|capacity| &capacity.attributes)
    }

    /// Excludes preemptible capacity, which depends on the pod's priority.
    pub(crate) fn get_resources(&self, kind: CapacityKind) -> Option<&Resources> {
        self.capacity.as_ref().map(|capacity| match kind {
            CapacityKind::Free | CapacityKind::Preferred => &self.free,
            CapacityKind::Available => &capacity.available,
            CapacityKind::Allocatable => &capacity.allocatable,
        })
    }

    /// The node's sort key under `policy`. `None` if it is unschedulable or has no free core.
    pub(super) fn get_sort_key(&self, policy: Policy) -> Option<(i64, NodeName)> {
        let amount = match policy {
            Policy::CoresFreeDesc | Policy::CoresFreeAsc => self.free.cores,
            Policy::MemoryFreeDesc | Policy::MemoryFreeAsc => self.free.memory_mb,
            Policy::WorkerId => 0,
        };
        (self.capacity.is_some() && self.free.cores > 0).then(|| (amount, self.name.clone()))
    }
}
