//! Writes the final-record annotation, which keeps a finished job from running again after a restore from a backup.

use k8s_openapi::jiff::Timestamp;
use serde_json::json;
use spark_standalone_api::stored::{Checkpoint, FINAL_RECORD_ANNOTATION, FinalRecord};
use tracing::warn;

use super::cache::CachedObject;
use super::job::JobContext;
use super::objects::ObjectClient;
use crate::client::{ApiError, LeaderClient, RequestPriority};

pub(super) fn decode_final_record(job: &JobContext, cached: &CachedObject) -> Option<FinalRecord> {
    FinalRecord::decode(cached.final_record.as_ref()?, &job.name, Timestamp::now().as_millisecond()).ok()?
}

/// Sets or removes the annotation to match `checkpoint`, on condition that the object still matches `cached`.
pub(super) async fn write_final_record(
    object: &ObjectClient<'_>,
    cached: &mut CachedObject,
    checkpoint: &Checkpoint,
) -> Result<(), ApiError> {
    let job = object.job;
    let expected = FinalRecord::new(&job.name, &job.uid, checkpoint);
    if expected.as_ref().map(|it| &it.checkpoint) == decode_final_record(job, cached).as_ref().map(|it| &it.checkpoint)
    {
        return Ok(());
    }
    let annotation = expected.map(|expected| json!(expected).to_string());
    match object.patch_annotations(&cached.resource_version, json!({FINAL_RECORD_ANNOTATION: annotation})).await {
        Ok(resource_version) => {
            cached.resource_version = resource_version;
            cached.final_record = annotation.map(Into::into);
        }
        Err(error) if error.is_transient() || error.is_conflict() => return Err(error),
        // A rejection, such as by an admission policy or in a removed namespace, must not block the status write.
        Err(error) => {
            warn!(job = job.format_path(), %error, "failed to write the annotation {FINAL_RECORD_ANNOTATION}")
        }
    }
    Ok(())
}

/// Writes the annotation again after it was removed. A conflict means a newer watch event, which repeats the repair.
pub async fn repair_final_record(client: &LeaderClient, job: &JobContext) {
    let object = ObjectClient::new(client, RequestPriority::Low, job, job.kind);
    if let Ok(current) = object.get().await
        && current.uid == job.uid
        && current.final_record.is_none()
        && let Ok(Some(checkpoint)) = current.decode_checkpoint()
    {
        let _ = write_final_record(&object, &mut CachedObject::from(&current), &checkpoint).await;
    }
}
