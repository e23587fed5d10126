//! What the controller and the scheduler need to know about a run, derived from its plan.

use std::sync::Arc;

use spark_standalone_api::stored::{
    CLIENT_SPEC_HASH, ExecutorMetadata, ExecutorSize, Plan, PodMetadata, Profile, RequestedSize, RolePlan,
};
use spark_standalone_api::{DeployMode, ExecutorResources, Resources, names};
use spark_standalone_scheduler::{Constraints, PodTopology};

use crate::scheduling::{
    add_default_node_selection, add_spark_labels, clamp_amount, compute_planned_requests, read_constraints,
    read_topology,
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RunSpec {
    /// The spec hash, which does not cover `executor_limit` and `max_cores`.
    pub hash: String,
    pub deploy_mode: DeployMode,
    pub driver: Resources,
    pub driver_constraints: Constraints,
    pub driver_topology: Arc<PodTopology>,
    /// `None` if the driver uses another master.
    pub executor: Option<ExecutorResources>,
    pub executor_constraints: Constraints,
    pub executor_topology: Arc<PodTopology>,
    /// The heap of the first executor, if its pod may be prestarted before the driver has registered.
    pub prestart_heap_mb: Option<u32>,
    pub executor_limit: Option<u32>,
    pub max_cores: Option<u32>,
    pub restart: RestartLimits,
    /// Whether the driver decommissions an evicted executor.
    pub decommission: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RestartLimits {
    /// The number of failed attempts that are followed by another. `u32::MAX` means unlimited.
    pub retries: u32,
    pub on_success: bool,
    /// A fixed delay that replaces the exponential backoff.
    pub interval_seconds: Option<u32>,
}

impl RunSpec {
    /// `namespace`, `name` and `uid` are those of the job, and determine the labels of its pods.
    pub fn new(plan: &Plan, hash: String, namespace: &str, name: &str, uid: &str) -> Self {
        let namespace: Arc<str> = namespace.into();
        let read_placement_rules = |role: &RolePlan, size: &ExecutorSize, executor: Option<ExecutorMetadata<'_>>| {
            let mut metadata = role.template.metadata.clone().unwrap_or_default();
            let pod = PodMetadata { job_uid: uid, driver_pod_sequence: 0, node: "", cores: 0, executor };
            pod.write_to(&mut metadata, name);
            add_spark_labels(&mut metadata, plan, name, &pod);
            // All executors share one label set, in which a selector must not match a particular ID.
            if let Some(id) = metadata.labels.as_mut().and_then(|labels| labels.get_mut(names::EXECUTOR_ID_LABEL)) {
                id.clear();
            }
            let mut spec = role.template.spec.clone().unwrap_or_default();
            add_default_node_selection(&mut spec, size);
            (read_constraints(&spec, &namespace), Arc::new(read_topology(&metadata, &spec, &namespace)))
        };
        let (driver_size, executor_size) = (plan.driver_size(), plan.executor_size(&RequestedSize::default()));
        let (driver_constraints, driver_topology) = read_placement_rules(&plan.driver, &driver_size, None);
        let executor = ExecutorMetadata { id: 0, profile_id: 0, application_id: None };
        let (executor_constraints, executor_topology) =
            read_placement_rules(&plan.executor, &executor_size, Some(executor));
        // The cores of an elastic executor are known only when it is placed.
        let can_prestart = executor_size.cores.is_some() && plan.counts.instances != Some(0);
        Self {
            deploy_mode: if hash == CLIENT_SPEC_HASH { DeployMode::Client } else { DeployMode::Cluster },
            hash,
            driver: compute_planned_requests(&plan.driver, &driver_size),
            driver_constraints,
            driver_topology,
            executor: plan.master.is_none().then(|| compute_executor_resources(plan, &executor_size)),
            executor_constraints,
            executor_topology,
            prestart_heap_mb: executor_size.heap_mb.try_into().ok().filter(|_| can_prestart),
            executor_limit: plan.counts.instances,
            max_cores: plan.counts.total_cores,
            restart: RestartLimits {
                retries: plan.restart.on_failure_retries.unwrap_or(u32::MAX),
                on_success: plan.restart.on_success,
                interval_seconds: plan.restart.interval_seconds,
            },
            decommission: plan.decommission,
        }
    }
}

/// Resolves a driver's resource profile against `plan`. `target` is the number of executors that it requests.
pub fn build_profile(plan: &Plan, id: u32, requested: &RequestedSize, target: Option<u32>) -> Profile {
    let size = plan.executor_size(requested);
    Profile {
        id,
        resources: compute_executor_resources(plan, &size),
        heap_mb: size.heap_mb.try_into().unwrap_or(u32::MAX),
        container: Resources {
            memory_mb: clamp_amount(size.memory_mb),
            extended: size.extended,
            ..Resources::default()
        },
        target,
    }
}

/// The size of the Spark container of a stored profile's executors.
pub fn get_executor_size(profile: &Profile) -> ExecutorSize {
    let is_elastic = profile.resources.elastic_cpu_millis.is_some();
    ExecutorSize {
        cores: profile.resources.pod.cores.try_into().ok().filter(|_| !is_elastic),
        heap_mb: profile.heap_mb.into(),
        memory_mb: profile.container.memory_mb.unsigned_abs(),
        extended: profile.container.extended.clone(),
    }
}

fn compute_executor_resources(plan: &Plan, size: &ExecutorSize) -> ExecutorResources {
    let millis_per_core = plan.executor.cpu_request_millis(2).saturating_sub(plan.executor.cpu_request_millis(1));
    ExecutorResources {
        pod: compute_planned_requests(&plan.executor, size),
        elastic_cpu_millis: size.cores.is_none().then_some(clamp_amount(millis_per_core)),
    }
}
