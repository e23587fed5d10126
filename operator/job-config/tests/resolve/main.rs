//! From manifests to plans.
mod edits;
mod run_specs;
mod sizes;
mod templates;
mod validation;

use std::collections::BTreeMap;

use spark_standalone_api::JobSpec;
use spark_standalone_job_config::{Defaults, InvalidSpec, Plan, resolve};

/// A jar job, with these fields added.
fn parse_job(yaml: &str) -> JobSpec {
    let mut job: JobSpec = serde_yaml::from_str(yaml).unwrap();
    job.main_application_file.get_or_insert("local:///app.jar".into());
    job
}

fn try_resolve(yaml: &str, master: Option<&str>, defaults: &str) -> Result<Plan, InvalidSpec> {
    let mut defaults: Defaults = serde_yaml::from_str(defaults).unwrap();
    defaults.image.get_or_insert("spark:default".into());
    let labels = [("team", "data"), ("sparkstandalone.io/worker", "true")];
    let labels = BTreeMap::from(labels.map(|(key, value)| (key.to_owned(), value.to_owned())));
    resolve("pi", &labels, &parse_job(yaml), master, &defaults)
}

fn resolve_plan(yaml: &str) -> Plan {
    try_resolve(yaml, None, "{}").unwrap()
}
