//! Reads what a pod's status does not show: its log and its Events.

use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::{Event, Pod};
use kube::Api;
use kube::api::{ListParams, LogParams};
use spark_standalone_api::names;
use spark_standalone_controller::Role;

use super::pods::PodRef;
use crate::client::{LeaderClient, RequestPriority};

/// Spark logs a few dozen lines of shutdown after an error, and a stack trace takes about a hundred more.
const LOG_TAIL_LINES: i64 = 400;
const MAX_LOG_BYTES: i64 = 1 << 20;
/// The job's outcome waits for the log, so this bounds the delay that an unreachable kubelet causes.
const DRIVER_LOG_TIMEOUT: Duration = Duration::from_secs(5);
/// A driver waits 5 s for the reason of an executor's loss.
const EXECUTOR_LOG_TIMEOUT: Duration = Duration::from_secs(2);
/// Each list of Events makes etcd read all Events of the namespace, which can delay the Lease's renewal. So each list
/// is followed by a delay of this multiple of its latency.
const EVENT_LIST_DELAY_FACTOR: u32 = 10;

pub struct PodInspector {
    client: LeaderClient,
}

impl PodInspector {
    pub fn new(client: LeaderClient) -> Self {
        Self { client }
    }

    pub async fn fetch_log(&self, pod: &PodRef, role: Role) -> Option<String> {
        let (container, priority, timeout) = match role {
            Role::Driver(_) => (names::DRIVER_CONTAINER, RequestPriority::High, DRIVER_LOG_TIMEOUT),
            Role::Executor(_) => (names::EXECUTOR_CONTAINER, RequestPriority::Low, EXECUTOR_LOG_TIMEOUT),
        };
        let params = LogParams {
            container: Some(container.to_owned()),
            tail_lines: Some(LOG_TAIL_LINES),
            limit_bytes: Some(MAX_LOG_BYTES),
            ..LogParams::default()
        };
        let api = Api::<Pod>::namespaced(self.client.kube(), &pod.namespace);
        tokio::time::timeout(timeout, self.client.call(priority, || api.logs(&pod.name, &params))).await.ok()?.ok()
    }

    /// Returns the pod's latest Warning Event, and the delay that must precede the next call. A volume that cannot be
    /// mounted, such as a missing Secret, is reported only in an Event.
    pub async fn fetch_latest_warning(&self, pod: &PodRef) -> (Option<String>, Duration) {
        let api = Api::<Event>::namespaced(self.client.kube(), &pod.namespace);
        let params = ListParams::default().fields(&format!("involvedObject.uid={},type=Warning", pod.uid));
        let mut sent_at = Instant::now();
        let list_events = || {
            // Excludes the wait for a permit, which puts no load on etcd.
            sent_at = Instant::now();
            api.list(&params)
        };
        let events = self.client.call_once(RequestPriority::Low, list_events).await;
        let delay = sent_at.elapsed() * EVENT_LIST_DELAY_FACTOR;
        (events.ok().and_then(|events| format_latest_warning(events.items)), delay)
    }

    /// False if the request fails. It lists across all namespaces, because the operator's Role in a namespace is
    /// deleted with that namespace.
    pub async fn is_missing(&self, pod: &PodRef) -> bool {
        let api = Api::<Pod>::all(self.client.kube());
        let params =
            ListParams::default().fields(&format!("metadata.namespace={},metadata.name={}", pod.namespace, pod.name));
        let pods = self.client.call_once(RequestPriority::Low, || api.list(&params)).await;
        pods.is_ok_and(|pods| pods.iter().all(|listed| listed.metadata.uid.as_ref() != Some(&pod.uid)))
    }
}

fn format_latest_warning(events: Vec<Event>) -> Option<String> {
    // An unbound pod has the same reason in its PodScheduled condition, and for a bound pod it is stale.
    let events = events.into_iter().filter(|event| event.reason.as_deref() != Some("FailedScheduling"));
    let event = events.max_by_key(|event| event.last_timestamp.clone())?;
    Some(format!("{}: {:.500}", event.reason?, event.message?))
}
