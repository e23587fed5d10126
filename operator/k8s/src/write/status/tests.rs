use serde_json::{Value, json};
use spark_standalone_api::stored::FINAL_RECORD_ANNOTATION;

use super::*;
use crate::testing::{Fault, MockApiServer};
use crate::write::fixtures::{JOB_PATH, build_checkpoint, build_report, build_termination, create_job};

const BASE_SEQUENCE: u32 = 1;
const NEW_SEQUENCE: u32 = 2;

/// Applies `modify` to the stored job as another client, and then saves `NEW_SEQUENCE` over `BASE_SEQUENCE`.
async fn save_after(modify: impl FnOnce(&MockApiServer, Value)) -> (SaveOutcome, Vec<String>, Value) {
    let base = build_checkpoint(1, BASE_SEQUENCE);
    let (server, job) = create_job(Some(&base));
    modify(&server, server.get_object(JOB_PATH));
    let report = build_report(build_checkpoint(1, NEW_SEQUENCE));
    let outcome = StatusWriter::new(server.create_leader_client()).save(&job, Some(&base), &report, &[]).await;
    (outcome, server.take_requests(), server.get_object(JOB_PATH))
}

#[tokio::test(start_paused = true)]
async fn a_write_is_retried_if_only_another_field_has_changed() {
    let (outcome, requests, stored) = save_after(|server, mut object| {
        object["metadata"]["labels"] = json!({"team": "a"});
        server.put_object(JOB_PATH, object);
    })
    .await;
    assert_eq!(outcome, SaveOutcome::Saved);
    assert_eq!(requests, ["PUT", "GET", "PUT"]);
    assert_eq!(stored["status"]["record"], json!(build_checkpoint(1, NEW_SEQUENCE)));
}

#[tokio::test(start_paused = true)]
async fn a_write_that_was_applied_without_a_response_is_not_superseded() {
    let (outcome, requests, stored) = save_after(|server, _| server.inject_faults([Fault::DropResponse])).await;
    assert_eq!(outcome, SaveOutcome::Saved);
    assert_eq!(requests, ["PUT", "PUT", "GET"]);
    assert_eq!(stored["status"]["record"], json!(build_checkpoint(1, NEW_SEQUENCE)));
}

#[tokio::test(start_paused = true)]
async fn another_leaders_checkpoint_is_not_overwritten() {
    for other_checkpoint in [json!(build_checkpoint(2, BASE_SEQUENCE)), json!({"serial": "undecodable"}), Value::Null] {
        let (outcome, requests, stored) = save_after(|server, mut object| {
            object["status"]["record"] = other_checkpoint.clone();
            server.put_object(JOB_PATH, object);
        })
        .await;
        assert_eq!(outcome, SaveOutcome::Superseded);
        assert_eq!(requests, ["PUT", "GET"]);
        assert_eq!(stored["status"]["record"], other_checkpoint);
    }
}

#[tokio::test(start_paused = true)]
async fn a_new_job_of_the_same_name_is_not_written() {
    let (outcome, _, stored) = save_after(|server, _| {
        server.put_object(JOB_PATH, json!({"metadata": {"name": "a", "uid": "other-uid"}}));
    })
    .await;
    assert_eq!((outcome, &stored["status"]), (SaveOutcome::JobReplaced, &Value::Null));
}

#[tokio::test(start_paused = true)]
async fn a_write_outlasts_the_retries_of_a_single_request() {
    let faults = [Fault::Reject(503); 9].into_iter().chain([Fault::Reject(403)]);
    let (outcome, requests, _) = save_after(|server, _| server.inject_faults(faults)).await;
    assert_eq!((outcome, requests.len()), (SaveOutcome::Saved, 11));
}

#[tokio::test(start_paused = true)]
async fn consecutive_writes_need_no_read_and_an_unchanged_status_no_request() {
    let (server, job) = create_job(None);
    let writer = StatusWriter::new(server.create_leader_client());
    let [first, second] = [1, 2].map(|sequence| build_report(build_checkpoint(1, sequence)));
    for (base, report) in [(None, &first), (Some(&first), &second), (Some(&second), &second)] {
        assert_eq!(writer.save(&job, base.map(|base| &base.checkpoint), report, &[]).await, SaveOutcome::Saved);
    }
    assert_eq!(server.take_requests(), ["PUT", "PUT"]);
}

#[tokio::test(start_paused = true)]
async fn the_final_record_precedes_the_outcome_and_its_rejection_does_not_block_it() {
    let report = build_report(Checkpoint { outcome: Some(build_termination("failed", 1)), ..build_checkpoint(1, 1) });
    for fault in [None, Some(Fault::Reject(403))] {
        let (server, job) = create_job(None);
        server.inject_faults(fault);
        let outcome = StatusWriter::new(server.create_leader_client()).save(&job, None, &report, &[]).await;
        assert_eq!(outcome, SaveOutcome::Saved);
        assert_eq!(server.take_requests(), ["PATCH", "PUT"]);
        let stored = server.get_object(JOB_PATH);
        assert_eq!(stored["metadata"]["annotations"][FINAL_RECORD_ANNOTATION].is_string(), fault.is_none());
        assert_eq!(stored["status"]["record"], json!(report.checkpoint));
    }
}

#[tokio::test]
async fn a_waiting_write_is_small() {
    let ((server, job), report) = (create_job(None), build_report(build_checkpoint(1, 1)));
    let writer = StatusWriter::new(server.create_leader_client());
    let size = size_of_val(&writer.save(&job, None, &report, &[]));
    assert!(size < 1000, "{size} bytes");
}

#[test]
fn a_new_leader_epoch_is_a_status_only_update() {
    let base = build_checkpoint(1, 1);
    assert!(is_status_only_update(Some(&base), &build_checkpoint(2, 1)));
    assert!(!is_status_only_update(Some(&base), &build_checkpoint(2, 2)));
    assert!(!is_status_only_update(None, &base));
}
