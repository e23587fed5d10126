//! Relaunches, and the fencing that they wait for.

use std::assert_matches;

use spark_standalone_api::stored::Reason;
use spark_standalone_controller::*;
use spark_standalone_diagnostics::ApplicationRemoval;
use spark_standalone_job_config::{RestartLimits, RunSpec};
use spark_standalone_scheduler::{Health, JobId};

use crate::cluster::*;
use crate::fixtures::*;

/// Starts a supervised driver whose node then becomes unreachable.
fn start_partitioned_driver(is_strict: bool) -> (Cluster, JobId) {
    let mut cluster = Cluster::with_settings(&[2, 2], |settings| settings.strict_fencing = is_strict);
    let job = cluster.submit_job(enable_supervision(build_driver_only_run(1)));
    cluster.ignores_pod_requests = true;
    cluster.set_health(0, Health::Unreachable);
    (cluster, job)
}

fn build_stop_report(job_id: JobId, pod_uid: String) -> Event {
    Event::DriverStopped { job_id, sequence: 1, pod_uid }
}

#[test]
fn relaunches_back_off_up_to_a_minute_and_reset_after_a_steady_run() {
    let mut cluster = Cluster::new(&[2]);
    let job = cluster.submit_job(enable_supervision(build_driver_only_run(1)));
    let driver_id = cluster.get_checkpoint(job).driver_id;
    for (run_seconds, backoff) in [(0, 1), (0, 2), (0, 4), (0, 8), (0, 16), (0, 32), (0, 60), (59, 60), (60, 1)] {
        cluster.advance_seconds(run_seconds);
        cluster.exit_driver(job, 1);
        cluster.advance_seconds(backoff - 1);
        assert_eq!(cluster.get_driver_node(job), None);
        cluster.advance_seconds(1);
        assert_eq!(cluster.get_driver_node(job), Some("w0"));
    }
    cluster.exit_driver(job, 0);
    assert_eq!((cluster.get_outcome(job), cluster.get_checkpoint(job).driver_id), (Some(Reason::Completed), driver_id));
    assert_eq!((cluster.get_checkpoint(job).finished_attempt_count, cluster.pods.len()), (10, 4));
}

#[test]
fn retries_are_limited_and_a_fixed_interval_replaces_the_backoff() {
    let mut cluster = Cluster::new(&[2]);
    let restart = RestartLimits { retries: 1, on_success: false, interval_seconds: Some(30) };
    let job = cluster.submit_job(RunSpec { restart, ..build_driver_only_run(1) });
    cluster.exit_driver(job, 3);
    assert_eq!(cluster.wait_for_message(job), "backing off before the next attempt: the driver exited with code 3");
    cluster.advance_seconds(24);
    cluster.exit_driver(job, 4);
    assert_eq!(cluster.get_outcome(job), Some(Reason::DriverFailed));
    assert_eq!(cluster.get_checkpoint(job).outcome.as_ref().unwrap().exit_code, Some(4));
}

#[test]
fn an_unsupervised_driver_fails_with_its_node() {
    let mut cluster = Cluster::new(&[2, 2]);
    let job = cluster.submit_job(build_driver_only_run(1));
    cluster.set_health(0, Health::Deleted);
    assert_eq!(cluster.wait_for_message(job), "the driver's node w0 was deleted");
    assert_eq!(cluster.get_outcome(job), Some(Reason::NodeLost));
}

#[test]
fn a_relaunch_waits_for_a_minute_after_the_watchdogs_last_request() {
    let (mut cluster, job) = start_partitioned_driver(false);
    let old_key = cluster.get_driver_key(job);
    cluster.advance_seconds(30);
    assert_eq!(cluster.check_fencing(old_key), Some(FencingDecision::Run));
    cluster.advance_seconds(53);
    assert!(cluster.wait_for_message(job).ends_with("waiting until the driver on w0 is confirmed to have stopped"));
    cluster.advance_seconds(1);
    assert_eq!(
        (cluster.check_fencing(old_key), cluster.get_driver_node(job)),
        (Some(FencingDecision::Stop), Some("w1"))
    );
}

#[test]
fn strict_fencing_waits_for_proof() {
    let proofs: [fn(&mut Cluster, JobId); 3] = [
        |cluster, _| cluster.set_health(0, Health::OutOfService),
        |cluster, job| cluster.exit_driver(job, 137),
        |cluster, job| cluster.send_event(build_stop_report(job, format_pod_uid(cluster.get_driver_key(job)))),
    ];
    for prove in proofs {
        let (mut cluster, job) = start_partitioned_driver(true);
        cluster.advance_seconds(3_600);
        assert_eq!(cluster.get_driver_node(job), None);
        prove(&mut cluster, job);
        assert_eq!(cluster.get_driver_node(job), Some("w1"));
    }
}

#[test]
fn a_kill_has_no_effect_until_it_is_stored() {
    let mut cluster = Cluster::new(&[2]);
    let job = cluster.start_job(enable_supervision(build_run(1, 1)));
    cluster.is_unanswered = is_status_write;
    cluster.actions.clear();
    cluster.edit_spec(job, |spec| spec.kill_request = "now".into());
    assert_matches!(cluster.actions[..], [Action::SaveStatus { .. }]);
    cluster.is_unanswered = |_| false;
    cluster.send_event(Event::StatusSaved(job));
    assert!(cluster.actions.contains(&Action::SendToDriver(
        job,
        cluster.get_application_id(job),
        DriverMessage::Removed(ApplicationRemoval::Terminated("killed on request".into()))
    )));
    cluster.advance_seconds(600);
    assert_eq!(
        (cluster.get_outcome(job), cluster.get_checkpoint(job).driver_pod_sequence, cluster.count_allocated_cores()),
        (Some(Reason::Killed), 1, 0)
    );
}

#[test]
fn a_stop_report_is_no_proof_if_it_names_another_pod_or_the_watchdog_asks_again() {
    let mut cluster = Cluster::with_settings(&[2, 2], |settings| settings.strict_fencing = true);
    let job = cluster.submit_job(enable_supervision(build_driver_only_run(1)));
    let key = cluster.get_driver_key(job);
    cluster.send_event(build_stop_report(job, format_pod_uid(key)));
    assert_eq!(cluster.check_fencing(key), Some(FencingDecision::Run));
    cluster.send_event(build_stop_report(job, "another".into()));
    cluster.ignores_pod_requests = true;
    cluster.set_health(0, Health::Unreachable);
    cluster.advance_seconds(3_600);
    assert_eq!(cluster.get_driver_node(job), None);
}

#[test]
fn a_start_is_permitted_once_its_own_attempt_is_saved_unless_the_request_was_dropped() {
    let mut cluster = Cluster::new(&[3]);
    cluster.is_master_unreachable = true;
    let jobs = [(); 3].map(|()| cluster.submit_job(build_driver_only_run(1)));
    cluster.is_unanswered = is_status_write;
    let ids = jobs.map(|job| cluster.request_fencing_decision(cluster.get_driver_key(job)));
    cluster.run_until_idle();
    cluster.controller.retain_requests(|id| id != ids[2]);
    let run = Some(FencingDecision::Run);
    for (index, expected) in [(2, [None, None, None]), (1, [None, run, None]), (0, [run, run, None])] {
        cluster.send_event(Event::StatusSaved(jobs[index]));
        assert_eq!(ids.map(|id| cluster.find_fencing_reply(id)), expected);
    }
}

#[test]
fn a_driver_that_is_being_stopped_may_finish_its_shutdown_until_its_node_is_lost() {
    let mut cluster = Cluster::new(&[2]);
    let job = cluster.submit_job(build_driver_only_run(1));
    let key = cluster.get_driver_key(job);
    cluster.ignores_pod_requests = true;
    cluster.edit_spec(job, |spec| spec.kill_request = "now".into());
    assert_eq!(cluster.check_fencing(key), Some(FencingDecision::Terminating));
    cluster.set_health(0, Health::Deleted);
    assert_eq!(cluster.check_fencing(key), Some(FencingDecision::Stop));
}

#[test]
fn a_new_leader_replies_to_no_driver_until_it_has_written_the_checkpoint() {
    let mut cluster = Cluster::new(&[2]);
    let job = cluster.submit_job(build_driver_only_run(1));
    cluster.is_unanswered = is_status_write;
    cluster.fail_over(&[2]);
    let (fencing_id, request_id) =
        (cluster.request_fencing_decision(cluster.get_driver_key(job)), cluster.generate_request_id());
    cluster.controller.request_acknowledgement(request_id, job);
    cluster.run_until_idle();
    for expected in [(None, false), (Some(FencingDecision::Run), true)] {
        let is_acknowledged = cluster.actions.contains(&Action::Acknowledge(request_id));
        assert_eq!((cluster.find_fencing_reply(fencing_id), is_acknowledged), expected);
        cluster.send_event(Event::StatusSaved(job));
    }
}
