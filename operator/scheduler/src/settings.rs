//! The settings that determine where pods are placed.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct PlacementSettings {
    pub spread_out_apps: bool,
    pub spread_out_drivers: bool,
    pub worker_selection_policy: WorkerSelectionPolicy,
    /// The core cap of a job that sets neither a core cap nor an executor count.
    pub default_cores: Option<u32>,
    pub max_drivers: Option<u32>,
}

impl Default for PlacementSettings {
    fn default() -> Self {
        Self {
            spread_out_apps: true,
            spread_out_drivers: true,
            worker_selection_policy: WorkerSelectionPolicy::CoresFreeDesc,
            default_cores: None,
            max_drivers: None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum WorkerSelectionPolicy {
    CoresFreeDesc,
    CoresFreeAsc,
    MemoryFreeDesc,
    MemoryFreeAsc,
    WorkerId,
}
