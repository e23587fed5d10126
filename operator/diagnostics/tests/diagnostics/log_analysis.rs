use spark_standalone_diagnostics::{ContainerExit, LoggedError, Misconfiguration, PodRole};

use crate::fixtures::{build_driver_exit, build_exit, get_stored_hint};

const SHUTDOWN: &str = "Invoking stop() from shutdown hook";
const EXECUTOR_FRAME: &str = "\tat org.apache.spark.executor.CoarseGrainedExecutorBackend$.run(X.scala:1)\n";
const CONNECTION_ERROR: &str = "Caused by: java.io.IOException: Failed to connect to /10.0.0.1:4000\n";

fn describe_error(log: &str) -> String {
    LoggedError::find(log).map(|error| error.to_string()).unwrap_or_default()
}

/// The logs are those of the drivers in the end-to-end suite `diagnoses`, on Spark 4.3.0 and Java 21.
#[test]
fn real_driver_logs_give_the_error_and_the_hint() {
    for (log, expected_cause, expected_hint) in [
        (
            include_str!("logs/executor-heap.txt"),
            "a task failed on executor 0: java.lang.OutOfMemoryError: Java heap space",
            "raise the executors' heap",
        ),
        (
            include_str!("logs/python-worker-killed.txt"),
            "a task failed on executor 0: Python worker exited unexpectedly, most often killed for lack of memory",
            "raise executor.memoryOverhead",
        ),
        (
            include_str!("logs/executor-python-not-executable.txt"),
            "a task failed on executor 0: java.io.IOException: Cannot run program \"/jobs/steps.py\": \
             Exec failed, error: 13 (Permission denied)",
            "name a program that exists in the pod and is executable",
        ),
        (
            include_str!("logs/driver-python-missing.txt"),
            "java.io.IOException: Cannot run program \"./environment/bin/python\": \
             Exec failed, error: 2 (No such file or directory)",
            "archives are not unpacked in the driver's working directory",
        ),
    ] {
        assert_eq!(describe_error(log), expected_cause);
        let hint = get_stored_hint(&build_driver_exit(1, log), true);
        assert!(hint.starts_with(expected_hint), "{hint}");
    }
}

#[test]
fn driver_error_after_a_handled_task_failure_is_not_attributed_to_the_executor() {
    let (log, _) = include_str!("logs/executor-heap.txt").split_once(SHUTDOWN).unwrap();
    let driver_error = "java.lang.OutOfMemoryError: Java heap space";
    assert_eq!(describe_error(&format!("{log}\nException in thread \"main\" {driver_error}\n")), driver_error);
}

#[test]
fn error_is_found_before_the_shutdown() {
    let shutdown = "27/01/02 10:00:00 INFO ShutdownHookManager: Shutdown hook called\n";
    let python = "Traceback (most recent call last):\n  File \"a.py\", line 1\nValueError: no input\n";
    let java = "Exception in thread \"main\" java.io.IOException: a\n\tat A.b(A.java:1)\n";
    let nested = format!("{java}Caused by: java.net.UnknownHostException: b\n\t... 3 more\n");
    assert_eq!(describe_error(&format!("{python}{shutdown}")), "ValueError: no input (a.py, line 1)");
    assert_eq!(describe_error(&format!("{java}{shutdown}")), "java.io.IOException: a");
    assert_eq!(describe_error(&format!("{nested}{shutdown}")), "java.net.UnknownHostException: b");
    assert_eq!(describe_error(&format!("no such file\n{shutdown}")), "no such file");
    assert_eq!(describe_error(shutdown), "");
}

#[test]
fn library_frames_and_routine_lines_are_skipped() {
    let frames = "  File \"/a/job.py\", line 7, in f\n    g()\n  File \"/s/pyspark/x.py\", line 9, in g\n    h()\n";
    let stopping = format!("27/01/02 10:00:00 INFO SparkContext: {SHUTDOWN}\njava.lang.InterruptedException\n");
    for (log, expected) in [
        (format!("{frames}__main__.NoRows: 3\n{stopping}"), "__main__.NoRows: 3 (job.py, line 7)"),
        (format!("{frames}Py4JJavaError: in o1.load.\n: java.sql.SQLException: a\n"), "java.sql.SQLException: a"),
        ("27/01/02 10:00:00 WARN NativeCodeLoader: Unable to load\nWARNING: Using incubator\n".to_owned(), ""),
        (
            "Error occurred during initialization of VM\nCould not find agent library x\n".to_owned(),
            "Could not find agent library x",
        ),
        (
            "IOException: Failed to connect to db\nCaused by: ConnectException: Connection refused".to_owned(),
            "IOException: Failed to connect to db; caused by ConnectException: Connection refused",
        ),
    ] {
        assert_eq!(describe_error(&log), expected);
    }
}

#[test]
fn credentials_are_redacted() {
    let line = "SQLException: no driver for jdbc:x://me:pw@db/a?password=pw or jdbc:y:db;user=me;Password=pw";
    assert_eq!(describe_error(line), "SQLException: no driver for jdbc:x://db/a or jdbc:y:db;user=me;Password=***");
    let long_url = format!("https://me:{}@host/a", "Hunter2".repeat(100));
    for text in ["passwd=Hunter2", "credential=Hunter2", "password: Hunter2", r#"{"password": "Hunter2"}"#, &long_url] {
        let traceback = format!("  File \"a.py\", line 1\nValueError: {text}\n");
        let chain = format!("IOException: {text}\nCaused by: EOFException\n");
        for log in [&traceback, &chain, text] {
            assert!(!describe_error(log).contains("Hunter2"), "{}", describe_error(log));
        }
    }
}

#[test]
fn executor_failure_before_registration_is_a_misconfiguration() {
    let describe = |error: &str| Misconfiguration::find(&format!("{EXECUTOR_FRAME}{error}")).unwrap().to_string();
    assert_eq!(
        describe("Caused by: java.lang.RuntimeException: java.io.InvalidClassException: A; incompatible\n"),
        "its image has another Spark version than the driver (java.io.InvalidClassException: A; incompatible)"
    );
    assert_eq!(
        describe(CONNECTION_ERROR),
        "it cannot reach the driver (java.io.IOException: Failed to connect to /10.0.0.1:4000)"
    );
    let log = format!("{EXECUTOR_FRAME}{CONNECTION_ERROR}");
    assert!(build_exit(1, &log, PodRole::Executor).is_misconfigured());
    assert!(!build_exit(1, &log, PodRole::Driver).is_misconfigured());
}

#[test]
fn spark_4_executor_options_on_java_11_are_a_misconfiguration() {
    let error = "java.lang.module.FindException: Module jdk.incubator.vector not found";
    let log = format!("Error occurred during initialization of boot layer\n{error}\n");
    let expected = format!("its image has an older Java than the driver's Spark version requires ({error})");
    assert_eq!(Misconfiguration::find(&log).unwrap().to_string(), expected);
    assert!(build_exit(1, &log, PodRole::Executor).is_misconfigured());
}

#[test]
fn failed_fetch_from_another_executor_is_not_a_misconfiguration() {
    let log = format!("Successfully registered with driver\n{EXECUTOR_FRAME}{CONNECTION_ERROR}");
    assert_eq!(Misconfiguration::find(&log), None);
    assert_eq!(Misconfiguration::find(CONNECTION_ERROR), None);
}

#[test]
fn log_of_a_fenced_driver_does_not_replace_its_termination_message() {
    let describe = |code| {
        let exit = ContainerExit::from_status(code, false, "watchdog: superseded");
        exit.with_log("ValueError: a", PodRole::Driver).to_string()
    };
    assert_eq!(describe(75), "exited with code 75: watchdog: superseded");
    assert_eq!(describe(1), "exited with code 1: ValueError: a");
}
