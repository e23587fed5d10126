//! The spec hash. A job whose hash changes is restarted.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::job::JobSpec;
use crate::names;
use crate::value::amount_text;

/// The spec hash of every client-mode job, which no edit can restart.
pub const CLIENT_SPEC_HASH: &str = "client";

/// A hash that changes exactly when an edit of `spec` or `master` needs a restart to take effect.
///
/// It covers the CRD's field names. Absent fields are not hashed, so a release that adds a field restarts no job.
pub fn compute_spec_hash(spec: &JobSpec, master: Option<&str>) -> String {
    let spec = spec.clone();
    // Lists every field, so that a new one does not compile until it is either hashed or excluded.
    let mut hashed = JobSpec {
        main_application_file: spec.main_application_file,
        main_class: spec.main_class,
        arguments: spec.arguments,
        type_: spec.type_,
        image: spec.image,
        image_pull_policy: spec.image_pull_policy,
        image_pull_secrets: spec.image_pull_secrets,
        proxy_user: spec.proxy_user,
        spark_conf: spec.spark_conf,
        hadoop_conf: spec.hadoop_conf,
        spark_config_map: spec.spark_config_map,
        hadoop_config_map: spec.hadoop_config_map,
        deps: spec.deps,
        volumes: spec.volumes,
        node_selector: spec.node_selector,
        memory_overhead_factor: spec.memory_overhead_factor,
        driver: spec.driver,
        executor: spec.executor,
        dynamic_allocation: spec.dynamic_allocation,
        supervise: spec.supervise.filter(|is_enabled| *is_enabled),
        restart_policy: spec.restart_policy,
        batch_scheduler: spec.batch_scheduler,
        batch_scheduler_options: spec.batch_scheduler_options,
        monitoring: spec.monitoring,
        driver_ingress_options: spec.driver_ingress_options,
        driver_pod_disruption_budget: spec.driver_pod_disruption_budget,

        total_executor_cores: None,
        run_id: None,
        suspend: None,
        queue_deadline_seconds: None,
        active_deadline_seconds: None,
        time_to_live_seconds: None,
        spark_version: None,
        python_version: None,
        failure_retries: None,
        retry_interval: None,
        labels: None,
        spark_ui_options: None,
    };
    hashed.spark_conf.remove("spark.executor.instances");
    hashed.spark_conf.remove("spark.cores.max");
    for role in [&mut hashed.driver, &mut hashed.executor] {
        role.instances = None;
        role.labels.clear();
        role.annotations.clear();
        (role.kubernetes_master, role.service_labels, role.service_annotations) = (None, None, None);
    }
    if let Some(policy) = &mut hashed.restart_policy {
        (policy.on_submission_failure_retries, policy.on_submission_failure_retry_interval) = (None, None);
    }
    format!("{:016x}", names::compute_hash(&canonicalize_json(json!([hashed, master])).to_string()))
}

/// Sorts keys and converts every scalar to a string, so that quoting a number does not change the hash.
fn canonicalize_json(value: Value) -> Value {
    match value {
        Value::Object(fields) => {
            let sorted: BTreeMap<_, _> = fields.into_iter().collect();
            sorted.into_iter().map(|(key, value)| (key, canonicalize_json(value))).collect()
        }
        Value::Array(items) => items.into_iter().map(canonicalize_json).collect(),
        Value::Null => Value::Null,
        scalar => amount_text(&scalar).into(),
    }
}
