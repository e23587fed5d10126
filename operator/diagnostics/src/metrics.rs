//! Prometheus metrics. No label names a job, a namespace or a node, so the number of series is bounded.

use prometheus_client::encoding::prometheus_text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;
use spark_standalone_api::Millis;
use spark_standalone_api::stored::{Checkpoint, PodRole};
use spark_standalone_launch_protocol::ArchiveMiss;

use crate::allocations::{AllocationState, WorkerState};
use crate::job_state::JobState;
use crate::job_view::JobView;
use crate::overview::Overview;
use crate::reason::get_pending_label;

const LATENCY_BUCKETS_SECONDS: [f64; 14] =
    [0.01, 0.1, 0.5, 1.0, 2.0, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0, 900.0, 3600.0, 14400.0];
const API_RESULTS: [&str; 8] =
    ["ok", "not_found", "conflict", "denied", "refused", "throttled", "server_error", "no_answer"];

type Labels<const N: usize> = [(&'static str, &'static str); N];
type Counters<const N: usize> = Family<Labels<N>, Counter>;

/// The counters and histograms of this process. Gauges are computed from the overview at each scrape.
pub struct Metrics {
    api_calls: Counters<1>,
    submitted: Counter,
    finished: Counters<1>,
    failures: Counters<1>,
    relaunches: Counter,
    archive_misses: Counters<2>,
    time_to_place: Histogram,
    time_to_start: Histogram,
}

impl Default for Metrics {
    fn default() -> Self {
        let final_states = [JobState::Completed, JobState::Failed, JobState::Killed];
        let archive_miss_labels = [PodRole::Driver, PodRole::Executor]
            .into_iter()
            .flat_map(|role| ArchiveMiss::ALL.map(|miss| build_archive_miss_labels(role, miss)));
        Self {
            api_calls: initialize_counters(API_RESULTS.map(|result| [("result", result)])),
            submitted: Counter::default(),
            finished: initialize_counters(final_states.map(|state| [("state", state.as_str())])),
            failures: Counters::default(),
            relaunches: Counter::default(),
            archive_misses: initialize_counters(archive_miss_labels),
            time_to_place: Histogram::new(LATENCY_BUCKETS_SECONDS),
            time_to_start: Histogram::new(LATENCY_BUCKETS_SECONDS),
        }
    }
}

/// Creates each series at zero, because Prometheus does not count the first increase of a series that begins at one.
fn initialize_counters<const N: usize>(series: impl IntoIterator<Item = Labels<N>>) -> Counters<N> {
    let counters = Counters::default();
    for labels in series {
        counters.get_or_create(&labels).inc_by(0);
    }
    counters
}

fn build_archive_miss_labels(role: PodRole, miss: ArchiveMiss) -> Labels<2> {
    [("role", role.as_str()), ("cause", miss.name())]
}

impl Metrics {
    pub fn count_archive_miss(&self, role: PodRole, miss: ArchiveMiss) {
        self.archive_misses.get_or_create(&build_archive_miss_labels(role, miss)).inc();
    }

    /// `http_status` is `None` if the API server did not respond.
    pub fn count_api_call(&self, http_status: Option<u16>) {
        let result = match http_status {
            None => "no_answer",
            Some(..400) => "ok",
            Some(401 | 403) => "denied",
            Some(404) => "not_found",
            Some(409) => "conflict",
            Some(429) => "throttled",
            Some(..500) => "refused",
            Some(_) => "server_error",
        };
        self.api_calls.get_or_create(&[("result", result)]).inc();
    }

    /// Counts the transitions from `base` to `checkpoint`, which has just been stored.
    pub fn record_checkpoint(&self, base: Option<&Checkpoint>, checkpoint: &Checkpoint, now: Millis) {
        let compute_latency = |until: Millis| until.saturating_sub(checkpoint.not_before).max(0) as f64 / 1000.0;
        let same_run = base.filter(|base| base.driver_id == checkpoint.driver_id);
        let same_pod = base.filter(|base| base.driver_pod_sequence == checkpoint.driver_pod_sequence);
        if same_run.is_none() {
            self.submitted.inc();
        }
        // A requeued attempt was counted with its first pod.
        let previous_sequence = checkpoint.last_attempts.last().map_or(0, |attempt| attempt.driver_pod_sequence);
        let is_first_pod = checkpoint.driver_pod_sequence.checked_sub(1) == Some(previous_sequence);
        if same_pod.is_none() && is_first_pod && checkpoint.attempt.is_some() {
            self.time_to_place.observe(compute_latency(now));
            self.relaunches.inc_by((checkpoint.finished_attempt_count > checkpoint.run_attempt_offset).into());
        }
        let get_start_time = |checkpoint: &Checkpoint| checkpoint.live_attempt()?.started_at;
        if let (Some(started_at), None) = (get_start_time(checkpoint), same_pod.and_then(get_start_time)) {
            self.time_to_start.observe(compute_latency(started_at));
        }
        if let (Some(outcome), None) = (&checkpoint.outcome, same_run.and_then(|base| base.outcome.as_ref())) {
            let state = JobState::from_checkpoint(checkpoint);
            self.finished.get_or_create(&[("state", state.as_str())]).inc();
            if state == JobState::Failed {
                self.failures.get_or_create(&[("reason", outcome.reason.as_str())]).inc();
            }
        }
    }

    /// Prometheus's text format. Only the leader passes an `overview`, so sums over the replicas count each job once.
    pub fn render(&self, replica_state: &str, overview: Option<&Overview>) -> String {
        let mut registry = Registry::with_prefix("spark_master");
        let states = ["STANDBY", "RECOVERING", "ALIVE"].map(|state| (state, (state == replica_state).into()));
        registry.register("state", "One for the state that this replica is in", build_gauges("state", states));
        registry.register("api_calls", "Requests to the API server", self.api_calls.clone());
        registry.register("jobs_submitted", "Runs that began, reruns included", self.submitted.clone());
        registry.register("jobs_finished", "Runs that ended", self.finished.clone());
        registry.register("job_failures", "Runs that failed", self.failures.clone());
        registry.register("relaunches", "Attempts after a run's first", self.relaunches.clone());
        registry.register("archive_misses", "JVMs that started without their CDS archive", self.archive_misses.clone());
        registry.register("time_to_place_seconds", "From joining the queue to admission", self.time_to_place.clone());
        registry.register(
            "time_to_start_seconds",
            "From joining the queue to the driver's start",
            self.time_to_start.clone(),
        );
        if let Some(overview) = overview {
            register_worker_gauges(&mut registry, overview);
            register_job_gauges(&mut registry, overview);
        }
        let mut text = String::new();
        // Writing to a String cannot fail.
        let _ = encode(&mut text, &registry);
        text
    }
}

fn register_worker_gauges(registry: &mut Registry, overview: &Overview) {
    let count_workers = |state| overview.workers.iter().filter(|worker| worker.state == state).count();
    let workers = WorkerState::ALL.map(|state| (state.as_str(), count_workers(state)));
    registry.register("workers", "Nodes that have a ready Worker or pods of jobs", build_gauges("state", workers));
    let (available, allocated) = overview.sum_resources();
    let convert_to_bytes = |mb: i64| mb.saturating_mul(1 << 20);
    for (name, help, amount) in [
        ("cores_offered", "Spark cores available to jobs on alive Workers", available.cores),
        ("cores_used", "Spark cores allocated to jobs on alive Workers", allocated.cores),
        ("memory_offered_bytes", "Memory available to jobs on alive Workers", convert_to_bytes(available.memory_mb)),
        ("memory_used_bytes", "Memory allocated to jobs on alive Workers", convert_to_bytes(allocated.memory_mb)),
    ] {
        registry.register(name, help, ConstGauge::new(amount));
    }
}

fn register_job_gauges(registry: &mut Registry, overview: &Overview) {
    let jobs = &overview.jobs;
    let states = JobState::ALL.map(|state| (state.as_str(), jobs.iter().filter(|job| job.state == state).count()));
    registry.register("jobs", "Jobs that exist", build_gauges("state", states));
    let pending = jobs.iter().filter_map(|job| Some((get_pending_label(job.pending_kind?), 1)));
    registry.register("jobs_waiting", "Jobs that wait for admission or for executors", build_gauges("reason", pending));
    let queue_times = overview.list_queued_jobs().map(|job| overview.time.saturating_sub(job.queued_at));
    let longest_seconds = queue_times.max().unwrap_or(0).max(0) / 1000;
    registry.register("queue_oldest_seconds", "The longest wait in the queue", ConstGauge::new(longest_seconds));
    let count_executors =
        |state| jobs.iter().flat_map(JobView::list_executor_allocations).filter(|it| it.state == state).count();
    let executors = [AllocationState::Starting, AllocationState::Running, AllocationState::Stopping]
        .map(|state| (state.as_str(), count_executors(state)));
    registry.register("executors", "Executors that have allocated capacity", build_gauges("state", executors));
}

/// Sums the counts of each value of `label`.
fn build_gauges(
    label: &'static str,
    counts: impl IntoIterator<Item = (&'static str, usize)>,
) -> Family<Labels<1>, Gauge> {
    let gauges = Family::<Labels<1>, Gauge>::default();
    for (value, count) in counts {
        gauges.get_or_create(&[(label, value)]).inc_by(count as i64);
    }
    gauges
}
