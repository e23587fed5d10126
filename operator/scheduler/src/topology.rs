//! A pod's labels and its required inter-pod rules: affinity, anti-affinity and topology spread.

use std::sync::Arc;

use crate::constraints::Requirement;

/// A label set, stored as one string because there is one for every job and every distinct foreign pod.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Labels(Box<str>);

impl Labels {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.iter().find_map(|(candidate, value)| (candidate == key).then_some(value))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.split(',').filter_map(|pair| pair.split_once('='))
    }

    pub(crate) fn satisfies(&self, selector: &[Requirement]) -> bool {
        selector.iter().all(|requirement| requirement.matches(requirement.key.as_ref().and_then(|key| self.get(key))))
    }
}

/// Kubernetes allows neither `,` nor `=` in a label.
impl<K: AsRef<str>, V: AsRef<str>> FromIterator<(K, V)> for Labels {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(labels: I) -> Self {
        let mut text = String::new();
        for (key, value) in labels {
            text.extend([key.as_ref(), "=", value.as_ref(), ","]);
        }
        Self(text.as_str().into())
    }
}

/// The properties of a pod that inter-pod rules select on, and the pod's own rules.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PodTopology {
    pub namespace: Arc<str>,
    pub labels: Labels,
    /// Topology spread does not count a terminating pod.
    pub is_terminating: bool,
    pub affinity: Vec<AffinityTerm>,
    pub anti_affinity: Vec<AffinityTerm>,
    pub spread: Vec<SpreadConstraint>,
}

impl PodTopology {
    pub(crate) fn has_rules(&self) -> bool {
        !(self.affinity.is_empty() && self.anti_affinity.is_empty() && self.spread.is_empty())
    }

    /// The label selector of every rule.
    pub(crate) fn list_selectors(&self) -> impl Iterator<Item = &[Requirement]> {
        let terms = self.affinity.iter().chain(&self.anti_affinity).map(|term| term.selector.as_slice());
        terms.chain(self.spread.iter().map(|constraint| constraint.selector.as_slice()))
    }
}

/// A required term of pod affinity or anti-affinity, with `matchLabelKeys` merged into `selector`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct AffinityTerm {
    pub topology_key: String,
    /// An empty selector matches every pod.
    pub selector: Vec<Requirement>,
    /// The term covers the union of `namespaces` and `namespace_selector`. With neither, it matches no pod.
    pub namespaces: Vec<Arc<str>>,
    pub namespace_selector: Option<Vec<Requirement>>,
}

/// A topology spread constraint with `whenUnsatisfiable: DoNotSchedule`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SpreadConstraint {
    pub topology_key: String,
    /// Applies to the pod's own namespace. As in kube-scheduler, an empty selector counts no pod.
    pub selector: Vec<Requirement>,
    pub max_skew: i64,
    pub min_domains: usize,
    pub honors_node_affinity: bool,
    pub honors_node_taints: bool,
}

impl SpreadConstraint {
    /// A constraint with Kubernetes' defaults for `minDomains` and the node inclusion policies.
    pub fn new(topology_key: String, selector: Vec<Requirement>, max_skew: i64) -> Self {
        Self { topology_key, selector, max_skew, min_domains: 1, honors_node_affinity: true, honors_node_taints: false }
    }
}
