//! A job as the API server stores it: a SparkApplication or a SparkDriver, and its decoded status.

use anyhow::{Result, bail};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::api::DynamicObject;
use serde_json::Value;
use spark_standalone_api::stored::object::{get_companion_owner_uid, get_deploy_mode};
use spark_standalone_api::stored::{PastAttempt, Termination};
use spark_standalone_api::{DeployMode, JobKind, names};
use spark_standalone_diagnostics::{JobState, JobView, StoredJob};

use crate::output::format_duration;

#[derive(Clone)]
pub struct Job {
    pub kind: JobKind,
    pub name: String,
    pub namespace: String,
    pub metadata: ObjectMeta,
    pub status: StoredJob,
    /// Why the status could not be decoded, in which case `status` is empty.
    pub status_error: Option<String>,
    pub object: Value,
}

impl Job {
    /// Accepts a status that cannot be decoded, such as one with a reason that a newer operator has added.
    pub fn new(mut object: DynamicObject, kind: JobKind) -> Result<Self> {
        // kubectl omits these from its output too.
        object.metadata.managed_fields = None;
        let (metadata, object) = (object.metadata.clone(), serde_json::to_value(object)?);
        let [name, namespace] = [&metadata.name, &metadata.namespace].map(|field| field.clone().unwrap_or_default());
        let status = StoredJob::decode(&object);
        let status_error = status
            .as_ref()
            .err()
            .map(|error| format!("cannot read the status of {name}; is this plugin older than the operator? {error}"));
        Ok(Self { kind, name, namespace, metadata, status: status.unwrap_or_default(), status_error, object })
    }

    pub fn require_status(self) -> Result<Self> {
        match self.status_error {
            Some(error) => bail!(error),
            None => Ok(self),
        }
    }

    pub fn view(&self) -> &JobView {
        &self.status.view
    }

    pub fn state(&self) -> JobState {
        self.view().state
    }

    /// The outcome of the run that the spec requests.
    pub fn outcome(&self) -> Option<&Termination> {
        self.status.outcome()
    }

    /// Empty until a SparkContext has registered.
    pub fn application_id(&self) -> &str {
        self.view().application.as_ref().map_or("", |application| &application.id)
    }

    /// The most recent finished attempts, including those of earlier runs.
    pub fn finished_attempts(&self) -> &[PastAttempt] {
        self.status.checkpoint.as_ref().map_or(&[], |checkpoint| &checkpoint.last_attempts)
    }

    pub fn is_companion(&self) -> bool {
        get_companion_owner_uid(&self.metadata).is_some()
    }

    pub fn is_client(&self) -> bool {
        get_deploy_mode(&self.metadata, &self.object["spec"]) == DeployMode::Client
    }

    /// Orders jobs by submission time.
    pub fn get_sort_key(&self) -> impl Ord {
        let driver_id = self.status.checkpoint.as_ref().map(|checkpoint| checkpoint.driver_id);
        (&self.metadata.creation_timestamp, driver_id, &self.name)
    }

    /// Empty if the spec has no such string field.
    pub fn get_spec_field(&self, name: &str) -> &str {
        self.object["spec"][name].as_str().unwrap_or_default()
    }

    /// The form of `kubectl get -o name`.
    pub fn format_reference(&self) -> String {
        let resource = self.kind.api_resource();
        format!("{}.{}/{}", resource.kind.to_lowercase(), resource.group, self.name)
    }

    pub fn format_driver_pod_name(&self, attempt: u32) -> String {
        names::format_driver_pod_name(&self.name, attempt)
    }

    /// The running executors, out of the desired number if that is known and no lower: `3/8`.
    ///
    /// `None` unless an application is registered. A SparkDriver's status has no executor counts.
    pub fn format_executor_count(&self) -> Option<String> {
        let JobView { application, executors, .. } = self.view();
        application.as_ref().filter(|application| application.is_active && self.kind == JobKind::Application)?;
        Some(match executors.desired {
            Some(desired) if desired >= executors.running => format!("{}/{desired}", executors.running),
            _ => executors.running.to_string(),
        })
    }

    pub fn format_age(&self) -> String {
        format_duration(self.metadata.creation_timestamp.as_ref().map(|time| time.0.as_millisecond()), None)
    }

    pub fn format_run_duration(&self) -> String {
        format_duration(self.view().started_at, self.view().outcome.as_ref().map(|outcome| outcome.finished_at))
    }
}
