//! The chart value `placeholders`.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Affinity;
use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Settings {
    pub enabled: bool,
    pub max: usize,
    pub priority_class_name: String,
    /// The operator's own image.
    pub image: String,
    pub image_pull_secrets: Vec<String>,
    /// The Workers' node constraints. A new node that does not match them adds no capacity.
    pub worker_node_selector: BTreeMap<String, String>,
    pub worker_affinity: Affinity,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            enabled: false,
            max: 20,
            priority_class_name: String::new(),
            image: String::new(),
            image_pull_secrets: Vec::new(),
            worker_node_selector: BTreeMap::new(),
            worker_affinity: Affinity::default(),
        }
    }
}
