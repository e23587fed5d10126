//! Snapshots of the Workers and the jobs, each taken in time linear in their number.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use spark_standalone_api::Resources;
use spark_standalone_diagnostics::{
    AllocationInfo, AllocationOwner, AllocationState, JobSnapshot, Worker, WorkerState,
};
use spark_standalone_scheduler::{JobId, PodAllocation};

use super::Controller;
use crate::job::Job;
use crate::pod::{Phase, PodView, Role};
use crate::spec::ResolvedRun;
use crate::state::{ExecutorState, Pod};

impl Controller {
    /// The nodes that are schedulable or still have allocations, in ascending order of name.
    pub fn list_workers(&self) -> impl Iterator<Item = Worker> {
        self.cx.scheduler.list_nodes().filter_map(|node| {
            let worker = Worker { name: node.name.clone(), allocated: node.allocated.clone(), ..Worker::default() };
            match node.capacity.as_deref().cloned() {
                Some(capacity) => Some(Worker {
                    available: capacity.available,
                    allocatable: capacity.allocatable,
                    attributes: capacity.attributes,
                    last_heartbeat_time: node.last_heartbeat_time,
                    ..worker
                }),
                None if node.allocated == Resources::default() => None,
                None if node.loss().is_some() => Some(Worker { state: WorkerState::Lost, ..worker }),
                None => Some(Worker { state: WorkerState::Unschedulable, ..worker }),
            }
        })
    }

    /// Every job that exists, as of the last poll.
    pub fn list_jobs(&self) -> impl Iterator<Item = JobSnapshot<'_>> {
        let scheduler = &self.cx.scheduler;
        let is_unadmitted = |job_id: &JobId| self.get_checkpoint(*job_id).is_some_and(|it| !it.may_have_driver());
        let positions: HashMap<JobId, usize> =
            scheduler.list_admission_queue().filter(is_unadmitted).zip(1..).collect();
        self.jobs.values().filter(|job| job.spec().is_some()).filter_map(move |job| {
            Some(JobSnapshot {
                id: job.id(),
                report: job.last_report()?,
                run_spec: job.run_spec(),
                queue_position: positions.get(&job.id()).copied(),
                pending_kind: scheduler.get_pending_kind(job.id()),
                allocations: list_allocations(job, scheduler.get_hold(job.id())),
            })
        })
    }

    /// The job's current run, or else the one that its spec describes.
    pub fn get_run(&self, job_id: JobId) -> Option<&Arc<ResolvedRun>> {
        self.get_job(job_id)?.run_or_desired()
    }

    /// For each node with a starting or running pod of a job, the pod that has been in its phase longest.
    pub fn list_oldest_pods(&self) -> impl Iterator<Item = &PodView> {
        let mut oldest_by_node = BTreeMap::new();
        for (_, pod) in self.jobs.values().flat_map(|job| job.pods().iter()).filter(|(_, pod)| !pod.is_deleted()) {
            if let (Some(view), Some(Phase::Starting(_) | Phase::Running)) = (pod.view(), pod.phase()) {
                let order = (pod.phase_since(), &view.uid);
                let oldest = oldest_by_node.entry(pod.node()).or_insert((order, view));
                if order < oldest.0 {
                    *oldest = (order, view);
                }
            }
        }
        oldest_by_node.into_values().map(|(_, view)| &**view)
    }
}

fn list_allocations(job: &Job, hold: Option<&PodAllocation>) -> Vec<AllocationInfo> {
    let pods = job.pods().iter().filter_map(|(role, pod)| {
        let allocation = pod.allocation()?;
        Some(AllocationInfo {
            owner: match role {
                Role::Driver(_) => AllocationOwner::Driver,
                Role::Executor(_) if pod.state() == ExecutorState::Prestarted => AllocationOwner::FirstExecutor,
                Role::Executor(id) => AllocationOwner::Executor(id),
            },
            node: allocation.node.clone(),
            size: allocation.size.clone(),
            state: get_allocation_state(pod),
            since: Some(pod.phase_since()),
            problem: pod.start_problem().map(str::to_owned),
        })
    });
    let hold = hold.map(|allocation| AllocationInfo {
        owner: AllocationOwner::FirstExecutor,
        node: allocation.node.clone(),
        size: allocation.size.clone(),
        state: AllocationState::Reserved,
        since: None,
        problem: None,
    });
    // `filter_map` hides the length from `collect`, whose excess capacity would add up over thousands of jobs.
    let mut allocations = Vec::with_capacity(job.pods().iter().count() + hold.iter().len());
    allocations.extend(pods.chain(hold));
    allocations
}

fn get_allocation_state(pod: &Pod) -> AllocationState {
    if pod.is_stopping() {
        AllocationState::Stopping
    } else if pod.state() == ExecutorState::Prestarted {
        AllocationState::Reserved
    } else if pod.is_running() {
        AllocationState::Running
    } else {
        AllocationState::Starting
    }
}
