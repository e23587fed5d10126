//! Which nodes the inter-pod rules allow for one pod, with the semantics of kube-scheduler's filters.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::{Node, PodRequirements, Pool};
use crate::constraints::{Constraints, NodeAttributes, Operator, Requirement};
use crate::pending::InterPodRule;
use crate::topology::{PodTopology, SpreadConstraint};

const HOSTNAME_LABEL: &str = "kubernetes.io/hostname";

/// The values of each topology key.
type Domains = BTreeMap<String, BTreeSet<String>>;

/// The rule that excludes a node.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Violation<'a> {
    pub rule: InterPodRule,
    pub topology_key: &'a str,
}

/// A snapshot of the pods in the pool, reduced to what the rules of one pod depend on.
#[derive(Clone, Debug)]
pub(crate) struct TopologyFilter {
    pub pod: Arc<PodTopology>,
    constraints: Arc<Constraints>,
    excluded_domains: Domains,
    /// The domains of the pods that match all affinity terms.
    affinity_domains: Domains,
    /// The first pod of a group that has affinity to itself may go to any domain.
    has_self_affinity: bool,
    /// In the order of `pod.spread`.
    spread_counts: Vec<SpreadCounts>,
}

#[derive(Clone, Debug)]
struct SpreadCounts {
    by_domain: BTreeMap<String, i64>,
    /// 1 if the constraint selects the pod itself.
    self_count: i64,
    minimum: i64,
}

impl Pool {
    /// `None` if no inter-pod rule applies to `pod`.
    pub fn build_filter(&self, pod: &Arc<PodTopology>, requirements: &PodRequirements) -> Option<TopologyFilter> {
        let mut excluded_domains = Domains::new();
        for (term, nodes) in self.pods.find_anti_affinity(&pod.namespace) {
            if self.catalog.matches_term(term, pod) {
                for attributes in nodes.filter_map(|node| self.get_attributes(node)) {
                    insert_domain(&mut excluded_domains, &term.topology_key, attributes);
                }
            }
        }
        (pod.has_rules() || !excluded_domains.is_empty()).then(|| {
            let mut filter = TopologyFilter { excluded_domains, ..TopologyFilter::new(pod, requirements) };
            filter.count_pods(self);
            filter
        })
    }
}

impl TopologyFilter {
    /// A filter that has counted no pod.
    pub fn new(pod: &Arc<PodTopology>, requirements: &PodRequirements) -> Self {
        Self {
            pod: pod.clone(),
            constraints: Arc::new(requirements.constraints.clone()),
            excluded_domains: Domains::new(),
            affinity_domains: Domains::new(),
            has_self_affinity: false,
            spread_counts: Vec::new(),
        }
    }

    pub fn allows_node(&self, node: &Node) -> bool {
        self.find_violation(node).is_none()
    }

    pub fn find_violation(&self, node: &Node) -> Option<Violation<'_>> {
        let labels = &node.attributes()?.labels;
        let is_first_of_group = self.has_self_affinity && self.affinity_domains.is_empty();
        let has_match = |key: &str, value: &String| {
            is_first_of_group || self.affinity_domains.get(key).is_some_and(|values| values.contains(value))
        };
        let affinity_keys = self.pod.affinity.iter().map(|term| &term.topology_key);
        let affinity = affinity_keys.filter(|key| !labels.get(*key).is_some_and(|value| has_match(key, value)));
        let anti_affinity = (self.excluded_domains.iter())
            .filter(|(key, values)| labels.get(*key).is_some_and(|value| values.contains(value)));
        let spread = self.pod.spread.iter().zip(&self.spread_counts).filter(|(constraint, counts)| {
            labels.get(&constraint.topology_key).is_none_or(|value| counts.is_at_max_skew(value, constraint))
        });
        let mut violations = (affinity.map(|key| (InterPodRule::Affinity, key)))
            .chain(anti_affinity.map(|(key, _)| (InterPodRule::AntiAffinity, key)))
            .chain(spread.map(|(constraint, _)| (InterPodRule::TopologySpread, &constraint.topology_key)));
        violations.next().map(|(rule, key)| Violation { rule, topology_key: key })
    }

    /// Whether the node has every topology key and is in no excluded domain. No further pod can change a `false`.
    pub fn could_allow_node(&self, node: &Node) -> bool {
        let Some(labels) = node.attributes().map(|attributes| &attributes.labels) else { return false };
        self.list_required_keys().all(|key| labels.contains_key(key))
            && self.excluded_domains.iter().all(|(key, values)| labels.get(key).is_none_or(|it| !values.contains(it)))
    }

    /// Counts a pod that is about to be allocated on `node`.
    pub fn add_pod(&mut self, other: &PodTopology, node: &Node, pool: &Pool) {
        let Some(attributes) = node.attributes() else { return };
        for term in other.anti_affinity.iter().filter(|term| pool.catalog.matches_term(term, &self.pod)) {
            insert_domain(&mut self.excluded_domains, &term.topology_key, attributes);
        }
        for term in self.pod.anti_affinity.iter().filter(|term| pool.catalog.matches_term(term, other)) {
            insert_domain(&mut self.excluded_domains, &term.topology_key, attributes);
        }
        self.count_affinity(other, attributes, pool);
        for index in 0..self.spread_counts.len() {
            self.count_spread(index, other, &node.name, attributes);
            self.spread_counts[index].update_minimum(&self.pod.spread[index]);
        }
    }

    /// Whether `other` would satisfy the pod's affinity.
    pub fn has_affinity_to(&self, other: &PodTopology, pool: &Pool) -> bool {
        let terms = &self.pod.affinity;
        !terms.is_empty() && terms.iter().all(|term| pool.catalog.matches_term(term, other))
    }

    /// What a node that joins the cluster must satisfy, or `None` if no new node would pass the filter.
    ///
    /// `colocated_pod` is a pod that would go to the new node too.
    pub fn build_new_node_selector(
        &self,
        colocated_pod: Option<&PodTopology>,
        pool: &Pool,
    ) -> Option<Vec<Requirement>> {
        let require = |key: &String, operator, values| Requirement { key: Some(key.clone()), operator, values };
        let keys = self.list_required_keys().filter(|key| *key != HOSTNAME_LABEL);
        let mut requirements: Vec<_> = keys.map(|key| require(key, Operator::Exists, Vec::new())).collect();
        let is_first_of_group = self.has_self_affinity && self.affinity_domains.is_empty();
        if !is_first_of_group && !colocated_pod.is_some_and(|colocated_pod| self.has_affinity_to(colocated_pod, pool)) {
            for key in self.pod.affinity.iter().map(|term| &term.topology_key) {
                let values = self.affinity_domains.get(key).filter(|_| key != HOSTNAME_LABEL)?;
                requirements.push(require(key, Operator::In, values.iter().cloned().collect()));
            }
        }
        let mut excluded = self.excluded_domains.clone();
        for (constraint, counts) in self.pod.spread.iter().zip(&self.spread_counts) {
            let skewed = counts.by_domain.keys().filter(|value| counts.is_at_max_skew(value, constraint));
            excluded.entry(constraint.topology_key.clone()).or_default().extend(skewed.cloned());
        }
        // Placeholders already avoid nodes with allocations, and Karpenter ignores a pod that selects on hostname.
        if let Some(hosts) = excluded.get_mut(HOSTNAME_LABEL) {
            let in_use = pool.nodes.iter().filter(|(_, node)| !node.allocations.is_empty());
            for host in in_use.filter_map(|(_, node)| pool.get_attributes(&node.name)?.labels.get(HOSTNAME_LABEL)) {
                hosts.remove(host);
            }
        }
        let excluded = excluded.into_iter().filter(|(_, values)| !values.is_empty());
        requirements.extend(excluded.map(|(key, values)| require(&key, Operator::NotIn, Vec::from_iter(values))));
        Some(requirements)
    }

    fn list_required_keys(&self) -> impl Iterator<Item = &String> {
        let affinity = self.pod.affinity.iter().map(|term| &term.topology_key);
        affinity.chain(self.pod.spread.iter().map(|constraint| &constraint.topology_key))
    }

    fn count_pods(&mut self, pool: &Pool) {
        let pod = self.pod.clone();
        let find_pods = |selector| {
            let candidates = pool.pods.find_candidates(selector);
            candidates.filter_map(|(node, other)| Some((other, node, pool.get_attributes(node)?)))
        };
        for term in &pod.anti_affinity {
            for (.., attributes) in
                find_pods(&term.selector).filter(|(other, ..)| pool.catalog.matches_term(term, other))
            {
                insert_domain(&mut self.excluded_domains, &term.topology_key, attributes);
            }
        }
        if let Some(term) = pod.affinity.first() {
            self.has_self_affinity = self.has_affinity_to(&pod, pool);
            find_pods(&term.selector).for_each(|(other, _, attributes)| self.count_affinity(other, attributes, pool));
        }
        for (index, constraint) in pod.spread.iter().enumerate() {
            // Each pod has node affinity to one node, so kube-scheduler counts other nodes only if affinity is ignored.
            let nodes = pool.list_attributes(!constraint.honors_node_affinity);
            let eligible = nodes.filter(|(node, attributes)| self.is_eligible(constraint, node, attributes));
            let domains = eligible.filter_map(|(_, attributes)| attributes.labels.get(&constraint.topology_key));
            let by_domain = domains.map(|value| (value.clone(), 0)).collect();
            let self_count = pod.labels.satisfies(&constraint.selector).into();
            self.spread_counts.push(SpreadCounts { by_domain, self_count, minimum: 0 });
            for (other, node, attributes) in find_pods(&constraint.selector) {
                self.count_spread(index, other, node, attributes);
            }
            self.spread_counts[index].update_minimum(constraint);
        }
    }

    fn count_affinity(&mut self, other: &PodTopology, attributes: &NodeAttributes, pool: &Pool) {
        if self.has_affinity_to(other, pool) {
            for term in &self.pod.affinity {
                insert_domain(&mut self.affinity_domains, &term.topology_key, attributes);
            }
        }
    }

    fn count_spread(&mut self, index: usize, other: &PodTopology, node: &str, attributes: &NodeAttributes) {
        let constraint = &self.pod.spread[index];
        if other.namespace == self.pod.namespace
            && !other.is_terminating
            && !constraint.selector.is_empty()
            && other.labels.satisfies(&constraint.selector)
            && self.is_eligible(constraint, node, attributes)
            && let Some(value) = attributes.labels.get(&constraint.topology_key)
            && let Some(count) = self.spread_counts[index].by_domain.get_mut(value)
        {
            *count += 1;
        }
    }

    fn is_eligible(&self, constraint: &SpreadConstraint, node: &str, attributes: &NodeAttributes) -> bool {
        self.pod.spread.iter().all(|other| attributes.labels.contains_key(&other.topology_key))
            && (!constraint.honors_node_affinity || self.constraints.matches_node(node, attributes))
            && (!constraint.honors_node_taints || self.constraints.tolerates_hard_taints(attributes))
    }
}

impl SpreadCounts {
    fn update_minimum(&mut self, constraint: &SpreadConstraint) {
        let has_enough_domains = self.by_domain.len() >= constraint.min_domains;
        self.minimum = self.by_domain.values().copied().min().filter(|_| has_enough_domains).unwrap_or(0);
    }

    fn is_at_max_skew(&self, domain: &str, constraint: &SpreadConstraint) -> bool {
        self.by_domain.get(domain).unwrap_or(&0) + self.self_count - self.minimum > constraint.max_skew
    }
}

fn insert_domain(domains: &mut Domains, key: &str, attributes: &NodeAttributes) {
    if let Some(value) = attributes.labels.get(key)
        && domains.get(key).is_none_or(|values| !values.contains(value))
    {
        domains.entry(key.to_owned()).or_default().insert(value.clone());
    }
}
