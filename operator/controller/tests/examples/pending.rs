//! Holds, pending reasons in the status, and pods that fail to start.

use spark_standalone_api::Resources;
use spark_standalone_api::stored::Reason;
use spark_standalone_controller::*;
use spark_standalone_diagnostics::PodCreateError;
use spark_standalone_scheduler::*;

use crate::cluster::*;
use crate::fixtures::*;

#[test]
fn the_first_executors_capacity_is_held_until_it_is_used() {
    let mut cluster = Cluster::new(&[6]);
    let slow = cluster.submit_job(build_run(1, 2));
    let unlimited = cluster.start_job(build_unlimited_run(1));
    assert_eq!(cluster.describe_executors(unlimited), "w0:1 w0:1");
    cluster.register_driver(slow, None);
    assert_eq!(cluster.describe_executors(slow), "w0:2");
}

#[test]
fn the_hold_of_a_driver_that_never_registers_expires() {
    let mut cluster = Cluster::new(&[6]);
    cluster.submit_job(build_run(1, 2));
    cluster.advance_seconds(119);
    assert_eq!(cluster.count_allocated_cores(), 3);
    cluster.advance_seconds(1);
    assert_eq!(cluster.count_allocated_cores(), 1);
}

#[test]
fn ten_drivers_that_would_fill_the_pool_or_the_quota_all_complete() {
    for (cores, quota) in [(5, 100), (100, 10)] {
        let mut cluster = Cluster::new(&[cores, cores]);
        cluster.set_quota(quota);
        for job in [(); 10].map(|()| cluster.submit_job(build_run(2, 1))) {
            cluster.register_driver(job, None);
            assert_ne!(cluster.describe_executors(job), "");
            cluster.exit_driver(job, 0);
            assert_eq!(cluster.get_outcome(job), Some(Reason::Completed));
        }
        assert_eq!(cluster.count_allocated_cores(), 0);
    }
}

#[test]
fn an_overdue_job_reserves_the_quota() {
    let mut cluster = Cluster::new(&[20]);
    cluster.set_quota(4);
    let blocker = cluster.submit_job(build_driver_only_run(1));
    let big = cluster.submit_job(build_driver_only_run(4));
    cluster.advance_seconds(60);
    let late = cluster.submit_job(build_driver_only_run(1));
    assert!(cluster.wait_for_message(late).ends_with("the quota of namespace jobs is reserved for an older job"));
    cluster.exit_driver(blocker, 0);
    assert_eq!([big, late].map(|job| cluster.get_driver_node(job)), [Some("w0"), None]);
}

#[test]
fn max_drivers_blocks_the_next_driver() {
    let mut cluster = Cluster::with_settings(&[8], |settings| settings.max_drivers = Some(2));
    let [first, _, third] = [(); 3].map(|()| cluster.submit_job(build_driver_only_run(1)));
    assert_eq!(cluster.wait_for_message(third), "queued: maxDrivers allows 2 drivers at a time");
    cluster.exit_driver(first, 0);
    assert_eq!(cluster.get_driver_node(third), Some("w0"));
}

#[test]
fn a_queued_job_reports_its_pending_reason() {
    let cases: [(&[i64], i64, &str); 5] = [
        (&[], 9, "no Worker is ready"),
        (&[3], 9, "no Worker is large enough: the largest offers 3 cores and 16Gi"),
        (&[4], 9, "the largest Worker has 2 cores and 15Gi free"),
        (&[9], 5, "the quota of namespace jobs has 3000m of the 4000m CPU requested left"),
        (&[9], 3, "the whole quota of namespace jobs is only 3000m of the 4000m CPU requested"),
    ];
    for (workers, quota, reason) in cases {
        let mut cluster = Cluster::new(workers);
        cluster.set_quota(quota);
        cluster.submit_job(build_driver_only_run(2));
        let job = cluster.submit_job(build_driver_only_run(4));
        assert_eq!(cluster.wait_for_message(job), format!("queued: needs 4 cores and 1Gi for the driver; {reason}"));
    }
}

#[test]
fn the_message_reports_a_cpu_deficit_when_cores_are_sufficient() {
    let mut cluster = Cluster::new(&[]);
    cluster.set_capacity(
        0,
        NodeCapacity {
            available: Resources { cpu_millis: 500, ..build_node_size(4) },
            ..build_capacity(build_node_size(4))
        },
    );
    let job = cluster.submit_job(build_driver_only_run(1));
    assert!(cluster.wait_for_message(job).ends_with("4 cores and 16Gi free, but only 500m of the 1000m CPU requested"));
}

#[test]
fn a_running_job_reports_why_executors_are_pending() {
    let mut cluster = Cluster::new(&[4]);
    let job = cluster.start_job(build_run(2, 2));
    let reason = "needs 2 cores and 1Gi for an executor; the largest Worker has 1 core and 14Gi free";
    assert_eq!(cluster.wait_for_message(job), format!("waiting for executors: {reason}"));
    cluster.set_capacity(1, build_capacity(build_node_size(2)));
    assert_eq!(cluster.wait_for_message(job), "the driver is running on w0");
}

#[test]
fn a_rejected_pod_is_placed_elsewhere_and_counts_no_failure() {
    let mut cluster = Cluster::new(&[2, 2]);
    cluster.new_pod_phase = Phase::Rejected("no such volume".into());
    let job = cluster.submit_job(build_driver_only_run(1));
    cluster.new_pod_phase = Phase::Running;
    cluster.advance_seconds(2);
    assert_eq!(cluster.get_driver_node(job), Some("w1"));
    assert_eq!((cluster.get_checkpoint(job).failure_count, cluster.get_checkpoint(job).attempt_number()), (0, 1));
}

#[test]
fn create_errors_back_off_and_only_permanent_ones_end_the_job() {
    let cases = [
        (PodCreateError::Transient("no".into()), None, None),
        (PodCreateError::Forbidden("no".into()), None, Some(Reason::StartFailed)),
        (PodCreateError::Invalid("no".into()), Some(Reason::Invalid), Some(Reason::Invalid)),
    ];
    for (error, expected_first, expected_last) in cases {
        let mut cluster = Cluster::new(&[2]);
        cluster.create_error = Some(error);
        let job = cluster.submit_job(build_driver_only_run(1));
        assert!(cluster.wait_for_message(job).ends_with("the driver pod was refused: no"));
        assert_eq!(cluster.get_outcome(job), expected_first);
        cluster.advance_seconds(620);
        assert_eq!(cluster.get_outcome(job), expected_last);
        assert!(cluster.get_checkpoint(job).driver_pod_sequence < 50, "at most one pod in 15 s");
    }
}

#[test]
fn a_driver_that_cannot_reach_the_master_reports_it_and_fails_at_the_deadline() {
    let mut cluster = Cluster::new(&[2]);
    cluster.is_master_unreachable = true;
    let job = cluster.submit_job(build_driver_only_run(1));
    cluster.advance_seconds(20);
    assert!(cluster.wait_for_message(job).contains("has not reached the Master on port 6066"));
    assert_eq!(cluster.get_checkpoint(job).started_at, None);
    cluster.advance_seconds(600);
    assert_eq!((cluster.get_outcome(job), cluster.count_allocated_cores()), (Some(Reason::StartFailed), 0));
}

#[test]
fn a_pod_that_never_starts_reports_the_cause_and_fails_at_the_deadline() {
    let mut cluster = Cluster::new(&[2]);
    cluster.new_pod_phase = Phase::Starting(Some("ErrImagePull".into()));
    let job = cluster.submit_job(build_driver_only_run(1));
    assert_eq!(cluster.wait_for_message(job), "the driver is starting on w0: ErrImagePull");
    cluster.advance_seconds(594);
    assert_eq!(cluster.wait_for_message(job), "the driver pod did not start on w0 within 600 s: ErrImagePull");
    assert_eq!((cluster.get_outcome(job), cluster.count_allocated_cores()), (Some(Reason::StartFailed), 0));
}

#[test]
fn a_job_with_no_executors_needs_and_holds_capacity_for_its_driver_alone() {
    let mut cluster = Cluster::new(&[2]);
    let jobs = [cluster.start_job(build_run(0, 1)), cluster.submit_job(build_run(0, 1))];
    assert_eq!(jobs.map(|job| cluster.get_driver_node(job)), [Some("w0"); 2]);
    cluster.exit_driver(jobs[1], 0);
    assert_eq!(cluster.count_allocated_cores(), 1);
    cluster.edit_run(jobs[0], |run| run.executor_limit = Some(1));
    assert_eq!(cluster.list_executor_pods(jobs[0]).count(), 1);
}
