//! Parses a schedule and its runs, and builds the job of a new run.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use kube::api::{ApiResource, DynamicObject};
use serde::Deserialize;
use serde_json::json;
use spark_standalone_api::schedule::{
    CLIENT_TEMPLATE, HELD_ANNOTATION, SCHEDULE_LABEL, SCHEDULED_TIME_ANNOTATION, ScheduleStatus,
    ScheduledSparkApplication, ScheduledSparkApplicationSpec,
};
use spark_standalone_api::status::ApplicationPhase;
use spark_standalone_api::{DeployMode, JobKind, names};
use spark_standalone_job_config::{JobNamespaces, resolve};

use super::cron_schedule::CronSchedule;

pub fn get_schedule_resource() -> ApiResource {
    ApiResource::erase::<ScheduledSparkApplication>(&())
}

pub fn get_run_resource() -> ApiResource {
    JobKind::Application.api_resource()
}

pub struct Schedule {
    pub generation: i64,
    pub created: Timestamp,
    pub valid_spec: Result<ValidSpec, String>,
    pub status: ScheduleStatus,
}

pub struct ValidSpec {
    pub spec: ScheduledSparkApplicationSpec,
    pub cron: CronSchedule,
    pub warnings: Vec<String>,
}

impl Schedule {
    /// Fails if the status cannot be decoded, because treating it as empty could start a run twice.
    pub fn parse(object: &DynamicObject, job_namespaces: &JobNamespaces) -> Result<Self, serde_json::Error> {
        let created = object.creation_timestamp().map(|time| time.0).unwrap_or_default();
        Ok(Self {
            generation: object.metadata.generation.unwrap_or(0),
            created,
            valid_spec: validate_spec(object, created, job_namespaces),
            status: Option::deserialize(&object.data["status"])?.unwrap_or_default(),
        })
    }
}

fn validate_spec(
    object: &DynamicObject,
    created: Timestamp,
    job_namespaces: &JobNamespaces,
) -> Result<ValidSpec, String> {
    let namespace = object.namespace().unwrap_or_default();
    if !job_namespaces.contains(&namespace) {
        return Err(format!("namespace {namespace} is not among the operator's jobNamespaces"));
    }
    let spec: ScheduledSparkApplicationSpec =
        serde_path_to_error::deserialize(&object.data["spec"]).map_err(|error| format!("spec: {error}"))?;
    let cron = CronSchedule::parse(&spec.schedule, spec.time_zone.as_deref(), created)?;
    if spec.template.mode == DeployMode::Client {
        return Err(format!("spec.template.mode: {CLIENT_TEMPLATE}"));
    }
    let prefix_template_path = |text: &str| match text.strip_prefix("spec.") {
        Some(rest) => format!("spec.template.{rest}"),
        None => format!("spec.template: {text}"),
    };
    let name = format_run_name(object, created);
    let plan =
        resolve(&name, &build_run_labels(object), &spec.template.job, None, &job_namespaces.get_defaults(&namespace));
    let plan = plan.map_err(|mut invalid| {
        invalid.0.iter_mut().for_each(|error| error.field = prefix_template_path(&error.field));
        invalid.to_string()
    })?;
    let warnings = plan.warnings.iter().map(|warning| prefix_template_path(warning));
    Ok(ValidSpec { warnings: cron.warning.iter().cloned().chain(warnings).collect(), spec, cron })
}

/// A SparkApplication that a schedule created.
#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub name: String,
    pub uid: String,
    pub schedule_uid: String,
    pub scheduled_time: Timestamp,
    pub is_held: bool,
    pub is_deleting: bool,
    /// The value of the kill annotation.
    pub kill_request: String,
    /// `Completed` or `Failed`, once its driver is known to have stopped.
    pub outcome: Option<ApplicationPhase>,
}

impl Run {
    pub fn from_job(object: &DynamicObject) -> Option<Self> {
        let kind = get_schedule_resource().kind;
        let owner = object.owner_references().iter().find(|owner| owner.kind == kind)?;
        let (status, annotations) = (&object.data["status"], object.annotations());
        let is_current = status["observedGeneration"].as_i64() >= object.metadata.generation;
        let state = ApplicationPhase::deserialize(&status["applicationState"]["state"]).ok();
        let outcome = state.filter(|state| matches!(state, ApplicationPhase::Completed | ApplicationPhase::Failed));
        Some(Self {
            name: object.name_any(),
            uid: object.uid()?,
            schedule_uid: owner.uid.clone(),
            scheduled_time: annotations.get(SCHEDULED_TIME_ANNOTATION)?.parse().ok()?,
            is_held: annotations.contains_key(HELD_ANNOTATION),
            is_deleting: object.metadata.deletion_timestamp.is_some(),
            kill_request: annotations.get(names::KILL_ANNOTATION).cloned().unwrap_or_default(),
            outcome: outcome.filter(|_| is_current && status["record"]["attempt"].is_null()),
        })
    }
}

/// The SparkApplication for `scheduled_time`, held so that it cannot start yet.
pub fn build_held_job(schedule: &DynamicObject, scheduled_time: Timestamp) -> DynamicObject {
    let mut spec = schedule.data["spec"]["template"].as_object().cloned().unwrap_or_default();
    spec.insert("suspend".to_owned(), true.into());
    let mut run = DynamicObject::new(&format_run_name(schedule, scheduled_time), &get_run_resource());
    let ApiResource { api_version, kind, .. } = get_schedule_resource();
    run.owner_references_mut().push(OwnerReference {
        api_version,
        kind,
        name: schedule.name_any(),
        uid: schedule.uid().unwrap_or_default(),
        controller: Some(true),
        block_owner_deletion: None,
    });
    *run.labels_mut() = build_run_labels(schedule);
    run.annotations_mut().insert(SCHEDULED_TIME_ANNOTATION.to_owned(), scheduled_time.to_string());
    run.annotations_mut().insert(HELD_ANNOTATION.to_owned(), "true".to_owned());
    run.data(json!({"spec": spec}))
}

fn format_run_name(schedule: &DynamicObject, scheduled_time: Timestamp) -> String {
    names::append_suffix(&schedule.name_any(), &scheduled_time.strftime("-%Y%m%d-%H%M%S").to_string(), names::MAX_NAME)
}

fn build_run_labels(schedule: &DynamicObject) -> BTreeMap<String, String> {
    let mut labels = schedule.labels().clone();
    labels.retain(|key, _| !key.starts_with(names::PREFIX));
    labels.insert(SCHEDULE_LABEL.to_owned(), schedule.name_any());
    labels
}
