//! Resolves a [`JobSpec`] to a [`Plan`], and validates everything that the API server cannot.
mod kubernetes_properties;
mod layers;
mod objects;
mod properties;
mod security;
mod sizes;
mod template;
mod validation;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::json;

pub use self::kubernetes_properties::is_ignored_kubernetes_property;
use self::properties::Properties;
use self::validation::ValidationReport;
pub use self::validation::{FieldError, InvalidSpec};
use crate::unsupported_fields::{list_ignored_fields, list_rejected_fields};
use crate::{Counts, Defaults, Plan, Restart, RolePlan};
use spark_standalone_api::value::{amount_text, exact_text};
use spark_standalone_api::{JobSpec, JobType, RestartType, RoleSpec, Scalar, names};

pub(crate) const NAME_TOO_LONG: &str = "must have at most 63 characters, because it becomes a label";
pub(crate) const SUPERVISE_CONFLICT: &str = "supervise relaunches without limit, so remove it or restartPolicy.type";
pub(crate) const MIN_ABOVE_MAX: &str = "minExecutors must not exceed maxExecutors";

/// The job's Secret holds the properties and the arguments twice, and Kubernetes limits a Secret to 1 MiB.
const MAX_SETTINGS_BYTES: usize = 500 * 1024;

/// The inputs of one role's pod.
struct RoleInputs<'a> {
    name: &'static str,
    container: &'static str,
    /// False for the executors of another master.
    has_pods: bool,
    spec: &'a RoleSpec,
    job: &'a JobSpec,
    labels: &'a BTreeMap<String, String>,
    defaults: &'a Defaults,
}

impl RoleInputs<'_> {
    fn format_path(&self, name: &str) -> String {
        format!("spec.{}.{name}", self.name)
    }

    fn is_executor(&self) -> bool {
        self.name == names::EXECUTOR
    }
}

/// Validates a job and applies its defaults. `name` and `labels` are from the object's metadata.
///
/// A job without a main file resolves, as a driver in client mode needs only executors.
pub fn resolve(
    name: &str,
    labels: &BTreeMap<String, String>,
    job: &JobSpec,
    master: Option<&str>,
    defaults: &Defaults,
) -> Result<Plan, InvalidSpec> {
    let mut report = ValidationReport::default();
    let plan = build_plan(name, labels, job, master, defaults, &mut report);
    Ok(Plan { warnings: report.into_warnings()?, ..plan })
}

/// The result is valid only if `report` has no error.
fn build_plan(
    name: &str,
    labels: &BTreeMap<String, String>,
    job: &JobSpec,
    master: Option<&str>,
    defaults: &Defaults,
    report: &mut ValidationReport,
) -> Plan {
    if name.len() > names::MAX_NAME {
        report.add_error(FieldError::new("metadata.name", NAME_TOO_LONG));
    }
    check_unsupported(job, report);
    let mut properties = Properties::collect(name, job, defaults, report);
    properties.check_reserved(master, report);
    let dynamic_allocation = properties.prepare_dynamic_allocation(master, report);
    let decommission = report.unwrap_or_record(properties.parse_bool("spark.decommission.enabled"));
    warn_of_shadowed_hadoop_files(job, &properties, report);
    warn_of_variable_references(job, report);
    if master.is_some() {
        warn_of_executor_pod_fields(job, report);
    }

    let role = |name, container, spec, has_pods| RoleInputs { name, container, has_pods, spec, job, labels, defaults };
    let roles = [
        role(names::DRIVER, names::DRIVER_CONTAINER, &job.driver, true),
        role(names::EXECUTOR, names::EXECUTOR_CONTAINER, &job.executor, master.is_none()),
    ];
    // With a k8s:// master Spark reads these itself.
    let should_translate = !master.is_some_and(|master| master.starts_with("k8s://"));
    let translated =
        if should_translate { kubernetes_properties::translate(&properties, report) } else { Default::default() };
    let mut plan_role = |role, layers| {
        let template = template::build_template(role, layers, &properties, report);
        sizes::resolve_role(role, template, &mut properties, report)
    };
    let driver = plan_role(&roles[0], translated.driver);
    let mut executor = plan_role(&roles[1], translated.executor);
    let counts = resolve_counts(&mut executor, &mut properties, dynamic_allocation, master, report);

    let plan = Plan {
        driver,
        executor,
        properties: properties.into_values(should_translate),
        submit_arguments: build_submit_arguments(job, report),
        driver_env: translated.driver_env,
        master: master.map(|master| report.unwrap_or_record(parse_process_argument("spec.master", &master.into()))),
        decommission,
        dynamic_allocation,
        restart: resolve_restart(job, report),
        counts,
        own_hadoop_conf: filter_empty(&job.hadoop_config_map).is_some(),
        warnings: Vec::new(),
    };
    check_settings_size(job, &plan, report);
    plan
}

/// Also sets `executor.default_cores`, which depends on the counts that the job sets.
fn resolve_counts(
    executor: &mut RolePlan,
    properties: &mut Properties,
    dynamic_allocation: bool,
    master: Option<&str>,
    report: &mut ValidationReport,
) -> Counts {
    const INSTANCES: &str = "spark.executor.instances";
    let instances = report.unwrap_or_record(properties.parse_count(INSTANCES, 0));
    let total_cores = report.unwrap_or_record(properties.parse_count("spark.cores.max", 1));
    let has_only_core_limit = total_cores.is_some() && instances.is_none();
    let task_cpus = report.unwrap_or_record(properties.parse_count("spark.task.cpus", 1)).unwrap_or(1);
    executor.default_cores = (dynamic_allocation || !has_only_core_limit).then_some(task_cpus);
    let cores = executor.cores.unwrap_or(task_cpus);
    if cores < task_cpus {
        report
            .add_error(properties.build_error("spark.task.cpus", format!("no task fits an executor of {cores} cores")));
    }
    if total_cores.is_some_and(|total| total < cores) {
        report
            .add_error(properties.build_error("spark.cores.max", format!("is less than one executor's {cores} cores")));
    }
    // SparkSubmit refuses 0 without dynamic allocation. The operator enforces the count, so the driver needs none.
    if instances == Some(0) && !dynamic_allocation {
        if master.is_none_or(is_local_master) {
            properties.remove(INSTANCES);
        } else {
            report
                .add_error(properties.build_error(INSTANCES, "must be at least 1 when spec.master runs the executors"));
        }
    }
    Counts { instances: (!dynamic_allocation && !has_only_core_limit).then_some(instances.unwrap_or(1)), total_cores }
}

fn is_local_master(master: &str) -> bool {
    master == "local" || master.starts_with("local[")
}

fn check_unsupported(job: &JobSpec, report: &mut ValidationReport) {
    let spec = json!(job);
    for rejected in list_rejected_fields().into_iter().filter(|rejected| rejected.applies_to(&spec)) {
        report.add_error(FieldError::new(format!("spec.{}", rejected.field), rejected.message));
    }
    for ignored in list_ignored_fields().into_iter().filter(|ignored| ignored.applies_to(&spec)) {
        report.add_warning(format!("spec.{} is ignored: {}", ignored.field, ignored.message));
    }
    if job.python_version.as_ref().is_some_and(|version| !amount_text(&version.0).starts_with('3')) {
        report.add_error(FieldError::new("spec.pythonVersion", "Spark runs only Python 3; remove this field"));
    }
}

/// Rejects settings that the job's Secret cannot hold, and names the largest field.
fn check_settings_size(job: &JobSpec, plan: &Plan, report: &mut ValidationReport) {
    let total_bytes = json!([plan.properties, plan.submit_arguments, plan.driver_env]).to_string().len();
    if total_bytes <= MAX_SETTINGS_BYTES {
        return;
    }
    let spec = json!(job);
    let sizes = ["sparkConf", "hadoopConf", "arguments", "deps"].map(|field| (spec[field].to_string().len(), field));
    let (field_bytes, field) = sizes.into_iter().max().unwrap_or_default();
    let cause = format!(
        "has {} KiB, and properties and arguments total {} KiB, above the limit of {} KiB; put large values in a file",
        field_bytes.div_ceil(1024),
        total_bytes.div_ceil(1024),
        MAX_SETTINGS_BYTES / 1024,
    );
    report.add_error(FieldError::new(format!("spec.{field}"), cause));
}

/// Kubernetes expands `$(NAME)` in the arguments of a Kubeflow job, where they are the container's `args`.
fn warn_of_variable_references(job: &JobSpec, report: &mut ValidationReport) {
    static REFERENCE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$\([A-Za-z_][A-Za-z0-9_]{0,99}\)").expect("a valid pattern"));
    let mut reported = BTreeSet::new();
    for (index, argument) in job.arguments.iter().enumerate() {
        let Some(text) = argument.0.as_str().filter(|text| text.contains("$(")) else { continue };
        for reference in REFERENCE.find_iter(text).map(|found| found.as_str()).filter(|found| reported.insert(*found)) {
            report.add_warning(format!(
                "spec.arguments[{index}]: {reference} is not expanded, and reaches the program unchanged; \
                 write the value, or read the environment variable in the program"
            ));
        }
    }
}

/// A class loader that looks in the job's jars first finds their core-site.xml first.
fn warn_of_shadowed_hadoop_files(job: &JobSpec, properties: &Properties, report: &mut ValidationReport) {
    for key in ["spark.driver.userClassPathFirst", "spark.executor.userClassPathFirst"] {
        if filter_empty(&job.hadoop_config_map).is_some() && report.unwrap_or_record(properties.parse_bool(key)) {
            report.add_warning(format!("{key} lets Hadoop files in the job's jars win over spec.hadoopConfigMap"));
        }
    }
}

/// Another master receives only the fields that map to a Spark property.
fn warn_of_executor_pod_fields(job: &JobSpec, report: &mut ValidationReport) {
    const PROPERTY_FIELDS: &[&str] = &["cores", "memory", "memoryOverhead", "instances", "javaOptions"];
    let executor = json!(job.executor);
    let fields = executor.as_object().into_iter().flat_map(|fields| fields.keys());
    for field in fields.filter(|field| !PROPERTY_FIELDS.contains(&field.as_str())) {
        report.add_warning(format!("spec.executor.{field} is ignored: spec.master runs the executors"));
    }
}

fn build_submit_arguments(job: &JobSpec, report: &mut ValidationReport) -> Vec<String> {
    let Some(file) = &job.main_application_file else { return Vec::new() };
    if file.trim().is_empty() || file.starts_with('-') {
        report.add_error(FieldError::new(
            "spec.mainApplicationFile",
            "must be a path or URL, such as local:///opt/app/main.py",
        ));
    }
    let mut read_text = |field: &str, value: &Scalar| report.unwrap_or_record(parse_process_argument(field, value));
    let mut arguments = Vec::new();
    let options = [("--class", "spec.mainClass", &job.main_class), ("--proxy-user", "spec.proxyUser", &job.proxy_user)];
    for (option, field, value) in options {
        if let Some(value) = filter_empty(value) {
            arguments.extend([option.to_owned(), read_text(field, &value.into())]);
        }
    }
    arguments.push(read_text("spec.mainApplicationFile", &file.as_str().into()));
    for (index, argument) in job.arguments.iter().enumerate() {
        arguments.push(read_text(&format!("spec.arguments[{index}]"), argument));
    }
    arguments
}

/// Accepts only text that Linux can pass to a process as one argument.
fn parse_process_argument(field: &str, value: &Scalar) -> Result<String, FieldError> {
    const MAX_BYTES: usize = 128 * 1024 - 1;
    match exact_text(&value.0) {
        Ok(text) if text.len() > MAX_BYTES => {
            Err(FieldError::new(field, "must be shorter than 128 KiB; pass it in a file"))
        }
        Ok(text) if text.contains('\0') => Err(FieldError::new(field, "must not contain a NUL character")),
        text => text.map_err(|cause| FieldError::new(field, cause)),
    }
}

/// Helm charts render an unset value as "".
fn filter_empty(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}

fn resolve_restart(job: &JobSpec, report: &mut ValidationReport) -> Restart {
    let policy = job.restart_policy.clone().unwrap_or_default();
    let on_failure_retries = match (policy.type_, job.supervise == Some(true)) {
        (Some(RestartType::Always), _) | (None, true) => None,
        (Some(_), true) => {
            report.add_error(FieldError::new("spec.supervise", SUPERVISE_CONFLICT));
            None
        }
        (Some(RestartType::OnFailure), false) => {
            if policy.on_failure_retries.is_none() {
                report.add_warning("spec.restartPolicy: OnFailure retries nothing without onFailureRetries".into());
            }
            Some(policy.on_failure_retries.unwrap_or(0))
        }
        (Some(RestartType::Never) | None, false) => Some(0),
    };
    if policy.on_failure_retries.is_some() && policy.type_ != Some(RestartType::OnFailure) {
        report.add_warning("spec.restartPolicy.onFailureRetries is ignored unless type is OnFailure".into());
    }
    let on_success = policy.type_ == Some(RestartType::Always);
    Restart { on_failure_retries, on_success, interval_seconds: policy.on_failure_retry_interval }
}

/// The job's language, from `type` or else from the extension of its main file.
fn infer_language(job: &JobSpec) -> Option<JobType> {
    job.type_.or_else(|| {
        let path = job.main_application_file.as_ref()?.split(['?', '#']).next()?;
        Some(match path.rsplit('.').next()? {
            "py" => JobType::Python,
            "r" | "R" => JobType::R,
            _ => JobType::Java,
        })
    })
}
