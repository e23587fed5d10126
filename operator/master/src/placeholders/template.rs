//! Builds the placeholder for one unschedulable pod.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use spark_standalone_api::Resources;
use spark_standalone_api::names::PLACEHOLDER_LABEL;
use spark_standalone_scheduler::{Constraints, Operator, Requirement, UnschedulablePod};

use super::settings::Settings;

/// Label: `"true"` on a driver or executor that keeps placeholders off its node. It is added after binding.
pub const OCCUPANT_LABEL: &str = "sparkstandalone.io/occupant";

/// A placeholder without its name.
pub struct Template {
    pub spec_hash: String,
    pod: Value,
}

impl Template {
    /// `leader_pod` owns the placeholder, so an uninstall or a rollout that disables placeholders deletes it.
    pub fn new(pending_pod: &UnschedulablePod, settings: &Settings, leader_pod: &Pod) -> Self {
        let spec = build_spec(pending_pod, settings, leader_pod);
        let spec_hash = format!("{:.10}", hex::encode(Sha256::digest(spec.to_string())));
        let metadata = json!({
            "labels": {
                PLACEHOLDER_LABEL: spec_hash,
                "app.kubernetes.io/component": "placeholder",
                // An Istio sidecar would add to its requests.
                "sidecar.istio.io/inject": "false",
                "istio.io/dataplane-mode": "none",
            },
            "annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "true"},
            "ownerReferences": [
                {"apiVersion": "v1", "kind": "Pod", "name": leader_pod.name_any(), "uid": leader_pod.uid(), "controller": true},
            ],
        });
        Self { spec_hash, pod: json!({"metadata": metadata, "spec": spec}) }
    }

    pub fn build_pod(&self, name: &str) -> Result<Pod, serde_json::Error> {
        let mut pod: Pod = serde::Deserialize::deserialize(&self.pod)?;
        pod.metadata.name = Some(name.to_owned());
        Ok(pod)
    }
}

fn build_spec(
    UnschedulablePod { size, constraints }: &UnschedulablePod,
    settings: &Settings,
    leader_pod: &Pod,
) -> Value {
    let tolerations = constraints.tolerations.iter().map(|toleration| {
        let value = toleration.key.as_ref().and(toleration.value.as_ref());
        let operator = if value.is_some() { "Equal" } else { "Exists" };
        json!({"key": toleration.key, "operator": operator, "value": value, "effect": toleration.effect})
    });
    // The operator's own UID is known to be allowed in this namespace.
    let user = leader_pod.spec.as_ref().and_then(|spec| spec.security_context.as_ref()?.run_as_user);
    json!({
        "priorityClassName": settings.priority_class_name,
        "terminationGracePeriodSeconds": 1,
        "automountServiceAccountToken": false,
        "enableServiceLinks": false,
        "imagePullSecrets": settings.image_pull_secrets.iter().map(|name| json!({"name": name})).collect::<Value>(),
        "securityContext": {"runAsNonRoot": true, "runAsUser": user, "seccompProfile": {"type": "RuntimeDefault"}},
        "nodeSelector": settings.worker_node_selector,
        "tolerations": tolerations.collect::<Value>(),
        "affinity": {
            "nodeAffinity": build_node_affinity(constraints, settings),
            "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{
                "topologyKey": "kubernetes.io/hostname",
                "namespaceSelector": {},
                "labelSelector": {"matchLabels": {OCCUPANT_LABEL: "true"}},
            }]},
        },
        "containers": [{
            "name": "placeholder",
            "image": settings.image,
            "imagePullPolicy": "IfNotPresent",
            "args": ["idle"],
            "resources": build_resources(size),
            "securityContext": {
                "allowPrivilegeEscalation": false,
                "readOnlyRootFilesystem": true,
                "capabilities": {"drop": ["ALL"]},
            },
        }],
    })
}

fn build_resources(size: &Resources) -> Value {
    let extended = size.extended.iter().map(|(name, amount)| (name.as_str(), amount.to_string()));
    let limits: BTreeMap<_, _> = extended.chain([("memory", format!("{}Mi", size.memory_mb))]).collect();
    let mut requests = limits.clone();
    requests.insert("cpu", format!("{}m", size.cpu_millis));
    json!({"requests": requests, "limits": limits})
}

/// The conjunction of the pod's and the Workers' requirements. Terms are ORed, so the result is their cross product.
fn build_node_affinity(constraints: &Constraints, settings: &Settings) -> Value {
    let worker_terms = settings.worker_affinity.node_affinity.as_ref();
    let worker_terms =
        worker_terms.and_then(|affinity| affinity.required_during_scheduling_ignored_during_execution.as_ref());
    let worker_terms =
        or_empty_term(worker_terms.map(|required| required.node_selector_terms.clone()).unwrap_or_default());
    let mut terms = Vec::new();
    for term in or_empty_term(constraints.terms.clone()) {
        let (labels, fields): (Vec<_>, Vec<_>) =
            constraints.selector.iter().chain(&term).partition(|requirement| requirement.key.is_some());
        for worker_term in &worker_terms {
            let mut term = serde_json::Map::new();
            let parts = [
                ("matchExpressions", &labels, &worker_term.match_expressions),
                ("matchFields", &fields, &worker_term.match_fields),
            ];
            for (key, job_requirements, worker_requirements) in parts {
                let requirements: Vec<_> = job_requirements
                    .iter()
                    .map(|requirement| build_requirement(requirement))
                    .chain(worker_requirements.iter().flatten().map(|requirement| json!(requirement)))
                    .collect();
                term.extend((!requirements.is_empty()).then(|| (key.to_owned(), requirements.into())));
            }
            terms.extend((!term.is_empty()).then_some(term));
        }
    }
    if terms.is_empty() {
        return Value::Null;
    }
    json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}})
}

fn or_empty_term<T: Default>(terms: Vec<T>) -> Vec<T> {
    if terms.is_empty() { vec![T::default()] } else { terms }
}

fn build_requirement(Requirement { key, operator, values }: &Requirement) -> Value {
    let operator = match operator {
        Operator::In => "In",
        Operator::NotIn => "NotIn",
        Operator::Exists => "Exists",
        Operator::DoesNotExist => "DoesNotExist",
        Operator::Gt => "Gt",
        Operator::Lt => "Lt",
    };
    json!({"key": key.as_deref().unwrap_or("metadata.name"), "operator": operator, "values": values})
}

#[cfg(test)]
mod tests {
    use spark_standalone_scheduler::Toleration;

    use super::*;

    fn build_test_spec(constraints: Constraints, settings: Value) -> Value {
        let extended = [("nvidia.com/gpu".to_owned(), 2)].into();
        let size = Resources { cores: 4, cpu_millis: 200, memory_mb: 896, pods: 1, extended };
        let settings = serde_json::from_value(settings).unwrap();
        json!(
            Template::new(&UnschedulablePod { size, constraints }, &settings, &Pod::default())
                .build_pod("p")
                .unwrap()
                .spec
        )
    }

    #[test]
    fn a_pod_without_constraints_gets_no_node_affinity() {
        let spec = build_test_spec(Constraints::default(), json!({}));
        assert_eq!(spec["affinity"]["nodeAffinity"], Value::Null);
        let requests = json!({"cpu": "200m", "memory": "896Mi", "nvidia.com/gpu": "2"});
        assert_eq!(spec["containers"][0]["resources"]["requests"], requests);
    }

    #[test]
    fn a_placeholder_needs_a_node_that_matches_both_the_pod_and_a_worker() {
        let requirement =
            |key: &str| Requirement { key: Some(key.into()), operator: Operator::In, values: vec!["1".into()] };
        let build_expected = |key: &str| json!({"key": key, "operator": "In", "values": ["1"]});
        let constraints = Constraints {
            selector: vec![requirement("disk")],
            terms: vec![vec![requirement("east")], vec![requirement("west")]],
            tolerations: vec![Toleration { key: Some("gpu".into()), ..Toleration::default() }],
            ..Constraints::default()
        };
        let required =
            |terms: Value| json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}});
        let worker_terms = json!({"nodeAffinity": required(json!([{"matchExpressions": [build_expected("spot")]}]))});
        let spec = build_test_spec(
            constraints,
            json!({"workerNodeSelector": {"pool": "spark"}, "workerAffinity": worker_terms}),
        );
        let terms =
            ["east", "west"].map(|zone| json!({"matchExpressions": (["disk", zone, "spot"].map(build_expected))}));
        assert_eq!(spec["affinity"]["nodeAffinity"], required(json!(terms)));
        assert_eq!(spec["nodeSelector"], json!({"pool": "spark"}));
        assert_eq!(spec["tolerations"], json!([{"key": "gpu", "operator": "Exists"}]));
    }
}
