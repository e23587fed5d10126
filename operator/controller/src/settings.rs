//! The chart's `scheduling` values.

use serde::Deserialize;
use spark_standalone_scheduler::{PlacementSettings, WorkerSelectionPolicy};

/// Repeats the fields of [`PlacementSettings`], because serde cannot reject unknown fields beside a flattened struct.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Settings {
    pub spread_out_apps: bool,
    pub spread_out_drivers: bool,
    pub worker_selection_policy: WorkerSelectionPolicy,
    pub default_cores: Option<u32>,
    pub max_drivers: Option<u32>,
    /// Negative means no limit.
    pub max_executor_retries: i32,
    pub worker_timeout_seconds: u32,
    /// How long later requests may overtake a pending job before capacity is reserved for it.
    pub overtake_seconds: u32,
    /// How long the capacity of the first executor is held after the driver has started.
    pub hold_seconds: u32,
    pub start_deadline_seconds: u32,
    /// If set, a watchdog timeout on a lost node is not sufficient to relaunch a driver.
    pub strict_fencing: bool,
    /// How many finished jobs are retained. Jobs that a user applied as a manifest do not count.
    pub retained_jobs: usize,
}

impl Settings {
    pub fn to_placement_settings(&self) -> PlacementSettings {
        let Self { spread_out_apps, spread_out_drivers, worker_selection_policy, default_cores, max_drivers, .. } =
            *self;
        PlacementSettings { spread_out_apps, spread_out_drivers, worker_selection_policy, default_cores, max_drivers }
    }
}

impl Default for Settings {
    fn default() -> Self {
        let PlacementSettings {
            spread_out_apps,
            spread_out_drivers,
            worker_selection_policy,
            default_cores,
            max_drivers,
        } = PlacementSettings::default();
        Self {
            spread_out_apps,
            spread_out_drivers,
            worker_selection_policy,
            default_cores,
            max_drivers,
            max_executor_retries: 10,
            worker_timeout_seconds: 60,
            overtake_seconds: 60,
            hold_seconds: 120,
            start_deadline_seconds: 600,
            strict_fencing: false,
            retained_jobs: 200,
        }
    }
}
