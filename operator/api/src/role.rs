//! The fields under `driver` and `executor`.
use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::value::{Cores, Object, Scalar, Size};

#[serde_with::apply(
    Option => #[serde(default, skip_serializing_if = "Option::is_none")],
    Vec => #[serde(default, skip_serializing_if = "Vec::is_empty")],
    BTreeMap => #[serde(default, skip_serializing_if = "BTreeMap::is_empty")],
)]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RoleSpec {
    /// Spark cores, a whole number. The default is 1. For a fraction of a CPU set coreRequest.
    pub cores: Option<Cores>,
    /// The pod's CPU request, such as 500m. The default is the operator's CPU per core, times cores.
    pub core_request: Option<Scalar>,
    /// The pod's CPU limit. The default is none.
    pub core_limit: Option<Scalar>,
    /// The JVM's heap, such as 512m or 2g. A bare number is MiB. The default is 1g.
    pub memory: Option<Size>,
    /// Memory beyond the heap. The default is memoryOverheadFactor of the heap, and at least 384m.
    pub memory_overhead: Option<Size>,
    /// The container's memory limit. The default is its request: heap plus overhead.
    pub memory_limit: Option<Size>,
    /// Executors only: how many to run, or to start with under dynamic allocation. Can be changed while the job runs.
    #[schemars(range(max = 2147483647))]
    pub instances: Option<u32>,
    /// GPUs for each pod.
    pub gpu: Option<Gpu>,
    /// The image for this role, in place of spec.image.
    pub image: Option<String>,
    /// More JVM options. Set the heap with memory, not -Xmx.
    pub java_options: Option<String>,
    /// A pod template. The other fields of the role override it.
    pub template: Option<Object>,
    /// The pod's service account. Its token is mounted only if the template sets automountServiceAccountToken.
    pub service_account: Option<String>,
    /// Labels for the pod.
    pub labels: BTreeMap<String, Scalar>,
    /// Annotations for the pod.
    pub annotations: BTreeMap<String, Scalar>,
    /// Environment variables, as in a container.
    pub env: Vec<Object>,
    /// Sources of environment variables, as in a container.
    pub env_from: Vec<Object>,
    /// Environment variables by name, passed unchanged.
    pub env_vars: BTreeMap<String, Scalar>,
    /// Environment variables by name, read from Secrets.
    pub env_secret_key_refs: BTreeMap<String, SecretKeyRef>,
    /// Secrets to mount.
    pub secrets: Vec<SecretMount>,
    /// ConfigMaps to mount.
    pub config_maps: Vec<ConfigMapMount>,
    /// Mounts of spec.volumes in the Spark container.
    pub volume_mounts: Vec<Object>,
    /// Node labels that this role requires.
    pub node_selector: BTreeMap<String, Scalar>,
    /// The pod's affinity.
    pub affinity: Option<Object>,
    /// The pod's tolerations.
    pub tolerations: Vec<Object>,
    /// The Spark container's security context. Unset fields default to the restricted Pod Security level.
    pub security_context: Option<Object>,
    /// The pod's security context. Unset fields default to the restricted Pod Security level.
    pub pod_security_context: Option<Object>,
    /// Containers that run to completion before Spark starts.
    pub init_containers: Vec<Object>,
    /// Containers that run beside Spark and stop when it does.
    pub sidecars: Vec<Object>,
    /// The pod's priority class.
    pub priority_class_name: Option<String>,
    /// Seconds that the pod has to stop.
    #[schemars(range(min = 0))]
    pub termination_grace_period_seconds: Option<i64>,
    /// The Spark container's lifecycle hooks.
    pub lifecycle: Option<Object>,
    /// The Spark container's ports.
    pub ports: Vec<Object>,
    /// Entries for the pod's hosts file.
    pub host_aliases: Vec<Object>,
    /// The pod's DNS settings.
    pub dns_config: Option<Object>,
    /// Let the pod's containers see each other's processes.
    pub share_process_namespace: Option<bool>,

    /// Ignored: Spark does not call the Kubernetes API.
    pub kubernetes_master: Option<String>,
    /// Ignored with a warning: no Service is made.
    pub service_labels: Option<Object>,
    /// Ignored with a warning: no Service is made.
    pub service_annotations: Option<Object>,
    /// Ignored, with a warning if false: finished executors are always deleted.
    pub delete_on_termination: Option<bool>,
    /// Ignored with a warning: pods are named after the job.
    pub pod_name: Option<String>,
    /// Ignored with a warning: the operator chooses each pod's node.
    pub scheduler_name: Option<String>,
    /// Refused if true: each pod needs its own address.
    pub host_network: Option<bool>,
}

impl RoleSpec {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Gpu {
    /// The extended resource, such as nvidia.com/gpu.
    pub name: String,
    /// The number of devices.
    #[schemars(range(min = 0))]
    pub quantity: i64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SecretKeyRef {
    /// The Secret's name.
    pub name: String,
    /// The key within it.
    pub key: String,
}

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SecretMount {
    /// The Secret's name.
    pub name: String,
    /// The directory to mount it at.
    pub path: String,
    /// `GCPServiceAccount` points GOOGLE_APPLICATION_CREDENTIALS at the key key.json.
    /// `HadoopDelegationToken` points HADOOP_TOKEN_FILE_LOCATION at the key hadoop.token.
    pub secret_type: Option<SecretType>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum SecretType {
    Generic,
    #[serde(rename = "GCPServiceAccount")]
    GcpServiceAccount,
    HadoopDelegationToken,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ConfigMapMount {
    /// The ConfigMap's name.
    pub name: String,
    /// The directory to mount it at.
    pub path: String,
}
