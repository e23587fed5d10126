//! The node selector and the tolerations that the operator adds to a job's pods.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::{PodSpec, Toleration};
use spark_standalone_api::stored::ExecutorSize;

/// Selects Linux nodes unless the job selects an operating system. Adds the tolerations that the
/// ExtendedResourceToleration admission plug-in would add, so that the scheduler can rely on them.
///
/// `size` is that of the Spark container, whether or not `pod` has its requests yet.
pub fn add_default_node_selection(pod: &mut PodSpec, size: &ExecutorSize) {
    pod.node_selector.get_or_insert_default().entry("kubernetes.io/os".to_owned()).or_insert("linux".to_owned());

    let containers = pod.containers.iter().chain(pod.init_containers.iter().flatten());
    // The API server copies a limit to a missing request before admission.
    let resource_names: BTreeSet<&String> = containers
        .filter_map(|container| container.resources.as_ref())
        .flat_map(|resources| resources.requests.iter().chain(&resources.limits).flatten())
        .map(|(name, _)| name)
        .chain(size.extended.keys())
        .filter(|name| name.contains('/') && !name.contains("kubernetes.io/"))
        .collect();
    for name in resource_names {
        let toleration = Toleration {
            key: Some(name.clone()),
            operator: Some("Exists".into()),
            effect: Some("NoSchedule".into()),
            ..Default::default()
        };
        let tolerations = pod.tolerations.get_or_insert_default();
        if !tolerations.contains(&toleration) {
            tolerations.push(toleration);
        }
    }
}
