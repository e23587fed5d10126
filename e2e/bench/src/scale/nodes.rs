//! Plays kube-scheduler and the kubelets. No container runs; a label says what a driver's would do.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use k8s_openapi::ByteString;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{Semaphore, watch};

use super::api::{Api, Change, Metadata, PODS, SECRETS};
use super::driver::Driver;
use super::operator::{HTTP_PORT, http};

/// With the value [`EXITS`] or [`REGISTERS`]. A driver without it just keeps running.
pub const PLAYS: &str = "plays";
pub const EXITS: &str = "exits";
pub const REGISTERS: &str = "registers";

const CALLS_AT_ONCE: usize = 32;
/// As in a real pod's launcher.
const GATE_PAUSE: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub struct Nodes {
    api: Api,
    calls: Arc<Semaphore>,
    /// Each pod has a loopback address of its own, since the Master limits the connections of one.
    last_address: Arc<AtomicU32>,
    /// How often a leader has dialled a driver.
    dials: watch::Sender<usize>,
}

impl Nodes {
    pub fn new(api: Api) -> Self {
        let last_address = Arc::new(Ipv4Addr::new(127, 1, 0, 1).to_bits().into());
        Self { api, calls: Arc::new(Semaphore::new(CALLS_AT_ONCE)), last_address, dials: <_>::default() }
    }

    pub fn see(&self, Change { type_, object }: &Change) {
        let (nodes, pod) = (self.clone(), object.metadata.clone());
        if type_ == "ADDED" && pod.annotations.contains_key("sparkstandalone.io/node") {
            tokio::spawn(async move { nodes.run(pod).await });
        } else if pod.deletion_grace_period_seconds.is_some_and(|seconds| seconds > 0) {
            tokio::spawn(async move { nodes.call("DELETE", &pod, "", json!({"gracePeriodSeconds": 0})).await });
        } else if object.spec.active_deadline_seconds.is_some() && object.status.state == "Running" {
            tokio::spawn(async move { nodes.end(&pod.name, 143).await });
        }
    }

    /// Waits until leaders have dialled drivers this often in all.
    pub async fn await_dials(&self, count: usize) {
        let mut dials = self.dials.subscribe();
        let is_reached = tokio::time::timeout(e2e::wait::PATIENCE, dials.wait_for(|it| *it >= count)).await.is_ok();
        assert!(is_reached, "only {} of {count} dials were made", *self.dials.borrow());
    }

    async fn run(&self, pod: Metadata) -> Option<()> {
        let address = Ipv4Addr::from_bits(self.last_address.fetch_add(1, Ordering::Relaxed));
        let (role, node) = (&pod.labels["spark-role"], &pod.annotations["sparkstandalone.io/node"]);
        self.call("POST", &pod, "/binding", binding(&pod.name, node)).await?;
        if role == "driver" {
            pass_gate(&pod, address).await?;
        }
        self.call("PATCH", &pod, "/status", running(&format!("spark-kubernetes-{role}"), address)).await?;
        match pod.labels.get(PLAYS).map(String::as_str) {
            Some(EXITS) => self.end(&pod.name, 0).await,
            Some(REGISTERS) => self.keep(Driver::register(address, Some(self.secret(&pod).await)).await).await,
            _ => {}
        }
        Some(())
    }

    pub async fn keep(&self, driver: Driver) {
        driver.stay(&self.dials).await;
    }

    /// Makes a driver's container exit.
    pub async fn end(&self, pod: &str, code: i32) {
        let now = jiff::Timestamp::now().strftime("%FT%TZ").to_string();
        let state = json!({"terminated": {"exitCode": code, "startedAt": now, "finishedAt": now}});
        let phase = if code == 0 { "Succeeded" } else { "Failed" };
        let status = json!({"phase": phase, "containerStatuses": [container("spark-kubernetes-driver", state)]});
        let pod = Metadata { name: pod.to_owned(), ..Metadata::default() };
        self.call("PATCH", &pod, "/status", json!({"status": status})).await;
    }

    /// The attempt's `spark.authenticate` secret.
    async fn secret(&self, pod: &Metadata) -> String {
        let _turn = self.calls.acquire().await;
        let [job, uid, serial] =
            ["application", "job-uid", "attempt"].map(|key| &pod.labels[&format!("sparkstandalone.io/{key}")]);
        let secret = self.api.get(&format!("{SECRETS}/{job}-{uid:.8}")).await;
        let key = ByteString::deserialize(&secret["data"][format!("auth-{serial}")]).expect("the attempt's key");
        String::from_utf8(key.0).expect("text")
    }

    /// `None` if the pod is gone or going.
    async fn call(&self, method: &str, pod: &Metadata, part: &str, body: Value) -> Option<()> {
        let _turn = self.calls.acquire().await;
        match self.api.try_call(method, &format!("{PODS}/{}{part}", pod.name), body).await {
            Err(kube::Error::Api(status)) if [404, 409].contains(&status.code) => None,
            result => result.map(|_| Some(())).expect("a write to a pod"),
        }
    }
}

/// Asks the Master until it lets the driver start, or forbids it.
async fn pass_gate(pod: &Metadata, address: Ipv4Addr) -> Option<()> {
    let (job, serial) = (&pod.labels["sparkstandalone.io/job-uid"], &pod.labels["sparkstandalone.io/attempt"]);
    let request = format!("GET /v1/attempts/default/{job}/{serial}/{}", pod.uid);
    loop {
        match http(address, HTTP_PORT, &request, "").await.as_deref() {
            Ok("run") => return Some(()),
            Ok("stop") => return None,
            _ => tokio::time::sleep(GATE_PAUSE).await,
        }
    }
}

pub fn binding(pod: &str, node: &str) -> Value {
    json!({"metadata": {"name": pod}, "target": {"kind": "Node", "name": node}})
}

/// The patch with which a kubelet says that a pod runs.
pub fn running(container_name: &str, address: Ipv4Addr) -> Value {
    let now = jiff::Timestamp::now().strftime("%FT%TZ").to_string();
    let conditions = ["PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled"]
        .map(|type_| json!({"type": type_, "status": "True", "lastTransitionTime": now}));
    json!({"status": {
        "phase": "Running",
        "conditions": conditions,
        "podIP": address,
        "podIPs": [{"ip": address}],
        "startTime": now,
        "containerStatuses": [container(container_name, json!({"running": {"startedAt": now}}))],
    }})
}

fn container(name: &str, state: Value) -> Value {
    let (digest, is_running) = ("0".repeat(64), state["running"].is_object());
    json!({
        "name": name, "state": state, "ready": is_running, "started": is_running, "restartCount": 0,
        "image": "spark", "imageID": format!("sha256:{digest}"), "containerID": format!("containerd://{digest}"),
    })
}
