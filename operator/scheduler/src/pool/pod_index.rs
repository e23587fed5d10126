//! The pods on each node, allocated or foreign, indexed for inter-pod rules.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use crate::constraints::{Operator, Requirement};
use crate::ids::NodeName;
use crate::topology::{AffinityTerm, PodTopology};

type PodsByNode = HashMap<NodeName, Vec<Arc<PodTopology>>>;

#[derive(Debug, Default)]
pub(super) struct PodIndex {
    all: PodsByNode,
    /// By label key and value. Only keys that a job has selected on are indexed.
    by_label: HashMap<String, HashMap<String, PodsByNode>>,
    /// The pods that have each anti-affinity term, by the namespace that it covers, or `None` if it has a selector.
    by_anti_affinity: HashMap<Option<Arc<str>>, HashMap<AffinityTerm, PodsByNode>>,
}

impl PodIndex {
    pub fn insert(&mut self, node: &NodeName, pod: &Arc<PodTopology>) {
        self.update_sets(pod, |pods| pods.entry(node.clone()).or_default().push(pod.clone()));
    }

    pub fn remove(&mut self, node: &NodeName, pod: &Arc<PodTopology>) {
        self.update_sets(pod, |pods| {
            let Some(on_node) = pods.get_mut(node) else { return };
            let same_pointer = on_node.iter().position(|other| Arc::ptr_eq(other, pod));
            if let Some(index) = same_pointer.or_else(|| on_node.iter().position(|other| other == pod)) {
                on_node.swap_remove(index);
            }
            if on_node.is_empty() {
                pods.remove(node);
            }
        });
    }

    /// Indexes the label keys that the rules of `pod` select on. This changes only the cost of later lookups.
    pub fn index_selectors(&mut self, pod: &PodTopology) {
        for key in pod.list_selectors().flatten().filter_map(get_indexable_key) {
            if self.by_label.contains_key(key) {
                continue;
            }
            let mut by_value = HashMap::<String, PodsByNode>::new();
            for (node, pod) in flatten_pods(&self.all) {
                if let Some(value) = pod.labels.get(key) {
                    by_value.entry(value.to_owned()).or_default().entry(node.clone()).or_default().push(pod.clone());
                }
            }
            self.by_label.insert(key.clone(), by_value);
        }
    }

    /// A superset of the pods that match `selector`, each once.
    pub fn find_candidates(&self, selector: &[Requirement]) -> impl Iterator<Item = (&NodeName, &Arc<PodTopology>)> {
        let indexed = selector.iter().filter_map(|requirement| {
            let by_value = self.by_label.get(get_indexable_key(requirement)?)?;
            let mut values: Vec<&String> = requirement.values.iter().collect();
            values.sort_unstable();
            values.dedup();
            Some(values.into_iter().filter_map(|value| by_value.get(value)).collect::<Vec<_>>())
        });
        let smallest = indexed.min_by_key(|sets| sets.iter().map(|pods| pods.len()).sum::<usize>());
        smallest.unwrap_or_else(|| vec![&self.all]).into_iter().flat_map(flatten_pods)
    }

    /// The anti-affinity terms that may cover `namespace`, each with the nodes of the pods that have it.
    pub fn find_anti_affinity(
        &self,
        namespace: &Arc<str>,
    ) -> impl Iterator<Item = (&AffinityTerm, impl Iterator<Item = &NodeName>)> {
        let scopes = [Some(namespace.clone()), None].map(|scope| self.by_anti_affinity.get(&scope));
        scopes.into_iter().flatten().flatten().map(|(term, pods)| (term, pods.keys()))
    }

    pub fn has_anti_affinity(&self, namespace: &Arc<str>) -> bool {
        !self.by_anti_affinity.is_empty() && self.find_anti_affinity(namespace).next().is_some()
    }

    /// Applies `change` to every set that `pod` belongs in.
    fn update_sets(&mut self, pod: &PodTopology, change: impl Fn(&mut PodsByNode)) {
        change(&mut self.all);
        for (key, by_value) in &mut self.by_label {
            if let Some(value) = pod.labels.get(key) {
                update_entry(by_value, value.to_owned(), &change);
            }
        }
        for term in &pod.anti_affinity {
            let scopes = match term.namespace_selector {
                Some(_) => vec![None],
                None => term.namespaces.iter().cloned().map(Some).collect(),
            };
            for scope in scopes {
                update_entry(&mut self.by_anti_affinity, scope, |terms| update_entry(terms, term.clone(), &change));
            }
        }
    }
}

fn get_indexable_key(requirement: &Requirement) -> Option<&String> {
    requirement.key.as_ref().filter(|_| requirement.operator == Operator::In)
}

fn flatten_pods(pods: &PodsByNode) -> impl Iterator<Item = (&NodeName, &Arc<PodTopology>)> {
    pods.iter().flat_map(|(node, pods)| pods.iter().map(move |pod| (node, pod)))
}

/// Changes the inner map under `key`, and drops it if that leaves it empty.
fn update_entry<K: Eq + Hash, L, V>(map: &mut HashMap<K, HashMap<L, V>>, key: K, change: impl Fn(&mut HashMap<L, V>)) {
    let mut inner = map.remove(&key).unwrap_or_default();
    change(&mut inner);
    if !inner.is_empty() {
        map.insert(key, inner);
    }
}

#[test]
fn removing_every_pod_leaves_no_entries() {
    let selector = vec![Requirement { key: Some("app".into()), operator: Operator::In, values: vec!["a".into()] }];
    let term = AffinityTerm { selector, namespaces: vec!["jobs".into()], ..AffinityTerm::default() };
    let labels = [("app", "a")].into_iter().collect();
    let pod = Arc::new(PodTopology { labels, anti_affinity: vec![term.clone()], ..PodTopology::default() });
    let (mut index, node) = (PodIndex::default(), NodeName::from("node"));
    index.insert(&node, &pod);
    index.index_selectors(&pod);
    index.insert(&node, &pod);
    assert_eq!(index.find_candidates(&term.selector).count(), 2);
    (0..2).for_each(|_| index.remove(&node, &pod));
    assert!(index.all.is_empty() && index.by_label["app"].is_empty() && index.by_anti_affinity.is_empty());
}
