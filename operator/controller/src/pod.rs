//! A job's pod as Kubernetes reports it.

use std::net::IpAddr;
use std::sync::Arc;

use spark_standalone_api::Resources;
use spark_standalone_diagnostics::{ContainerExit, Disruption, PodRole};
use spark_standalone_scheduler::{JobId, NodeName};

/// Identifies a pod by its labels. Pods that replace each other have the same key and different UIDs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PodKey {
    pub job: JobId,
    pub role: Role,
}

/// All drivers sort before all executors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Role {
    /// Holds the driver pod sequence number.
    Driver(u32),
    /// Holds the executor ID.
    Executor(u32),
}

impl From<Role> for PodRole {
    fn from(role: Role) -> Self {
        match role {
            Role::Driver(_) => Self::Driver,
            Role::Executor(_) => Self::Executor,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct PodView {
    pub uid: String,
    pub namespace: Arc<str>,
    pub name: String,
    pub node: NodeName,
    pub size: Resources,
    pub profile_id: u32,
    pub ip: Option<IpAddr>,
    pub phase: Phase,
    /// Whether it is an executor pod without the application ID annotation, which runs no JVM yet.
    pub is_prestarted: bool,
    /// Whether it has a `deletionTimestamp`.
    pub is_deleting: bool,
    /// Set if the pod was deleted or evicted before its process exited by itself.
    pub disruption: Option<Disruption>,
    /// Whether the kubelet evicted it for its own use of disk or memory.
    pub exceeded_own_resources: bool,
}

/// The strings are messages from Kubernetes.
#[derive(Clone, Debug, PartialEq)]
pub enum Phase {
    /// kube-scheduler has not bound the pod yet.
    Unbound,
    /// kube-scheduler or the kubelet rejected the pod for the chosen node.
    Rejected(String),
    /// The pod is bound, and its Spark container has not started. Holds what delays the start, if that is known.
    Starting(Option<String>),
    /// The pod can never start, as with an invalid image name.
    Broken(String),
    Running,
    Ended(ContainerExit),
}
