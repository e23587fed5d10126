//! A pod's labels and required inter-pod rules.

use std::sync::Arc;

use k8s_openapi::api::core::v1::{Pod, PodAffinityTerm, PodSpec, TopologySpreadConstraint};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};
use spark_standalone_scheduler::{AffinityTerm, Operator, PodTopology, Requirement, SpreadConstraint};

use super::constraints::{convert_labels, convert_requirement};

/// What the rules of other pods depend on. A bound pod's own affinity and spread constraints no longer apply.
pub fn read_bound_topology(pod: &Pod, namespace: &Arc<str>) -> PodTopology {
    read_anti_affinity(&pod.metadata, pod.spec.as_ref(), namespace)
}

/// The topology of a pod that is not yet placed.
pub fn read_topology(metadata: &ObjectMeta, spec: &PodSpec, namespace: &Arc<str>) -> PodTopology {
    let rules = spec.affinity.as_ref().and_then(|affinity| affinity.pod_affinity.as_ref());
    let terms = rules.and_then(|rules| rules.required_during_scheduling_ignored_during_execution.as_ref());
    let spread = spec.topology_spread_constraints.iter().flatten();
    PodTopology {
        affinity: terms.into_iter().flatten().map(|term| convert_term(term, metadata, namespace)).collect(),
        spread: spread.filter_map(|constraint| convert_spread(constraint, metadata)).collect(),
        ..read_anti_affinity(metadata, Some(spec), namespace)
    }
}

fn read_anti_affinity(metadata: &ObjectMeta, spec: Option<&PodSpec>, namespace: &Arc<str>) -> PodTopology {
    let rules = spec.and_then(|spec| spec.affinity.as_ref()?.pod_anti_affinity.as_ref());
    let terms = rules.and_then(|rules| rules.required_during_scheduling_ignored_during_execution.as_ref());
    PodTopology {
        namespace: namespace.clone(),
        labels: metadata.labels.iter().flatten().collect(),
        is_terminating: metadata.deletion_timestamp.is_some(),
        anti_affinity: terms.into_iter().flatten().map(|term| convert_term(term, metadata, namespace)).collect(),
        ..PodTopology::default()
    }
}

fn convert_term(term: &PodAffinityTerm, pod: &ObjectMeta, namespace: &Arc<str>) -> AffinityTerm {
    let topology_key = term.topology_key.clone();
    // A null selector matches no pod.
    let Some(selector) = &term.label_selector else { return AffinityTerm { topology_key, ..AffinityTerm::default() } };
    let mut selector = convert_selector(selector);
    merge_label_keys(&mut selector, term.match_label_keys.as_ref(), Operator::In, pod);
    merge_label_keys(&mut selector, term.mismatch_label_keys.as_ref(), Operator::NotIn, pod);
    let mut namespaces: Vec<Arc<str>> = term.namespaces.iter().flatten().map(|name| name.as_str().into()).collect();
    if namespaces.is_empty() && term.namespace_selector.is_none() {
        namespaces.push(namespace.clone());
    }
    let namespace_selector = term.namespace_selector.as_ref().map(convert_selector);
    AffinityTerm { topology_key, selector, namespaces, namespace_selector }
}

/// A `maxSkew` below 1 is ignored, so that the pod is created and the API server reports the error.
fn convert_spread(constraint: &TopologySpreadConstraint, pod: &ObjectMeta) -> Option<SpreadConstraint> {
    if constraint.when_unsatisfiable != "DoNotSchedule" || constraint.max_skew < 1 {
        return None;
    }
    let mut selector = constraint.label_selector.as_ref().map(convert_selector);
    if let Some(selector) = &mut selector {
        merge_label_keys(selector, constraint.match_label_keys.as_ref(), Operator::In, pod);
    }
    Some(SpreadConstraint {
        topology_key: constraint.topology_key.clone(),
        selector: selector.unwrap_or_default(),
        max_skew: constraint.max_skew.into(),
        min_domains: constraint.min_domains.and_then(|count| count.try_into().ok()).unwrap_or(1),
        honors_node_affinity: constraint.node_affinity_policy.as_deref() != Some("Ignore"),
        honors_node_taints: constraint.node_taints_policy.as_deref() == Some("Honor"),
    })
}

fn convert_selector(selector: &LabelSelector) -> Vec<Requirement> {
    let mut requirements = convert_labels(selector.match_labels.as_ref());
    let expressions = selector.match_expressions.iter().flatten();
    requirements
        .extend(expressions.filter_map(|it| convert_requirement(Some(&it.key), &it.operator, it.values.as_ref())));
    requirements
}

/// The API server merges `keys` into the selector when it creates a pod. Later changes of labels have no effect.
fn merge_label_keys(selector: &mut Vec<Requirement>, keys: Option<&Vec<String>>, operator: Operator, pod: &ObjectMeta) {
    for key in keys.into_iter().flatten().filter(|_| pod.uid.is_none()) {
        let values = pod.labels.as_ref().and_then(|labels| labels.get(key)).map(|value| vec![value.clone()]);
        selector.extend(values.map(|values| Requirement { key: Some(key.clone()), operator, values }));
    }
}
