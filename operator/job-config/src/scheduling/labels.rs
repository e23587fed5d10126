//! The labels that Spark's own Kubernetes scheduler sets, on which affinity rules and dashboards select.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use spark_standalone_api::names;
use spark_standalone_api::stored::{Plan, PodMetadata};

/// A label of the same name in the job's spec is kept.
pub fn add_spark_labels(metadata: &mut ObjectMeta, plan: &Plan, job_name: &str, pod: &PodMetadata<'_>) {
    let app_name = plan.properties.get("spark.app.name").map_or(job_name, String::as_str);
    let template = if pod.executor.is_some() { &plan.executor.template } else { &plan.driver.template };
    let image = template.spec.as_ref().and_then(|spec| spec.containers.first()?.image.as_deref());
    let labels = [
        Some(("spark-app-name", sanitize_app_name(app_name))),
        // The application ID is assigned at registration, after the driver pod has been created.
        Some(("spark-app-selector", format!("spark-{}", pod.job_uid.replace('-', "")))),
        image.and_then(parse_spark_version).map(|version| ("spark-version", version.to_owned())),
        pod.executor.map(|executor| ("spark-exec-resourceprofile-id", executor.profile_id.to_string())),
    ];
    for (key, value) in labels.into_iter().flatten() {
        metadata.labels.get_or_insert_default().entry(key.to_owned()).or_insert(value);
    }
}

/// Gives the same label value as Spark's `KubernetesConf.getAppNameLabel`.
fn sanitize_app_name(app_name: &str) -> String {
    let mut value = String::new();
    for character in app_name.trim_matches(|character| character <= ' ').to_lowercase().chars() {
        if character.is_ascii_alphanumeric() {
            value.push(character);
        } else if !value.ends_with('-') {
            value.push('-');
        }
    }
    value.truncate(names::MAX_NAME);
    value.trim_matches('-').to_owned()
}

/// Returns `X.Y.Z` for an image named like the official ones, `spark:X.Y.Z[-VARIANT]`. Other tags may version anything.
fn parse_spark_version(image: &str) -> Option<&str> {
    let tag = image.rsplit('/').next()?.strip_prefix("spark:")?;
    let version = tag.split(['-', '@']).next()?;
    let numbers: Vec<u8> = version.split('.').map(str::parse).collect::<Result<_, _>>().ok()?;
    matches!(numbers[..], [major, _, _] if major >= 3).then_some(version)
}
