//! The fields of a Node that scheduling and fencing use.

use k8s_openapi::api::core::v1::Node;
use kube::ResourceExt;
use spark_standalone_api::Resources;
use spark_standalone_job_config::scheduling::parse_resource_list;
use spark_standalone_scheduler::{Health, NodeAttributes, NodeName, Taint};

/// The node controller removes these a few seconds after a node has become Ready.
const UNREADY_TAINTS: [&str; 2] = ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"];

#[derive(Clone, Debug, PartialEq)]
pub struct NodeInfo {
    pub name: NodeName,
    pub health: Health,
    /// Whether it is Ready and has none of `UNREADY_TAINTS`.
    pub is_ready: bool,
    pub is_cordoned: bool,
    pub allocatable: Resources,
    pub attributes: NodeAttributes,
}

impl NodeInfo {
    pub fn new(node: Node) -> Self {
        let name = node.name_any().into();
        let (spec, status) = (node.spec.unwrap_or_default(), node.status.unwrap_or_default());
        let taints = spec.taints.into_iter().flatten();
        let taints: Vec<Taint> = taints
            .map(|taint| Taint { key: taint.key, value: taint.value.unwrap_or_default(), effect: taint.effect })
            .collect();
        let ready = status.conditions.iter().flatten().find(|condition| condition.type_ == "Ready");
        let is_ready = ready.is_some_and(|ready| ready.status == "True");
        // Kubernetes also ignores this taint while the node is Ready.
        let health = if !is_ready && taints.iter().any(|taint| taint.key == "node.kubernetes.io/out-of-service") {
            Health::OutOfService
        } else if ready.is_some_and(|ready| ready.status == "Unknown") {
            Health::Unreachable
        } else {
            Health::Reachable
        };
        Self {
            name,
            health,
            is_ready: is_ready && !taints.iter().any(|taint| UNREADY_TAINTS.contains(&taint.key.as_str())),
            is_cordoned: spec.unschedulable == Some(true),
            allocatable: parse_resource_list(status.allocatable.iter().flatten(), |bytes, unit| bytes / unit),
            attributes: NodeAttributes { labels: node.metadata.labels.unwrap_or_default(), taints },
        }
    }
}
