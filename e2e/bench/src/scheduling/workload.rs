//! The Workers and the jobs of each mix.

use std::sync::Arc;

use fastrand::Rng;
use spark_standalone_api::stored::{Checkpoint, Profile};
use spark_standalone_api::{ExecutorResources, Millis, Resources};
use spark_standalone_controller::*;
use spark_standalone_job_config::RunSpec;
use spark_standalone_scheduler::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Mix {
    /// Eight shapes in one namespace.
    Plain,
    /// The same in 20 namespaces with quotas. Three in four jobs select a zone, and one zone is tainted.
    Constrained,
    /// 200 random shapes, with GPUs and elastic executors, each in one of 50 namespaces.
    Varied,
    /// 300 other random shapes that also select zones, on Workers of 8, 16 and 24 cores.
    Uneven,
    DriversOnly,
}

const ZONES: [&str; 3] = ["a", "b", "c"];
const HEAP_MB: u32 = 1024;

pub fn format_node_name(index: usize) -> NodeName {
    format!("node-{index:05}").into()
}

pub fn build_pod_size(cores: i64, gibibytes: i64) -> Resources {
    Resources { cores, cpu_millis: cores * 1000, memory_mb: gibibytes * 1024, pods: 1, ..Resources::default() }
}

pub fn build_node_size() -> Resources {
    Resources { pods: 110, ..build_pod_size(16, 64) }
}

pub fn build_fixed_executor(pod: Resources) -> ExecutorResources {
    ExecutorResources { pod, elastic_cpu_millis: None }
}

pub fn build_spec(namespace: &str, run: RunSpec) -> JobSpec {
    JobSpec::new(namespace, Ok(Arc::new(ResolvedRun { spec: run, compressed: Arc::default() })))
}

/// It has the length of a real UID.
pub fn format_job_uid(id: JobId) -> String {
    format!("{:036x}", id.0)
}

pub fn build_job_event(id: JobId, spec: JobSpec, checkpoint: Option<Checkpoint>) -> Event {
    let (uid, creation_order) = (format_job_uid(id), Default::default());
    Event::JobUpdated(Box::new(JobObject { id, uid, creation_order, spec, checkpoint, has_final_record: true }))
}

/// Returns a controller that has recovered an empty cluster.
pub fn start_controller(now: Millis) -> Controller {
    let mut controller = Controller::new(Settings::default(), 1, now);
    controller.handle_event(Event::JobsListed, now);
    controller.handle_event(Event::PodsListed, now);
    controller.poll(now);
    controller
}

pub fn build_registration(resources: ExecutorResources, target: Option<u32>) -> Registration {
    let profile = Profile { id: 0, container: resources.pod.clone(), resources, heap_mb: HEAP_MB, target };
    Registration { address: "10.0.0.1:7078".into(), max_cores: None, profile }
}

fn add_gpus(count: i64, size: Resources) -> Resources {
    Resources { extended: [("nvidia.com/gpu".to_owned(), count)].into(), ..size }
}

impl Mix {
    /// The Worker's capacity while foreign pods request `foreign_cores`.
    pub fn build_capacity(self, index: usize, foreign_cores: i64) -> NodeCapacity {
        let zone = ZONES[index % 3];
        let labels =
            [("kubernetes.io/hostname", &*format_node_name(index)), ("kubernetes.io/os", "linux"), ("zone", zone)]
                .map(|(key, value)| (key.to_owned(), value.to_owned()));
        let taint = Taint { key: "batch".into(), value: "yes".into(), effect: "NoSchedule".into() };
        let taints = (self == Self::Constrained && zone == "c").then_some(taint).into_iter().collect();
        let allocatable = match self {
            Self::Varied | Self::Uneven if index.is_multiple_of(10) => add_gpus(4, build_node_size()),
            Self::Uneven => {
                Resources { pods: 110, ..build_pod_size([8, 16, 24][index / 3 % 3], [32, 128][index / 9 % 2]) }
            }
            _ => build_node_size(),
        };
        let available = allocatable.minus(&build_pod_size(foreign_cores, foreign_cores));
        NodeCapacity {
            available,
            allocatable,
            attributes: NodeAttributes { labels: labels.into(), taints },
            ..NodeCapacity::default()
        }
    }

    /// Half of the quotas are exhausted before the pool is.
    pub fn list_quota_events(self) -> impl Iterator<Item = Event> {
        (0..if self == Self::Constrained { 20 } else { 0 }).map(|team| {
            let cores = if team % 2 == 0 { 6_000 } else { 20_000 };
            let capacity = Resources { pods: cores, ..build_pod_size(cores, cores * 8) };
            Event::QuotaUpdated(
                format!("team-{team}").into(),
                Some(Quota { limit: capacity.clone(), available: capacity }),
            )
        })
    }

    pub fn generate_job(self, random: &mut Rng) -> JobSpec {
        let (team, run) = match self {
            Self::Plain => (0, generate_standard_run(random)),
            Self::Constrained => (random.u8(..20), select_random_zone(generate_standard_run(random), random)),
            Self::Varied => {
                let shape_random = &mut Rng::with_seed(random.u64(..200));
                (shape_random.u8(..50), generate_varied_run(shape_random))
            }
            Self::Uneven => {
                let shape_random = &mut Rng::with_seed(random.u64(1_000..1_300));
                (shape_random.u8(..50), select_random_zone(generate_varied_run(shape_random), shape_random))
            }
            Self::DriversOnly => (0, build_run_spec(build_pod_size(1, 1), None, 0)),
        };
        JobSpec { has_bounded_retention: true, ..build_spec(&format!("team-{team}"), run) }
    }
}

fn build_run_spec(driver: Resources, executor: Option<ExecutorResources>, executors: u32) -> RunSpec {
    let prestart_heap_mb =
        executor.as_ref().filter(|resources| resources.elastic_cpu_millis.is_none()).map(|_| HEAP_MB);
    let (hash, executor_limit) = ("0123456789abcdef".into(), Some(executors));
    RunSpec { hash, driver, executor, executor_limit, prestart_heap_mb, ..RunSpec::default() }
}

fn generate_standard_run(random: &mut Rng) -> RunSpec {
    let driver = [build_pod_size(1, 2), build_pod_size(2, 8)][random.usize(..2)].clone();
    let (cores, gibibytes, count) = [(1, 4, 4), (2, 6, 10), (4, 20, 8), (8, 32, 4)][random.usize(..4)];
    build_run_spec(driver, Some(build_fixed_executor(build_pod_size(cores, gibibytes))), count)
}

fn select_random_zone(run: RunSpec, random: &mut Rng) -> RunSpec {
    let Some(zone) = ZONES.get(random.usize(..4)) else { return run };
    let constraints = Constraints {
        selector: vec![Requirement { key: Some("zone".into()), operator: Operator::In, values: vec![(*zone).into()] }],
        tolerations: vec![Toleration { key: Some("batch".into()), ..Toleration::default() }],
        ..Constraints::default()
    };
    RunSpec { driver_constraints: constraints.clone(), executor_constraints: constraints, ..run }
}

fn generate_varied_run(random: &mut Rng) -> RunSpec {
    let size = build_pod_size(random.i64(1..=12), random.i64(1..=48));
    let executor = match random.u8(..10) {
        0 => None,
        1 => Some(build_fixed_executor(add_gpus(1, size))),
        2 => Some(ExecutorResources { pod: build_pod_size(1, random.i64(1..=48)), elastic_cpu_millis: Some(1000) }),
        _ => Some(build_fixed_executor(size)),
    };
    build_run_spec(build_pod_size(random.i64(1..=4), random.i64(1..=16)), executor, 1 << random.u8(..7))
}
