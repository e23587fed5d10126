//! Keeps the credentials on the command line out of the job's spec.

use std::collections::BTreeMap;

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use spark_standalone_api::{JobSpec, Scalar, SecretKeyRef};
use spark_standalone_job_config::redaction::may_contain_secret;
use spark_standalone_job_config::{Plan, is_ignored_kubernetes_property, submission};

use crate::output;

const DRIVER_ENV_PREFIX: &str = "spark.kubernetes.driverEnv.";

/// Moves the credentials in `job` to Secrets. Those that the operator would ignore are dropped.
pub fn extract_credentials(secret_prefix: &str, job: &mut JobSpec, plan: &Plan) -> Vec<Secret> {
    let is_secret =
        |key: &str, value: &Scalar| may_contain_secret(key) || value.0.as_str().is_some_and(may_contain_secret);
    let is_for_operator = |key: &str| key.starts_with("spark.kubernetes.") && !is_ignored_kubernetes_property(key);
    // The operator cannot filter the Secret, which goes straight to Spark.
    let is_ignored = |key: &str| !is_for_operator(key) && !plan.properties.contains_key(key);
    for (key, _) in job.spark_conf.extract_if(.., |key, value| is_ignored(key) && is_secret(key, value)) {
        output::print_warning(&format!("{key} is ignored: it has no effect with this operator"));
    }
    let variables =
        job.spark_conf.extract_if(.., |key, value| key.starts_with(DRIVER_ENV_PREFIX) && is_secret(key, value));
    let (environment_secret_name, mut data) = (format!("{secret_prefix}-environment"), BTreeMap::new());
    for (index, (property, value)) in variables.enumerate() {
        let reference = SecretKeyRef { name: environment_secret_name.clone(), key: format!("variable-{index}") };
        data.insert(reference.key.clone(), ByteString(value.0.as_str().unwrap_or_default().into()));
        job.driver.env_secret_key_refs.insert(property[DRIVER_ENV_PREFIX.len()..].to_owned(), reference);
    }
    let environment_secret = (!data.is_empty()).then(|| Secret {
        metadata: ObjectMeta { name: Some(environment_secret_name), ..ObjectMeta::default() },
        data: Some(data),
        immutable: Some(true),
        ..Secret::default()
    });
    // The remaining ones at most name a Secret.
    let for_operator: Vec<_> = job.spark_conf.extract_if(.., |key, _| is_for_operator(key)).collect();
    let submission_secret = submission::extract_private(secret_prefix, job, Vec::new());
    job.spark_conf.extend(for_operator);
    submission_secret.into_iter().chain(environment_secret).collect()
}
