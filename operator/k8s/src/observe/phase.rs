//! Reads the phase of a pod's Spark container, and any disruption of the pod, from the pod's status.

use k8s_openapi::api::core::v1::{ContainerState, ContainerStateTerminated, ContainerStatus, Pod, PodCondition};
use spark_standalone_api::names;
use spark_standalone_controller::Phase;
use spark_standalone_diagnostics::{ContainerExit, Disruption};
use spark_standalone_job_config::redaction::redact_text;

/// The exit codes of a process that SIGKILL or SIGTERM ended.
const SIGNAL_EXIT_CODES: [i32; 2] = [137, 143];

/// Parts of kube-scheduler's message for a pod whose PersistentVolumeClaim does not exist or is not bound yet.
const PENDING_CLAIM_MESSAGES: [&str; 2] = ["persistentvolumeclaim \"", "unbound immediate PersistentVolumeClaims"];
/// Parts of the kubelet's message when it evicts a pod that is over its own limit, or over its request on a full node.
const OWN_USAGE_EVICTION_MESSAGES: [&str; 4] = [
    "Usage of EmptyDir volume",
    "ephemeral local storage usage exceeds",
    "exceeded its local ephemeral storage limit",
    "has larger consumption of",
];

pub fn read_phase(pod: &Pod) -> Phase {
    let Some(status) = &pod.status else { return Phase::Unbound };
    let is_finished = matches!(status.phase.as_deref(), Some("Succeeded" | "Failed"));
    let init_containers = status.init_container_statuses.as_deref().unwrap_or_default();
    let failed_inits = init_containers
        .iter()
        .filter_map(|init| Some((&init.name, get_termination(init).filter(|termination| termination.exit_code != 0)?)));
    // Sidecars are terminated because another init container has failed.
    let failed_init = failed_inits.min_by_key(|(name, _)| is_sidecar(pod, name));
    let spark = find_spark_container(pod);
    if let Some(termination) =
        spark.and_then(get_termination).filter(|termination| !(has_never_run(termination) && failed_init.is_some()))
    {
        // The kubelet reports an eviction only with the final phase, which an injected sidecar may block forever.
        let has_sidecar = pod.spec.as_ref().is_some_and(|spec| spec.containers.len() > 1);
        return if is_finished || has_sidecar { Phase::Ended(read_exit(termination)) } else { Phase::Running };
    }
    if is_finished {
        return match (failed_init, spark, &status.reason) {
            (Some((name, termination)), ..) => Phase::Ended(read_exit(termination).into_init_container_exit(name)),
            (None, None, Some(reason)) => Phase::Rejected(format_reason(reason, status.message.as_deref())),
            _ => Phase::Ended(ContainerExit::default()),
        };
    }
    if spark.and_then(get_state).is_some_and(|state| state.running.is_some()) {
        return Phase::Running;
    }
    if pod.spec.as_ref().is_none_or(|spec| spec.node_name.is_none()) {
        return get_unbound_phase(pod);
    }
    let waiting_states =
        init_containers.iter().chain(spark).filter_map(|container| get_state(container)?.waiting.as_ref());
    let mut problems = waiting_states.filter_map(|wait| Some((wait.reason.as_deref()?, wait.message.as_deref())));
    match problems.find(|(reason, _)| !matches!(*reason, "ContainerCreating" | "PodInitializing")) {
        Some((reason @ "InvalidImageName", message)) => Phase::Broken(format_reason(reason, message)),
        problem => Phase::Starting(problem.map(|(reason, message)| format_reason(reason, message))),
    }
}

/// A wait for a volume is part of the pod's start: another pod would only request another volume and wait again.
fn get_unbound_phase(pod: &Pod) -> Phase {
    // A nominated pod is waiting for the pods that it preempts to terminate, or for its volumes.
    let is_nominated = pod.status.as_ref().is_some_and(|status| status.nominated_node_name.is_some());
    let unschedulable = find_condition(pod, "PodScheduled")
        .filter(|scheduled| scheduled.reason.as_deref() == Some("Unschedulable") && !is_nominated);
    let mut volumes = pod.spec.iter().flat_map(|spec| spec.volumes.iter().flatten());
    match unschedulable.map(|unschedulable| unschedulable.message.as_deref()) {
        Some(Some(message)) if PENDING_CLAIM_MESSAGES.iter().any(|wait| message.contains(wait)) => {
            Phase::Starting(Some(format_reason("waiting for a PersistentVolumeClaim", Some(message))))
        }
        Some(message) => Phase::Rejected(format_reason("Unschedulable", message)),
        None if volumes.any(|volume| volume.ephemeral.is_some()) => Phase::Starting(None),
        None => Phase::Unbound,
    }
}

pub fn has_exceeded_own_resources(pod: &Pod) -> bool {
    let evicted = pod.status.as_ref().filter(|status| status.reason.as_deref() == Some("Evicted"));
    let condition = find_condition(pod, "DisruptionTarget").and_then(|target| target.message.as_deref());
    let mut messages = evicted.and_then(|status| status.message.as_deref()).into_iter().chain(condition);
    messages.any(|message| OWN_USAGE_EVICTION_MESSAGES.iter().any(|cause| message.contains(cause)))
}

pub fn read_disruption(pod: &Pod) -> Option<Disruption> {
    let status = pod.status.as_ref();
    let target = find_condition(pod, "DisruptionTarget").filter(|target| target.status == "True");
    let eviction = target.map(|target| (target.reason.as_deref().unwrap_or("Evicted"), target.message.as_deref()));
    let under_pressure = status.filter(|status| status.reason.as_deref() == Some("Evicted"));
    let eviction = eviction.or(under_pressure.map(|status| ("Evicted", status.message.as_deref())));
    let disrupted_at = match (&pod.metadata.deletion_timestamp, eviction) {
        (Some(deadline), _) => {
            Some(deadline.0.as_second().saturating_sub(pod.metadata.deletion_grace_period_seconds.unwrap_or(0)))
        }
        // The kubelet terminates a pod without deleting it, and does not report when the termination started.
        (None, Some(("Evicted" | "TerminationByKubelet", _))) => None,
        // Any other condition may be left over from an eviction that never happened.
        (None, _) => return None,
    };
    let termination = find_spark_container(pod)
        .and_then(get_termination)
        .filter(|termination| !SIGNAL_EXIT_CODES.contains(&termination.exit_code));
    let finished_at =
        termination.and_then(|termination| termination.finished_at.as_ref()).map(|time| time.0.as_second());
    if finished_at.zip(disrupted_at).is_some_and(|(finished_at, disrupted_at)| finished_at <= disrupted_at) {
        return None;
    }
    Some(match eviction {
        Some((reason, message)) => Disruption::Evicted(format_reason(reason, message)),
        None => Disruption::Deleted,
    })
}

pub fn find_condition<'a>(pod: &'a Pod, type_: &str) -> Option<&'a PodCondition> {
    pod.status.as_ref()?.conditions.as_ref()?.iter().find(|condition| condition.type_ == type_)
}

fn find_spark_container(pod: &Pod) -> Option<&ContainerStatus> {
    let containers = pod.status.as_ref()?.container_statuses.as_ref()?;
    containers.iter().find(|container| [names::DRIVER_CONTAINER, names::EXECUTOR_CONTAINER].contains(&&*container.name))
}

fn get_state(container: &ContainerStatus) -> Option<&ContainerState> {
    container.state.as_ref()
}

fn get_termination(container: &ContainerStatus) -> Option<&ContainerStateTerminated> {
    get_state(container)?.terminated.as_ref()
}

fn has_never_run(termination: &ContainerStateTerminated) -> bool {
    termination.reason.as_deref() == Some("ContainerStatusUnknown")
}

fn read_exit(termination: &ContainerStateTerminated) -> ContainerExit {
    let is_oom_killed = termination.reason.as_deref() == Some("OOMKilled");
    ContainerExit::from_status(termination.exit_code, is_oom_killed, termination.message.as_deref().unwrap_or_default())
}

fn is_sidecar(pod: &Pod, name: &str) -> bool {
    let mut init_containers = pod.spec.iter().flat_map(|spec| spec.init_containers.iter().flatten());
    init_containers.any(|init| init.name == name && init.restart_policy.as_deref() == Some("Always"))
}

/// The message is redacted, because a failed image pull quotes the registry's signed URLs.
fn format_reason(reason: &str, message: Option<&str>) -> String {
    message.map_or(reason.to_owned(), |message| format!("{reason}: {:.500}", redact_text(message)))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn build_pod(metadata: Value, status: Value) -> Pod {
        let spec = json!({"nodeName": "a", "containers": []});
        serde_json::from_value(json!({"metadata": metadata, "spec": spec, "status": status})).unwrap()
    }

    fn build_status(phase: &str, state: Value) -> Value {
        json!({"phase": phase, "containerStatuses": [{"name": names::DRIVER_CONTAINER, "state": state}]})
    }

    #[test]
    fn a_deletion_disrupts_only_a_process_that_had_not_already_exited() {
        let deleted = json!({"deletionTimestamp": "2027-01-01T00:00:40Z", "deletionGracePeriodSeconds": 30});
        for (code, second, expected) in
            [(0, 9, None), (0, 11, Some(Disruption::Deleted)), (143, 10, Some(Disruption::Deleted))]
        {
            let termination =
                json!({"terminated": {"exitCode": code, "finishedAt": format!("2027-01-01T00:00:{second:02}Z")}});
            let actual = read_disruption(&build_pod(deleted.clone(), build_status("Failed", termination)));
            assert_eq!(actual, expected, "code {code} at {second}");
        }
    }

    #[test]
    fn a_driver_that_the_kubelet_evicted_has_not_completed_whatever_its_exit_code() {
        let termination = json!({"terminated": {"exitCode": 0, "finishedAt": "2027-01-01T00:00:01Z"}});
        assert_eq!(read_phase(&build_pod(json!({}), build_status("Running", termination.clone()))), Phase::Running);
        let mut status = build_status("Succeeded", termination);
        status["conditions"] =
            json!([{"type": "DisruptionTarget", "status": "True", "reason": "TerminationByKubelet"}]);
        let expected = Disruption::Evicted("TerminationByKubelet".into());
        assert_eq!(read_disruption(&build_pod(json!({}), status)), Some(expected));
    }

    #[test]
    fn a_pod_that_the_control_plane_marked_as_failed_has_no_exit_code() {
        assert_eq!(
            read_phase(&build_pod(json!({}), build_status("Failed", json!({"running": {}})))),
            Phase::Ended(ContainerExit::default())
        );
    }

    #[test]
    fn a_kubelet_admission_failure_is_a_rejection() {
        let status = json!({"phase": "Failed", "reason": "OutOfcpu", "message": "insufficient cpu"});
        assert_eq!(read_phase(&build_pod(json!({}), status)), Phase::Rejected("OutOfcpu: insufficient cpu".into()));
    }

    #[test]
    fn a_wait_for_a_claim_is_not_a_rejection() {
        for (message, is_rejected) in [
            ("waiting for ephemeral volume controller to create the persistentvolumeclaim \"a-scratch\".", false),
            ("pod has unbound immediate PersistentVolumeClaims.", false),
            ("persistentvolumeclaim \"data\" not found.", false),
            ("1 node(s) didn't match PersistentVolume's node affinity.", true),
            ("1 Insufficient cpu.", true),
        ] {
            let message = format!("0/2 nodes are available: {message}");
            let scheduled =
                json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message});
            let unbound = json!({"spec": {"containers": []}, "status": {"conditions": [scheduled]}});
            let expected = match is_rejected {
                true => Phase::Rejected(format!("Unschedulable: {message}")),
                false => Phase::Starting(Some(format!("waiting for a PersistentVolumeClaim: {message}"))),
            };
            assert_eq!(read_phase(&serde_json::from_value(unbound).unwrap()), expected);
        }
    }

    #[test]
    fn only_an_eviction_for_the_pods_own_usage_is_attributed_to_it() {
        let pressure = "The node was low on resource: memory. Threshold quantity: 100Mi, available: 9Mi. ";
        for (message, expected) in [
            ("Usage of EmptyDir volume \"scratch\" exceeds the limit \"10Mi\". ", true),
            ("Pod ephemeral local storage usage exceeds the total limit of containers 1Gi. ", true),
            ("Container a exceeded its local ephemeral storage limit \"1Gi\". ", true),
            (&format!("{pressure}Container a was using 2Gi, request is 1Gi, has larger consumption of memory. "), true),
            (pressure, false),
        ] {
            let status = json!({"phase": "Failed", "reason": "Evicted", "message": message});
            assert_eq!(has_exceeded_own_resources(&build_pod(json!({}), status)), expected, "{message}");
        }
    }

    #[test]
    fn a_failed_init_container_is_named_rather_than_a_sidecar_or_the_driver() {
        let init_containers = json!([{"name": "proxy", "restartPolicy": "Always"}, {"name": "fetch"}]);
        let statuses = json!([
            {"name": "proxy", "state": {"terminated": {"exitCode": 143}}},
            {"name": "fetch", "state": {"terminated": {"exitCode": 137, "reason": "OOMKilled"}}},
        ]);
        let status = json!({"phase": "Failed", "initContainerStatuses": statuses});
        let failed = json!({"spec": {"containers": [], "initContainers": init_containers}, "status": status});
        let Phase::Ended(exit) = read_phase(&serde_json::from_value(failed).unwrap()) else {
            panic!("expected Phase::Ended")
        };
        assert_eq!((exit.code, exit.out_of_memory), (Some(137), false));
        assert_eq!(exit.error.unwrap().to_string(), "init container fetch failed: it exceeded its memory limit");
    }

    #[test]
    fn a_signed_url_in_a_pull_error_loses_its_query() {
        let waiting =
            json!({"reason": "ErrImagePull", "message": "GET https://blobs/layer?X-Amz-Signature=abc failed"});
        let expected = Phase::Starting(Some("ErrImagePull: GET https://blobs/layer failed".into()));
        assert_eq!(read_phase(&build_pod(json!({}), build_status("Pending", json!({"waiting": waiting})))), expected);
    }

    #[test]
    fn only_unexpected_waiting_reasons_are_reported() {
        let read_waiting_phase = |reason: &str| {
            read_phase(&build_pod(json!({}), build_status("Pending", json!({"waiting": {"reason": reason}}))))
        };
        assert_eq!(read_waiting_phase("ContainerCreating"), Phase::Starting(None));
        assert_eq!(read_waiting_phase("ErrImagePull"), Phase::Starting(Some("ErrImagePull".into())));
        assert_eq!(read_waiting_phase("InvalidImageName"), Phase::Broken("InvalidImageName".into()));
    }
}
