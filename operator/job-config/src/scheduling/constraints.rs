//! A pod's node constraints, and Kubernetes' selectors as the scheduler's types.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{self as core, NodeSelector, NodeSelectorRequirement, PodSpec};
use spark_standalone_scheduler::{Constraints, Operator, Requirement, Toleration, Volume};

/// The constraints of a pod in `namespace` that is not yet pinned to a node.
pub fn read_constraints(spec: &PodSpec, namespace: &str) -> Constraints {
    let affinity = spec.affinity.as_ref().and_then(|affinity| affinity.node_affinity.as_ref());
    let required = affinity.and_then(|affinity| affinity.required_during_scheduling_ignored_during_execution.as_ref());
    let mut terms = required.map(convert_node_selector).unwrap_or_default();
    // Pinning adds the node's name to each term, so an empty term accepts every node.
    if terms.iter().any(Vec::is_empty) {
        terms = Vec::new();
    }
    let volumes = spec.volumes.iter().flatten().filter_map(|volume| match &volume.persistent_volume_claim {
        Some(source) => Some(Volume::Claim(format!("{namespace}/{}", source.claim_name))),
        None => {
            let template = volume.ephemeral.as_ref()?.volume_claim_template.as_ref()?;
            Some(Volume::Ephemeral { storage_class: template.spec.storage_class_name.clone() })
        }
    });
    Constraints {
        selector: convert_labels(spec.node_selector.as_ref()),
        terms,
        tolerations: spec.tolerations.iter().flatten().map(convert_toleration).collect(),
        volumes: volumes.collect(),
        runtime_class: filter_empty(spec.runtime_class_name.as_ref()),
        priority_class: filter_empty(spec.priority_class_name.as_ref()),
    }
}

/// Requires each label to have its value.
pub fn convert_labels(labels: Option<&BTreeMap<String, String>>) -> Vec<Requirement> {
    let mut requirements = Vec::with_capacity(labels.map_or(0, BTreeMap::len));
    requirements.extend(labels.into_iter().flatten().map(|(key, value)| require_any_of(key, vec![value.clone()])));
    requirements
}

pub fn require_any_of(key: &str, values: Vec<String>) -> Requirement {
    Requirement { key: Some(key.to_owned()), operator: Operator::In, values }
}

pub fn convert_node_selector(selector: &NodeSelector) -> Vec<Vec<Requirement>> {
    let convert = |key, rule: &NodeSelectorRequirement| convert_requirement(key, &rule.operator, rule.values.as_ref());
    let terms = selector.node_selector_terms.iter().map(|term| {
        let labels = term.match_expressions.iter().flatten().map(|rule| convert(Some(&rule.key), rule));
        labels.chain(term.match_fields.iter().flatten().map(|rule| convert(None, rule))).flatten().collect()
    });
    terms.collect()
}

pub fn convert_toleration(toleration: &core::Toleration) -> Toleration {
    let matches_any_value = toleration.operator.as_deref() == Some("Exists");
    let value = (!matches_any_value).then(|| toleration.value.clone().unwrap_or_default());
    Toleration { key: filter_empty(toleration.key.as_ref()), value, effect: filter_empty(toleration.effect.as_ref()) }
}

/// An unknown operator is ignored, so that the pod is created and the API server reports the error.
pub fn convert_requirement(key: Option<&String>, operator: &str, values: Option<&Vec<String>>) -> Option<Requirement> {
    let operator = match operator {
        "In" => Operator::In,
        "NotIn" => Operator::NotIn,
        "Exists" => Operator::Exists,
        "DoesNotExist" => Operator::DoesNotExist,
        "Gt" => Operator::Gt,
        "Lt" => Operator::Lt,
        _ => return None,
    };
    Some(Requirement { key: key.cloned(), operator, values: values.cloned().unwrap_or_default() })
}

fn filter_empty(text: Option<&String>) -> Option<String> {
    text.filter(|text| !text.is_empty()).cloned()
}
