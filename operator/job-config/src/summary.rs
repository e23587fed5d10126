//! The parts of a spec that contain no credentials, and may be shown to any user.

use serde::{Deserialize, Serialize};
use spark_standalone_api::stored::{RequestedSize, ResolvedSpec};
use spark_standalone_api::{JobSpec, RoleSpec};

use crate::redaction::{redact_text, redact_url};

/// What a job runs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct JobDescription {
    /// `spark.app.name`.
    pub app_name: String,
    /// The main class, or else the main file.
    pub main: String,
    pub driver_heap_mb: u64,
    pub executor_heap_mb: u64,
}

impl JobDescription {
    pub fn new(ResolvedSpec { plan, summary, .. }: &ResolvedSpec) -> Self {
        // The length is bounded because one overview contains thousands of descriptions.
        let sanitize = |text: Option<&String>| text.map(|text| format!("{:.200}", redact_text(text)));
        Self {
            app_name: sanitize(plan.properties.get("spark.app.name")).unwrap_or_default(),
            main: sanitize(summary.main_class.as_ref().or(summary.main_application_file.as_ref())).unwrap_or_default(),
            driver_heap_mb: plan.driver_size().heap_mb,
            executor_heap_mb: plan.executor_size(&RequestedSize::default()).heap_mb,
        }
    }
}

/// The spec of a job's companion object.
pub fn summarize_spec(spec: &JobSpec) -> JobSpec {
    let role = |role: &RoleSpec| RoleSpec {
        image: role.image.clone(),
        cores: role.cores.clone(),
        memory: role.memory.clone(),
        memory_overhead: role.memory_overhead.clone(),
        instances: role.instances,
        ..RoleSpec::default()
    };
    JobSpec {
        main_application_file: spec.main_application_file.as_deref().map(redact_url),
        main_class: spec.main_class.clone(),
        image: spec.image.clone(),
        driver: role(&spec.driver),
        executor: role(&spec.executor),
        total_executor_cores: spec.total_executor_cores,
        supervise: spec.supervise,
        ..JobSpec::default()
    }
}
