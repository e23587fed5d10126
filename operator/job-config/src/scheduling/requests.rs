//! A pod's resource requests, computed as kube-scheduler does.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Container, Pod, PodSpec, PodStatus, ResourceRequirements};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use kube::ResourceExt;
use spark_standalone_api::stored::{ExecutorSize, RolePlan};
use spark_standalone_api::{Resources, names, quantity};

pub const MEBIBYTE: u64 = 1 << 20;

/// The pod's requests, with the Spark cores in its annotation.
pub fn compute_pod_requests(pod: &Pod) -> Resources {
    let cores = pod.annotations().get(names::CORES_ANNOTATION).and_then(|cores| cores.parse::<u32>().ok());
    let get_requests = |container: &Container| get_container_requests(container, pod.status.as_ref());
    let requests = pod.spec.as_ref().map(|spec| sum_requests(spec, get_requests)).unwrap_or_default();
    Resources { cores: cores.unwrap_or(0).into(), pods: 1, ..requests }
}

/// The requests of the pod that is built from `role` with a Spark container of `size`. An elastic one has one core.
pub fn compute_planned_requests(role: &RolePlan, size: &ExecutorSize) -> Resources {
    let cores = size.cores.unwrap_or(1);
    let get_requests = |container: &Container| {
        let mut requests = parse_requirements(container.resources.as_ref());
        if [names::DRIVER_CONTAINER, names::EXECUTOR_CONTAINER].contains(&container.name.as_str()) {
            requests.cpu_millis = clamp_amount(role.cpu_request_millis(cores));
            requests.memory_mb = clamp_amount(size.memory_mb);
            requests.extended.extend(size.extended.clone());
            requests.extended.retain(|name, amount| *amount > 0 && !matches!(&**name, "cpu" | "memory" | "pods"));
        }
        requests
    };
    let requests = role.template.spec.as_ref().map(|spec| sum_requests(spec, get_requests)).unwrap_or_default();
    Resources { cores: cores.into(), pods: 1, ..requests }
}

fn sum_requests(spec: &PodSpec, get_requests: impl Fn(&Container) -> Resources) -> Resources {
    let (mut running, mut init_peak) = (Resources::default(), Resources::default());
    for init_container in spec.init_containers.iter().flatten() {
        if init_container.restart_policy.as_deref() == Some("Always") {
            running.add(&get_requests(init_container));
        } else {
            init_peak = compute_maximum(init_peak, running.plus(&get_requests(init_container)));
        }
    }
    spec.containers.iter().for_each(|container| running.add(&get_requests(container)));
    let pod_level = parse_requirements(spec.resources.as_ref());
    let overhead = parse_resource_list(spec.overhead.iter().flatten(), u64::div_ceil);
    compute_maximum(compute_maximum(init_peak, running), pod_level).plus(&overhead)
}

/// During an in-place resize, the maximum of the old and the new requests, or the old ones if it is infeasible.
fn get_container_requests(container: &Container, status: Option<&PodStatus>) -> Resources {
    let desired = parse_requirements(container.resources.as_ref());
    let Some(status) = status else { return desired };
    let mut statuses = status.container_statuses.iter().chain(&status.init_container_statuses).flatten();
    let current = statuses.find(|current| current.name == container.name && current.resources.is_some());
    let Some(current) = current else { return desired };
    let allocated = parse_resource_list(current.allocated_resources.iter().flatten(), u64::div_ceil);
    let actual = compute_maximum(parse_requirements(current.resources.as_ref()), allocated);
    let mut conditions = status.conditions.iter().flatten();
    let is_infeasible =
        conditions.any(|it| it.type_ == "PodResizePending" && it.reason.as_deref() == Some("Infeasible"));
    if is_infeasible { actual } else { compute_maximum(desired, actual) }
}

/// A missing request defaults to the limit.
fn parse_requirements(resources: Option<&ResourceRequirements>) -> Resources {
    let lists = resources.into_iter().flat_map(|resources| [&resources.limits, &resources.requests]);
    parse_resource_list(lists.flatten().flatten().collect::<BTreeMap<_, _>>(), u64::div_ceil)
}

/// `divide` rounds memory to MiB: up for a request, and down for a capacity.
pub fn parse_resource_list<'a>(
    list: impl IntoIterator<Item = (&'a String, &'a Quantity)>,
    divide: fn(u64, u64) -> u64,
) -> Resources {
    let mut resources = Resources::default();
    for (name, Quantity(text)) in list {
        let parse_integer = || quantity::parse_units(text).unwrap_or(0);
        match name.as_str() {
            "cpu" => resources.cpu_millis = clamp_amount(quantity::parse_millis(text).unwrap_or(0)),
            "memory" => resources.memory_mb = clamp_amount(divide(parse_integer(), MEBIBYTE)),
            "pods" => resources.pods = clamp_amount(parse_integer()),
            _ if parse_integer() > 0 => drop(resources.extended.insert(name.clone(), clamp_amount(parse_integer()))),
            _ => {}
        }
    }
    resources
}

pub fn clamp_amount(amount: u64) -> i64 {
    amount.min(Resources::UNLIMITED.cast_unsigned()).cast_signed()
}

/// The element-wise maximum of CPU, memory and extended resources.
fn compute_maximum(mut left: Resources, right: Resources) -> Resources {
    left.cpu_millis = left.cpu_millis.max(right.cpu_millis);
    left.memory_mb = left.memory_mb.max(right.memory_mb);
    for (name, amount) in right.extended {
        let maximum = left.extended.entry(name).or_default();
        *maximum = amount.max(*maximum);
    }
    left
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_resizing_container_counts_with_the_larger_request_unless_the_resize_is_infeasible() {
        for (desired, reason, expected_millis) in
            [("1", "Deferred", 2000), ("3", "Deferred", 3000), ("3", "Infeasible", 2000)]
        {
            let pod = json!({
                "spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": desired}}}]},
                "status": {
                    "conditions": [{"type": "PodResizePending", "status": "True", "reason": reason}],
                    "containerStatuses": [{"name": "main", "resources": {"requests": {"cpu": "2"}}}],
                },
            });
            assert_eq!(compute_pod_requests(&serde_json::from_value(pod).unwrap()).cpu_millis, expected_millis);
        }
    }

    #[test]
    fn sidecars_are_summed_and_init_containers_set_the_minimum() {
        let container = |cpu: &str, memory: &str| json!({"requests": {"cpu": cpu, "memory": memory}});
        let pod = json!({"spec": {
            "initContainers": [
                {"name": "sidecar", "restartPolicy": "Always", "resources": container("100m", "100Mi")},
                {"name": "fetch", "resources": container("2", "10Mi")},
            ],
            "containers": [
                {"name": "main", "resources": container("0.5", "1Gi")},
                {"name": "limited", "resources": {"limits": {"memory": "1M", "example.com/gpu": "2"}}},
            ],
            "overhead": {"cpu": "10m"},
        }});
        let extended = [("example.com/gpu".to_owned(), 2)].into();
        let expected = Resources { cores: 0, cpu_millis: 2110, memory_mb: 1125, pods: 1, extended };
        assert_eq!(compute_pod_requests(&serde_json::from_value(pod).unwrap()), expected);
    }
}
