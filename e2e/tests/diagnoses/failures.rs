//! Real Spark jobs that fail. The tests of `operator/diagnostics` read driver logs of these programs.

use e2e::{Fields, Manifest, Namespace, Value, json, project_file, spark_image};

use crate::shell::{Shell, has};

/// Submits a file of the directory `programs`. The first task failure ends the job.
fn submit_program(namespace: &Namespace, name: &str, file: &str, properties: Value) -> e2e::Job {
    let source = std::fs::read_to_string(project_file("e2e/tests/diagnoses/programs").join(file)).unwrap();
    namespace
        .apply(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {file: source}}));
    let spec =
        json!({"mainApplicationFile": format!("local:///app/{file}"), "sparkConf": {"spark.task.maxFailures": 1}});
    let manifest = Manifest::steps(name, &[]).mounting("app", json!({"configMap": {"name": name}}));
    namespace.submit(manifest.with(spec).with(json!({"sparkConf": properties})))
}

#[track_caller]
fn assert_diagnosis(job: &e2e::Job, expected_cause: &[&str], expected_step: &str) {
    let status = job.fails("DriverFailed");
    let (cause, step) = status.text("message").split_once(". Next: ").expect("a next step");
    has(cause, expected_cause);
    has(step, &[expected_step]);
}

#[test]
#[ignore = "needs a cluster"]
fn executor_memory_failures_are_attributed_to_the_executor() {
    let namespace = Namespace::new("executor-memory");
    let heap_job = submit_program(&namespace, "heap", "executor_heap.py", json!({}));
    let worker_job = submit_program(&namespace, "worker", "worker_memory.py", json!({}));
    // With cgroup v1 the kernel kills only the Python worker, and with v2 the whole container.
    assert_diagnosis(&worker_job, &["a task failed on executor 0", "killed", "memory"], "executor.memoryOverhead");
    assert_diagnosis(&heap_job, &["a task failed on executor 0", "OutOfMemoryError"], "executor.memory (");
}

#[test]
#[ignore = "needs a cluster"]
fn errors_keep_their_subject_and_lose_their_credentials() {
    let namespace = Namespace::new("driver-errors");
    let interpreter = json!({"spark.pyspark.python": "./environment/bin/python"});
    let interpreter_job = submit_program(&namespace, "interpreter", "credentials.py", interpreter);
    let credentials_job = submit_program(&namespace, "credentials", "credentials.py", json!({}));
    let not_executable = json!({"spark.pyspark.python": "/jobs/steps.py", "spark.pyspark.driver.python": "python3"});
    let task_job = submit_program(&namespace, "not-executable", "worker_memory.py", not_executable);
    let expected_task_cause = ["a task failed on executor 0", "Cannot run program \"/jobs/steps.py\""];
    assert_diagnosis(&task_job, &expected_task_cause, "is executable");
    let expected_cause = "Cannot run program \"./environment/bin/python\"";
    assert_diagnosis(&interpreter_job, &[expected_cause], "spark.pyspark.driver.python");
    assert_diagnosis(&credentials_job, &["ValueError: https://db/a passwd=***", "refused"], "kubectl spark logs");
    e2e::wait::until("the Event of the failure", || namespace.kubectl(&["get", "events"]).contains("ValueError"));
    let objects = namespace.kubectl(&["get", "ssapp,ssdriver,events", "-o", "json"]);
    assert!(!objects.contains("Hunter2"), "{objects}");
}

#[test]
#[ignore = "needs a cluster"]
fn failed_init_container_is_named_and_its_log_is_shown() {
    const ERROR: &str = "Operation not permitted";
    let shell = Shell::new("init-container");
    let container = json!({"name": "own", "image": spark_image(), "command": ["chown", "185:185", "/etc"]});
    let job = shell.namespace.submit(Manifest::idle("job").with(json!({"driver": {"initContainers": [container]}})));
    assert_diagnosis(&job, &["init container own failed", ERROR], "fsGroup");
    has(&shell.ok("kubectl spark logs job"), &[ERROR]);
    // `rerun` follows a job with the same code as `submit`, which has no flag for an init container.
    has(&shell.start("kubectl spark rerun job").exits(1).out(), &[ERROR]);
}
