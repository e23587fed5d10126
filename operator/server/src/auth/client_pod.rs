//! Finds the client pod that has a source address.

use std::net::IpAddr;
use std::time::Duration;

use k8s_openapi::api::authentication::v1::UserInfo;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use spark_standalone_api::names;

use crate::error::ApiError;
use crate::kubernetes::AuthApi;

/// A pod can connect before its kubelet has reported its address.
const NEW_POD_POLL_DELAYS: [Duration; 3] =
    [Duration::from_millis(300), Duration::from_millis(700), Duration::from_millis(1500)];

#[derive(Clone, Debug, PartialEq)]
pub struct ClientPod {
    pub namespace: String,
    pub hostname: String,
    /// The image for its executors. Absent if the pod selects the namespace's default image.
    pub image: Option<String>,
    pub pull_secrets: Vec<String>,
    service_account: String,
}

/// If `should_poll` is true, the lookup is repeated for 2.5 s while no pod has the address.
pub async fn find_client_pod(
    api: &dyn AuthApi,
    source: IpAddr,
    should_poll: bool,
) -> Result<Option<ClientPod>, ApiError> {
    if source.is_loopback() {
        return Ok(None);
    }
    let mut delays = NEW_POD_POLL_DELAYS.iter().filter(|_| should_poll);
    loop {
        let mut pods = api.list_pods_by_ip(source).await?;
        // A terminated pod keeps its `status.podIP`, which may have been reassigned.
        pods.retain(|pod| {
            !matches!(pod.status.as_ref().and_then(|status| status.phase.as_deref()), Some("Succeeded" | "Failed"))
        });
        match delays.next() {
            Some(delay) if pods.is_empty() => tokio::time::sleep(*delay).await,
            _ => return Ok(ClientPod::from_pods(&pods)),
        }
    }
}

impl ClientPod {
    /// `pods` must be exactly one pod, which has the client label.
    fn from_pods(pods: &[Pod]) -> Option<Self> {
        let [pod] = pods else { return None };
        let is_client = pod.labels().get(names::CLIENT_LABEL).is_some_and(|value| value == "true");
        // A host-network pod shares its address with every process on the node.
        let spec = pod.spec.as_ref().filter(|spec| is_client && spec.host_network != Some(true))?;
        let default_name = pod.annotations().get("kubectl.kubernetes.io/default-container");
        let default_container = spec.containers.iter().find(|container| Some(&container.name) == default_name);
        let container = default_container.or(spec.containers.first())?;
        let image = pod.annotations().get(names::EXECUTOR_IMAGE_ANNOTATION).or(container.image.as_ref());
        Some(Self {
            namespace: pod.namespace()?,
            hostname: spec.hostname.clone().unwrap_or_else(|| pod.name_any()),
            image: image.map(|image| image.trim().to_owned()).filter(|image| image != "default"),
            pull_secrets: spec.image_pull_secrets.iter().flatten().map(|secret| secret.name.clone()).collect(),
            service_account: spec.service_account_name.clone()?,
        })
    }

    pub(super) fn build_user_info(&self) -> UserInfo {
        let Self { namespace, service_account, .. } = self;
        let groups = ["system:authenticated", "system:serviceaccounts", &format!("system:serviceaccounts:{namespace}")];
        UserInfo {
            username: Some(format!("system:serviceaccount:{namespace}:{service_account}")),
            groups: Some(groups.map(str::to_owned).into()),
            ..UserInfo::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn build_pod(client_label: &str, host_network: bool) -> Pod {
        let metadata = json!({"name": "a", "namespace": "team", "labels": {names::CLIENT_LABEL: client_label}});
        let containers = json!([{"name": "main", "image": "spark"}]);
        let spec = json!({"containers": containers, "serviceAccountName": "me", "hostNetwork": host_network});
        serde_json::from_value(json!({"metadata": metadata, "spec": spec})).unwrap()
    }

    #[test]
    fn only_a_labelled_pod_with_an_exclusive_address_is_a_client() {
        let client = ClientPod::from_pods(&[build_pod("true", false)]).unwrap();
        assert_eq!(client.build_user_info().username.unwrap(), "system:serviceaccount:team:me");
        assert_eq!(ClientPod::from_pods(&[build_pod("false", false)]), None);
        assert_eq!(ClientPod::from_pods(&[build_pod("true", true)]), None);
        assert_eq!(ClientPod::from_pods(&[build_pod("true", false), build_pod("false", false)]), None);
    }
}
