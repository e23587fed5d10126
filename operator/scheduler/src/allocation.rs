//! The scheduler's output: allocated capacity, and the decisions that carry it to a job.

use std::ops::Deref;
use std::sync::Arc;

use spark_standalone_api::Resources;

use crate::ids::{JobId, NodeName};
use crate::topology::PodTopology;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AllocationRole {
    Driver,
    Executor,
    /// Capacity for a job's first executor, which has no pod yet.
    Hold,
}

/// The capacity of one pod on one node. It is also charged to the quota of `namespace`.
#[derive(Clone, Debug, PartialEq)]
pub struct PodAllocation {
    pub owner: JobId,
    pub role: AllocationRole,
    pub namespace: Arc<str>,
    pub node: NodeName,
    pub size: Resources,
    pub topology: Arc<PodTopology>,
}

/// Owns allocated capacity until it is released. It is not `Clone`, which prevents a double release.
#[derive(Debug)]
#[must_use]
pub struct Allocation(pub(crate) Arc<PodAllocation>);

impl Allocation {
    /// The pointer identifies the allocation to [`Scheduler::evaluate`](crate::Scheduler::evaluate).
    pub fn info(&self) -> &Arc<PodAllocation> {
        &self.0
    }
}

impl Deref for Allocation {
    type Target = PodAllocation;

    fn deref(&self) -> &PodAllocation {
        &self.0
    }
}

/// A committed result of a scheduling pass. The caller must keep or release each allocation.
#[derive(Debug)]
#[must_use]
pub enum Decision {
    /// The admission request is satisfied. If it named an executor, the scheduler now has a hold for the job.
    Admitted { job: JobId, driver: Option<Allocation> },
    /// Each executor comes with the ID of its resource profile. The job's hold, if any, has been released, and
    /// `executors` is empty if that was the only change.
    ExecutorsGranted { job: JobId, executors: Vec<(u32, Allocation)> },
}
