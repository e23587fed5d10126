//! A job as a client reads it from the API server.

use serde::Deserialize;
use serde_json::Value;
use spark_standalone_api::status::{Executors, Progress};
use spark_standalone_api::stored::{Checkpoint, DecodeError, Termination};

use crate::job_view::JobView;
use crate::message::Message;
use crate::progress::StatusReport;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct StoredJob {
    /// The executor counts are zero for a SparkDriver, whose status has none.
    pub view: JobView,
    /// `None` until the operator has written a status, and for a companion.
    pub checkpoint: Option<Checkpoint>,
    pub warnings: Vec<String>,
    /// Whether the operator has observed the object.
    pub is_observed: bool,
    /// Whether the status describes the run that the spec requests, and not an earlier one.
    pub is_current: bool,
}

impl StoredJob {
    /// `object` is a SparkApplication or a SparkDriver.
    pub fn decode(object: &Value) -> Result<Self, DecodeError> {
        let (metadata, status) = (&object["metadata"], &object["status"]);
        let convert_error = |error: serde_json::Error| match Checkpoint::decode(&status["record"].to_string()) {
            Err(checkpoint_error) => checkpoint_error,
            Ok(_) => DecodeError::Invalid { name: "status".to_owned(), detail: error.to_string() },
        };
        let progress = Option::<Progress>::deserialize(status).map_err(convert_error)?.unwrap_or_default();
        let executors = Option::<Executors>::deserialize(&status["executors"]).map_err(convert_error)?;

        let is_observed = progress.observed_generation > 0;
        let message = match progress.message_parts {
            Some(parts) => Message::from_parts(parts),
            None if progress.message.is_empty() => "the operator has not seen it yet".to_owned().into(),
            None => progress.message.into(),
        };
        let has_checkpoint = progress.record.is_some();
        let report = StatusReport {
            checkpoint: progress.record.unwrap_or_default(),
            generation: progress.observed_generation,
            message,
            executors: executors.unwrap_or_default(),
        };
        let [namespace, name] = ["namespace", "name"].map(|key| metadata[key].as_str().unwrap_or_default());
        let view = JobView::new(namespace, name, Some(&progress.driver_id), &report);

        // The operator reports the new generation while the driver of the previous run is still terminating.
        let has_new_run_id = object["spec"]["runId"].as_str().is_some_and(|id| id != report.checkpoint.run_id);
        let awaits_previous_driver = has_new_run_id && report.checkpoint.attempt.is_some();
        let is_current = Some(report.generation) >= metadata["generation"].as_i64() && !awaits_previous_driver;
        let checkpoint = has_checkpoint.then_some(report.checkpoint);
        Ok(Self { view, checkpoint, warnings: progress.warnings, is_observed, is_current })
    }

    /// The outcome of the run that the spec requests.
    pub fn outcome(&self) -> Option<&Termination> {
        self.view.outcome.as_ref().filter(|_| self.is_current)
    }

    /// The numbers of the attempts whose pods are retained and may have a log, including those of earlier runs.
    pub fn list_started_attempts(&self) -> impl Iterator<Item = u32> {
        self.checkpoint.iter().flat_map(|checkpoint| {
            let current = checkpoint.attempt.as_ref().filter(|attempt| attempt.pod_uid.is_some());
            let finished = checkpoint.last_attempts.iter().map(|attempt| attempt.number);
            finished.chain(current.map(|_| checkpoint.attempt_number()))
        })
    }
}
