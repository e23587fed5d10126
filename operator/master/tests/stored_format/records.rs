//! `status.record`, and the labels and annotations of the object that holds it.

use serde_json::json;
use spark_standalone_api::stored::Reason;

use crate::{assert_contains_fields, decode_object, load_snapshot, load_snapshots};

/// The state, `[serial, past attempts, failures]`, whether an attempt is live, and the outcome.
pub const EXPECTED_RECORDS: &[(&str, [u32; 3], bool, Option<Reason>)] = &[
    ("queued", [0, 0, 0], false, None),
    ("suspended", [0, 0, 0], false, None),
    ("submitted", [0, 0, 0], false, None),
    ("starting", [1, 0, 0], true, None),
    ("prestarted-executor", [1, 0, 0], true, None),
    ("relaunched", [2, 1, 1], true, None),
    ("running", [2, 1, 1], true, None),
    ("backing-off", [1, 1, 1], false, None),
    ("rerun", [2, 1, 0], true, None),
    ("terminating", [2, 1, 0], false, None),
    ("client-running", [0, 0, 0], false, None),
    ("completed", [2, 2, 1], false, Some(Reason::Completed)),
    ("client-completed", [0, 0, 0], false, Some(Reason::Completed)),
    ("failed", [1, 1, 1], false, Some(Reason::DriverFailed)),
    ("killed", [0, 0, 0], false, Some(Reason::Killed)),
    ("deadline-exceeded", [0, 0, 0], false, Some(Reason::DeadlineExceeded)),
    ("invalid", [0, 0, 0], false, Some(Reason::Invalid)),
];

#[test]
fn every_record_decodes_to_its_state_and_loses_no_field() {
    for &(state, counts, has_live_attempt, outcome) in EXPECTED_RECORDS {
        let snapshot = load_snapshot(state);
        let record = snapshot.decode_record();
        assert_eq!(
            [record.driver_pod_sequence, record.finished_attempt_count, record.failure_count],
            counts,
            "{state}"
        );
        assert_eq!(record.live_attempt().is_some(), has_live_attempt, "{state}");
        assert_eq!(record.outcome.as_ref().map(|ending| ending.reason), outcome, "{state}");
        assert_contains_fields(&json!(record), &snapshot.job["status"]["record"], state);
    }
}

#[test]
fn ids_derive_from_the_record_as_before() {
    for state in ["running", "client-running"] {
        let snapshot = load_snapshot(state);
        let application = snapshot.decode_record().application.unwrap();
        let application_id = application.id.to_application_id();
        assert_eq!(application_id, snapshot.job["status"]["sparkApplicationId"], "{state}");
    }
    let snapshot = load_snapshot("running");
    let driver_id = snapshot.decode_record().driver_id.to_driver_id();
    assert_eq!(driver_id, snapshot.job["status"]["driverId"]);
}

#[test]
fn requests_that_were_acted_on_stay_recorded() {
    let killed = load_snapshot("killed");
    assert_eq!([decode_object(&killed.job).kill_request, killed.decode_record().observed_kill_request], ["now", "now"]);
    assert!(load_snapshot("suspended").decode_record().suspended);
    let rerun = load_snapshot("rerun").decode_record();
    assert_eq!((rerun.run_id.as_str(), rerun.run_attempt_offset), ("second", 1));
    let terminating_attempt = load_snapshot("terminating").decode_record().attempt.unwrap();
    assert_eq!(terminating_attempt.termination.unwrap().reason, Reason::Suspended);
}

#[test]
fn a_backoff_keeps_its_exit_code_and_end_time() {
    let record = load_snapshot("backing-off").decode_record();
    let ending = &record.last_attempts[0].termination;
    assert_eq!((ending.reason, ending.exit_code), (Reason::DriverFailed, Some(3)));
    assert_eq!((record.not_before - ending.finished_at) / 60_000, 60);
}

#[test]
fn companions_and_client_mode_jobs_are_recognized() {
    let mut companion_count = 0;
    for (state, snapshot) in load_snapshots() {
        let job = decode_object(&snapshot.job);
        assert_eq!(
            (job.companion_of, job.deploy_mode == spark_standalone_api::DeployMode::Client),
            (None, state.starts_with("client-")),
            "{state}"
        );
        if let Some(companion) = &snapshot.companion {
            assert_eq!(decode_object(companion).companion_of, Some(job.compute_id()), "{state}");
            companion_count += 1;
        }
    }
    assert!(companion_count > 0);
}
