use spark_standalone_api::stored::{Attempt, Checkpoint, PastAttempt, Termination};
use spark_standalone_diagnostics::{ContainerExit, Message, PodRole, TerminationCause};

pub fn build_exit(code: i32, log: &str, role: PodRole) -> ContainerExit {
    ContainerExit::from_status(code, false, "").with_log(log, role)
}

pub fn build_driver_exit(code: i32, log: &str) -> TerminationCause {
    TerminationCause::DriverExited { exit: build_exit(code, log, PodRole::Driver), last_executor_failure: None }
}

/// The hint that another leader derives from the stored form of `cause`, or the empty string.
pub fn get_stored_hint(cause: &TerminationCause, is_final: bool) -> String {
    let termination: Termination = serde_json::from_value(serde_json::json!(cause.to_termination(0))).unwrap();
    Message::from_termination(&termination, is_final).hint.unwrap_or_default().into_owned()
}

pub fn place_attempt(checkpoint: &mut Checkpoint) {
    checkpoint.driver_pod_sequence += 1;
    checkpoint.attempt =
        Some(Attempt { node: "a".into(), watchdog_enabled: true, pod_uid: None, started_at: None, termination: None });
}

pub fn finish_attempt(checkpoint: &mut Checkpoint, termination: Termination) {
    let node = checkpoint.attempt.take().unwrap().node;
    let (number, driver_pod_sequence) = (checkpoint.attempt_number(), checkpoint.driver_pod_sequence);
    checkpoint.last_attempts.push(PastAttempt { number, driver_pod_sequence, node, termination });
    checkpoint.finished_attempt_count = number;
}
