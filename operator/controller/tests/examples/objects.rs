//! A job's two objects: companions, kill requests, and checkpoints that this leader did not write.

use spark_standalone_api::JobKind;
use spark_standalone_api::stored::{Checkpoint, Reason, SequenceId};
use spark_standalone_controller::*;
use spark_standalone_job_config::RunSpec;
use spark_standalone_scheduler::JobId;

use crate::cluster::*;
use crate::fixtures::*;

const COMPANION_UID: &str = "companion";

fn build_companion(job_id: JobId, kill_request: &str) -> Companion {
    let (uid, kill_request) = (COMPANION_UID.to_owned(), kill_request.to_owned());
    Companion { job_id, uid, kind: JobKind::Driver, kill_request, is_deleting: false }
}

#[test]
fn each_new_kill_value_on_either_object_kills_once() {
    let mut cluster = Cluster::new(&[8]);
    let job = cluster.submit_job(build_driver_only_run(1));
    let steps =
        [("1", "", true), ("1", "1", true), ("1", "2", true), ("", "2", false), ("3", "2", true), ("", "", false)];
    for (index, (own_value, companion_value, is_killed)) in steps.into_iter().enumerate() {
        cluster.edit_spec(job, |spec| spec.run_id = index.to_string());
        assert_eq!(cluster.get_outcome(job), None);
        cluster.edit_spec(job, |spec| spec.kill_request = own_value.into());
        cluster.send_event(Event::CompanionUpdated(build_companion(job, companion_value)));
        assert_eq!(cluster.get_outcome(job), is_killed.then_some(Reason::Killed), "step {index}");
    }
}

#[test]
fn a_companion_kill_that_predates_its_checkpoint_field_ends_no_run() {
    let (mut cluster, job) = (Cluster::new(&[8]), JobId(0));
    let stored = Checkpoint {
        leader_epoch: 9,
        driver_id: SequenceId(1),
        spec_hash: "first".into(),
        observed_kill_request: "1".into(),
        ..Checkpoint::default()
    };
    let spec = build_spec(RunSpec { driver: build_pod_size(99), ..build_run(1, 1) });
    cluster.replace_leader();
    cluster.send_event(Event::CompanionUpdated(build_companion(job, "2")));
    cluster.send_event(build_job_event(job, JobSpec { kill_request: "1".into(), ..spec }, Some(stored)));
    cluster.recover(&[8]);
    let observed = cluster.get_checkpoint(job).observed_companion_kill_request.as_deref();
    assert_eq!((cluster.get_outcome(job), observed), (None, Some("2")));
}

#[test]
fn deleting_a_companion_kills_the_job_only_if_it_is_the_spark_application() {
    for (kind, expected) in [(JobKind::Application, Some(Reason::Killed)), (JobKind::Driver, None)] {
        for is_deleting in [false, true] {
            let mut cluster = Cluster::new(&[8]);
            let job = cluster.submit_job(build_driver_only_run(1));
            cluster.send_event(Event::CompanionUpdated(Companion { kind, is_deleting, ..build_companion(job, "") }));
            cluster.send_event(Event::ObjectDeleted(COMPANION_UID.into()));
            let forget = Action::ForgetCompanion { job_id: job, uid: COMPANION_UID.into() };
            assert_eq!((cluster.get_outcome(job), cluster.count_actions(|it| *it == forget)), (expected, 1));
        }
    }
}

#[test]
fn an_orphaned_companion_is_a_job_until_it_has_an_owner_again() {
    let mut cluster = Cluster::new(&[8]);
    let (owner, orphan) = (cluster.submit_job(build_driver_only_run(1)), JobId(1));
    let companion = Event::CompanionUpdated(Companion { uid: format_job_uid(orphan), ..build_companion(owner, "") });
    cluster.send_event(companion.clone());
    cluster.submit_spec(JobSpec::new(NAMESPACE, Err("it has no owner".into())));
    assert!(cluster.actions.contains(&Action::ForgetCompanion { job_id: owner, uid: format_job_uid(orphan) }));
    assert_eq!(cluster.get_outcome(orphan), Some(Reason::Invalid));
    cluster.send_event(companion);
    assert!(cluster.actions.contains(&Action::ReleaseJob(orphan)));
    assert_eq!(Vec::from_iter(cluster.controller.list_jobs().map(|snapshot| snapshot.id)), [owner]);
}

#[test]
fn a_finished_job_that_is_restored_under_the_leader_that_finished_it_does_not_run() {
    let mut cluster = Cluster::new(&[4]);
    let (original, restored) = (cluster.submit_job(build_driver_only_run(1)), JobId(7));
    cluster.exit_driver(original, 0);
    let event = build_job_event(restored, cluster.specs[0].clone(), Some(cluster.get_checkpoint(original).clone()));
    cluster.send_event(event.clone());
    cluster.send_event(event);
    assert_eq!(cluster.get_checkpoint(restored), cluster.get_checkpoint(original));
    assert_eq!((cluster.count_allocated_cores(), cluster.actions.contains(&Action::Rebuild)), (0, false));
}

#[test]
fn the_final_record_is_repaired_only_for_a_finished_job() {
    let mut cluster = Cluster::new(&[4]);
    let jobs = [(); 2].map(|()| cluster.submit_job(build_driver_only_run(1)));
    cluster.exit_driver(jobs[0], 0);
    for job in jobs {
        let event = build_job_event(job, cluster.specs[0].clone(), Some(cluster.get_checkpoint(job).clone()));
        let Event::JobUpdated(object) = event else { unreachable!() };
        cluster.send_event(Event::JobUpdated(Box::new(JobObject { has_final_record: false, ..*object })));
    }
    assert_eq!(jobs.map(|job| cluster.actions.contains(&Action::RepairFinalRecord(job))), [true, false]);
}

#[test]
fn a_write_of_another_leader_leaves_rebuilding_as_the_only_action() {
    for case in ["conflict", "known job", "new job"] {
        let mut cluster = Cluster::new(&[4]);
        let job = cluster.submit_job(build_driver_only_run(1));
        let foreign = Some(Checkpoint { leader_epoch: 9, ..cluster.get_checkpoint(job).clone() });
        let event = match case {
            "conflict" => Event::StatusConflict,
            "known job" => build_job_event(job, cluster.specs[0].clone(), foreign),
            _ => build_job_event(JobId(1), cluster.specs[0].clone(), foreign),
        };
        cluster.request_fencing_decision(cluster.get_driver_key(job));
        cluster.controller.handle_event(event, 0);
        cluster.controller.handle_event(Event::ObjectDeleted(format_job_uid(job)), 0);
        assert_eq!(cluster.controller.poll(0), [Action::Rebuild], "{case}");
    }
}

#[test]
fn a_job_with_undecodable_data_is_left_alone_and_its_driver_keeps_running_until_it_is_deleted() {
    for is_pod_undecodable in [false, true] {
        let mut cluster = Cluster::new(&[4]);
        let job = cluster.submit_job(build_driver_only_run(1));
        let (key, stored) = (cluster.get_driver_key(job), cluster.get_checkpoint(job).clone());
        let job_event = build_job_event(job, cluster.specs.remove(0), Some(stored));
        cluster.is_unanswered = |action| *action == Action::WatchPods;
        cluster.replace_leader();
        cluster.send_event(job_event.clone());
        if is_pod_undecodable {
            cluster.recover(&[4]);
            cluster.send_event(Event::PodUndecodable(job));
            cluster.send_event(job_event);
        } else {
            cluster.send_event(Event::JobUndecodable { job_id: job, uid: format_job_uid(job) });
            cluster.recover(&[4]);
        }
        cluster.actions.clear();
        cluster.send_event(Event::PodsListed);
        cluster.advance_seconds(3600);
        assert_eq!(cluster.actions, []);
        assert_eq!(cluster.check_fencing(key), Some(FencingDecision::Terminating));
        cluster.delete_job(job);
        assert_eq!(cluster.check_fencing(key), Some(FencingDecision::Stop));
    }
}
