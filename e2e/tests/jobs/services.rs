//! The files of `deploy/examples/services` do what they say.

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use e2e::command::{kubectl, must, run, try_kubectl};
use e2e::{Fields, Job, Namespace, Undo, Value, json, wait};
use tempfile::TempDir;

use crate::support::{apply_all_but_job, quick};

fn start(namespace: &Namespace, example: &str) -> Job {
    let manifest = apply_all_but_job(namespace, &format!("deploy/examples/services/{example}.yaml"));
    namespace.submit(quick(manifest.expect("a job")))
}

fn wait_ready(job: &Job) {
    job.wait("a Ready driver", |_| job.pods("driver").iter().any(|pod| pod.is_ready()));
}

#[test]
#[ignore = "needs a cluster"]
fn a_stream_resumes_from_its_checkpoint_and_the_history_server_has_both_attempts() {
    let volume = Volume::new();
    let namespace = Namespace::new("streaming");
    volume.reserve_for(&namespace);
    apply_all_but_job(&namespace, "deploy/examples/services/volume.yaml");
    let output = volume.folder.path().join("streaming/numbers");
    let job = start(&namespace, "streaming");

    let before = job.wait("the first numbers", |_| !committed(&output).is_empty());
    let first = job.driver();
    let query = first.printed("Query");
    assert_eq!(query.len(), 1);
    first.delete();
    first.wait_stopped();
    let count = committed(&output).len();
    let after = job.wait("more numbers", |status| status.number("attempts") == 2 && committed(&output).len() > count);
    let second = job.driver();
    assert_eq!(second.printed("Query"), query);
    let numbers = committed(&output);
    assert_eq!(numbers, (0..).take(numbers.len()).collect::<Vec<i64>>(), "none is lost or repeated");
    job.kill();
    second.wait_stopped();

    wait_ready(&start(&namespace, "history"));
    let attempts = BTreeSet::from([&before, &after].map(|status| status.text("sparkApplicationId")));
    assert_eq!(attempts.len(), 2);
    let history = |path: &str| {
        let url = format!("/api/v1/namespaces/{}/services/history:18080/proxy/api/v1/{path}", namespace.name);
        let reply = try_kubectl(&["get", "--raw", &url]).unwrap_or_default();
        serde_json::from_str::<Vec<Value>>(&reply).unwrap_or_default()
    };
    wait::until("both attempts in the history", || {
        history("applications").iter().map(|application| application.text("id")).collect::<BTreeSet<_>>() == attempts
    });
    let jobs = format!("applications/{}/jobs?status=succeeded", before.text("sparkApplicationId"));
    wait::until("the first attempt's batches in the history", || !history(&jobs).is_empty());
}

/// The numbers in the files that the sink has committed, in order.
fn committed(output: &Path) -> Vec<i64> {
    let records = |file: &Path| -> Vec<Value> {
        fs::read_to_string(file)
            .unwrap_or_default()
            .lines()
            .filter_map(|line| serde_json::from_str(line).ok())
            .collect()
    };
    let logs = fs::read_dir(output.join("_spark_metadata")).into_iter().flatten().flatten();
    let logs = logs.filter(|log| !log.file_name().to_string_lossy().starts_with('.'));
    let entries = logs.flat_map(|log| records(&log.path()));
    let files: BTreeSet<_> =
        entries.filter_map(|entry| Some(entry.text("path").rsplit_once('/')?.1.to_owned())).collect();
    let rows = files.iter().flat_map(|file| records(&output.join(file)));
    let mut numbers: Vec<_> = rows.map(|row| row.number("value")).collect();
    numbers.sort();
    numbers
}

/// A PersistentVolume in the folder that the local cluster's nodes share, as nothing there provisions one.
struct Volume {
    name: String,
    _removal: Undo,
    folder: TempDir,
}

impl Volume {
    fn new() -> Self {
        let script = std::env::var_os("E2E_CLUSTER").expect("E2E_CLUSTER: this test needs the local cluster");
        let shared = must(run(Command::new(script).arg("shared-dir"), ""));
        let folder = tempfile::Builder::new().prefix("e2e-").tempdir_in(shared.trim()).expect("a shared folder");
        fs::set_permissions(folder.path(), Permissions::from_mode(0o777)).expect("a folder that pods can write");
        let name = folder.path().file_name().expect("a named folder").to_string_lossy().into_owned();
        let doomed = name.to_lowercase();
        let remove = move || drop(kubectl(&["delete", "pv", &doomed, "--wait=false", "--ignore-not-found"]));
        Self { name, _removal: Undo::new(remove), folder }
    }

    fn reserve_for(&self, namespace: &Namespace) {
        namespace.apply(&json!({
            "apiVersion": "v1",
            "kind": "PersistentVolume",
            "metadata": {"name": self.name.to_lowercase()},
            "spec": {
                "capacity": {"storage": "1Gi"},
                "accessModes": ["ReadWriteMany"],
                "hostPath": {"path": format!("/mnt/shared/{}", self.name)},
                "claimRef": {"namespace": namespace.name, "name": "spark-data"},
            },
        }));
    }
}

#[test]
#[ignore = "needs a cluster"]
fn the_connect_server_answers_through_its_service_and_releases_idle_executors() {
    let namespace = Namespace::new("connect");
    let job = start(&namespace, "connect");
    wait_ready(&job);
    assert!(job.pods("executor").iter().all(e2e::Pod::stands_by), "it has no executor until it has work");

    let beeline = [
        "env",
        "SPARK_CONNECT_BEELINE=1",
        "JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1 -Duser.home=/tmp",
        "/opt/spark/bin/beeline",
        "--outputformat=csv2",
        "-u",
        "jdbc:sc://connect:15002",
        "-e",
        "select concat('SUM ', sum(id)) as total from range(0, 1000, 1, 2)",
    ];
    let client = namespace.start_pod("client", &beeline, json!({}));
    client.wait_stopped();
    assert_eq!(client.printed("SUM"), ["499500"], "{}", client.log());
    // Two partitions make a shuffle, whose files must not keep the executors.
    assert!(!job.running_executors().is_empty());
    job.executors(0);
}
