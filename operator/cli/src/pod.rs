//! Reads a pod's state, and selects the container whose log to show.

use k8s_openapi::api::core::v1::{ContainerStatus, Pod};
use spark_standalone_api::stored::{ExecutorMetadata, PodMetadata};

/// `None` unless the pod is an executor.
pub fn get_executor_metadata(pod: &Pod) -> Option<ExecutorMetadata<'_>> {
    PodMetadata::decode(&pod.metadata).ok()??.executor
}

pub fn get_phase(pod: &Pod) -> &str {
    pod.status.as_ref().and_then(|status| status.phase.as_deref()).unwrap_or_default()
}

/// Whether the pod has the condition `Ready` and is not being deleted.
pub fn is_ready(pod: &Pod) -> bool {
    let mut conditions = pod.status.iter().flat_map(|status| &status.conditions).flatten();
    pod.metadata.deletion_timestamp.is_none()
        && conditions.any(|condition| condition.type_ == "Ready" && condition.status == "True")
}

/// Whether the pod has finished, or one of its regular containers has.
pub fn has_terminated(pod: &Pod) -> bool {
    let mut statuses = pod.status.iter().flat_map(|status| &status.container_statuses).flatten();
    matches!(get_phase(pod), "Succeeded" | "Failed") || statuses.any(|status| get_exit_code(status).is_some())
}

/// The init container whose failure prevented Spark's container from starting, or else `spark_container`.
pub fn select_log_container<'a>(pod: &'a Pod, spark_container: &'a str) -> &'a str {
    // A sidecar also has a non-zero exit code once the kubelet has stopped it.
    let is_sidecar = |name: &str| {
        let mut containers = pod.spec.iter().flat_map(|spec| &spec.init_containers).flatten();
        containers.any(|container| container.name == name && container.restart_policy.as_deref() == Some("Always"))
    };
    let mut statuses = pod.status.iter().flat_map(|status| &status.init_container_statuses).flatten();
    let failed_status =
        statuses.find(|status| get_exit_code(status).is_some_and(|code| code != 0) && !is_sidecar(&status.name));
    failed_status.map_or(spark_container, |status| &status.name)
}

fn get_exit_code(status: &ContainerStatus) -> Option<i32> {
    Some(status.state.as_ref()?.terminated.as_ref()?.exit_code)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn failed_init_container_is_selected_and_stopped_sidecar_is_not() {
        for (exit_code, expected) in [(1, "setup"), (0, "spark")] {
            let status = |name: &str, code: i32| json!({"name": name, "state": {"terminated": {"exitCode": code}}});
            let pod = json!({
                "spec": {"initContainers": [{"name": "proxy", "restartPolicy": "Always"}, {"name": "setup"}]},
                "status": {"initContainerStatuses": [status("proxy", 143), status("setup", exit_code)]},
            });
            assert_eq!(select_log_container(&serde_json::from_value(pod).unwrap(), "spark"), expected);
        }
    }
}
