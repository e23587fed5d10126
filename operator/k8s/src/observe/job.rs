//! The fields of a SparkApplication or a SparkDriver that the leader uses. Each object is decoded separately, so that a
//! malformed one does not affect the others.

use std::collections::BTreeMap;

use k8s_openapi::jiff::Timestamp;
use kube::ResourceExt;
use kube::api::DynamicObject;
use serde::de::DeserializeOwned;
use serde_json::Value;
use spark_standalone_api::stored::object::{get_companion_owner_uid, get_deploy_mode, is_orphaned_companion};
use spark_standalone_api::stored::{Checkpoint, DecodeError, FINAL_RECORD_ANNOTATION, FinalRecord};
use spark_standalone_api::{DeployMode, JobKind, JobSpec, SparkApplicationSpec, SparkDriverSpec, names};
use spark_standalone_scheduler::JobId;

use super::status_digest::StatusDigest;

const CLIENT_MODE_MESSAGE: &str = "spec.mode: client is for drivers that are started in another way; use cluster";

#[derive(Debug)]
pub struct JobObject {
    pub kind: JobKind,
    pub namespace: String,
    pub name: String,
    pub uid: String,
    pub resource_version: String,
    pub generation: i64,
    /// In seconds since the Unix epoch.
    pub created_at: i64,
    pub is_deleting: bool,
    pub deploy_mode: DeployMode,
    pub labels: BTreeMap<String, String>,
    /// The value of the kill annotation, or empty.
    pub kill_request: String,
    /// The job that this object is the companion of. `None` if it is a job itself.
    pub companion_of: Option<JobId>,
    pub(crate) status: StatusDigest,
    /// The value of the final-record annotation.
    pub final_record: Option<Box<str>>,
    /// Kept as JSON, like `spec_json`: a new leader holds every object at once, and most updates keep the spec.
    checkpoint_json: Box<str>,
    spec_json: Box<str>,
    is_orphaned_companion: bool,
}

impl JobObject {
    pub fn new(kind: JobKind, object: DynamicObject) -> Self {
        let namespace = object.namespace().unwrap_or_default();
        let (spec, status) = (&object.data["spec"], &object.data["status"]);
        Self {
            kind,
            name: object.name_any(),
            uid: object.uid().unwrap_or_default(),
            resource_version: object.resource_version().unwrap_or_default(),
            generation: object.metadata.generation.unwrap_or(0),
            created_at: object.creation_timestamp().map_or(0, |time| time.0.as_second()),
            is_deleting: object.metadata.deletion_timestamp.is_some(),
            deploy_mode: get_deploy_mode(&object.metadata, spec),
            kill_request: object.annotations().get(names::KILL_ANNOTATION).cloned().unwrap_or_default(),
            companion_of: get_companion_owner_uid(&object.metadata).map(|uid| JobId::new(&namespace, uid)),
            status: StatusDigest::new(status),
            final_record: object.annotations().get(FINAL_RECORD_ANNOTATION).map(|value| value.as_str().into()),
            checkpoint_json: status["record"].to_string().into(),
            spec_json: spec.to_string().into(),
            is_orphaned_companion: is_orphaned_companion(&object.metadata),
            labels: object.metadata.labels.unwrap_or_default(),
            namespace,
        }
    }

    /// Returns the spec, and a SparkDriver's `spec.master`. The error is a message for the job's status.
    pub fn decode_spec(&self) -> Result<(JobSpec, Option<String>), String> {
        match self.kind {
            _ if self.is_orphaned_companion => Err(format!(
                "metadata.labels: {} marks a copy that the operator made for a job that no longer owns it; \
                 delete this object, or remove the label to run it as a job of its own",
                names::JOB_UID_LABEL
            )),
            JobKind::Driver => parse_spec(&self.spec_json).map(|spec: SparkDriverSpec| (spec.job, spec.master)),
            JobKind::Application => parse_spec(&self.spec_json).and_then(|spec: SparkApplicationSpec| {
                let is_operators_object = self.companion_of.is_some() || self.deploy_mode == DeployMode::Client;
                match spec.mode {
                    DeployMode::Client if !is_operators_object => Err(CLIENT_MODE_MESSAGE.to_owned()),
                    _ => Ok((spec.job, None)),
                }
            }),
        }
    }

    pub fn compute_id(&self) -> JobId {
        JobId::new(&self.namespace, &self.uid)
    }

    /// Decodes `status.record`, or else the final-record annotation of a finished job that was restored from a backup.
    pub fn decode_checkpoint(&self) -> Result<Option<Checkpoint>, DecodeError> {
        match (Checkpoint::decode(&self.checkpoint_json)?, &self.final_record) {
            (None, Some(annotation)) => {
                let final_record = FinalRecord::decode(annotation, &self.name, Timestamp::now().as_millisecond())?;
                Ok(final_record.map(|final_record| final_record.checkpoint))
            }
            (checkpoint, _) => Ok(checkpoint),
        }
    }
}

fn parse_spec<T: DeserializeOwned>(json: &str) -> Result<T, String> {
    // Parsed to a `Value` first, so that an error has no line and column of a text that the user never saw.
    let spec: Value = json.parse().unwrap_or_default();
    serde_path_to_error::deserialize(spec).map_err(|error| format!("spec: {error}"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn build_application(metadata: Value, spec: Value, status: Value) -> JobObject {
        let object = json!({"metadata": metadata, "spec": spec, "status": status});
        JobObject::new(JobKind::Application, serde_json::from_value(object).unwrap())
    }

    fn build_checkpoint(driver_pod_sequence: u32) -> Checkpoint {
        Checkpoint { driver_pod_sequence, ..Checkpoint::default() }
    }

    #[test]
    fn a_checkpoint_is_absent_or_decoded_or_an_error() {
        let decode = |status| build_application(json!({}), json!({}), status).decode_checkpoint().map_err(drop);
        assert_eq!(decode(Value::Null), Ok(None));
        assert_eq!(decode(json!({"observedGeneration": -1})), Ok(None));
        let mut status = json!({"record": build_checkpoint(2)});
        assert_eq!(decode(status.clone()), Ok(Some(build_checkpoint(2))));
        status["record"]["serial"] = json!("two");
        assert_eq!(decode(status), Err(()));
    }

    #[test]
    fn only_a_finished_run_of_the_same_name_is_restored_from_the_annotation() {
        let mut finished = json!(build_checkpoint(1));
        finished["outcome"] = json!({"reason": "Completed", "message": "", "at": 1});
        let restore_sequence = |name: &str, record: &Value, status: Value| {
            let annotation = json!({"name": "nightly", "uid": "old", "record": record}).to_string();
            let metadata = json!({"name": name, "annotations": {FINAL_RECORD_ANNOTATION: annotation}});
            let checkpoint = build_application(metadata, json!({}), status).decode_checkpoint().unwrap();
            checkpoint.map(|checkpoint| checkpoint.driver_pod_sequence)
        };
        assert_eq!(restore_sequence("nightly", &finished, Value::Null), Some(1));
        assert_eq!(restore_sequence("nightly", &finished, json!({"record": build_checkpoint(2)})), Some(2));
        assert_eq!(restore_sequence("copy", &finished, Value::Null), None);
        assert_eq!(restore_sequence("nightly", &json!(build_checkpoint(1)), Value::Null), None);
        finished["ticket"] = json!(i64::MAX);
        assert_eq!(restore_sequence("nightly", &finished, Value::Null), None);
    }

    #[test]
    fn the_error_of_an_invalid_spec_gives_the_cause() {
        let get_error = |metadata, spec| build_application(metadata, spec, Value::Null).decode_spec().err();
        let (labels, client) = (json!({names::JOB_UID_LABEL: "a"}), json!({"mode": "client"}));
        let owners = json!([{"apiVersion": "v1", "kind": "SparkDriver", "name": "a", "uid": "a"}]);
        assert_eq!(get_error(json!({"labels": labels, "ownerReferences": owners}), client.clone()), None);
        assert_eq!(get_error(json!({}), client.clone()).as_deref(), Some(CLIENT_MODE_MESSAGE));
        assert!(get_error(json!({"labels": labels}), client).unwrap().contains("marks a copy"));
        assert!(get_error(json!({}), json!({"supervise": 1})).unwrap().ends_with("expected a boolean"));
    }
}
