//! What the controller makes of pods: their logs, their addresses, and what their watch does not report.

use std::net::IpAddr;
use std::sync::Arc;

use spark_standalone_api::stored::Reason;
use spark_standalone_controller::*;
use spark_standalone_diagnostics::{Disruption, PodRole};
use spark_standalone_launch_protocol::ArchiveMiss;
use spark_standalone_scheduler::JobId;

use crate::cluster::*;
use crate::fixtures::*;

fn is_log_fetch(action: &Action) -> bool {
    matches!(action, Action::FetchLog(..))
}

/// Runs the periodic tasks every 2 s, and returns the seconds at which they emitted a matching action.
fn list_lookup_times(cluster: &mut Cluster, seconds: i64, predicate: fn(&Action) -> bool) -> Vec<i64> {
    let has_lookup = |_: &i64| {
        cluster.advance_seconds(2);
        cluster.controller.run_periodic_tasks(false, cluster.now);
        cluster.controller.take_actions().iter().any(predicate)
    };
    (1..=seconds / 2).map(|step| step * 2).filter(has_lookup).collect()
}

#[test]
fn a_failed_driver_counts_as_running_until_its_log_gives_the_cause() {
    let mut cluster = Cluster::new(&[2]);
    cluster.is_unanswered = is_log_fetch;
    let job = cluster.submit_job(build_driver_only_run(1));
    cluster.exit_driver(job, 1);
    cluster.exit_driver(job, 1);
    assert_eq!((cluster.get_outcome(job), cluster.count_allocated_cores()), (None, 1));
    let log = Some("Exception in thread \"main\" java.lang.IllegalStateException: no input\n".to_owned());
    cluster.send_event(Event::LogFetched { pod_uid: format_pod_uid(cluster.get_driver_key(job)), log });
    assert!(cluster.wait_for_message(job).ends_with("IllegalStateException: no input"));
    assert_eq!((cluster.count_actions(is_log_fetch), cluster.count_allocated_cores()), (1, 0));
}

#[test]
fn a_pod_that_is_deleted_before_its_log_is_read_keeps_its_exit_code() {
    let mut cluster = Cluster::new(&[2]);
    cluster.is_unanswered = is_log_fetch;
    let job = cluster.submit_job(build_driver_only_run(1));
    cluster.exit_driver(job, 3);
    cluster.send_event(Event::PodDeleted(format_pod_uid(cluster.get_driver_key(job))));
    assert_eq!(cluster.wait_for_message(job), "the driver exited with code 3");
}

#[test]
fn no_log_is_fetched_for_a_completed_killed_or_evicted_driver() {
    let mut cluster = Cluster::new(&[3]);
    let jobs @ [completed, killed, evicted] = [(); 3].map(|()| cluster.submit_job(build_driver_only_run(1)));
    cluster.exit_driver(completed, 0);
    cluster.edit_spec(killed, |spec| spec.kill_request = "now".into());
    // Both updates arrive before the next poll, and the second no longer shows the eviction.
    let key = cluster.get_driver_key(evicted);
    let view = PodView { disruption: Some(Disruption::Evicted("Evicted".into())), ..cluster.pods[&key].clone() };
    cluster.controller.handle_event(Event::PodUpdated(key, Arc::new(view)), 0);
    cluster.exit_driver(evicted, 143);
    assert_eq!(
        jobs.map(|job| cluster.get_outcome(job)),
        [Reason::Completed, Reason::Killed, Reason::Evicted].map(Some)
    );
    assert_eq!(cluster.count_actions(is_log_fetch), 0);
}

#[test]
fn a_pod_of_an_unknown_job_or_with_changed_labels_is_not_managed() {
    let mut cluster = Cluster::new(&[4]);
    let [job, other_job] = [(); 2].map(|()| cluster.submit_job(build_driver_only_run(1)));
    let view = cluster.pods[&cluster.get_driver_key(job)].clone();
    let unknown_view = Arc::new(PodView { uid: "unknown".into(), ..view.clone() });
    cluster.send_event(Event::PodUpdated(PodKey { job: JobId(9), role: Role::Executor(0) }, unknown_view));
    assert_eq!(["unknown", &view.uid].map(|uid| cluster.controller.is_pod_managed(uid)), [false, true]);
    cluster.send_event(Event::PodUpdated(PodKey { job: other_job, role: Role::Executor(0) }, Arc::new(view.clone())));
    assert!(!cluster.controller.is_pod_managed(&view.uid));
    assert_eq!((cluster.get_outcome(job), cluster.count_allocated_cores()), (Some(Reason::PodDeleted), 1));
}

#[test]
fn a_pod_that_the_watch_has_missed_is_looked_up_and_replaced() {
    let mut cluster = Cluster::new(&[2]);
    cluster.is_unanswered = |action| matches!(action, Action::CreateDriver { sequence: 1, .. });
    let job = cluster.submit_job(build_driver_only_run(1));
    let view = build_pod_view("missed".into(), format_node_name(0), build_pod_size(1));
    cluster.send_event(Event::PodCreated(cluster.get_driver_key(job), Box::new(view)));
    assert_eq!(list_lookup_times(&mut cluster, 20, |action| matches!(action, Action::CheckPodExists(_))), [4, 8, 16]);
    cluster.send_event(Event::PodNotFound("missed".into()));
    cluster.advance_seconds(1);
    assert_eq!(cluster.get_driver_key(job).role, Role::Driver(2));

    // The watch has reported the new pod, so only the watch can report its deletion.
    cluster.send_event(Event::PodNotFound(format_pod_uid(cluster.get_driver_key(job))));
    assert_eq!(cluster.wait_for_message(job), "the driver is running on w0");
}

#[test]
fn the_events_of_a_slow_pod_are_fetched_with_backoff_and_shown_in_the_status() {
    let mut cluster = Cluster::new(&[2]);
    cluster.new_pod_phase = Phase::Starting(None);
    let job = cluster.submit_job(build_driver_only_run(1));
    let times = list_lookup_times(&mut cluster, 200, |action| matches!(action, Action::FetchWarnings(_)));
    assert_eq!(times, [4, 8, 16, 32, 64, 124, 184]);
    let pod_uid = format_pod_uid(cluster.get_driver_key(job));
    cluster.send_event(Event::WarningFetched { pod_uid, warning: "FailedMount: no Secret".into() });
    assert_eq!(cluster.wait_for_message(job), "the driver is starting on w0: FailedMount: no Secret");
}

#[test]
fn a_burst_of_slow_pods_gets_four_lookups_at_a_time() {
    let mut cluster = Cluster::new(&[8]);
    cluster.new_pod_phase = Phase::Starting(None);
    (0..6).for_each(|_| _ = cluster.submit_job(build_driver_only_run(1)));
    cluster.advance_seconds(4);
    for (is_fetching, expected) in [(false, Some(4)), (true, None), (false, Some(2)), (false, None)] {
        cluster.controller.run_periodic_tasks(is_fetching, cluster.now);
        let count = cluster.controller.take_actions().into_iter().find_map(|action| match action {
            Action::FetchWarnings(pods) => Some(pods.len()),
            _ => None,
        });
        assert_eq!(count, expected);
    }
}

#[test]
fn a_connection_is_matched_to_the_driver_at_its_address_or_else_to_every_live_driver_pod() {
    let mut cluster = Cluster::new(&[8]);
    let [first, second, killed] = [(); 3].map(|()| cluster.submit_job(build_driver_only_run(1)));
    cluster.start_job(build_client_run(1));
    let [first_ip, killed_ip, unknown_ip] = [1, 2, 3].map(|host| IpAddr::from([10, 0, 0, host]));
    cluster.update_pod(cluster.get_driver_key(first), |pod| pod.ip = Some(first_ip));
    cluster.update_pod(cluster.get_driver_key(killed), |pod| pod.ip = Some(killed_ip));
    cluster.edit_spec(killed, |spec| spec.kill_request = "now".into());
    assert_eq!(cluster.controller.find_drivers(first_ip), [first]);
    assert_eq!(cluster.controller.find_drivers(killed_ip), [first, second]);
    assert_eq!(cluster.controller.find_drivers(unknown_ip), [first, second]);
}

#[test]
fn an_archive_miss_is_counted_once_for_a_driver_and_only_for_a_pod_of_the_attempt() {
    let mut cluster = Cluster::new(&[4]);
    cluster.is_master_unreachable = true;
    let (job_id, miss) = (cluster.submit_job(build_run(1, 1)), ArchiveMiss::Rejected);
    for _ in 0..2 {
        let (id, pod_uid) = (cluster.generate_request_id(), format_pod_uid(cluster.get_driver_key(job_id)));
        cluster.controller.request_fencing_decision(id, AttemptPod { job_id, sequence: 1, pod_uid }, Some(miss));
        cluster.run_until_idle();
    }
    cluster.register_driver(job_id, None);
    let executor_uid = format_pod_uid(PodKey { job: job_id, role: Role::Executor(0) });
    for (sequence, pod_uid) in [(1, executor_uid.clone()), (2, executor_uid), (1, "unknown".into())] {
        cluster.send_event(Event::ArchiveMissed { job_id, sequence, pod_uid, miss });
    }
    let counts = [PodRole::Driver, PodRole::Executor]
        .map(|role| cluster.count_actions(|action| *action == Action::CountArchiveMiss(role, miss)));
    assert_eq!(counts, [1, 1]);
    assert_eq!(Vec::from_iter(cluster.get_checkpoint(job_id).warnings.keys()), [miss.name()]);
}
