//! An empty API server with the chart installed and simulated Workers, and the jobs that run there.

use std::net::Ipv4Addr;
use std::process::Command;
use std::time::Duration;

use e2e::command::{must, run};
use serde_json::{Value, json};

use super::api::{APPLICATIONS, Api, EVENTS, Metadata, NODES, for_each};
use super::journal::Journal;
use super::nodes::{Nodes, PLAYS, REGISTERS, running};
use super::operator::Deployment;
use crate::spark::Process;

/// How many manifests are being created at any moment.
const SUBMITTERS: usize = 16;
const WORKER_PODS: &str = "/api/v1/namespaces/spark-system/pods";
/// The API server delays each create by 2 s for this long after its CRD was installed.
const NEW_CRD: Duration = Duration::from_secs(5);

/// Wipes the API server first. No operator runs yet.
pub async fn install(workers: usize) -> Api {
    crate::cluster::control(&["wipe"]);
    let mut helm = Command::new("helm");
    helm.args(["install", "spark-standalone-operator"]).arg(e2e::project_file("charts/spark-standalone-operator"));
    // Or else a job from one of Spark's own clients would take the whole pool.
    helm.args(["--namespace=spark-system", "--create-namespace", "--set=scheduling.defaultCores=2"]);
    must(run(&mut helm, ""));
    let (api, crds_are_old) = (Api::connect().await, tokio::time::sleep(NEW_CRD));
    for namespace in ["default", "spark-system"] {
        let account = json!({"metadata": {"name": "default"}});
        api.call("POST", &format!("/api/v1/namespaces/{namespace}/serviceaccounts"), account).await;
    }
    add_workers(&api, 0..workers).await;
    crds_are_old.await;
    api
}

/// Each is a node of 96 cores with a Ready pod of the chart's DaemonSet.
pub async fn add_workers(api: &Api, numbers: std::ops::Range<usize>) {
    let daemon_set = api.get("/apis/apps/v1/namespaces/spark-system/daemonsets/spark-worker").await;
    for_each(numbers, SUBMITTERS, async |number| {
        let name = format!("node-{number:04}");
        let labels =
            json!({"kubernetes.io/hostname": name, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"});
        let status = json!({
            "capacity": {"cpu": "96", "memory": "384Gi", "pods": "110"},
            "conditions": [{"type": "Ready", "status": "True"}],
        });
        api.call("POST", NODES, json!({"metadata": {"name": name, "labels": labels}, "status": status})).await;
        // A new node is tainted as not ready until a controller has looked at it.
        api.call("PATCH", &format!("{NODES}/{name}"), json!({"spec": {"taints": null}})).await;
        let mut pod = daemon_set["spec"]["template"].clone();
        (pod["metadata"]["name"], pod["spec"]["nodeName"]) = (json!(name), json!(name));
        api.call("POST", WORKER_PODS, pod).await;
        let address = Ipv4Addr::from_bits(Ipv4Addr::new(127, 200, 0, 1).to_bits() + number as u32);
        api.call("PATCH", &format!("{WORKER_PODS}/{name}/status"), running("worker", address)).await;
    })
    .await;
}

pub async fn add_events(api: &Api, count: usize) {
    for_each(0..count, SUBMITTERS, async |number| {
        let name = format!("earlier-{number}");
        let event = json!({
            "metadata": {"name": name}, "eventTime": format!("{:.6}", jiff::Timestamp::now()),
            "reportingController": "kubelet", "reportingInstance": "node-0000",
            "type": "Normal", "action": "Start", "reason": "Started", "note": "Started the container",
            "regarding": {"kind": "Pod", "namespace": "default", "name": name},
        });
        api.call("POST", EVENTS, event).await;
    })
    .await;
}

/// An installation whose operator is ALIVE and whose pods run.
pub struct Pool {
    pub api: Api,
    pub nodes: Nodes,
    pub journal: Journal,
    pub deployment: Deployment,
    pub operator: Process,
}

impl Pool {
    pub async fn start(workers: usize, keeps_versions: bool) -> Self {
        let api = install(workers).await;
        let (nodes, deployment) = (Nodes::new(api.clone()), Deployment::read());
        let journal = Journal::start(&api, Some(nodes.clone()), keeps_versions).await;
        Self { api, nodes, journal, operator: deployment.start().await, deployment }
    }

    pub async fn submit(&self, name: &str, spec: &Value) -> Metadata {
        submit(&self.api, name, spec).await
    }

    pub async fn submit_many(&self, count: usize, spec: &Value) {
        for_each(0..count, SUBMITTERS, async |number| drop(self.submit(&format!("job-{number}"), spec).await)).await;
    }

    /// Starts jobs whose drivers register, and waits for all their executors.
    pub async fn fill(&self, jobs: usize, executors_each: usize) {
        let stage = "executor-pod Running";
        let running = self.journal.count(stage);
        self.submit_many(jobs, &spec(REGISTERS, executors_each)).await;
        self.journal.all_reach(stage, running + jobs * executors_each).await;
        self.settle().await;
    }

    /// Waits until the operator has stopped working.
    pub async fn settle(&self) {
        loop {
            let before = self.operator.cpu_seconds();
            tokio::time::sleep(Duration::from_millis(1500)).await;
            if self.operator.cpu_seconds() - before < 0.035 {
                return;
            }
        }
    }
}

pub async fn submit(api: &Api, name: &str, spec: &Value) -> Metadata {
    api.write("POST", APPLICATIONS, manifest("SparkApplication", name, spec)).await
}

pub fn manifest(kind: &str, name: &str, spec: &Value) -> Value {
    json!({"apiVersion": "sparkstandalone.io/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

/// A job whose simulated driver `plays` this part.
pub fn spec(plays: &str, executors: usize) -> Value {
    json!({
        "mainApplicationFile": "local:///opt/spark/examples/src/main/python/pi.py",
        "arguments": ["10"],
        "driver": {"cores": 1, "memory": "1g", "labels": {PLAYS: plays}},
        // The sizes of the recorded registration, so that the executor which stands by is used.
        "executor": {"cores": 1, "memory": "1g", "memoryOverhead": "200m", "instances": executors},
        "sparkConf": {"spark.executor.pyspark.memory": "2g"},
    })
}
