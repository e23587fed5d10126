//! Overviews of a small and a large cluster. Jobs are named `job-0`, `job-1`, and so on, and Workers `w0`, `w1`.

use std::sync::Arc;

use spark_standalone_api::status::Executors;
use spark_standalone_api::stored::{Application, Attempt, Checkpoint, PastAttempt, Profile, SequenceId, Termination};
use spark_standalone_api::{ExecutorResources, Millis, Resources};
use spark_standalone_diagnostics::{
    AllocationInfo, AllocationOwner, AllocationState, Blocker, ContainerExit, JobDescription, JobProgress, JobView,
    Overview, StatusReport, TerminationCause, Worker,
};
use spark_standalone_scheduler::{ClosestNode, PendingReason, PendingStatus};

pub const MARKUP: &str = r#""><img src=x onerror=alert(1)>"#;

fn build_resources(cores: i64, memory_mb: i64, gpu_count: i64) -> Resources {
    let extended = (gpu_count > 0).then(|| ("nvidia.com/gpu".to_owned(), gpu_count)).into_iter().collect();
    Resources { cores, memory_mb, extended, ..Resources::default() }
}

fn build_id(time: Millis) -> SequenceId {
    SequenceId::default().after(time)
}

fn build_exit(code: i32, time: Millis) -> Termination {
    let exit = ContainerExit::from_code(code);
    TerminationCause::DriverExited { exit, last_executor_failure: None }.to_termination(time)
}

fn build_attempt(node: &str, started_at: Option<Millis>) -> Option<Attempt> {
    let pod_uid = started_at.map(|_| "uid".to_owned());
    Some(Attempt { node: node.to_owned(), watchdog_enabled: false, pod_uid, started_at, termination: None })
}

fn build_allocation(owner: AllocationOwner, node: &str, size: Resources, state: AllocationState) -> AllocationInfo {
    AllocationInfo { owner, node: node.into(), size, state, since: Some(0), problem: None }
}

fn build_job(index: usize, checkpoint: Checkpoint, progress: JobProgress<'_>) -> JobView {
    let report = StatusReport { checkpoint, message: progress.to_message(None), ..StatusReport::default() };
    let description = JobDescription { app_name: MARKUP.into(), main: MARKUP.into(), ..JobDescription::default() };
    JobView { description, ..JobView::new("jobs", &format!("job-{index}"), None, &report) }
}

/// A run that started at `start`, and whose first attempt ended with `termination`.
fn build_run(start: Millis, termination: Termination) -> Checkpoint {
    Checkpoint {
        driver_id: build_id(start),
        started_at: Some(start),
        finished_attempt_count: 1,
        last_attempts: vec![PastAttempt { number: 1, driver_pod_sequence: 1, node: "w0".into(), termination }],
        last_application: Some(build_id(start)),
        ..Checkpoint::default()
    }
}

fn build_finished_job(index: usize, start: Millis, exit_code: i32) -> JobView {
    let outcome = build_exit(exit_code, start + 5_000);
    let checkpoint = Checkpoint { outcome: Some(outcome.clone()), ..build_run(start, outcome.clone()) };
    build_job(index, checkpoint, JobProgress::Finished(&outcome))
}

fn build_relaunched_job(index: usize) -> JobView {
    let (id, size) = (build_id(12_000), build_resources(1, 1024, 1));
    let resources = ExecutorResources { pod: size.clone(), elastic_cpu_millis: None };
    let profiles = vec![Profile { id: 0, resources, heap_mb: 512, container: size.clone(), target: None }];
    let checkpoint = Checkpoint {
        attempt: build_attempt("w0", Some(11_000)),
        application: Some(Application { id, address: String::new(), max_cores: None, first_executor: 0, profiles }),
        last_application: Some(id),
        ..build_run(10_000, build_exit(7, 10_000))
    };
    let allocations = [AllocationOwner::Driver, AllocationOwner::Executor(0)]
        .map(|owner| build_allocation(owner, "w0", size.clone(), AllocationState::Running));
    JobView {
        allocations: allocations.into(),
        executors: Executors { running: 1, starting: 0, desired: Some(2) },
        ..build_job(index, checkpoint, JobProgress::DriverRunning { node: "w0" })
    }
}

fn build_queued_job(index: usize, queue_position: usize) -> JobView {
    let closest = ClosestNode { resources: build_resources(4, 4096, 0), deficits: Vec::new() };
    let reason = PendingReason::InsufficientResources { closest };
    let pending = PendingStatus { driver: Some(build_resources(5, 1024, 0)), executor: None, reason };
    let checkpoint = Checkpoint { driver_id: build_id(12_000), ..Checkpoint::default() };
    let job = build_job(index, checkpoint, JobProgress::Queued(Some(Blocker::Scheduling(&pending))));
    JobView { queue_position: Some(queue_position), ..job }
}

/// A completed job, a failed one, one that runs its second attempt on GPUs, and one that is queued.
pub fn build_small_overview() -> Arc<Overview> {
    let (available, allocated) = (build_resources(6, 6144, 3), build_resources(2, 2048, 2));
    let jobs = vec![
        build_finished_job(0, 0, 0),
        build_finished_job(1, 5_000, 3),
        build_relaunched_job(2),
        build_queued_job(3, 1),
    ];
    let workers = vec![Worker { name: "w0".into(), available, allocated, ..Worker::default() }];
    Arc::new(Overview { time: 22_000, workers, jobs, ..Overview::default() })
}

/// 200 full Workers with 800 starting jobs, and 4,200 queued jobs.
pub fn build_large_overview() -> Arc<Overview> {
    let build_starting_job = |index: usize| {
        let node = format!("w{}", index / 4);
        let allocations = [AllocationOwner::Driver, AllocationOwner::FirstExecutor]
            .map(|owner| build_allocation(owner, &node, build_resources(1, 1024, 0), AllocationState::Starting));
        let checkpoint = Checkpoint { attempt: build_attempt(&node, None), ..Checkpoint::default() };
        let job = build_job(index, checkpoint, JobProgress::DriverStarting { node: &node, delay: None });
        JobView { allocations: allocations.into(), ..job }
    };
    let queued_jobs = (800..5000).map(|index| build_queued_job(index, index - 799));
    let workers = (0..200).map(|index| {
        let size = build_resources(8, 8192, 0);
        Worker { name: format!("w{index}").into(), available: size.clone(), allocated: size, ..Worker::default() }
    });
    let jobs = (0..800).map(build_starting_job).chain(queued_jobs).collect();
    Arc::new(Overview { workers: workers.collect(), jobs, ..Overview::default() })
}
