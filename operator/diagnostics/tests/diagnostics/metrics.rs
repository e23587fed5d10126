use spark_standalone_api::stored::{Checkpoint, SequenceId};
use spark_standalone_api::{Millis, Resources};
use spark_standalone_diagnostics::metrics::Metrics;
use spark_standalone_diagnostics::{ContainerExit, JobView, Overview, PodRole, TerminationCause, Worker, WorkerState};
use spark_standalone_launch_protocol::ArchiveMiss;
use spark_standalone_scheduler::PendingKind;

use crate::fixtures::{build_driver_exit, finish_attempt, place_attempt};

#[track_caller]
fn assert_samples(text: &str, samples: &[&str]) {
    for sample in samples {
        assert!(text.lines().any(|line| line.strip_prefix("spark_master_") == Some(sample)), "no {sample} in\n{text}");
    }
}

/// A run with a requeue and a relaunch, in which every checkpoint is stored twice.
fn record_failed_run() -> Metrics {
    let (metrics, mut stored) = (Metrics::default(), None::<Checkpoint>);
    let mut save = |now: Millis, update: &dyn Fn(&mut Checkpoint)| {
        let mut checkpoint = stored.clone().unwrap_or_default();
        update(&mut checkpoint);
        metrics.record_checkpoint(stored.as_ref(), &checkpoint, now);
        metrics.record_checkpoint(Some(&checkpoint), &checkpoint, now);
        stored = Some(checkpoint);
    };
    save(1_000, &|checkpoint| (checkpoint.driver_id, checkpoint.not_before) = (SequenceId(1), 1_000));
    save(3_000, &place_attempt);
    save(4_000, &|checkpoint| checkpoint.attempt = None);
    save(5_000, &place_attempt);
    save(8_000, &|checkpoint| checkpoint.attempt.as_mut().unwrap().started_at = Some(8_000));
    save(9_000, &|checkpoint| {
        finish_attempt(checkpoint, build_driver_exit(1, "").to_termination(9_000));
        checkpoint.not_before = 10_000;
    });
    save(10_500, &place_attempt);
    let exit = ContainerExit::from_status(137, true, "");
    let oom_kill = TerminationCause::DriverExited { exit, last_executor_failure: None };
    save(11_000, &|checkpoint| checkpoint.outcome = Some(oom_kill.to_termination(11_000)));
    metrics
}

fn build_overview() -> Overview {
    let build_size = |cores| Resources { cores, memory_mb: cores * 1024, ..Resources::default() };
    let alive = Worker { available: build_size(8), allocated: build_size(3), ..Worker::default() };
    let lost = Worker { state: WorkerState::Lost, allocated: build_size(2), ..Worker::default() };
    let pending_kind = Some(PendingKind::InsufficientResources);
    let jobs = [50_000, 15_000].map(|queued_at| JobView {
        queue_position: Some(1),
        pending_kind,
        queued_at,
        ..JobView::default()
    });
    Overview { time: 60_000, workers: vec![alive, lost], jobs: jobs.into(), ..Overview::default() }
}

#[test]
fn each_step_of_a_run_counts_once() {
    let samples = [
        "jobs_submitted_total 1",
        "time_to_place_seconds_count 2",
        "time_to_place_seconds_sum 2.5",
        "time_to_start_seconds_count 1",
        "time_to_start_seconds_sum 7.0",
        "relaunches_total 1",
        r#"jobs_finished_total{state="failed"} 1"#,
        r#"jobs_finished_total{state="completed"} 0"#,
        r#"job_failures_total{reason="OutOfMemory"} 1"#,
    ];
    assert_samples(&record_failed_run().render("ALIVE", None), &samples);
}

#[test]
fn every_http_status_falls_into_a_series_that_exists_from_the_start() {
    let metrics = Metrics::default();
    let count_series = || metrics.render("ALIVE", None).lines().count();
    let before = count_series();
    (100..600).map(Some).chain([None]).for_each(|status| metrics.count_api_call(status));
    assert_eq!(count_series(), before);
    let samples = [r#"api_calls_total{result="denied"} 2"#, r#"api_calls_total{result="server_error"} 100"#];
    assert_samples(&metrics.render("ALIVE", None), &samples);
}

#[test]
fn archive_misses_are_counted_by_role_and_cause() {
    let metrics = Metrics::default();
    metrics.count_archive_miss(PodRole::Executor, ArchiveMiss::Rejected);
    let samples = [
        r#"archive_misses_total{role="executor",cause="ArchiveRejected"} 1"#,
        r#"archive_misses_total{role="driver",cause="ArchiveRejected"} 0"#,
    ];
    assert_samples(&metrics.render("ALIVE", None), &samples);
}

#[test]
fn only_the_leader_reports_workers_and_the_queue() {
    let standby = Metrics::default().render("STANDBY", None);
    assert_samples(&standby, &[r#"state{state="STANDBY"} 1"#, r#"state{state="ALIVE"} 0"#]);
    assert!(!standby.contains("cores"), "{standby}");
    let samples = [
        r#"workers{state="lost"} 1"#,
        "cores_offered 8",
        "cores_used 3",
        "memory_used_bytes 3221225472",
        r#"jobs{state="queued"} 2"#,
        r#"jobs_waiting{reason="Room"} 2"#,
        "queue_oldest_seconds 45",
    ];
    assert_samples(&Metrics::default().render("ALIVE", Some(&build_overview())), &samples);
}

#[test]
fn the_alerts_the_dashboard_and_the_manual_name_real_metrics() {
    let list_metric_names = |text: &str| -> std::collections::BTreeSet<String> {
        let words = text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
        words.filter(|word| word.starts_with("spark_master_")).map(str::to_owned).collect()
    };
    let text = record_failed_run().render("ALIVE", Some(&build_overview()));
    let manual = include_str!("../../../../docs/monitoring.md");
    let alerts = include_str!("../../../../deploy/monitoring/alerts.yaml");
    for document in [manual, alerts, include_str!("../../../../deploy/monitoring/dashboard.json")] {
        assert!(!list_metric_names(document).is_empty());
        assert_eq!(list_metric_names(document).difference(&list_metric_names(&text)).next(), None);
    }
    let mut families = text.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next());
    assert_eq!(families.find(|family| !list_metric_names(manual).contains(*family)), None, "missing from the manual");
}
