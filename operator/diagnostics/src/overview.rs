//! A snapshot of the Master's state, which the web UI, `/json`, the gauges and the CLI show.
//!
//! Its JSON form is internal. A reader ignores unknown fields, so it may be older than the Master.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use spark_standalone_api::{Millis, Resources};
use spark_standalone_scheduler::PlacementSettings;

use crate::allocations::{AllocationInfo, Worker, WorkerState};
use crate::job_view::JobView;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Overview {
    pub time: Millis,
    /// The `spark://` address.
    pub url: String,
    /// The name of the leader's pod.
    pub leader: String,
    pub leader_since: Millis,
    pub placement: PlacementSettings,
    /// In ascending order of name.
    pub workers: Vec<Worker>,
    /// In order of submission, which is also the order of the queue.
    pub jobs: Vec<JobView>,
}

impl Overview {
    pub fn find_job(&self, namespace: &str, name: &str) -> Option<&JobView> {
        self.jobs.iter().rfind(|job| job.namespace == namespace && job.name == name)
    }

    /// The jobs that wait for admission, in queue order.
    pub fn list_queued_jobs(&self) -> impl Iterator<Item = &JobView> {
        self.jobs.iter().filter(|job| job.queue_position.is_some())
    }

    /// The number of drivers that count towards `maxDrivers`: those that are placed and not terminating.
    pub fn count_drivers(&self) -> usize {
        let has_live_attempt = |job: &&JobView| job.attempts.last().is_some_and(|last| last.termination.is_none());
        self.jobs.iter().filter(has_live_attempt).count()
    }

    pub fn list_alive_workers(&self) -> impl Iterator<Item = &Worker> {
        self.workers.iter().filter(|worker| worker.state == WorkerState::Alive)
    }

    /// The available and the allocated resources of all alive Workers.
    pub fn sum_resources(&self) -> (Resources, Resources) {
        let (mut available, mut allocated) = (Resources::default(), Resources::default());
        for worker in self.list_alive_workers() {
            available.add(&worker.available);
            allocated.add(&worker.allocated);
        }
        (available, allocated)
    }

    /// The remaining pods of a deleted job are not listed, although they count in [`Worker::allocated`].
    pub fn group_allocations_by_node(&self) -> BTreeMap<&str, Vec<(&JobView, &AllocationInfo)>> {
        let mut allocations: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for job in &self.jobs {
            for allocation in &job.allocations {
                allocations.entry(&*allocation.node).or_default().push((job, allocation));
            }
        }
        allocations
    }
}
