//! Adjusts a built pod so that its namespace's policies and kube-scheduler accept it on the chosen node.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Mutex, MutexGuard, PoisonError};

use k8s_openapi::api::core::v1::{LimitRangeItem, Pod};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use kube::ResourceExt;
use spark_standalone_api::{names, quantity};

/// What one ResourceQuota or LimitRange requires of a container's CPU limit.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CpuLimitRule {
    namespace: String,
    is_required: bool,
    default_millis: Option<u64>,
    max_millis: Option<u64>,
    /// `maxLimitRequestRatio`, in thousandths.
    max_ratio_millis: Option<u64>,
}

impl CpuLimitRule {
    /// The rule of a ResourceQuota on `limits.cpu`.
    pub fn require_limit(namespace: &str) -> Self {
        Self { namespace: namespace.to_owned(), is_required: true, ..Self::default() }
    }

    pub fn from_limit_range(namespace: String, limits: &[LimitRangeItem]) -> Self {
        let limits = || limits.iter().filter(|limit| matches!(limit.type_.as_str(), "Container" | "Pod"));
        let max_millis = limits().filter_map(|limit| read_cpu_millis(limit.max.as_ref())).min();
        let max_ratio_millis = limits().filter_map(|it| read_cpu_millis(it.max_limit_request_ratio.as_ref())).min();
        let default_millis = limits().find_map(|limit| read_cpu_millis(limit.default.as_ref()));
        let is_required = max_millis.is_some() || max_ratio_millis.is_some();
        Self { namespace, is_required, default_millis, max_millis, max_ratio_millis }
    }
}

/// The rules of all namespaces, by the UID of their object. The cluster cache writes them, and the pod writer reads
/// them.
#[derive(Default)]
pub struct AdmissionRules(Mutex<HashMap<String, CpuLimitRule>>);

impl AdmissionRules {
    pub fn set_rule(&self, uid: &str, rule: Option<CpuLimitRule>) {
        match rule {
            Some(rule) => self.lock_rules().insert(uid.to_owned(), rule),
            None => self.lock_rules().remove(uid),
        };
    }

    pub fn adjust_pod(&self, mut pod: Pod) -> Pod {
        self.add_cpu_limit(&mut pod);
        // The scheduler has applied `minDomains`. kube-scheduler would count the pinned node as the only domain.
        for constraint in pod.spec.iter_mut().flat_map(|spec| spec.topology_spread_constraints.iter_mut().flatten()) {
            if constraint.node_affinity_policy.as_deref() != Some("Ignore") {
                constraint.min_domains = None;
            }
        }
        pod
    }

    /// Sets one CPU for each Spark core as the limit, if the pod has none and would be rejected without one.
    fn add_cpu_limit(&self, pod: &mut Pod) -> Option<()> {
        let (namespace, all_rules) = (pod.namespace()?, self.lock_rules());
        let rules = || all_rules.values().filter(|rule| rule.namespace == namespace);
        let cores: u64 = pod.annotations().get(names::CORES_ANNOTATION)?.parse().ok()?;
        let resources = pod.spec.as_mut()?.containers.first_mut()?.resources.as_mut()?;
        let request_millis = read_cpu_millis(resources.requests.as_ref())?;
        let is_rejected = match rules().filter_map(|rule| rule.default_millis).min() {
            Some(default_millis) => default_millis < request_millis,
            None => rules().any(|rule| rule.is_required),
        };
        if is_rejected {
            let ratio_bounds =
                rules().filter_map(|rule| Some(rule.max_ratio_millis?.saturating_mul(request_millis) / 1000));
            let bounds = rules().filter_map(|rule| rule.max_millis).chain(ratio_bounds);
            let limit_millis = bounds.fold(cores.saturating_mul(1000), u64::min).max(request_millis);
            resources
                .limits
                .get_or_insert_default()
                .entry("cpu".into())
                .or_insert(Quantity(format!("{limit_millis}m")));
        }
        Some(())
    }

    fn lock_rules(&self) -> MutexGuard<'_, HashMap<String, CpuLimitRule>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn read_cpu_millis(resources: Option<&BTreeMap<String, Quantity>>) -> Option<u64> {
    quantity::parse_millis(&resources?.get("cpu")?.0).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// Returns the adjusted spec of a pod with 4 Spark cores in the namespace `jobs`.
    fn adjust_spec(rules: Vec<CpuLimitRule>, spec: Value) -> Value {
        let admission = AdmissionRules::default();
        rules.into_iter().enumerate().for_each(|(index, rule)| admission.set_rule(&index.to_string(), Some(rule)));
        let metadata = json!({"namespace": "jobs", "annotations": {names::CORES_ANNOTATION: "4"}});
        json!(admission.adjust_pod(serde_json::from_value(json!({"metadata": metadata, "spec": spec})).unwrap()).spec)
    }

    #[test]
    fn a_cpu_limit_is_added_only_where_the_pod_would_be_rejected_without_one() {
        let quota = || CpuLimitRule::require_limit("jobs");
        let range = |mut limit: Value| {
            limit["type"] = json!("Container");
            CpuLimitRule::from_limit_range("jobs".into(), &[serde_json::from_value(limit).unwrap()])
        };
        for (rules, pod_limits, expected) in [
            (vec![], json!({}), None),
            (vec![CpuLimitRule::require_limit("other")], json!({}), None),
            (vec![quota()], json!({}), Some("4000m")),
            (vec![quota()], json!({"cpu": "5"}), Some("5")),
            (vec![quota(), range(json!({"default": {"cpu": "2"}}))], json!({}), None),
            (vec![range(json!({"default": {"cpu": "500m"}}))], json!({}), Some("4000m")),
            (vec![range(json!({"default": {"cpu": "500m"}, "max": {"cpu": "3"}}))], json!({}), Some("3000m")),
            (vec![range(json!({"maxLimitRequestRatio": {"cpu": "1.25"}}))], json!({}), Some("2500m")),
            (vec![range(json!({"default": {"memory": "1Gi"}}))], json!({}), None),
        ] {
            let container = json!({"name": "spark", "resources": {"requests": {"cpu": "2"}, "limits": pod_limits}});
            let spec = adjust_spec(rules.clone(), json!({"containers": [container]}));
            assert_eq!(spec["containers"][0]["resources"]["limits"]["cpu"].as_str(), expected, "{rules:?}");
        }
    }

    #[test]
    fn min_domains_is_kept_only_where_kube_scheduler_ignores_the_pin() {
        for (policy, expected) in [(Value::Null, None), (json!("Ignore"), Some(3))] {
            let constraint = json!({"minDomains": 3, "nodeAffinityPolicy": policy});
            let spec = adjust_spec(Vec::new(), json!({"containers": [], "topologySpreadConstraints": [constraint]}));
            assert_eq!(spec["topologySpreadConstraints"][0]["minDomains"].as_i64(), expected);
        }
    }
}
