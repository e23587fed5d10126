//! A scheduler with minimal jobs, which submit their requests and keep their allocations.

use std::sync::Arc;

use spark_standalone_api::{ExecutorResources, Millis, Resources};
use spark_standalone_scheduler::*;

pub const NAMESPACE: &str = "jobs";
pub const HOSTNAME: &str = "kubernetes.io/hostname";
/// The time from a job's submission until it is overdue.
const OVERTAKE_MILLIS: Millis = 60_000;

#[derive(Clone, Debug, Default)]
pub struct JobSpec {
    pub driver: Resources,
    pub executor: Option<ExecutorResources>,
    pub executor_limit: Option<i64>,
    pub max_cores: Option<i64>,
    pub driver_constraints: Constraints,
    pub executor_constraints: Constraints,
    pub driver_topology: Arc<PodTopology>,
    pub executor_topology: Arc<PodTopology>,
}

/// A driver of one core, with `executor_count` executors of a fixed size.
pub fn fixed_job(executor_count: i64, executor_cores: i64) -> JobSpec {
    JobSpec { executor_limit: Some(executor_count), ..unbounded_job(executor_cores) }
}

pub fn unbounded_job(executor_cores: i64) -> JobSpec {
    let executor = ExecutorResources { pod: pod_size(executor_cores), elastic_cpu_millis: None };
    JobSpec { executor: Some(executor), ..driver_only_job(1) }
}

pub fn elastic_job() -> JobSpec {
    let executor = ExecutorResources { pod: pod_size(1), elastic_cpu_millis: Some(1000) };
    JobSpec { executor: Some(executor), ..driver_only_job(1) }
}

pub fn driver_only_job(cores: i64) -> JobSpec {
    JobSpec { driver: pod_size(cores), ..JobSpec::default() }
}

/// Has 1Gi of memory.
pub fn pod_size(cores: i64) -> Resources {
    Resources { cores, cpu_millis: cores * 1000, memory_mb: 1024, pods: 1, ..Resources::default() }
}

/// Has 16Gi of memory.
pub fn node_size(cores: i64) -> Resources {
    Resources { memory_mb: 16 * 1024, pods: 100, ..pod_size(cores) }
}

pub fn node_name(index: usize) -> NodeName {
    format!("w{index}").into()
}

pub fn build_capacity(size: Resources) -> NodeCapacity {
    NodeCapacity { available: size.clone(), allocatable: size, ..NodeCapacity::default() }
}

pub fn build_attributes(index: usize, zone: &str) -> NodeAttributes {
    let labels = [(HOSTNAME.into(), node_name(index).to_string()), ("zone".into(), zone.into())];
    NodeAttributes { labels: labels.into(), taints: Vec::new() }
}

pub fn require_label(key: &str, values: &[&str]) -> Requirement {
    let values = values.iter().map(|value| (*value).into()).collect();
    Requirement { key: Some(key.into()), operator: Operator::In, values }
}

/// A pod without rules that has the label `app`.
pub fn build_pod(app: &str) -> PodTopology {
    let labels = [("app", app)].into_iter().collect();
    PodTopology { namespace: NAMESPACE.into(), labels, ..PodTopology::default() }
}

pub fn build_term(topology_key: &str, app: &str) -> AffinityTerm {
    let (selector, namespaces) = (vec![require_label("app", &[app])], vec![NAMESPACE.into()]);
    AffinityTerm { topology_key: topology_key.into(), selector, namespaces, namespace_selector: None }
}

pub fn build_anti_affine_pod(app: &str, topology_key: &str, target_app: &str) -> PodTopology {
    PodTopology { anti_affinity: vec![build_term(topology_key, target_app)], ..build_pod(app) }
}

#[derive(Default)]
struct Job {
    spec: JobSpec,
    namespace: Arc<str>,
    submitted_at: Millis,
    is_registered: bool,
    is_finished: bool,
    driver: Option<Allocation>,
    executors: Vec<Allocation>,
}

impl Job {
    fn build_request(&self, order: OrderKey) -> JobRequest<'_> {
        let (spec, constraints) = (&self.spec, &self.spec.executor_constraints);
        let admission = AdmissionRequest {
            order,
            overdue_at: self.submitted_at + OVERTAKE_MILLIS,
            driver: Some(PodRequest { size: &spec.driver, constraints: &spec.driver_constraints }),
            executor: spec.executor.as_ref().map(|executor| PodRequest { size: &executor.pod, constraints }),
        };
        let granted_cores: i64 = self.executors.iter().map(|executor| executor.size.cores).sum();
        let max_executors = spec.executor_limit.unwrap_or(Resources::UNLIMITED) - self.executors.len() as i64;
        let executors = ExecutorRequest {
            order,
            max_cores: spec.max_cores.unwrap_or(Resources::UNLIMITED) - granted_cores,
            has_executors: !self.executors.is_empty(),
            constraints,
            profiles: spec
                .executor
                .iter()
                .map(|resources| ProfileRequest { id: 0, resources, max_executors })
                .collect(),
        };
        JobRequest {
            namespace: &self.namespace,
            avoided_nodes: Vec::new(),
            driver_topology: &spec.driver_topology,
            executor_topology: &spec.executor_topology,
            has_driver: self.driver.is_some(),
            admission: self.driver.is_none().then_some(admission),
            executors: (self.driver.is_some() && self.is_registered).then_some(executors),
        }
    }
}

pub struct Cluster {
    pub scheduler: Scheduler,
    now: Millis,
    /// Indexed by job ID.
    jobs: Vec<Job>,
}

impl Cluster {
    /// Nodes `w0`, `w1`, ... with these cores. A driver goes to the first node on which it fits.
    pub fn new(cores: &[i64]) -> Self {
        Self::with_settings(cores, |_| {})
    }

    pub fn with_settings(cores: &[i64], update: impl FnOnce(&mut PlacementSettings)) -> Self {
        let mut settings = PlacementSettings { spread_out_drivers: false, ..PlacementSettings::default() };
        update(&mut settings);
        let mut cluster = Self { scheduler: Scheduler::new(&settings, 1), now: 0, jobs: Vec::new() };
        cores.iter().enumerate().for_each(|(index, cores)| cluster.set_cores(index, *cores));
        cluster
    }

    /// Nodes `w0`, `w1`, ... with this `zone` label and these cores.
    pub fn with_zones(nodes: &[(&str, i64)]) -> Self {
        let mut cluster = Self::new(&[]);
        nodes.iter().enumerate().for_each(|(index, (zone, cores))| cluster.set_node_in_zone(index, zone, *cores));
        cluster
    }

    pub fn set_cores(&mut self, index: usize, cores: i64) {
        self.set_capacity(index, build_capacity(node_size(cores)));
    }

    pub fn set_node_in_zone(&mut self, index: usize, zone: &str, cores: i64) {
        let attributes = build_attributes(index, zone);
        self.set_capacity(index, NodeCapacity { attributes, ..build_capacity(node_size(cores)) });
    }

    pub fn set_capacity(&mut self, index: usize, capacity: NodeCapacity) {
        self.set_node(index, NodeView { health: Health::Reachable, capacity: Some(capacity) });
    }

    pub fn set_health(&mut self, index: usize, health: Health) {
        self.set_node(index, NodeView { health, capacity: None });
    }

    fn set_node(&mut self, index: usize, view: NodeView) {
        self.scheduler.set_node(&node_name(index), view, self.now);
        self.schedule();
    }

    pub fn set_quota(&mut self, cores: i64) {
        self.scheduler
            .set_quota(NAMESPACE.into(), Some(Quota { available: node_size(cores), limit: node_size(cores) }));
        self.schedule();
    }

    pub fn apply_event(&mut self, event: ClusterEvent) {
        self.scheduler.apply_cluster_event(event);
        self.schedule();
    }

    pub fn apply_object(&mut self, name: &str, object: ClusterObject) {
        self.apply_event(ClusterEvent::ObjectApplied { uid: name.into(), name: name.into(), object });
    }

    pub fn advance_seconds(&mut self, seconds: i64) {
        for _ in 0..seconds {
            self.now += 1000;
            self.schedule();
        }
    }

    pub fn submit_job(&mut self, spec: JobSpec) -> JobId {
        self.jobs.push(Job { spec, namespace: NAMESPACE.into(), submitted_at: self.now, ..Job::default() });
        self.schedule();
        JobId(self.jobs.len() as u128 - 1)
    }

    /// Submits a job that requests its executors as soon as it is admitted.
    pub fn start_job(&mut self, spec: JobSpec) -> JobId {
        let job = self.submit_job(spec);
        self.jobs[job.0 as usize].is_registered = true;
        self.schedule();
        job
    }

    /// Withdraws the job's request, and releases all its allocations.
    pub fn finish_job(&mut self, id: JobId) {
        let job = &mut self.jobs[id.0 as usize];
        job.is_finished = true;
        job.executors.drain(..).chain(job.driver.take()).for_each(|it| self.scheduler.release(Some(it)));
        self.scheduler.retain_hold(id, None);
        self.schedule();
    }

    /// Sets every job's request and runs a pass, until a pass decides nothing.
    fn schedule(&mut self) {
        loop {
            for (index, job) in self.jobs.iter().enumerate() {
                let request = (!job.is_finished).then(|| job.build_request(OrderKey(index as i64)));
                self.scheduler.set_request(JobId(index as u128), request, self.now);
            }
            let decisions = self.scheduler.schedule(self.now);
            if decisions.is_empty() {
                return;
            }
            for decision in decisions {
                match decision {
                    Decision::Admitted { job, driver } => self.jobs[job.0 as usize].driver = driver,
                    Decision::ExecutorsGranted { job, executors } => {
                        self.jobs[job.0 as usize].executors.extend(executors.into_iter().map(|(_, it)| it));
                    }
                }
            }
        }
    }

    pub fn get_driver_node(&self, job: JobId) -> Option<&str> {
        self.jobs[job.0 as usize].driver.as_ref().map(|driver| &*driver.node)
    }

    pub fn get_executors(&self, job: JobId) -> &[Allocation] {
        &self.jobs[job.0 as usize].executors
    }

    /// The node and cores of each executor in the order of their grants, such as `w1:2 w0:2`.
    pub fn format_executors(&self, job: JobId) -> String {
        let executors = self.get_executors(job).iter().map(|it| format!("{}:{}", it.node, it.size.cores));
        executors.collect::<Vec<_>>().join(" ")
    }

    /// All allocations of `job`, its hold included, in the order of their nodes' names.
    pub fn list_allocations(&self, job: JobId) -> Vec<Arc<PodAllocation>> {
        let allocations = self.scheduler.list_nodes().flat_map(|node| self.scheduler.list_allocations(&node.name));
        allocations.filter(|allocation| allocation.owner == job).cloned().collect()
    }

    pub fn get_pending_reason(&self, job: JobId) -> PendingReason {
        let reason = self.scheduler.get_pending_status(job).expect("a pending job").reason;
        assert_eq!(Some(reason.kind()), self.scheduler.get_pending_kind(job));
        reason
    }
}
