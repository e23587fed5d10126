//! Edits, deadlines, and the deletion of a job's object.

use spark_standalone_api::stored::Reason;
use spark_standalone_controller::*;

use crate::cluster::*;
use crate::fixtures::*;

#[test]
fn executor_counts_apply_to_the_running_job() {
    let mut cluster = Cluster::new(&[8]);
    let job = cluster.start_job(build_run(1, 1));
    cluster.edit_run(job, |run| run.executor_limit = Some(4));
    assert_eq!(cluster.list_executor_pods(job).count(), 4);
    cluster.edit_run(job, |run| run.max_cores = Some(2));
    assert_eq!(cluster.list_executor_ids(job), [0, 1]);
    assert_eq!(cluster.get_checkpoint(job).driver_pod_sequence, 1);
}

#[test]
fn a_changed_spec_hash_restarts_once_the_old_driver_has_stopped() {
    let mut cluster = Cluster::new(&[8]);
    let job = cluster.submit_job(build_driver_only_run(1));
    cluster.ignores_pod_requests = true;
    cluster.edit_run(job, |run| run.hash = "second".into());
    cluster.advance_seconds(600);
    assert_eq!(cluster.get_driver_node(job), None);
    cluster.exit_driver(job, 143);
    assert_eq!((cluster.get_driver_node(job), cluster.get_checkpoint(job).spec_hash.as_str()), (Some("w0"), "second"));
}

#[test]
fn an_edit_reruns_a_failed_job() {
    let mut cluster = Cluster::new(&[8]);
    let job = cluster.submit_job(build_driver_only_run(1));
    cluster.exit_driver(job, 1);
    cluster.edit_spec(job, |_| {});
    assert_eq!(cluster.get_outcome(job), Some(Reason::DriverFailed));
    cluster.edit_run(job, |run| run.hash = "second".into());
    assert_eq!((cluster.get_outcome(job), cluster.get_driver_node(job)), (None, Some("w0")));
}

#[test]
fn a_completed_or_killed_job_reruns_only_for_a_new_run_id() {
    for reason in [Reason::Completed, Reason::Killed] {
        let mut cluster = Cluster::new(&[8]);
        let job = cluster.submit_job(build_driver_only_run(1));
        match reason {
            Reason::Killed => cluster.edit_spec(job, |spec| spec.kill_request = "now".into()),
            _ => cluster.exit_driver(job, 0),
        }
        cluster.edit_run(job, |run| run.hash = "second".into());
        assert!(cluster.wait_for_message(job).ends_with("change spec.runId to run it again"));
        assert_eq!(cluster.get_outcome(job), Some(reason));
        cluster.edit_spec(job, |spec| spec.run_id = "again".into());
        assert_eq!((cluster.get_outcome(job), cluster.get_driver_node(job)), (None, Some("w0")));
    }
}

#[test]
fn an_invalid_edit_does_not_affect_a_run_in_progress() {
    let mut cluster = Cluster::new(&[8]);
    let job = cluster.start_job(build_run(1, 1));
    cluster.edit_spec(job, |spec| spec.run = Err("bad size".into()));
    assert_eq!(cluster.wait_for_message(job), "the driver is running on w0; the last edit is ignored: bad size");
    assert_eq!(cluster.describe_executors(job), "w0:1");
}

#[test]
fn an_invalid_job_fails_and_runs_once_it_is_corrected() {
    let mut cluster = Cluster::new(&[8]);
    let job = cluster.submit_spec(JobSpec::new(NAMESPACE, Err("bad size".into())));
    assert_eq!((cluster.wait_for_message(job).as_str(), cluster.get_outcome(job)), ("bad size", Some(Reason::Invalid)));
    cluster.edit_spec(job, |spec| spec.run = Ok(resolve_run(build_driver_only_run(1))));
    assert_eq!((cluster.get_outcome(job), cluster.get_driver_node(job)), (None, Some("w0")));
}

#[test]
fn an_inherited_pod_may_not_start_without_a_valid_spec_or_a_secret() {
    let mut cluster = Cluster::new(&[2]);
    cluster.is_master_unreachable = true;
    let job = cluster.submit_job(build_run(1, 1));
    cluster.specs[0].run = Err("bad size".into());
    (cluster.secret_error, cluster.ignores_pod_requests) = (Some(build_secret_error("not found")), true);
    cluster.fail_over(&[2]);
    let decision = cluster.check_fencing(cluster.get_driver_key(job));
    assert_eq!((decision, cluster.get_outcome(job)), (Some(FencingDecision::Stop), Some(Reason::Invalid)));
}

#[test]
fn a_suspended_job_frees_everything_and_resumes() {
    let mut cluster = Cluster::new(&[8]);
    let job = cluster.start_job(build_run(2, 1));
    cluster.edit_spec(job, |spec| (spec.suspend, spec.queue_deadline_seconds) = (true, Some(1)));
    assert_eq!((cluster.wait_for_message(job).as_str(), cluster.count_allocated_cores()), ("suspended", 0));
    cluster.edit_spec(job, |spec| spec.suspend = false);
    assert_eq!((cluster.get_driver_node(job), cluster.get_checkpoint(job).failure_count), (Some("w0"), 0));
}

#[test]
fn deadlines_end_queued_and_running_jobs() {
    let mut cluster = Cluster::new(&[1]);
    let jobs = [1, 2].map(|cores| cluster.submit_job(enable_supervision(build_driver_only_run(cores))));
    for job in jobs {
        cluster
            .edit_spec(job, |spec| (spec.queue_deadline_seconds, spec.active_deadline_seconds) = (Some(10), Some(30)));
    }
    let exceeded = Some(Reason::DeadlineExceeded);
    for (seconds, outcomes) in
        [(9, [None, None]), (1, [None, exceeded]), (19, [None, exceeded]), (1, [exceeded, exceeded])]
    {
        cluster.advance_seconds(seconds);
        assert_eq!(jobs.map(|job| cluster.get_outcome(job)), outcomes);
    }
}

#[test]
fn the_time_to_live_counts_from_the_end() {
    let mut cluster = Cluster::new(&[1]);
    let job = cluster.submit_job(build_driver_only_run(1));
    cluster.edit_spec(job, |spec| spec.time_to_live_seconds = Some(30));
    cluster.advance_seconds(100);
    cluster.exit_driver(job, 0);
    cluster.advance_seconds(29);
    assert!(!cluster.actions.contains(&Action::DeleteJob(job)));
    cluster.advance_seconds(1);
    assert!(cluster.actions.contains(&Action::DeleteJob(job)));
}

#[test]
fn retention_deletes_the_earliest_finished_of_the_jobs_that_no_user_applied() {
    let mut cluster = Cluster::with_settings(&[8], |settings| settings.retained_jobs = 2);
    let jobs = [(); 5].map(|()| cluster.submit_job(build_driver_only_run(1)));
    for job in &jobs[1..] {
        cluster.edit_spec(*job, |spec| spec.has_bounded_retention = true);
    }
    for index in [0, 3, 1, 2] {
        cluster.advance_seconds(1);
        cluster.exit_driver(jobs[index], 0);
    }
    let deletions: Vec<_> = cluster.actions.iter().filter(|action| matches!(action, Action::DeleteJob(_))).collect();
    assert_eq!(deletions, [&Action::DeleteJob(jobs[3])]);
}

#[test]
fn deleting_a_job_frees_everything() {
    let mut cluster = Cluster::new(&[8]);
    let job = cluster.start_job(build_run(2, 1));
    cluster.delete_job(job);
    assert_eq!((cluster.pods.len(), cluster.count_allocated_cores(), cluster.controller.next_deadline()), (0, 0, None));
}
