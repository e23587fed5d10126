//! The only writer of a job's checkpoint. It overwrites no checkpoint other than the one that this epoch expects.

#[cfg(test)]
mod tests;

use k8s_openapi::jiff::Timestamp;
use spark_standalone_api::stored::{Checkpoint, Conflict};
use spark_standalone_diagnostics::StatusReport;
use tokio::sync::Semaphore;

use super::cache::CachedObject;
use super::final_record::{decode_final_record, write_final_record};
use super::job::JobContext;
use super::objects::ObjectClient;
use crate::client::{
    ApiError, BULK_CONCURRENCY, HIGH_PRIORITY_CONCURRENCY, LeaderClient, RequestPriority, retry_forever, with_permit,
};

const RESTORED_WARNING: &str =
    "this job was restored from a copy of a finished job, and has not run again: change spec.runId to run it";

#[derive(Debug, PartialEq)]
pub enum SaveOutcome {
    Saved,
    /// Another leader has written the checkpoint.
    Superseded,
    /// The job was deleted, and another object has its name.
    JobReplaced,
}

pub struct StatusWriter {
    client: LeaderClient,
    checkpoint_permits: Semaphore,
    status_only_permits: Semaphore,
}

impl StatusWriter {
    pub fn new(client: LeaderClient) -> Self {
        let checkpoint_permits = Semaphore::new(HIGH_PRIORITY_CONCURRENCY);
        Self { client, checkpoint_permits, status_only_permits: Semaphore::new(BULK_CONCURRENCY) }
    }

    /// Writes `report` on condition that the stored checkpoint is `base`, and retries errors without limit.
    pub async fn save(
        &self,
        job: &JobContext,
        base: Option<&Checkpoint>,
        report: &StatusReport,
        spec_warnings: &[String],
    ) -> SaveOutcome {
        let (permits, priority) = match is_status_only_update(base, &report.checkpoint) {
            true => (&self.status_only_permits, RequestPriority::Low),
            false => (&self.checkpoint_permits, RequestPriority::High),
        };
        let attempt = || with_permit(permits, || self.try_save(priority, job, base, report, spec_warnings));
        let outcome = retry_forever("write the status", &job.format_path(), attempt).await;
        if outcome == SaveOutcome::Saved {
            self.client.metrics().record_checkpoint(base, &report.checkpoint, Timestamp::now().as_millisecond());
        }
        outcome
    }

    /// After a conflict, the stored checkpoint determines the next step:
    ///
    /// | Stored checkpoint | Cause | Next step |
    /// |---|---|---|
    /// | `base` | Another field of the object changed | Write again on the new version |
    /// | That of `report` | An earlier request was applied | Write only if the rest of the status differs |
    /// | Any other, or undecodable | Another leader wrote it | `Superseded` |
    async fn try_save(
        &self,
        priority: RequestPriority,
        job: &JobContext,
        base: Option<&Checkpoint>,
        report: &StatusReport,
        spec_warnings: &[String],
    ) -> Result<SaveOutcome, ApiError> {
        let object = ObjectClient::new(&self.client, priority, job, job.kind);
        let mut cached = job.object.lock().await;
        loop {
            match write_report(&object, &mut cached, report, spec_warnings).await {
                Err(error) if error.is_conflict() => {}
                result => return result.map(|()| SaveOutcome::Saved),
            }
            let current = object.get().await?;
            if current.uid != job.uid {
                return Ok(SaveOutcome::JobReplaced);
            }
            match current.decode_checkpoint().map(|stored| report.checkpoint.classify_conflict(base, stored.as_ref())) {
                Ok(Conflict::Retry | Conflict::Applied) => *cached = CachedObject::from(&current),
                Ok(Conflict::Superseded) | Err(_) => return Ok(SaveOutcome::Superseded),
            }
        }
    }
}

/// Writes the final-record annotation first, so that no backup holds the outcome without it.
async fn write_report(
    object: &ObjectClient<'_>,
    cached: &mut CachedObject,
    report: &StatusReport,
    spec_warnings: &[String],
) -> Result<(), ApiError> {
    write_final_record(object, cached, &report.checkpoint).await?;
    let mut warnings = Vec::from_iter(spec_warnings.iter().chain(report.checkpoint.warnings.values()).cloned());
    if decode_final_record(object.job, cached).is_some_and(|original| original.uid != object.job.uid) {
        warnings.push(RESTORED_WARNING.to_owned());
    }
    let status = object.build_status(cached, report, report.generation, warnings, Some(&report.checkpoint));
    object.write_status(cached, status).await
}

/// Whether only the message, the executor counts or the leader epoch changed. A new leader makes one such write for
/// every job.
fn is_status_only_update(base: Option<&Checkpoint>, checkpoint: &Checkpoint) -> bool {
    base.is_some_and(|base| Checkpoint { leader_epoch: checkpoint.leader_epoch, ..base.clone() } == *checkpoint)
}
