//! Which nodes a pod accepts: its selectors, tolerations and volumes, with Kubernetes' semantics.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Constraints {
    /// Requirements that must all hold.
    pub selector: Vec<Requirement>,
    /// Unless empty, all the requirements of at least one term must hold.
    pub terms: Vec<Vec<Requirement>>,
    pub tolerations: Vec<Toleration>,
    pub volumes: Vec<Volume>,
    pub runtime_class: Option<String>,
    pub priority_class: Option<String>,
}

/// A volume that may be available on some nodes only.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Volume {
    /// A PersistentVolumeClaim, as `NAMESPACE/NAME`.
    Claim(String),
    /// A claim that is created for the pod. `None` is the default StorageClass.
    Ephemeral { storage_class: Option<String> },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Requirement {
    /// A label, or `None` for the node's name.
    pub key: Option<String>,
    pub operator: Operator,
    pub values: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
    Gt,
    Lt,
}

/// A field that is `None` matches any value.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Toleration {
    pub key: Option<String>,
    pub value: Option<String>,
    pub effect: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Taint {
    pub key: String,
    pub value: String,
    pub effect: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct NodeAttributes {
    pub labels: BTreeMap<String, String>,
    pub taints: Vec<Taint>,
}

impl Constraints {
    pub fn accepts_node(&self, node: &str, attributes: &NodeAttributes) -> bool {
        self.matches_node(node, attributes) && self.tolerates_hard_taints(attributes)
    }

    pub(crate) fn matches_node(&self, node: &str, attributes: &NodeAttributes) -> bool {
        attributes.satisfies_all(node, &self.selector) && attributes.satisfies_any(node, &self.terms)
    }

    pub(crate) fn tolerates_hard_taints(&self, attributes: &NodeAttributes) -> bool {
        attributes.taints.iter().all(|taint| taint.effect == "PreferNoSchedule" || self.tolerates(taint))
    }

    pub(crate) fn tolerates(&self, taint: &Taint) -> bool {
        self.tolerations.iter().any(|toleration| toleration.matches_taint(taint))
    }
}

impl NodeAttributes {
    /// Whether `terms` is empty, or the node satisfies all the requirements of one term.
    pub(crate) fn satisfies_any(&self, node: &str, terms: &[Vec<Requirement>]) -> bool {
        terms.is_empty() || terms.iter().any(|term| self.satisfies_all(node, term))
    }

    fn satisfies_all(&self, node: &str, requirements: &[Requirement]) -> bool {
        requirements.iter().all(|requirement| match &requirement.key {
            Some(label) => requirement.matches(self.labels.get(label).map(String::as_str)),
            None => requirement.matches(Some(node)),
        })
    }
}

impl Requirement {
    /// `value` is `None` if the label is absent.
    pub(crate) fn matches(&self, value: Option<&str>) -> bool {
        let is_listed = || value.is_some_and(|value| self.values.iter().any(|candidate| candidate == value));
        let parse_numbers = || Some((value?.parse::<i64>().ok()?, self.values.first()?.parse::<i64>().ok()?));
        match self.operator {
            Operator::In => is_listed(),
            Operator::NotIn => !is_listed(),
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
            Operator::Gt => parse_numbers().is_some_and(|(value, bound)| value > bound),
            Operator::Lt => parse_numbers().is_some_and(|(value, bound)| value < bound),
        }
    }
}

impl Toleration {
    fn matches_taint(&self, taint: &Taint) -> bool {
        let matches =
            |expected: &Option<String>, actual: &str| expected.as_deref().is_none_or(|expected| expected == actual);
        matches(&self.key, &taint.key) && matches(&self.value, &taint.value) && matches(&self.effect, &taint.effect)
    }
}
