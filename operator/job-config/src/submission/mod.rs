//! Converts a request from one of Spark's own clients to a SparkApplication, under the namespace's defaults and limits.
mod environment;
pub mod files;
mod private;
mod spec;
mod submit_options;

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::time::Duration;

use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;
use serde_json::json;

pub use self::private::extract_private;
pub use self::spec::{FILE_LISTS, build_job_spec, slugify};
pub use self::submit_options::SUBMIT_OPTION_PROPERTIES;
use crate::redaction::redact_url;
use crate::{Defaults, is_ignored_kubernetes_property, resolve};
use spark_standalone_api::{
    DeployMode, DynamicAllocation, JobSpec, RoleSpec, SparkApplication, SparkApplicationSpec, names,
};

/// Annotation: the user name that a client-mode driver sent. It is not authenticated.
pub const USER_ANNOTATION: &str = "sparkstandalone.io/user";
/// How long after a job's creation the Secret of its submission may still be created.
pub const SECRET_STORAGE_WINDOW: Duration = Duration::from_secs(68);

const APP_NAME: &str = "spark.app.name";
const IMAGE: &str = "spark.kubernetes.container.image";

/// The job's Secret holds this text twice, beside its executors' command, in 1 MiB.
const MAX_BYTES: usize = 240 * 1024;

/// A driver to run, from RPC or REST. Any part may be secret, so it has no `Debug`.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct DriverRequest {
    pub spark_version: String,
    pub main_file: String,
    pub main_class: String,
    pub arguments: Vec<String>,
    pub properties: BTreeMap<String, String>,
    pub environment: BTreeMap<String, String>,
}

/// The objects to create. They have names, but no namespace or owner yet.
pub struct Submission {
    pub application: SparkApplication,
    /// The values that may contain credentials. The driver mounts it.
    pub secret: Option<Secret>,
}

/// The registration of a client-mode driver.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ClientRequest {
    pub app_name: String,
    pub user: String,
    pub spark_version: String,
    /// The image that the job's properties name.
    pub named_image: Option<String>,
    /// The calling pod's image, which needs no permission.
    pub pod_image: Option<String>,
    pub pod_pull_secrets: Vec<String>,
    /// The driver's host name, if executors could not resolve it, and its address.
    pub host_alias: Option<(String, IpAddr)>,
    pub max_cores: Option<u32>,
    pub executor_cores: Option<u32>,
    pub executor_memory_mb: Option<u64>,
    pub dynamic_allocation: bool,
}

/// The job for a cluster-mode submission, or why it is rejected.
pub fn build_cluster_submission(
    request: &DriverRequest,
    suffix: &str,
    defaults: &Defaults,
) -> Result<Submission, String> {
    check_size(request)?;
    let mut request = submit_options::unwrap_spark_submit(request.clone())?;
    // `resolve` trims names, so the rules below must see them as it will.
    request.properties = request.properties.into_iter().map(|(key, value)| (key.trim().to_owned(), value)).collect();
    let image = match request.properties.remove(IMAGE).filter(|image| !image.is_empty()) {
        Some(image) => defaults.check_image(&image).map(|()| image)?,
        None => defaults.select_image(&request.spark_version)?.to_owned(),
    };
    let is_rejected = |key: &&str| key.starts_with("spark.kubernetes.") && !is_ignored_kubernetes_property(key);
    let rejected_keys: Vec<&str> = request.properties.keys().map(String::as_str).filter(is_rejected).collect();
    if !rejected_keys.is_empty() {
        return Err(format!(
            "{} {} refused: of spark.kubernetes.*, a submission may set only {IMAGE}. \
             To shape the pods, apply a SparkApplication",
            rejected_keys.join(", "),
            if rejected_keys.len() == 1 { "is" } else { "are" },
        ));
    }
    request.properties.retain(|key, _| !environment::is_submitters_property(key));

    let name = format_job_name(&resolve_app_name(&request), suffix);
    let mut job = JobSpec { image: Some(image), ..build_job_spec(&request)? };
    // Before anything moves to the Secret, where it could not be checked.
    validate_and_limit_cores(&name, &mut job, defaults)?;
    let secret =
        private::extract_private(&name, &mut job, environment::build_driver_environment(&request.environment)?);
    let application = SparkApplication::new(&name, SparkApplicationSpec { mode: DeployMode::Cluster, job });
    Ok(Submission { application, secret })
}

/// The job for a client-mode driver, or why it is rejected.
pub fn build_client_application(
    request: &ClientRequest,
    suffix: &str,
    defaults: &Defaults,
) -> Result<SparkApplication, String> {
    let image = match (request.named_image.as_ref().filter(|image| !image.is_empty()), &request.pod_image) {
        (Some(named), own) if Some(named) != own.as_ref() => defaults.check_image(named).map(|()| named.as_str())?,
        (_, Some(own)) => own,
        (_, None) => defaults.select_image(&request.spark_version)?,
    };
    let alias = request.host_alias.iter().map(|(host, ip)| json!({"ip": ip, "hostnames": [host.to_lowercase()]}));
    let mut job = JobSpec {
        image: Some(image.to_owned()),
        image_pull_secrets: request.pod_pull_secrets.iter().map(|name| name.as_str().into()).collect(),
        spark_conf: BTreeMap::from([(APP_NAME.into(), format!("{:.256}", request.app_name).into())]),
        // Always set, because this driver did not receive the namespace's default.
        dynamic_allocation: Some(DynamicAllocation { enabled: Some(request.dynamic_allocation), ..Default::default() }),
        executor: RoleSpec {
            cores: request.executor_cores.map(Into::into),
            memory: request.executor_memory_mb.map(|mib| format!("{mib}m").into()),
            host_aliases: alias.map(Into::into).collect(),
            ..RoleSpec::default()
        },
        total_executor_cores: request.max_cores,
        ..JobSpec::default()
    };
    let name = format_job_name(&request.app_name, suffix);
    validate_and_limit_cores(&name, &mut job, defaults)?;
    let mut application = SparkApplication::new(&name, SparkApplicationSpec { mode: DeployMode::Client, job });
    application.annotations_mut().insert(USER_ANNOTATION.into(), format!("{:.256}", request.user));
    Ok(application)
}

fn check_size(request: &DriverRequest) -> Result<(), String> {
    let pairs = request.properties.iter().chain(&request.environment).flat_map(|(key, value)| [key, value]);
    let texts = pairs.chain(&request.arguments).chain([&request.main_file, &request.main_class]);
    if texts.map(|text| text.len() + 1).sum::<usize>() > MAX_BYTES {
        return Err(format!("the arguments, properties and environment exceed {} KiB; use a file", MAX_BYTES / 1024));
    }
    Ok(())
}

/// As in spark-submit: the name given, else the class, else the file.
pub fn resolve_app_name(request: &DriverRequest) -> String {
    let file = redact_url(&request.main_file);
    let named = request.properties.get(APP_NAME).map(String::as_str);
    let mut names = [named, Some(&request.main_class), file.rsplit('/').next()].into_iter().flatten();
    names.find(|name| !name.is_empty()).unwrap_or_default().to_owned()
}

pub fn format_job_name(app_name: &str, suffix: &str) -> String {
    names::append_suffix(&slugify(app_name), &format!("-{suffix}"), names::MAX_NAME)
}

/// Validates the job as the controller will, and limits its cores to `clientMaxCores`.
fn validate_and_limit_cores(name: &str, job: &mut JobSpec, defaults: &Defaults) -> Result<(), String> {
    let plan = resolve(name, &BTreeMap::new(), job, None, defaults).map_err(|invalid| invalid.to_string())?;
    let Some(max_cores) = defaults.client_max_cores.filter(|cores| *cores > 0) else { return Ok(()) };
    let task_cpus = || plan.properties.get("spark.task.cpus")?.trim().parse().ok();
    let cores = plan.executor.cores.or_else(task_cpus).unwrap_or(1);
    if cores > max_cores {
        return Err(format!("an executor of {cores} cores exceeds jobDefaults.clientMaxCores, which is {max_cores}"));
    }
    job.total_executor_cores = Some(plan.counts.total_cores.map_or(max_cores, |cores| cores.min(max_cores)));
    Ok(())
}
