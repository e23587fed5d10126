//! Allocates the capacity of Workers, without I/O or a clock.
//!
//! The [`Scheduler`] knows nodes, quotas and [`Allocation`]s, and nothing about a job except its [`JobRequest`].
//! [`Scheduler::schedule`] runs one pass and returns [`Decision`]s. [`Scheduler::evaluate`] computes the result for
//! one job without committing it.
//!
//! A pass admits drivers in the order of submission, and then grants executors in the order of registration. Its cost
//! is proportional to the groups of equivalent requests and to the placed pods, not to the pending jobs.

mod admission;
mod allocation;
mod autoscaling;
mod capacity;
mod cluster;
mod constraints;
mod core_assignment;
mod diagnosis;
mod executors;
mod ids;
mod pending;
mod placement;
mod pool;
mod queue;
mod request;
mod reservation;
mod scheduler;
mod settings;
mod time;
mod topology;

pub use allocation::{Allocation, AllocationRole, Decision, PodAllocation};
pub use autoscaling::UnschedulablePod;
pub use capacity::{Health, NodeCapacity, NodeLoss, NodeView, Quota};
pub use cluster::{ClusterEvent, ClusterObject};
pub use constraints::{Constraints, NodeAttributes, Operator, Requirement, Taint, Toleration, Volume};
pub use core_assignment::{CoreDemand, assign_cores};
pub use ids::{JobId, NodeName};
pub use pending::{ClosestNode, Deficit, InterPodRule, PendingKind, PendingReason, PendingStatus, RuleViolation};
pub use pool::Node;
pub use request::{AdmissionRequest, ExecutorRequest, JobRequest, OrderKey, PodRequest, ProfileRequest};
pub use scheduler::{Evaluation, PendingSummary, Scheduler};
pub use settings::{PlacementSettings, WorkerSelectionPolicy};
pub use time::{compute_backoff, seconds_to_millis};
pub use topology::{AffinityTerm, Labels, PodTopology, SpreadConstraint};
