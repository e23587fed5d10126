use spark_standalone_api::Resources;
use spark_standalone_api::stored::{Diagnosis, Reason, Termination};
use spark_standalone_diagnostics::{
    Blocker, ContainerExit, Disruption, ExecutorFailure, JobProgress, Message, NodeLoss, PodCreateError, PodRole,
    PodStartFailure, SpecNotice, StartFailure, TerminationCause, get_exit_code,
};
use spark_standalone_scheduler::{ClosestNode, Deficit, PendingReason, PendingStatus};

use crate::fixtures::{build_driver_exit, build_exit, get_stored_hint};

const CONNECTION_ERROR: &str = "java.io.IOException: Failed to connect to /10.1.2.3:4567";
const EMPTY_DIR_EVICTION: &str = "Evicted: Usage of EmptyDir volume \"a\" exceeds the limit";
const STORAGE_EVICTION: &str = "Evicted: The node was low on resource: ephemeral-storage";

fn fail_executors(last: ExecutorFailure) -> TerminationCause {
    TerminationCause::ExecutorsFailed { count: 10, last }
}

fn exit_executor(code: i32, log: &str) -> ExecutorFailure {
    ExecutorFailure::Exited { id: 3, exit: build_exit(code, log, PodRole::Executor) }
}

fn evict_executor(message: &str) -> ExecutorFailure {
    ExecutorFailure::Evicted { id: 3, disruption: Disruption::Evicted(message.into()) }
}

fn evict_driver(message: &str) -> TerminationCause {
    TerminationCause::DriverDisrupted(Disruption::Evicted(message.into()))
}

fn time_out_start(problem: &str) -> StartFailure {
    StartFailure::Timeout { node: "a".into(), seconds: 600, problem: Some(problem.into()) }
}

fn fail_driver_start(failure: StartFailure) -> TerminationCause {
    TerminationCause::StartFailed(PodStartFailure { role: PodRole::Driver, failure })
}

fn lose_node() -> TerminationCause {
    TerminationCause::NodeLost { node: "a".into(), loss: NodeLoss::Unreachable }
}

#[track_caller]
fn assert_final_hints<const N: usize>(cases: [(TerminationCause, &str); N]) {
    for (cause, expected) in cases {
        let hint = get_stored_hint(&cause, true);
        assert!(hint.contains(expected), "{cause}: {hint}");
    }
}

/// The end-to-end suite `cli` covers the errors that are cheap to cause on a cluster.
#[test]
fn hint_depends_on_the_role_and_the_error() {
    assert_final_hints([
        (fail_executors(exit_executor(1, CONNECTION_ERROR)), "network policies"),
        (build_driver_exit(1, CONNECTION_ERROR), "the driver's log"),
        (fail_executors(exit_executor(1, "")), "--executor failed"),
        (fail_executors(ExecutorFailure::StartFailed(time_out_start("ImagePullBackOff"))), "name and tag"),
        (build_driver_exit(1, "java.lang.NoClassDefFoundError: scala/Serializable"), "Scala 2.13"),
        (lose_node(), "supervise"),
        (evict_driver(STORAGE_EVICTION), "spark-local-dir"),
        (fail_executors(evict_executor(EMPTY_DIR_EVICTION)), "sizeLimit"),
        (fail_executors(evict_executor("Pod ephemeral local storage usage")), "spark-local-dir"),
        (fail_executors(evict_executor("The node was low on resource: memory")), "memoryOverhead"),
        (fail_executors(exit_executor(52, "")), "executor.memory ("),
        (fail_executors(exit_executor(137, "")), "executor.memoryOverhead"),
        (fail_driver_start(time_out_start("ephemeral volume controller to create the persistentvolumeclaim")), "pvc"),
        (build_driver_exit(1, "java.lang.OutOfMemoryError"), "driver.memory ("),
        (build_driver_exit(137, "ModuleNotFoundError: a"), "driver.memoryOverhead"),
        (build_driver_exit(127, ""), "SPARK_HOME"),
        (TerminationCause::QueueDeadlineExceeded { seconds: 1 }, "queueDeadlineSeconds"),
        (TerminationCause::ActiveDeadlineExceeded { seconds: 1 }, "activeDeadlineSeconds"),
    ]);
    assert_eq!(get_stored_hint(&TerminationCause::KillRequested, true), "");
    assert_eq!(JobProgress::DriverRunning { node: "a" }.to_message(None).hint, None);
}

#[test]
fn init_container_failure_has_its_own_hints() {
    let exit = |code, log| ContainerExit::from_status(code, false, log).into_init_container_exit("a");
    let fail_driver = |exit| TerminationCause::DriverExited { exit, last_executor_failure: None };
    let executor_failure = ExecutorFailure::Exited { id: 3, exit: exit(1, "Connection refused") };
    assert_final_hints([
        (fail_driver(exit(1, "Operation not permitted")), "fsGroup"),
        (fail_driver(exit(127, "x: not found")), "init container's log"),
        (fail_executors(executor_failure), "init container's log with `kubectl spark logs --executor failed`"),
    ]);
    let cause = fail_driver(ContainerExit::from_status(137, true, "").into_init_container_exit("a"));
    assert_eq!(cause.reason(), Reason::DriverFailed);
    assert_eq!(
        cause.to_string(),
        "the driver exited with code 137: init container a failed: it exceeded its memory limit"
    );
}

#[test]
fn driver_that_lost_its_executors_gets_the_hint_of_their_failure() {
    let fail_driver = |reason: &str, last_executor_failure| {
        let log = format!(
            "org.apache.spark.SparkException: Job aborted, most recent failure: Lost task 0.3 (TID 3) \
             (10.0.0.1 executor 3): ExecutorLostFailure (executor 3 exited) Reason: {reason}"
        );
        TerminationCause::DriverExited { exit: build_exit(1, &log, PodRole::Driver), last_executor_failure }
    };
    let oom_kill = ExecutorFailure::Exited { id: 3, exit: ContainerExit::from_status(137, true, "") };
    let exit = build_exit(1, "ValueError: a", PodRole::Driver);
    assert_final_hints([
        (fail_driver("any wording", Some(oom_kill.clone())), "executor.memoryOverhead"),
        (fail_driver(EMPTY_DIR_EVICTION, None), "sizeLimit"),
        (TerminationCause::DriverExited { exit, last_executor_failure: Some(oom_kill) }, "the driver's log"),
    ]);
}

#[test]
fn relaunched_attempt_gets_no_hint_to_rerun() {
    let rejection = fail_driver_start(StartFailure::CreateFailed(PodCreateError::Invalid("denied".into())));
    let deletion = TerminationCause::DriverDisrupted(Disruption::Deleted);
    for cause in [evict_driver("drain"), deletion, lose_node(), rejection] {
        assert_eq!(get_stored_hint(&cause, false), "", "{cause}");
        assert_ne!(get_stored_hint(&cause, true), "", "{cause}");
    }
    assert!(get_stored_hint(&evict_driver(STORAGE_EVICTION), false).contains("spark-local-dir"));
}

#[test]
fn hint_does_not_depend_on_the_stored_message() {
    let termination = build_driver_exit(1, "ValueError: a").to_termination(0);
    let reworded = Termination { message: "ImportError".into(), ..termination.clone() };
    assert_eq!(Message::from_termination(&reworded, true).hint, Message::from_termination(&termination, true).hint);
}

#[test]
fn termination_without_a_diagnosis_gets_a_hint_from_the_errors_that_it_quotes() {
    let task_failure = "the driver exited with code 1: a task failed on executor 0: java.lang.OutOfMemoryError";
    for (reason, message, expected) in [
        (Reason::DriverFailed, "the driver exited with code 1: ModuleNotFoundError: a", "--py-files"),
        (Reason::DriverFailed, task_failure, "the driver's log"),
        (Reason::ExecutorsFailed, "executor 3 exited with code 52: OutOfMemoryError", "executors' heap"),
        (Reason::StartFailed, "the driver pod cannot start: InvalidImageName", "name and tag"),
        (Reason::Evicted, STORAGE_EVICTION, "spark-local-dir"),
        (Reason::OutOfMemory, "", "driver.memoryOverhead"),
        (Reason::DeadlineExceeded, "", "raise that deadline"),
    ] {
        let termination =
            Termination { reason, message: message.into(), diagnosis: None, exit_code: None, finished_at: 0 };
        let hint = Message::from_termination(&termination, true).hint.unwrap();
        assert!(hint.contains(expected), "{message}: {hint}");
    }
}

#[test]
fn requeue_keeps_the_message_and_the_diagnosis() {
    let requeue = fail_driver_start(time_out_start("ErrImagePull")).to_requeue(0);
    assert_eq!((requeue.reason, requeue.diagnosis), (Reason::Requeued, Some(Diagnosis::ImagePullFailed)));
    let message = JobProgress::Requeued(&requeue).to_message(None);
    assert_eq!(message.to_string(), "queued: the driver pod did not start on a within 600 s: ErrImagePull");
}

#[test]
fn missing_device_is_distinguished_from_missing_cores() {
    let build_message = |deficits| {
        let resources = Resources { cores: 8, memory_mb: 8192, ..Resources::default() };
        let reason = PendingReason::ExceedsNodeCapacity { closest: ClosestNode { resources, deficits } };
        let executor = Some(Resources { cores: 9, memory_mb: 512, ..Resources::default() });
        let pending = PendingStatus { driver: None, executor, reason };
        JobProgress::ExecutorsPending(Blocker::Scheduling(&pending)).to_message(None)
    };
    let message = build_message(vec![Deficit::Extended { name: "nvidia.com/gpu".into(), available: 0 }]);
    let expected = "waiting for executors: needs 9 cores and 512Mi for an executor; no Worker is large enough: the \
        largest offers 8 cores and 8Gi, but only 0 nvidia.com/gpu";
    assert_eq!(message.to_string(), expected);
    assert!(message.hint.unwrap().contains("worker.tolerations"));
    assert!(build_message(Vec::new()).hint.unwrap().contains("fewer cores"));
}

#[test]
fn long_message_keeps_its_hint_and_fits_an_event() {
    let outcome = build_driver_exit(137, "").to_termination(0);
    let message = JobProgress::Finished(&outcome).to_message(Some(SpecNotice::InvalidEditIgnored(&"ż".repeat(600))));
    let text = message.format_with_hint();
    assert!(text.len() <= 1024);
    assert!(text.ends_with(&format!("ż. Next: {}", message.hint.unwrap())), "{text}");
}

#[test]
fn exit_code_is_the_drivers_if_a_process_can_return_it() {
    for (code, expected) in [(0, 0), (7, 7), (255, 255), (256, 1), (-1, 1)] {
        assert_eq!(get_exit_code(&build_driver_exit(code, "").to_termination(0)), expected);
    }
    assert_eq!(get_exit_code(&TerminationCause::KillRequested.to_termination(0)), 1);
    assert_eq!(get_exit_code(&TerminationCause::SparkContextStopped.to_termination(0)), 0);
}
