//! Executors that fail, are lost or are removed.

use spark_standalone_api::stored::Reason;
use spark_standalone_controller::*;
use spark_standalone_diagnostics::Disruption;
use spark_standalone_job_config::RunSpec;
use spark_standalone_scheduler::{Health, JobId};

use crate::cluster::*;
use crate::fixtures::*;

fn fail_newest_executor(cluster: &mut Cluster, job: JobId) {
    let (id, _) = cluster.list_executor_pods(job).last().unwrap();
    cluster.exit_executor(job, id, 1);
}

fn request_acknowledgement(cluster: &mut Cluster, job: JobId) -> RequestId {
    let id = cluster.generate_request_id();
    cluster.controller.request_acknowledgement(id, job);
    cluster.run_until_idle();
    id
}

#[test]
fn executors_that_keep_failing_back_off_and_fail_the_job() {
    let mut cluster = Cluster::new(&[4]);
    let job = cluster.start_job(build_run(1, 1));
    for backoff in [1, 1, 2, 4, 8, 10, 10, 10, 10] {
        fail_newest_executor(&mut cluster, job);
        cluster.advance_seconds(backoff - 1);
        assert_eq!(cluster.describe_executors(job), "");
        cluster.advance_seconds(1);
    }
    fail_newest_executor(&mut cluster, job);
    assert_eq!(cluster.wait_for_message(job), "executors failed 10 times; last, executor 9 exited with code 1");
    assert_eq!(cluster.get_outcome(job), Some(Reason::ExecutorsFailed));
    assert!(cluster.pods.contains_key(&PodKey { job, role: Role::Executor(9) }), "its log is kept");
}

#[test]
fn a_healthy_executor_a_negative_limit_or_a_long_gap_keeps_the_job_alive() {
    for (executors, limit, gap) in [(2, 2, 10), (1, -1, 10), (1, 2, 601)] {
        let mut cluster = Cluster::with_settings(&[4], |settings| settings.max_executor_retries = limit);
        let job = cluster.start_job(build_run(executors, 1));
        for _ in 0..12 {
            fail_newest_executor(&mut cluster, job);
            cluster.advance_seconds(gap);
        }
        assert_eq!(cluster.get_outcome(job), None);
    }
}

#[test]
fn the_failure_of_the_oldest_executor_does_not_fail_a_job_whose_others_are_steady() {
    let mut cluster = Cluster::with_settings(&[4], |settings| settings.max_executor_retries = 1);
    let job = cluster.start_job(build_run(3, 1));
    cluster.advance_seconds(60);
    cluster.exit_executor(job, 0, 1);
    assert_eq!(cluster.get_outcome(job), None);
}

#[test]
fn clean_exits_and_kills_are_not_failures() {
    let mut cluster = Cluster::with_settings(&[4], |settings| settings.max_executor_retries = 1);
    let job = cluster.start_job(build_run(1, 1));
    cluster.exit_executor(job, 0, 0);
    cluster.advance_seconds(2);
    cluster.send_application_event(job, ApplicationEvent::KillRequested(vec![1]));
    assert_eq!(cluster.list_executor_ends(), [(0, ExecutorEnd::Exited(0)), (1, ExecutorEnd::Lost)]);
    assert_eq!((cluster.get_outcome(job), cluster.describe_executors(job).as_str()), (None, "w0:1"));
}

#[test]
fn executors_are_lost_a_worker_timeout_after_the_last_heartbeat() {
    let mut cluster = Cluster::with_settings(&[2, 4], |settings| settings.max_executor_retries = 1);
    let job = cluster.start_job(build_run(1, 1));
    cluster.advance_seconds(100);
    cluster.send_event(Event::NodeHeartbeat(format_node_name(1)));
    cluster.advance_seconds(40);
    cluster.set_health(1, Health::Unreachable);
    cluster.advance_seconds(19);
    assert_eq!(cluster.describe_executors(job), "w1:1");
    cluster.advance_seconds(1);
    assert_eq!(
        (cluster.describe_executors(job).as_str(), cluster.list_executor_ends()),
        ("w0:1", vec![(0, ExecutorEnd::Lost)])
    );
}

#[test]
fn an_unschedulable_node_gets_no_new_pods_and_keeps_its_running_ones() {
    let mut cluster = Cluster::new(&[4]);
    let job = cluster.start_job(build_run(1, 1));
    cluster.set_health(0, Health::Reachable);
    let late = cluster.submit_job(build_driver_only_run(1));
    cluster.advance_seconds(600);
    assert_eq!((cluster.describe_executors(job).as_str(), cluster.get_driver_node(late)), ("w0:1", None));
}

#[test]
fn an_evicted_executor_is_replaced_at_once_and_decommissioned_if_the_job_allows() {
    for (decommission, end) in [(true, ExecutorEnd::Decommissioned), (false, ExecutorEnd::Lost)] {
        let mut cluster = Cluster::new(&[4]);
        let job = cluster.start_job(RunSpec { decommission, ..build_run(1, 1) });
        cluster.update_pod(PodKey { job, role: Role::Executor(0) }, |pod| {
            (pod.is_deleting, pod.disruption) = (true, Some(Disruption::Evicted("Evicted".into())));
        });
        assert_eq!((cluster.list_executor_ends(), cluster.count_allocated_cores()), (vec![(0, end)], 3));
        cluster.exit_executor(job, 0, 143);
        assert_eq!(cluster.list_executor_ends().last(), Some(&(0, ExecutorEnd::Lost)));
        assert_eq!(cluster.count_allocated_cores(), 2);
    }
}

#[test]
fn the_driver_is_told_of_an_executor_whose_pod_was_replaced_during_a_watch_gap() {
    let mut cluster = Cluster::new(&[4]);
    let job = cluster.start_job(build_run(1, 1));
    cluster.update_pod(PodKey { job, role: Role::Executor(0) }, |pod| pod.uid = "another".into());
    assert_eq!(cluster.list_executor_ends().first(), Some(&(0, ExecutorEnd::Lost)));
    assert_eq!(cluster.list_executor_ids(job), [1]);
}

#[test]
fn a_target_is_not_acknowledged_while_an_earlier_one_is_being_written() {
    let mut cluster = Cluster::new(&[2]);
    let job = cluster.start_job(build_run(1, 1));
    cluster.is_unanswered = is_status_write;
    // The second target equals the saved one, which the write of the first is about to replace.
    let ids = [Some(0), None].map(|target| {
        let profiles = vec![build_profile(build_run(1, 1).executor.unwrap(), target)];
        cluster.send_application_event(job, ApplicationEvent::ExecutorsRequested(profiles));
        request_acknowledgement(&mut cluster, job)
    });
    for expected in [false, false, true] {
        assert_eq!(ids.map(|id| cluster.actions.contains(&Action::Acknowledge(id))), [expected; 2]);
        cluster.send_event(Event::StatusSaved(job));
    }
}

#[test]
fn a_kill_is_acknowledged_once_the_pod_is_being_deleted() {
    let mut cluster = Cluster::new(&[4]);
    let job = cluster.start_job(build_run(1, 1));
    cluster.ignores_pod_requests = true;
    cluster.send_application_event(job, ApplicationEvent::KillRequested(vec![0]));
    let id = request_acknowledgement(&mut cluster, job);
    assert!(!cluster.actions.contains(&Action::Acknowledge(id)));
    cluster.update_pod(PodKey { job, role: Role::Executor(0) }, |pod| pod.is_deleting = true);
    assert!(cluster.actions.contains(&Action::Acknowledge(id)));
}

#[test]
fn a_deletion_that_the_watch_never_shows_is_repeated() {
    let mut cluster = Cluster::new(&[2]);
    let job = cluster.start_job(build_run(1, 1));
    cluster.ignores_pod_requests = true;
    cluster.delete_job(job);
    cluster.ignores_pod_requests = false;
    assert_eq!(cluster.count_allocated_cores(), 2);
    cluster.advance_seconds(30);
    assert_eq!(cluster.count_allocated_cores(), 0);
}

#[test]
fn a_disconnected_driver_is_reconnected_with_backoff_and_keeps_its_executors() {
    let mut cluster = Cluster::new(&[4]);
    let job = cluster.start_job(build_run(1, 1));
    let application_id = cluster.get_application_id(job);
    for backoff in [250, 500, 1_000, 2_000] {
        cluster.send_application_event(job, ApplicationEvent::Disconnected);
        cluster.actions.clear();
        cluster.now += backoff - 1;
        cluster.advance_seconds(0);
        assert!(!cluster.actions.contains(&Action::Reconnect(job, application_id)));
        cluster.now += 1;
        cluster.advance_seconds(0);
        assert!(cluster.actions.contains(&Action::Reconnect(job, application_id)));
    }
    assert_eq!(cluster.wait_for_message(job), "no executors are started while the driver does not answer at driver:1");
    assert_eq!(cluster.describe_executors(job), "w0:1");
}
