//! A job's companion: the SparkDriver of a SparkApplication, or the client-mode SparkApplication of a SparkDriver. It
//! owns the pods of its role and shows the job's status, but holds no state of its own.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use serde_json::{Value, json};
use spark_standalone_api::{DeployMode, JobKind, SparkApplicationSpec, SparkDriverSpec};
use spark_standalone_diagnostics::StatusReport;
use spark_standalone_job_config::CompressedSpec;

use super::cache::{CachedObject, lock};
use super::error::{WriteError, separate_transient_error};
use super::job::JobContext;
use super::objects::ObjectClient;
use crate::client::{LeaderClient, RequestPriority, retry_forever};

#[derive(Clone)]
pub struct CompanionWriter {
    client: LeaderClient,
}

impl CompanionWriter {
    pub fn new(client: LeaderClient) -> Self {
        Self { client }
    }

    /// Returns a reference to the job's object of `kind`. If that is the companion, creates it if necessary.
    pub(super) async fn ensure_pod_owner(
        &self,
        job: &JobContext,
        spec: &CompressedSpec,
        kind: JobKind,
    ) -> Result<OwnerReference, WriteError> {
        if kind == job.kind {
            return Ok(job.build_owner_reference(kind, &job.uid));
        }
        let object = ObjectClient::new(&self.client, RequestPriority::High, job, kind);
        let mut cached = job.companion.object.lock().await;
        Ok(job.build_owner_reference(kind, &ensure_companion(&object, spec, &mut cached).await?.uid))
    }

    /// Removes the deleted companion with `uid` from the cache, so that its next use recreates it.
    pub async fn invalidate(&self, job: &JobContext, uid: &str) {
        job.companion.object.lock().await.take_if(|cached| cached.uid == uid);
    }

    /// Sets what the next [`Self::sync`] writes.
    pub fn set_pending_update(&self, job: &JobContext, update: Option<(Box<StatusReport>, Arc<CompressedSpec>)>) {
        *lock(&job.companion.pending_update) = update;
    }

    /// Writes the pending update, and retries transient errors until a later call replaces this one.
    pub async fn sync(&self, job: &JobContext) {
        let companion = &job.companion;
        let sync_number = companion.sync_count.fetch_add(1, Ordering::SeqCst).wrapping_add(1);
        retry_forever("update the companion", &job.format_path(), || async {
            let mut cached = companion.object.lock().await;
            if companion.sync_count.load(Ordering::SeqCst) != sync_number {
                return Ok(());
            }
            let Some((report, spec)) = lock(&companion.pending_update).take() else { return Ok(()) };
            // A companion SparkDriver is created with the first driver pod, so that a queued job is a single object.
            let should_create = job.kind == JobKind::Driver && report.checkpoint.application.is_some();
            if cached.is_none() && !should_create {
                lock(&companion.pending_update).get_or_insert((report, spec));
                return Ok(());
            }
            // A permanent error is dropped: it also fails the creation of the job's pods, which reports it.
            let result = separate_transient_error(self.try_sync(job, &spec, &report, &mut cached).await).map(drop);
            if result.is_err() {
                lock(&companion.pending_update).get_or_insert((report, spec));
            }
            result
        })
        .await;
    }

    async fn try_sync(
        &self,
        job: &JobContext,
        spec: &CompressedSpec,
        report: &StatusReport,
        cached: &mut Option<CachedObject>,
    ) -> Result<(), WriteError> {
        let object = ObjectClient::new(&self.client, RequestPriority::Low, job, job.kind.companion());
        let companion = ensure_companion(&object, spec, cached).await?;
        let result = loop {
            match update_companion(&object, spec, report, companion).await {
                Err(error) if error.is_conflict() => {}
                result => break result,
            }
            match read_companion(&object).await {
                Ok(current) => *companion = current,
                Err(error) => break Err(error),
            }
        };
        cached.take_if(|_| result.as_ref().is_err_and(WriteError::is_not_found));
        result
    }
}

async fn update_companion(
    object: &ObjectClient<'_>,
    spec: &CompressedSpec,
    report: &StatusReport,
    cached: &mut CachedObject,
) -> Result<(), WriteError> {
    if cached.summary.as_deref() != Some(spec.summary_json()) {
        *cached = CachedObject::from(&object.replace_spec(&cached.uid, build_spec(object.kind, spec)?).await?);
    }
    let status = object.build_status(cached, report, cached.generation, Vec::new(), None);
    Ok(object.write_status(cached, status).await?)
}

async fn ensure_companion<'a>(
    object: &ObjectClient<'_>,
    spec: &CompressedSpec,
    cached: &'a mut Option<CachedObject>,
) -> Result<&'a mut CachedObject, WriteError> {
    if let Some(companion) = cached {
        return Ok(companion);
    }
    Ok(cached.insert(match object.create(build_spec(object.kind, spec)?).await {
        Err(error) if error.is_conflict() => read_companion(object).await?,
        created => CachedObject::from(&created?),
    }))
}

async fn read_companion(object: &ObjectClient<'_>) -> Result<CachedObject, WriteError> {
    let current = object.get().await?;
    if current.companion_of != Some(object.job.id) || current.is_deleting {
        return Err(WriteError::CompanionNameInUse { kind: object.kind.api_resource().kind, name: current.name });
    }
    Ok(CachedObject::from(&current))
}

fn build_spec(kind: JobKind, spec: &CompressedSpec) -> Result<Value, WriteError> {
    let job = spec.decompress()?.summary;
    Ok(match kind {
        JobKind::Application => json!({"spec": SparkApplicationSpec { mode: DeployMode::Client, job }}),
        JobKind::Driver => json!({"spec": SparkDriverSpec { master: None, job }}),
    })
}
