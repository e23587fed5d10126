//! The programs in `e2e/jobs`: building the jar, and the results they should print.

use std::process::Command;
use std::sync::OnceLock;

use crate::command::{kubectl, kubectl_command, must, run, run_with_input};
use crate::{Fields, Job, Manifest, json, operator, project_file, wait};

/// What follows `RESULT` after a shuffle of this many numbers: their sums by remainder of seven.
pub fn shuffle_result(count: u64) -> String {
    let sums = (0..7).map(|key| format!("{key}={}", (key..count).step_by(7).sum::<u64>()));
    sums.collect::<Vec<_>>().join(",")
}

/// A job that runs `OpenThreads.java`, whose main method ends by `throw` or `return`. Needs `Namespace::add_jar`.
pub fn build_open_threads_job(name: &str, main_exit: &str) -> Manifest {
    Manifest::jar(name, &[main_exit]).with(json!({"mainClass": "OpenThreads"}))
}

/// Lets the main method of `OpenThreads.java` throw, and expects the job to fail with that and release its executor.
pub fn assert_fails_with_exception(job: &Job) {
    job.at_gate("main").open("main");
    let status = job.fails("DriverFailed");
    assert!(status.text("message").contains("IllegalStateException: the input is missing"), "{status:#}");
    wait::until("the executor to be deleted", || job.running_executors().is_empty());
}

/// A ConfigMap patch that adds `shuffle.jar`, compiled against the jars of the Workers' own image.
pub(crate) fn jar_patch() -> &'static str {
    static PATCH: OnceLock<String> = OnceLock::new();
    PATCH.get_or_init(|| {
        let folder = tempfile::tempdir().expect("a temporary folder");
        let tool = |program| {
            let mut command = Command::new(program);
            command.current_dir(folder.path());
            command
        };
        let pack = "cd /opt/spark/jars && tar -ch spark-core_* spark-common-utils* spark-tags_* scala-library-*";
        let exec = ["-n", operator::NAMESPACE, "exec", "daemonset/spark-worker", "--", "sh", "-c", pack];
        let jars = must(run_with_input(&mut kubectl_command(&exec), &[]));
        must(run_with_input(tool("tar").args(["-xf", "-"]), &jars));

        let sources = ["Shuffle", "Report", "ForeignBuild", "OpenThreads"]
            .map(|name| project_file(&format!("e2e/jobs/{name}.java")));
        let options = ["--release", "11", "-proc:none", "-cp", "*", "-d", "classes"];
        must(run(tool("javac").args(options).args(sources), ""));
        must(run(tool("jar").args(["--create", "--file", "shuffle.jar", "-C", "classes", "."]), ""));

        let jar = format!("--from-file={}", folder.path().join("shuffle.jar").display());
        let data = kubectl(&["create", "configmap", "jobs", &jar, "--dry-run=client", "-o", "jsonpath={.binaryData}"]);
        format!(r#"{{"binaryData": {data}}}"#)
    })
}

#[test]
fn shuffle_result_sums_by_remainder() {
    assert_eq!(shuffle_result(10), "0=7,1=9,2=11,3=3,4=4,5=5,6=6");
}
