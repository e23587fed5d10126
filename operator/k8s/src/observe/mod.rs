//! Converts Kubernetes objects to the types of the controller and the scheduler. It does no I/O, and does not panic on
//! any object.

mod cluster_cache;
mod devices;
mod job;
mod node;
mod node_usage;
mod optional_kinds;
mod phase;
mod pod;
mod quota;
mod status_digest;

pub use cluster_cache::{ClusterCache, ClusterChange};
pub use job::JobObject;
pub use node::NodeInfo;
pub use optional_kinds::{ObjectReader, list_optional_kinds};
pub use pod::{PodInfo, PodUsage, WorkerLimits};
pub use quota::QuotaInfo;
pub use status_digest::StatusDigest;
