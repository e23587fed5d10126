//! Sets the fields that the `restricted` Pod Security level requires, unless the job sets them.
use k8s_openapi::api::core::v1::{PodSpec, SeccompProfile};

use crate::Defaults;

/// The user of the official images. They name it `spark`, and the kubelet can verify `runAsNonRoot` only for a UID.
const SPARK_UID: i64 = 185;

pub(super) fn apply_restricted_defaults(pod: &mut PodSpec, defaults: &Defaults) {
    let context = pod.security_context.get_or_insert_default();
    context.seccomp_profile.get_or_insert(SeccompProfile { type_: "RuntimeDefault".into(), localhost_profile: None });
    let non_root = *context.run_as_non_root.get_or_insert(context.run_as_user != Some(0));
    if non_root && !defaults.platform_assigns_user {
        context.run_as_user.get_or_insert(SPARK_UID);
    }
    let pod_user = context.run_as_user;

    for container in pod.containers.iter_mut().chain(pod.init_containers.iter_mut().flatten()) {
        let context = container.security_context.get_or_insert_default();
        if context.run_as_user == Some(0) {
            context.run_as_non_root.get_or_insert(false);
        }
        // A root or privileged container keeps its default capabilities.
        if context.run_as_user.or(pod_user) == Some(0) || context.privileged == Some(true) {
            continue;
        }
        let capabilities = context.capabilities.get_or_insert_default();
        capabilities.drop.get_or_insert_with(|| vec!["ALL".into()]);
        // Kubernetes rejects this capability if `allowPrivilegeEscalation` is false.
        if !capabilities.add.iter().flatten().any(|name| name.ends_with("SYS_ADMIN")) {
            context.allow_privilege_escalation.get_or_insert(false);
        }
    }
}
