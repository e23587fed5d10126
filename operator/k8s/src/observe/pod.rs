//! The fields of a pod that the leader uses: its resource usage, a Worker's limits, and the state of a job's pod.

use std::sync::Arc;

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use spark_standalone_api::stored::{DecodeError, PodMetadata};
use spark_standalone_api::{Resources, names, quantity, size};
use spark_standalone_controller::{PodKey, PodView, Role};
use spark_standalone_job_config::pods::WorkerServer;
use spark_standalone_job_config::scheduling::{MEBIBYTE, clamp_amount, compute_pod_requests, read_bound_topology};
use spark_standalone_scheduler::{JobId, NodeName, PodTopology};
use tracing::warn;

use super::phase::{find_condition, has_exceeded_own_resources, read_disruption, read_phase};

/// The native sidecar of a Worker pod.
const WORKER_CONTAINER: &str = "worker";

#[derive(Debug)]
pub struct PodInfo {
    /// `None` for a finished pod and for a placeholder.
    pub usage: Option<PodUsage>,
    /// Present if the pod's labels assign it to a job.
    pub job_pod: Option<(PodKey, PodView)>,
    /// The job that the pod's labels name, if this release cannot decode the pod's format or annotations.
    pub undecodable_job: Option<(JobId, DecodeError)>,
}

/// What an unfinished pod takes from its node and its namespace.
#[derive(Clone, Debug, PartialEq)]
pub struct PodUsage {
    pub(super) namespace: Arc<str>,
    pub(super) node: Option<NodeName>,
    pub(super) size: Resources,
    /// `None` for the pods of the operator's namespace, which never count as preemptible.
    pub(super) priority: Option<i32>,
    pub(super) topology: Arc<PodTopology>,
    /// Present for a ready Worker.
    pub(super) worker_limits: Option<WorkerLimits>,
    /// Present for a Worker that serves the launcher and the CDS archives.
    pub(super) worker_server: Option<Arc<WorkerServer>>,
}

/// A Worker's annotations. `None` means the node's allocatable amount.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WorkerLimits {
    pub cores: Option<i64>,
    pub memory_mb: Option<i64>,
}

impl PodInfo {
    pub fn new(pod: &Pod, operator_namespace: &str) -> Self {
        let namespace: Arc<str> = pod.namespace().unwrap_or_default().into();
        let is_system_pod = *namespace == *operator_namespace;
        let size = compute_pod_requests(pod);
        // A placeholder's resources are available, because any job's pod preempts it.
        let is_placeholder = is_system_pod && pod.labels().contains_key(names::PLACEHOLDER_LABEL);
        let usage = (!is_placeholder && !is_finished(pod)).then(|| PodUsage {
            namespace: namespace.clone(),
            node: pod.spec.as_ref().and_then(|spec| spec.node_name.as_deref()).map(Into::into),
            size: Resources { cores: 0, ..size.clone() },
            priority: (!is_system_pod).then(|| pod.spec.as_ref().and_then(|spec| spec.priority).unwrap_or(0)),
            topology: Arc::new(read_bound_topology(pod, &namespace)),
            worker_limits: is_system_pod.then(|| read_worker_limits(pod)).flatten(),
            worker_server: (is_system_pod && is_serving(pod))
                .then(|| WorkerServer::from_pod(pod))
                .flatten()
                .map(Arc::new),
        });
        let metadata = PodMetadata::decode(&pod.metadata);
        let error = metadata.as_ref().err().filter(|error| is_error_of_job_pod(error, pod));
        let undecodable_job = error.zip(pod.labels().get(names::JOB_UID_LABEL));
        Self {
            usage,
            undecodable_job: undecodable_job.map(|(error, uid)| (JobId::new(&namespace, uid), error.clone())),
            job_pod: metadata.ok().flatten().and_then(|metadata| read_job_pod(pod, metadata, namespace, size)),
        }
    }
}

/// A pod whose labels are invalid, or that the operator has not placed, belongs to no job.
fn is_error_of_job_pod(error: &DecodeError, pod: &Pod) -> bool {
    match error {
        DecodeError::UnsupportedVersion { .. } => true,
        DecodeError::Missing { name } | DecodeError::Invalid { name, .. } => {
            [names::CORES_ANNOTATION, names::PROFILE_ANNOTATION, names::FORMAT_VERSION_ANNOTATION].contains(&&**name)
                && pod.annotations().contains_key(names::NODE_ANNOTATION)
        }
    }
}

fn read_job_pod(pod: &Pod, metadata: PodMetadata, namespace: Arc<str>, size: Resources) -> Option<(PodKey, PodView)> {
    let role = metadata.executor.map_or(Role::Driver(metadata.driver_pod_sequence), |it| Role::Executor(it.id));
    let key = PodKey { job: JobId::new(&namespace, metadata.job_uid), role };
    let view = PodView {
        uid: pod.uid()?,
        namespace,
        name: pod.name_any(),
        node: metadata.node.into(),
        size,
        profile_id: metadata.executor.map_or(0, |executor| executor.profile_id),
        ip: pod.status.as_ref().and_then(|status| status.pod_ip.as_ref()?.parse().ok()),
        phase: read_phase(pod),
        is_prestarted: metadata.executor.is_some_and(|executor| executor.application_id.is_none()),
        is_deleting: pod.metadata.deletion_timestamp.is_some(),
        disruption: read_disruption(pod),
        exceeded_own_resources: has_exceeded_own_resources(pod),
    };
    Some((key, view))
}

fn is_finished(pod: &Pod) -> bool {
    matches!(pod.status.as_ref().and_then(|status| status.phase.as_deref()), Some("Succeeded" | "Failed"))
}

fn is_condition_true(pod: &Pod, type_: &str) -> bool {
    find_condition(pod, type_).is_some_and(|condition| condition.status == "True")
}

fn has_passed_readiness_gates(pod: &Pod) -> bool {
    let mut gates = pod.spec.iter().flat_map(|spec| spec.readiness_gates.iter().flatten());
    gates.all(|gate| is_condition_true(pod, &gate.condition_type))
}

/// Whether the pod's kubelet reports it as ready, and it is not being deleted.
///
/// The node controller clears `Ready` when it misses a node's heartbeats, as after an API server outage, and the
/// kubelet may take over a minute to set it again. `ContainersReady` is not cleared.
fn is_serving(pod: &Pod) -> bool {
    pod.metadata.deletion_timestamp.is_none()
        && (is_condition_true(pod, "Ready")
            || (is_condition_true(pod, "ContainersReady") && has_passed_readiness_gates(pod)))
}

/// A Worker pod is Ready only after its init containers have built the CDS archives. Jobs do not wait for those, so a
/// ready sidecar is sufficient.
fn is_worker_ready(pod: &Pod) -> bool {
    let mut init_containers = pod.status.iter().flat_map(|status| status.init_container_statuses.iter().flatten());
    let is_sidecar_ready = init_containers.any(|container| container.name == WORKER_CONTAINER && container.ready);
    is_serving(pod)
        || (is_sidecar_ready && pod.metadata.deletion_timestamp.is_none() && has_passed_readiness_gates(pod))
}

fn read_worker_limits(pod: &Pod) -> Option<WorkerLimits> {
    let is_worker = pod.labels().get(names::WORKER_LABEL).is_some_and(|value| value == "true");
    if !is_worker || !is_worker_ready(pod) {
        return None;
    }
    let parse_cores = |text: &str| quantity::parse_millis(text).map(|millis| millis / 1000);
    let parse_memory_mb = |text: &str| {
        size::parse_mebibytes(text)
            .or_else(|error| quantity::parse_units(text).map(|bytes| bytes / MEBIBYTE).or(Err(error)))
    };
    Some(WorkerLimits {
        cores: parse_worker_annotation(pod, names::CORES_ANNOTATION, parse_cores).ok()?,
        memory_mb: parse_worker_annotation(pod, names::MEMORY_ANNOTATION, parse_memory_mb).ok()?,
    })
}

/// Logs the error of an invalid annotation.
fn parse_worker_annotation<E: std::fmt::Display>(
    pod: &Pod,
    key: &str,
    parse: impl Fn(&str) -> Result<u64, E>,
) -> Result<Option<i64>, E> {
    let Some(value) = pod.annotations().get(key) else { return Ok(None) };
    parse(value.trim()).map(|amount| Some(clamp_amount(amount))).inspect_err(|error| {
        warn!(worker = pod.name_any(), %error, "ignoring the Worker pod: invalid annotation {key}={value}");
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn read_limits(annotations: Value, readiness_gates: Value, status: Value) -> Option<WorkerLimits> {
        let labels = json!({names::WORKER_LABEL: "true"});
        let pod = json!({
            "metadata": {"namespace": "spark-system", "labels": labels, "annotations": annotations},
            "spec": {"containers": [], "readinessGates": readiness_gates},
            "status": status,
        });
        PodInfo::new(&serde_json::from_value(pod).unwrap(), "spark-system").usage?.worker_limits
    }

    #[test]
    fn a_worker_stays_ready_when_only_the_node_controller_has_cleared_the_condition() {
        let gate = json!([{"conditionType": "example.com/gate"}]);
        for (containers_ready, gates, expected) in
            [("True", json!([]), true), ("False", json!([]), false), ("True", gate, false)]
        {
            let conditions =
                json!([{"type": "Ready", "status": "False"}, {"type": "ContainersReady", "status": containers_ready}]);
            assert_eq!(read_limits(json!({}), gates, json!({"conditions": conditions})).is_some(), expected);
        }
    }

    #[test]
    fn a_worker_is_ready_while_it_builds_archives_if_its_sidecar_is_ready() {
        for (phase, container, is_ready, expected) in [
            ("Pending", WORKER_CONTAINER, true, true),
            ("Pending", WORKER_CONTAINER, false, false),
            ("Pending", "image-0", true, false),
            ("Failed", WORKER_CONTAINER, true, false),
        ] {
            let status = json!({"phase": phase, "initContainerStatuses": [{"name": container, "ready": is_ready}]});
            assert_eq!(read_limits(json!({}), json!([]), status).is_some(), expected, "{phase} {container} {is_ready}");
        }
    }

    #[test]
    fn a_worker_with_an_invalid_annotation_is_ignored() {
        let read = |annotations| {
            read_limits(annotations, json!([]), json!({"conditions": [{"type": "Ready", "status": "True"}]}))
        };
        let valid = json!({names::CORES_ANNOTATION: " 8 ", names::MEMORY_ANNOTATION: "2Gi"});
        assert_eq!(read(valid), Some(WorkerLimits { cores: Some(8), memory_mb: Some(2048) }));
        assert_eq!(read(json!({names::CORES_ANNOTATION: "many"})), None);
    }

    #[test]
    fn an_invalid_annotation_is_an_error_of_the_job_only_if_the_operator_placed_the_pod() {
        for (annotations, expected) in [
            (json!({names::NODE_ANNOTATION: "a", names::CORES_ANNOTATION: "2"}), false),
            (json!({names::NODE_ANNOTATION: "a", names::CORES_ANNOTATION: "2.5"}), true),
            (json!({names::NODE_ANNOTATION: "a"}), true),
            (json!({names::FORMAT_VERSION_ANNOTATION: "2"}), true),
            (json!({}), false),
        ] {
            let labels = json!({names::JOB_UID_LABEL: "uid", names::ROLE_LABEL: "driver", names::ATTEMPT_LABEL: "1"});
            let pod = json!({"metadata": {"namespace": "jobs", "labels": labels, "annotations": annotations}});
            let info = PodInfo::new(&serde_json::from_value(pod).unwrap(), "spark-system");
            assert_eq!(info.undecodable_job.is_some(), expected, "{annotations}");
        }
    }

    #[test]
    fn only_a_placeholder_in_the_operators_namespace_has_no_usage() {
        for (namespace, has_usage) in [("spark-system", false), ("team", true)] {
            let pod = json!({"metadata": {"namespace": namespace, "labels": {names::PLACEHOLDER_LABEL: "x"}}});
            assert_eq!(PodInfo::new(&serde_json::from_value(pod).unwrap(), "spark-system").usage.is_some(), has_usage);
        }
    }
}
