//! Failures that are not the driver's own: the restart policy applies, and the status names the cause.

use spark_standalone_api::stored::Reason;
use spark_standalone_controller::*;
use spark_standalone_diagnostics::{Disruption, PodCreateError, TerminationCause};
use spark_standalone_job_config::{RestartLimits, RunSpec};
use spark_standalone_launch_protocol::fencing::BOOTSTRAP_FAILURE_EXIT_CODE as BOOTSTRAP_FAILURE;
use spark_standalone_scheduler::JobId;

use crate::cluster::*;
use crate::fixtures::*;

fn get_last_attempt_reason(cluster: &Cluster, job: JobId) -> Option<Reason> {
    cluster.get_checkpoint(job).last_attempts.last().map(|attempt| attempt.termination.reason)
}

#[test]
fn executor_failures_go_through_the_restart_policy() {
    let mut cluster = Cluster::with_settings(&[4], |settings| settings.max_executor_retries = 1);
    let job = cluster
        .start_job(RunSpec { restart: RestartLimits { retries: 1, ..RestartLimits::default() }, ..build_run(1, 1) });
    cluster.exit_executor(job, 0, 1);
    cluster.advance_seconds(1);
    assert_eq!(
        (cluster.get_outcome(job), get_last_attempt_reason(&cluster, job)),
        (None, Some(Reason::ExecutorsFailed))
    );
    cluster.register_driver(job, None);
    let (id, _) = cluster.list_executor_pods(job).last().unwrap();
    cluster.exit_executor(job, id, 1);
    assert_eq!(
        (cluster.get_outcome(job), cluster.get_checkpoint(job).driver_pod_sequence),
        (Some(Reason::ExecutorsFailed), 2)
    );
}

#[test]
fn a_rejected_executor_pod_does_not_stop_a_job_with_a_running_executor() {
    for run in [build_run(2, 1), enable_supervision(build_run(2, 1))] {
        let mut cluster = Cluster::new(&[4]);
        let job = cluster.start_job(run);
        cluster.create_error = Some(PodCreateError::Invalid("denied by a policy".into()));
        cluster.exit_executor(job, 1, 0);
        cluster.advance_seconds(3600);
        assert_eq!(
            cluster.wait_for_message(job),
            "waiting for executors: an executor pod was refused: denied by a policy"
        );
        let is_creation = |action: &&Action| matches!(action, Action::CreateExecutor(_));
        assert!(cluster.actions.iter().filter(is_creation).count() < 300, "the retries back off");
        cluster.create_error = None;
        cluster.advance_seconds(15);
        assert_eq!((cluster.list_executor_pods(job).count(), cluster.get_checkpoint(job).driver_pod_sequence), (2, 1));
    }
}

#[test]
fn a_supervised_job_survives_the_rejection_of_all_its_pods() {
    let mut cluster = Cluster::new(&[4]);
    let job = cluster.start_job(enable_supervision(build_run(1, 1)));
    cluster.create_error = Some(PodCreateError::Invalid("denied by a policy".into()));
    cluster.exit_executor(job, 0, 0);
    cluster.advance_seconds(600);
    assert_eq!((cluster.get_outcome(job), get_last_attempt_reason(&cluster, job)), (None, Some(Reason::Invalid)));
    cluster.create_error = None;
    cluster.advance_seconds(60);
    assert_eq!(cluster.get_driver_node(job), Some("w0"));
}

#[test]
fn a_registration_that_cannot_be_stored_fails_only_its_own_attempt() {
    let mut cluster = Cluster::new(&[4]);
    let job = cluster.submit_job(enable_supervision(build_run(1, 1)));
    for _ in 0..2 {
        cluster.controller.reject_driver(
            job,
            1,
            &TerminationCause::RegistrationNotStored("forbidden".into()),
            cluster.now,
        );
        cluster.run_until_idle();
        cluster.advance_seconds(2);
        assert_eq!((cluster.get_driver_node(job), cluster.get_checkpoint(job).driver_pod_sequence), (Some("w0"), 2));
    }
}

#[test]
fn an_unreadable_secret_ends_an_attempt_only_once_it_has_no_executors() {
    let mut cluster = Cluster::new(&[4]);
    let job = cluster.start_job(enable_supervision(build_run(1, 1)));
    cluster.secret_error = Some(build_secret_error("the Secret is missing"));
    cluster.fail_over(&[4]);
    cluster.advance_seconds(3600);
    assert_eq!(cluster.wait_for_message(job), "no executors can start: the Secret is missing");
    cluster.exit_executor(job, 0, 1);
    cluster.advance_seconds(1);
    assert_eq!(get_last_attempt_reason(&cluster, job), Some(Reason::ExecutorsFailed));
    assert_eq!((cluster.get_driver_node(job), cluster.get_checkpoint(job).driver_pod_sequence), (Some("w0"), 2));
}

#[test]
fn a_secret_that_cannot_be_decoded_is_reported_and_ends_no_attempt() {
    let mut cluster = Cluster::new(&[4]);
    let job = cluster.start_job(build_run(1, 1));
    cluster.secret_error = Some(SecretError { message: "unknown version".into(), is_undecodable: true });
    cluster.fail_over(&[4]);
    cluster.exit_executor(job, 0, 1);
    cluster.advance_seconds(3600);
    assert_eq!(cluster.wait_for_message(job), "no executors can start: unknown version");
}

#[test]
fn evictions_for_an_executors_own_usage_count_as_failures() {
    let mut cluster = Cluster::with_settings(&[4], |settings| settings.max_executor_retries = 3);
    let job = cluster.start_job(build_run(1, 1));
    for id in 0..3 {
        cluster.update_pod(PodKey { job, role: Role::Executor(id) }, |pod| {
            pod.disruption = Some(Disruption::Evicted("over its limit".into()));
            (pod.phase, pod.exceeded_own_resources) = (build_exit_phase(143), true);
        });
        cluster.advance_seconds(10);
    }
    assert_eq!(cluster.list_executor_ends()[..2], [(0, ExecutorEnd::Exited(137)), (1, ExecutorEnd::Exited(137))]);
    assert_eq!(cluster.wait_for_message(job), "executors failed 3 times; last, executor 2 was evicted: over its limit");
    assert_eq!(cluster.get_checkpoint(job).warnings["ExecutorEvicted"], "executor 0 was evicted: over its limit");
}

#[test]
fn the_network_is_suspected_only_after_the_driver_has_not_asked_for_permission_for_a_while() {
    let mut cluster = Cluster::new(&[4]);
    cluster.is_master_unreachable = true;
    let job = cluster.submit_job(build_run(1, 1));
    assert_eq!(cluster.wait_for_message(job), "the driver is starting on w0");
    cluster.advance_seconds(14);
    assert!(cluster.wait_for_message(job).ends_with("check DNS and network policies"));
}

#[test]
fn a_pod_that_stays_unbound_names_kube_scheduler() {
    let mut cluster = Cluster::new(&[4]);
    cluster.new_pod_phase = Phase::Unbound;
    let job = cluster.submit_job(build_run(1, 1));
    cluster.advance_seconds(20);
    assert_eq!(cluster.wait_for_message(job), "the driver is starting on w0: kube-scheduler has not bound its pod yet");
}

#[test]
fn a_driver_that_expects_executors_and_never_registers_gets_a_warning() {
    let mut cluster = Cluster::new(&[16]);
    let [completed, slow, without_executors] = [1, 1, 0].map(|count| cluster.submit_job(build_run(count, 1)));
    let has_warning = |cluster: &Cluster, job| cluster.get_checkpoint(job).warnings.contains_key("NotRegistered");
    cluster.exit_driver(completed, 0);
    assert_eq!([completed, slow].map(|job| has_warning(&cluster, job)), [true, false]);
    cluster.advance_seconds(120);
    assert_eq!([slow, without_executors].map(|job| has_warning(&cluster, job)), [true, false]);
    cluster.register_driver(slow, None);
    assert!(!has_warning(&cluster, slow));
}

#[test]
fn a_driver_that_lost_its_master_in_a_change_of_leader_is_relaunched_without_a_failure() {
    const UNRESPONSIVE_LOG: &str = "All masters are unresponsive! Giving up.";
    for (is_inherited, was_permitted, code, log, is_relaunched) in [
        (true, true, 1, UNRESPONSIVE_LOG, true),
        (false, true, 1, UNRESPONSIVE_LOG, false),
        (true, false, BOOTSTRAP_FAILURE, "", true),
        (false, false, BOOTSTRAP_FAILURE, "", false),
        (true, true, BOOTSTRAP_FAILURE, "", false),
    ] {
        let mut cluster = Cluster::new(&[4]);
        cluster.is_master_unreachable = !was_permitted;
        cluster.is_unanswered = |action| matches!(action, Action::FetchLog(..));
        let job = cluster.submit_job(build_run(1, 1));
        if is_inherited {
            cluster.fail_over(&[4]);
        }
        let pod_uid = format_pod_uid(cluster.get_driver_key(job));
        cluster.exit_driver(job, code);
        cluster.send_event(Event::LogFetched { pod_uid, log: Some(log.into()) });
        let expected = if is_relaunched { (None, 0) } else { (Some(Reason::DriverFailed), 1) };
        let actual = (cluster.get_outcome(job), cluster.get_checkpoint(job).failure_count);
        assert_eq!(actual, expected, "inherited {is_inherited}, permitted {was_permitted}, code {code}");
    }
}

#[test]
fn executors_that_cannot_download_their_launcher_count_as_failed_unless_they_are_inherited() {
    for (is_inherited, expected) in [(true, None), (false, Some(Reason::ExecutorsFailed))] {
        let mut cluster = Cluster::new(&[11]);
        let job = cluster.start_job(build_run(10, 1));
        if is_inherited {
            cluster.fail_over(&[11]);
            cluster.reconnect_driver(job);
        }
        for id in cluster.list_executor_ids(job) {
            cluster.exit_executor(job, id, BOOTSTRAP_FAILURE);
        }
        cluster.advance_seconds(3);
        assert_eq!(cluster.get_outcome(job), expected);
        assert!(!is_inherited || cluster.list_executor_ids(job).len() == 10);
    }
}
