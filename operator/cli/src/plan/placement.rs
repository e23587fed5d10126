//! Runs the operator's scheduler for one job, on a copy of the Workers' free capacity.

use std::sync::Arc;

use spark_standalone_api::Resources;
use spark_standalone_api::stored::{ExecutorLimits, Profile};
use spark_standalone_diagnostics::{Worker, describe_pending};
use spark_standalone_job_config::{Plan, RequestedSize, RunSpec, build_profile};
use spark_standalone_scheduler::{
    AdmissionRequest, Allocation, Decision, ExecutorRequest, Health, JobId, JobRequest, NodeCapacity, NodeName,
    NodeView, OrderKey, PlacementSettings, PodRequest, ProfileRequest, Scheduler,
};

/// The running drivers have the IDs from 1.
const PLANNED_JOB_ID: JobId = JobId(0);

pub struct ClusterSnapshot {
    pub workers: Vec<Worker>,
    pub settings: PlacementSettings,
    /// The drivers that count towards `maxDrivers`.
    pub driver_count: usize,
}

#[derive(Default, serde::Serialize)]
pub struct Placement {
    pub driver: Option<PlacedPod>,
    pub executors: Vec<PlacedPod>,
    /// Why the driver or the remaining executors would be pending.
    #[serde(rename = "wait")]
    pub pending_message: Option<String>,
}

#[derive(serde::Serialize)]
pub struct PlacedPod {
    pub worker: NodeName,
    pub size: Resources,
}

impl From<Allocation> for PlacedPod {
    fn from(allocation: Allocation) -> Self {
        Self { worker: allocation.node.clone(), size: allocation.size.clone() }
    }
}

/// Admits the driver, and then requests the executors as a registered application does.
pub fn compute_placement(plan: &Plan, snapshot: &ClusterSnapshot) -> Placement {
    let run = RunSpec::new(plan, String::new(), "", "", "");
    let namespace = Arc::default();
    let running_job = JobRequest {
        namespace: &namespace,
        avoided_nodes: Vec::new(),
        driver_topology: &run.driver_topology,
        executor_topology: &run.executor_topology,
        has_driver: true,
        admission: None,
        executors: None,
    };
    let mut scheduler = build_scheduler(snapshot);
    for id in (1..).take(snapshot.driver_count) {
        scheduler.set_request(JobId(id), Some(running_job.clone()), 0);
    }
    let mut placement = Placement::default();

    let first_executor = run.executor.as_ref().filter(|_| run.executor_limit != Some(0));
    let admission = AdmissionRequest {
        order: OrderKey::default(),
        overdue_at: i64::MAX,
        driver: Some(PodRequest { size: &run.driver, constraints: &run.driver_constraints }),
        executor: first_executor.map(|it| PodRequest { size: &it.pod, constraints: &run.executor_constraints }),
    };
    placement
        .schedule(&mut scheduler, JobRequest { has_driver: false, admission: Some(admission), ..running_job.clone() });
    if placement.driver.is_none() || first_executor.is_none() {
        return placement;
    }

    let profile = build_default_profile(plan);
    let limits = ExecutorLimits { instances: run.executor_limit, total_cores: run.max_cores };
    let max_executors = limits.get_executor_limit(&profile);
    let executors = ExecutorRequest {
        order: OrderKey::default(),
        max_cores: limits.get_core_limit(None, snapshot.settings.default_cores),
        has_executors: false,
        constraints: &run.executor_constraints,
        profiles: vec![ProfileRequest { id: profile.id, resources: &profile.resources, max_executors }],
    };
    if max_executors > 0 && executors.max_cores >= profile.resources.pod.cores {
        placement.schedule(&mut scheduler, JobRequest { executors: Some(executors), ..running_job });
    }
    placement
}

impl Placement {
    /// Runs one scheduling pass for `request`, and records its result.
    fn schedule(&mut self, scheduler: &mut Scheduler, request: JobRequest<'_>) {
        scheduler.set_request(PLANNED_JOB_ID, Some(request), 0);
        for decision in scheduler.schedule(0) {
            match decision {
                Decision::Admitted { driver, .. } => self.driver = driver.map(Into::into),
                Decision::ExecutorsGranted { executors, .. } => {
                    self.executors.extend(executors.into_iter().map(|(_, allocation)| allocation.into()));
                }
            }
        }
        self.pending_message = scheduler.get_pending_status(PLANNED_JOB_ID).as_ref().map(describe_pending);
    }
}

fn build_scheduler(snapshot: &ClusterSnapshot) -> Scheduler {
    let mut scheduler = Scheduler::new(&snapshot.settings, 1);
    for worker in &snapshot.workers {
        let capacity = NodeCapacity {
            available: worker.compute_free_resources(),
            allocatable: worker.allocatable.clone(),
            attributes: worker.attributes.clone(),
            ..NodeCapacity::default()
        };
        scheduler.set_node(&worker.name, NodeView { health: Health::Reachable, capacity: Some(capacity) }, 0);
    }
    scheduler
}

/// Under dynamic allocation, the target is `spark.dynamicAllocation.maxExecutors`.
fn build_default_profile(plan: &Plan) -> Profile {
    let maximum = plan.properties.get("spark.dynamicAllocation.maxExecutors").filter(|_| plan.dynamic_allocation);
    build_profile(plan, 0, &RequestedSize::default(), maximum.and_then(|count| count.trim().parse().ok()))
}
