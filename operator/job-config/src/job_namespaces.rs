//! The namespaces in which jobs may run, and their defaults.

use std::collections::BTreeMap;

use crate::defaults::Defaults;

/// Matches every namespace.
const WILDCARD: &str = "*";

#[derive(Clone, Debug)]
pub struct JobNamespaces {
    /// The chart value `jobNamespaces`.
    pub names: Vec<String>,
    /// The chart value `jobDefaults`.
    pub defaults: Defaults,
    /// The chart value `namespaceDefaults`, which overrides `defaults`.
    pub namespace_defaults: BTreeMap<String, Defaults>,
}

impl JobNamespaces {
    pub fn contains(&self, namespace: &str) -> bool {
        self.names.iter().any(|name| name == WILDCARD || name == namespace)
    }

    /// The job namespace, if there is exactly one.
    pub fn get_single_name(&self) -> Option<&str> {
        match &self.names[..] {
            [name] if name != WILDCARD => Some(name),
            _ => None,
        }
    }

    pub fn get_defaults(&self, namespace: &str) -> Defaults {
        let overrides = self.namespace_defaults.get(namespace);
        overrides.map_or_else(|| self.defaults.clone(), |overrides| overrides.merge_with_base(&self.defaults))
    }
}
