//! How a new leader rebuilds its state, and keeps the jobs' Secrets.

use spark_standalone_controller::*;
use spark_standalone_scheduler::JobId;

use crate::cluster::*;
use crate::fixtures::*;

fn is_secret_load(action: &Action) -> bool {
    matches!(action, Action::LoadSecret(_))
}

fn run_periodic_tasks(cluster: &mut Cluster) -> Vec<Action> {
    cluster.actions.clear();
    cluster.controller.run_periodic_tasks(false, cluster.now);
    cluster.run_until_idle();
    cluster.actions.clone()
}

#[test]
fn the_pods_are_listed_after_the_secrets_of_unfinished_runs_and_nothing_is_written_before() {
    let mut cluster = Cluster::new(&[2]);
    let finished = cluster.submit_job(build_driver_only_run(1));
    cluster.exit_driver(finished, 0);
    let [running, deleted, _queued] = [1, 1, 9].map(|cores| cluster.submit_job(build_driver_only_run(cores)));
    cluster.is_unanswered = |action| is_secret_load(action) || *action == Action::WatchPods;
    cluster.actions.clear();
    cluster.fail_over(&[2]);
    assert_eq!(cluster.actions, [Action::LoadSecret(deleted), Action::LoadSecret(running)]);
    cluster.actions.clear();
    cluster.send_event(Event::SecretUnavailable(running, build_secret_error("timeout")));
    cluster.delete_job(deleted);
    assert_eq!(cluster.actions, [Action::ReleaseJob(deleted), Action::WatchPods]);
    assert_eq!((cluster.controller.is_recovering(), cluster.controller.next_deadline()), (true, None));
    cluster.send_event(Event::PodsListed);
    assert!(cluster.count_actions(is_status_write) > 0);
}

#[test]
fn at_most_32_secrets_are_loaded_at_a_time() {
    let mut cluster = Cluster::new(&[16, 16, 16]);
    let jobs = [(); 40].map(|()| cluster.submit_job(build_driver_only_run(1)));
    cluster.is_unanswered = is_secret_load;
    cluster.fail_over(&[16, 16, 16]);
    assert_eq!(cluster.count_actions(is_secret_load), 32);
    cluster.send_event(Event::SecretUnavailable(jobs[39], build_secret_error("timeout")));
    assert_eq!(cluster.count_actions(is_secret_load), 33);
}

#[test]
fn jobs_that_no_leader_has_seen_are_queued_last_and_oldest_first() {
    let mut cluster = Cluster::new(&[]);
    let known = cluster.submit_job(build_driver_only_run(1));
    cluster.replace_leader();
    for (id, creation_order) in [(1, (-1, Some(7))), (2, (-1, Some(6))), (3, (-2, Some(8))), (4, (-3, None))] {
        let Event::JobUpdated(object) = build_job_event(JobId(id), cluster.specs[0].clone(), None) else {
            unreachable!()
        };
        cluster.send_event(Event::JobUpdated(Box::new(JobObject { creation_order, ..*object })));
    }
    cluster.delete_job(JobId(4));
    cluster.recover(&[]);
    let queue = Vec::from_iter(cluster.controller.scheduler().list_admission_queue());
    assert_eq!(queue, [known, JobId(3), JobId(2), JobId(1)]);
    assert!(cluster.actions.contains(&Action::ReleaseJob(JobId(4))));
}

#[test]
fn a_run_keeps_the_resolved_spec_in_its_secret_when_the_defaults_have_changed() {
    let mut cluster = Cluster::new(&[8]);
    let job = cluster.submit_job(enable_supervision(build_driver_only_run(1)));
    cluster.specs[0].run = Ok(resolve_run(enable_supervision(build_driver_only_run(3))));
    cluster.fail_over(&[8]);
    cluster.exit_driver(job, 1);
    cluster.advance_seconds(1);
    assert_eq!((cluster.get_checkpoint(job).driver_pod_sequence, cluster.count_allocated_cores()), (2, 1));
}

#[test]
fn a_secret_of_another_run_or_attempt_gives_no_credentials() {
    let mut cluster = Cluster::new(&[8]);
    let job = cluster.submit_job(build_driver_only_run(1));
    for (hash, sequence, expected) in [("second", 1, false), ("first", 0, false), ("first", 1, true)] {
        let mut run = ResolvedRun::clone(&resolve_run(build_driver_only_run(1)));
        run.spec.hash = hash.into();
        assert_eq!(cluster.controller.restore_secret(job, run, sequence, false, 0), expected, "{hash}, {sequence}");
    }
}

#[test]
fn a_driver_is_reconnected_once_its_secret_can_be_read() {
    let mut cluster = Cluster::new(&[8]);
    let job = cluster.start_job(build_run(1, 1));
    let reconnect = Action::Reconnect(job, cluster.get_application_id(job));
    cluster.secret_error = Some(build_secret_error("timeout"));
    cluster.fail_over(&[8]);
    cluster.advance_seconds(30);
    assert!(!cluster.actions.contains(&reconnect));
    cluster.secret_error = None;
    cluster.advance_seconds(20);
    assert!(cluster.actions.contains(&reconnect));
    cluster.reconnect_driver(job);
    assert_eq!(cluster.wait_for_message(job), "the driver is running on w0");
}

#[test]
fn the_secrets_of_running_jobs_are_verified_one_at_a_time_or_loaded_if_recovery_could_not() {
    let mut cluster = Cluster::new(&[2]);
    let [first, second, _queued] = [(); 3].map(|()| cluster.submit_job(build_driver_only_run(1)));
    let run = cluster.specs[0].run.clone().unwrap();
    for job in [second, first, second] {
        assert_eq!(run_periodic_tasks(&mut cluster), [Action::VerifySecret(job, run.clone())]);
    }
    cluster.secret_error = Some(build_secret_error("timeout"));
    cluster.fail_over(&[2]);
    assert_eq!(run_periodic_tasks(&mut cluster), [Action::LoadSecret(second)]);
}
