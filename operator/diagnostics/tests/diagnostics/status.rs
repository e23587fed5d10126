use serde_json::{Value, json};
use spark_standalone_api::status::Executors;
use spark_standalone_api::stored::{Application, Checkpoint, ExecutorLimits, Profile, SequenceId};
use spark_standalone_api::{ExecutorResources, JobKind, Resources};
use spark_standalone_diagnostics::status::{StatusContext, build_decode_error_patch, build_status};
use spark_standalone_diagnostics::{
    Disruption, JobProgress, JobState, JobView, StatusReport, StoredJob, TerminationCause, count_desired_executors,
};

use crate::fixtures::{build_driver_exit, finish_attempt, place_attempt};

fn build_object(checkpoint: &Checkpoint, progress: JobProgress<'_>) -> (JobView, Value) {
    let executors = Executors { running: 1, starting: 2, desired: Some(4) };
    let report =
        StatusReport { checkpoint: checkpoint.clone(), generation: 1, message: progress.to_message(None), executors };
    let view = JobView::new("team", "job", Some("driver-1"), &report);
    let context = StatusContext {
        generation: 1,
        previous_conditions: &[],
        warnings: Vec::new(),
        checkpoint: Some(checkpoint),
        now: 0,
    };
    let status = build_status(JobKind::Application, &view, context);
    (view, json!({"metadata": {"namespace": "team", "name": "job", "generation": 1}, "status": status}))
}

/// The second run of a job: one attempt has failed, and the pod of the next is being requeued.
fn build_requeued_checkpoint() -> Checkpoint {
    let mut checkpoint = Checkpoint { run_attempt_offset: 1, started_at: Some(0), ..Checkpoint::default() };
    for _ in 0..2 {
        place_attempt(&mut checkpoint);
        finish_attempt(&mut checkpoint, build_driver_exit(1, "ImportError: a. Next: b").to_termination(0));
    }
    place_attempt(&mut checkpoint);
    let requeue = TerminationCause::DriverDisrupted(Disruption::Deleted).to_requeue(0);
    checkpoint.attempt.as_mut().unwrap().termination = Some(requeue);
    checkpoint
}

#[test]
fn client_decodes_the_view_that_the_status_was_built_from() {
    let checkpoint = build_requeued_checkpoint();
    let failure = &checkpoint.last_attempts[1].termination;
    for progress in [JobProgress::Requeued(failure), JobProgress::BackingOff(failure), JobProgress::Queued(None)] {
        let (view, object) = build_object(&checkpoint, progress);
        assert_eq!(object["status"]["message"], view.message.format_with_hint());
        assert_eq!(StoredJob::decode(&object).unwrap().view, view);
    }
}

#[test]
fn attempt_history_excludes_earlier_runs_and_a_requeued_attempt() {
    let (view, object) = build_object(&build_requeued_checkpoint(), JobProgress::Queued(None));
    assert_eq!((view.state, view.attempt_count, view.attempts.len()), (JobState::Relaunching, 1, 1));
    let status = &object["status"];
    assert_eq!([&status["attempts"], &status["lastAttempts"][0]["number"]], [1, 2]);
    assert_eq!(status["driverInfo"]["podName"], "job-driver-2");
    assert_eq!(Vec::from_iter(StoredJob::decode(&object).unwrap().list_started_attempts()), [1, 2]);
}

#[test]
fn outcome_of_an_earlier_generation_is_not_current() {
    let outcome = TerminationCause::KillRequested.to_termination(0);
    let checkpoint = Checkpoint { outcome: Some(outcome.clone()), ..Checkpoint::default() };
    let (_, mut object) = build_object(&checkpoint, JobProgress::Finished(&outcome));
    assert_eq!(StoredJob::decode(&object).unwrap().outcome(), Some(&outcome));
    object["metadata"]["generation"] = 2.into();
    assert_eq!(StoredJob::decode(&object).unwrap().outcome(), None);
}

#[test]
fn later_format_version_is_reported_without_changing_the_checkpoint_or_the_state() {
    let (_, mut object) = build_object(&Checkpoint::default(), JobProgress::Queued(None));
    object["status"]["record"]["version"] = 2.into();
    let patch = build_decode_error_patch(&StoredJob::decode(&object).unwrap_err());
    assert_eq!(Vec::from_iter(patch["status"].as_object().unwrap().keys()), ["message", "messageParts"]);
    assert!(patch["status"]["message"].as_str().unwrap().contains("status.record has format version 2"), "{patch}");
}

#[test]
fn desired_executor_count_is_within_the_core_limit() {
    let count = |elastic_cpu_millis, instances, total_cores, target| {
        let resources = ExecutorResources { pod: Resources { cores: 2, ..Resources::default() }, elastic_cpu_millis };
        let profiles = vec![Profile { id: 0, resources, heap_mb: 512, container: Resources::default(), target }];
        let application =
            Application { id: SequenceId(1), address: String::new(), max_cores: None, first_executor: 0, profiles };
        let checkpoint = Checkpoint { application: Some(application), ..Checkpoint::default() };
        count_desired_executors(&checkpoint, ExecutorLimits { instances, total_cores })
    };
    assert_eq!(count(None, Some(8), Some(4), None), Some(2));
    assert_eq!(count(None, Some(8), None, None), Some(8));
    assert_eq!(count(None, None, None, Some(5)), Some(5));
    assert_eq!(count(None, None, None, Some(0)), Some(0));
    assert_eq!(count(Some(1000), None, Some(4), None), None);
}
