//! Stopping a job: kills, edits, suspension and deletion.

use spark_standalone_api::stored::Reason;
use spark_standalone_controller::*;
use spark_standalone_diagnostics::{ApplicationRemoval, Disruption};
use spark_standalone_scheduler::JobId;

use crate::cluster::*;
use crate::fixtures::*;

fn count_removal_messages(cluster: &Cluster) -> usize {
    cluster.count_actions(|action| matches!(action, Action::SendToDriver(_, _, DriverMessage::Removed(_))))
}

fn count_executor_deletions(cluster: &Cluster) -> usize {
    cluster.count_actions(|action| matches!(action, Action::DeletePod(PodKey { role: Role::Executor(_), .. }, _)))
}

#[test]
fn executors_outlive_a_driver_that_is_shutting_down() {
    let stop_requests: [fn(&mut Cluster, JobId); 6] = [
        |cluster, job| cluster.edit_spec(job, |spec| spec.kill_request = "now".into()),
        |cluster, job| cluster.edit_spec(job, |spec| spec.suspend = true),
        |cluster, job| cluster.edit_spec(job, |spec| spec.active_deadline_seconds = Some(0)),
        |cluster, job| cluster.edit_run(job, |run| run.hash = "second".into()),
        |cluster, job| cluster.delete_job(job),
        |cluster, job| {
            cluster.update_pod(cluster.get_driver_key(job), |pod| {
                (pod.is_deleting, pod.disruption) = (true, Some(Disruption::Evicted("Evicted".into())));
            });
        },
    ];
    for (index, request_stop) in stop_requests.into_iter().enumerate() {
        let mut cluster = Cluster::new(&[8]);
        let job = cluster.start_job(build_run(2, 1));
        let driver = cluster.get_driver_key(job);
        cluster.ignores_pod_requests = true;
        request_stop(&mut cluster, job);
        cluster.advance_seconds(20);
        assert_eq!(count_executor_deletions(&cluster), 0, "request {index}");
        assert_eq!(count_removal_messages(&cluster), 0, "request {index}");
        cluster.update_pod(driver, |pod| pod.phase = build_exit_phase(143));
        assert_eq!(count_executor_deletions(&cluster), 2, "request {index}");
    }
}

#[test]
fn a_new_leader_keeps_the_executors_of_a_driver_that_is_shutting_down() {
    let mut cluster = Cluster::new(&[8]);
    let job = cluster.start_job(build_run(1, 1));
    cluster.ignores_pod_requests = true;
    cluster.edit_spec(job, |spec| spec.kill_request = "now".into());
    cluster.fail_over(&[8]);
    assert_eq!(count_executor_deletions(&cluster), 0);
    cluster.exit_driver(job, 143);
    assert_eq!((count_executor_deletions(&cluster), cluster.get_checkpoint(job).may_have_driver()), (1, false));
}

#[test]
fn a_new_leader_tells_a_client_of_a_kill_that_it_has_not_received() {
    let mut cluster = Cluster::new(&[8]);
    let job = cluster.start_job(build_client_run(1));
    let application_id = cluster.get_application_id(job);
    cluster.send_application_event(job, ApplicationEvent::Disconnected);
    cluster.edit_spec(job, |spec| spec.kill_request = "now".into());
    assert_eq!((cluster.get_outcome(job), cluster.count_allocated_cores()), (Some(Reason::Killed), 0));
    cluster.actions.clear();
    cluster.fail_over(&[8]);
    assert!(cluster.actions.contains(&Action::Reconnect(job, application_id)));
    cluster.reconnect_driver(job);
    assert!(cluster.actions.contains(&Action::SendToDriver(
        job,
        application_id,
        DriverMessage::Removed(ApplicationRemoval::Terminated("killed on request".into()))
    )));
    assert_eq!((cluster.get_checkpoint(job).may_have_driver(), cluster.count_allocated_cores()), (false, 0));
}

#[test]
fn a_killed_client_that_stays_unreachable_is_forgotten_after_the_worker_timeout() {
    let mut cluster = Cluster::new(&[8]);
    let job = cluster.start_job(build_client_run(1));
    cluster.send_application_event(job, ApplicationEvent::Disconnected);
    cluster.edit_spec(job, |spec| spec.kill_request = "now".into());
    cluster.advance_seconds(60);
    assert_eq!(
        (cluster.get_outcome(job), cluster.get_checkpoint(job).may_have_driver()),
        (Some(Reason::Killed), false)
    );
}

#[test]
fn an_invalid_edit_never_starts_the_spec_that_it_replaced() {
    let preparations: [fn(&mut Cluster, JobId); 3] = [
        |cluster, job| cluster.edit_run(job, |run| run.hash = "second".into()),
        |cluster, job| cluster.edit_spec(job, |spec| spec.suspend = true),
        |cluster, job| {
            cluster.set_quota(0);
            cluster.edit_spec(job, |spec| spec.run_id = "queued".into());
            cluster.exit_driver(job, 143);
        },
    ];
    for (index, prepare) in preparations.into_iter().enumerate() {
        let mut cluster = Cluster::new(&[8]);
        let job = cluster.submit_job(build_driver_only_run(1));
        cluster.ignores_pod_requests = true;
        prepare(&mut cluster, job);
        cluster.edit_spec(job, |spec| (spec.run, spec.suspend) = (Err("bad size".into()), false));
        cluster.exit_driver(job, 143);
        cluster.set_quota(8);
        assert_eq!(
            (cluster.get_outcome(job), cluster.get_checkpoint(job).driver_pod_sequence),
            (Some(Reason::Invalid), 1),
            "case {index}"
        );
        cluster.edit_spec(job, |spec| spec.run = Ok(resolve_run(build_driver_only_run(1))));
        assert_eq!((cluster.get_outcome(job), cluster.get_driver_node(job)), (None, Some("w0")), "case {index}");
    }
}

#[test]
fn a_resize_survives_a_failover_under_an_invalid_edit() {
    let mut cluster = Cluster::new(&[8]);
    let job = cluster.start_job(build_run(1, 1));
    cluster.edit_run(job, |run| run.executor_limit = Some(3));
    cluster.edit_spec(job, |spec| spec.run = Err("bad size".into()));
    cluster.fail_over(&[8]);
    assert_eq!(cluster.list_executor_pods(job).count(), 3);
    cluster.edit_spec(job, |spec| spec.run = Ok(resolve_run(build_run(1, 1))));
    assert_eq!(cluster.list_executor_pods(job).count(), 1);
}
