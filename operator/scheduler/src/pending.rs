//! Why a request is pending, as typed values. The diagnostics crate turns them into messages.

use std::sync::Arc;

use spark_standalone_api::Resources;
use spark_standalone_api::stored::PodRole;

/// The pods that a job is waiting to place, and what prevents it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PendingStatus {
    /// The driver's size. `None` if the driver is already placed or runs in client mode.
    pub driver: Option<Resources>,
    /// The size of the next executor. `None` if the job is admitted without one.
    pub executor: Option<Resources>,
    pub reason: PendingReason,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PendingReason {
    /// The pods would fit on empty nodes, but not in the capacity that is free now.
    InsufficientResources {
        /// The free capacity of the closest node.
        closest: ClosestNode,
    },
    /// The nodes with enough free capacity are reserved for an overdue job.
    NodesReserved,
    /// No node has a ready Worker.
    NoReadyWorker,
    /// No node matches the node selector, node affinity and tolerations.
    NoMatchingNode,
    /// The pods would not fit even on empty nodes.
    ExceedsNodeCapacity {
        /// The allocatable capacity of the closest node.
        closest: ClosestNode,
    },
    /// The unused part of the namespace's ResourceQuota is too small.
    InsufficientQuota { namespace: Arc<str>, deficits: Vec<Deficit> },
    /// The unused part of the ResourceQuota is reserved for an overdue job.
    QuotaReserved { namespace: Arc<str> },
    /// The pods exceed the whole ResourceQuota.
    ExceedsQuota { namespace: Arc<str>, deficits: Vec<Deficit> },
    /// `limit` drivers are running, which is `maxDrivers`.
    MaxDrivers { limit: u32 },
    /// An inter-pod rule excludes the nodes on which the pods would otherwise fit.
    InterPodRule(RuleViolation),
    /// The job's volumes are available on no matching node.
    VolumeTopology,
    /// Kubernetes reports all `node_count` matching nodes as not ready.
    NodesNotReady { node_count: usize },
}

/// The category of a [`PendingReason`], which is cheaper to compute than its figures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum PendingKind {
    InsufficientResources,
    NodesReserved,
    /// Includes [`PendingReason::NoReadyWorker`] and [`PendingReason::NoMatchingNode`].
    ExceedsNodeCapacity,
    InsufficientQuota,
    QuotaReserved,
    ExceedsQuota,
    MaxDrivers,
    InterPodRule(InterPodRule),
    VolumeTopology,
    NodesNotReady,
}

/// The matching node with the smallest shortfall for the pod that is hardest to place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClosestNode {
    pub resources: Resources,
    /// Excludes cores and memory, which `resources` shows, and CPU requests if cores are insufficient too.
    pub deficits: Vec<Deficit>,
}

/// A resource of which a node or a quota has less than is requested. No amount is negative.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Deficit {
    Cpu { requested_millis: i64, available_millis: i64 },
    Pods { available: i64 },
    Memory { available_mb: i64 },
    Extended { name: String, available: i64 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum InterPodRule {
    Affinity,
    /// The pod's own anti-affinity, or that of another pod against it.
    AntiAffinity,
    TopologySpread,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RuleViolation {
    pub rule: InterPodRule,
    /// The pod that the rule excludes.
    pub role: PodRole,
    pub topology_key: String,
    /// True if some node satisfies the rule but lacks free capacity. False if no node satisfies it.
    pub is_satisfiable: bool,
}

impl PendingReason {
    pub fn kind(&self) -> PendingKind {
        match self {
            Self::InsufficientResources { .. } => PendingKind::InsufficientResources,
            Self::NodesReserved => PendingKind::NodesReserved,
            Self::NoReadyWorker | Self::NoMatchingNode | Self::ExceedsNodeCapacity { .. } => {
                PendingKind::ExceedsNodeCapacity
            }
            Self::InsufficientQuota { .. } => PendingKind::InsufficientQuota,
            Self::QuotaReserved { .. } => PendingKind::QuotaReserved,
            Self::ExceedsQuota { .. } => PendingKind::ExceedsQuota,
            Self::MaxDrivers { .. } => PendingKind::MaxDrivers,
            Self::InterPodRule(violation) => PendingKind::InterPodRule(violation.rule),
            Self::VolumeTopology => PendingKind::VolumeTopology,
            Self::NodesNotReady { .. } => PendingKind::NodesNotReady,
        }
    }
}

impl PendingKind {
    /// Whether a quota or `maxDrivers` blocks the request, so that more nodes would not help.
    pub(crate) fn is_limit(self) -> bool {
        matches!(self, Self::InsufficientQuota | Self::QuotaReserved | Self::ExceedsQuota | Self::MaxDrivers)
    }
}
