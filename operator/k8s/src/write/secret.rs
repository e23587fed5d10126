//! The job's Secret: the resolved spec of its run, and the current attempt's auth secret, files and driver endpoint.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::Api;
use spark_rpc::{Command, Dialect, Versions};
use spark_standalone_api::stored::secret::{ENDPOINT_KEY, RUN_KEY, SEQUENCE_KEY, decode_sequence, encode_json};
use spark_standalone_api::stored::{self, DriverEndpoint};
use spark_standalone_job_config::pods::{
    build_driver_secret_data, build_executor_launch_spec, build_executor_secret_data,
};
use spark_standalone_job_config::{Compressed, CompressedSpec};
use spark_standalone_launch_protocol::LaunchSpec;
use tracing::warn;

use super::cache::{CachedSecret, lock};
use super::error::{WriteError, separate_transient_error};
use super::job::JobContext;
use crate::client::{ApiError, LeaderClient, RequestPriority, retry_forever};

/// Bounds the time for which one Secret delays recovery. It is read again in the background.
const READ_TIMEOUT: Duration = Duration::from_secs(5);

pub type JobSecretData = stored::secret::JobSecretData<Dialect>;
type Entries = BTreeMap<String, Vec<u8>>;

#[derive(Debug, thiserror::Error)]
#[error("the job's Secret {name} cannot be read: {:.300}", cause.to_string())]
pub struct SecretReadError {
    name: String,
    cause: WriteError,
}

impl SecretReadError {
    /// Whether the Secret exists but cannot be decoded, as when a later release has written it.
    pub fn is_undecodable(&self) -> bool {
        matches!(self.cause, WriteError::Decode(_))
    }
}

#[derive(Clone)]
pub struct SecretWriter {
    client: LeaderClient,
    spark_versions: Arc<Versions>,
}

impl SecretWriter {
    pub(crate) fn new(client: LeaderClient, spark_versions: Versions) -> Self {
        Self { client, spark_versions: Arc::new(spark_versions) }
    }

    /// Replaces all entries, which also revokes the previous attempt's auth secret.
    pub async fn store_attempt(
        &self,
        job: &JobContext,
        spec: &CompressedSpec,
        sequence: u32,
        auth_secret: &str,
    ) -> Result<(), WriteError> {
        let spec = spec.decompress()?;
        let mut entries = build_driver_secret_data(&spec.plan, sequence, auth_secret);
        entries.insert(RUN_KEY.to_owned(), encode_json(&spec));
        entries.insert(SEQUENCE_KEY.to_owned(), encode_json(&sequence));
        let secret = build_secret(job, entries);
        let replace_entries = |stored: &mut Secret| stored.data.clone_from(&secret.data);
        cache_secret(job, &secret);
        if sequence > 1 {
            match self.update(job, sequence, replace_entries).await {
                Err(error) if error.is_not_found() => {}
                result => return result,
            }
        }
        match self.create(job, &secret).await {
            Err(error) if error.is_conflict() => self.update(job, sequence, replace_entries).await,
            result => Ok(result?),
        }
    }

    /// Adds the driver's endpoint and the command of its executors. Retries transient errors without limit.
    pub async fn store_registration(
        &self,
        job: &JobContext,
        spec: &CompressedSpec,
        sequence: u32,
        command: Command,
        endpoint: &DriverEndpoint<Dialect>,
    ) -> Result<(), WriteError> {
        let mut entries = build_executor_secret_data(sequence, &command).map_err(WriteError::InvalidCommand)?;
        entries.insert(ENDPOINT_KEY.to_owned(), encode_json(endpoint));
        let add_entries =
            |stored: &mut Secret| stored.data.get_or_insert_default().extend(to_secret_data(entries.clone()));
        let update_or_recreate = || async {
            match self.update(job, sequence, add_entries).await {
                Err(error) if error.is_not_found() => self.recreate(job, spec).await?,
                result => return result,
            }
            self.update(job, sequence, add_entries).await
        };
        let attempt = || async { separate_transient_error(update_or_recreate().await) };
        retry_forever("store the registration", &job.format_path(), attempt).await
    }

    /// Fails after `READ_TIMEOUT`, and if the Secret does not exist, as before the job's first pod.
    pub async fn read(&self, job: &JobContext) -> Result<JobSecretData, SecretReadError> {
        let read_and_decode = async {
            let secret = tokio::time::timeout(READ_TIMEOUT, self.get(job)).await.unwrap_or(Err(ApiError::Timeout))?;
            let mut data = JobSecretData::decode(&secret)?;
            data.endpoint = data
                .endpoint
                .map(|endpoint| DriverEndpoint { dialect: self.spark_versions.shared(endpoint.dialect), ..endpoint });
            cache_secret(job, &secret);
            Ok(data)
        };
        read_and_decode.await.map_err(|cause| SecretReadError { name: job.format_secret_name(), cause })
    }

    /// Returns what a prestarted executor of attempt `sequence` runs, or `None` if that attempt's driver has not
    /// registered. Reads the Secret only if the cache lacks the executor's entries.
    pub async fn build_executor_launch_spec(
        &self,
        job: &JobContext,
        sequence: u32,
        application_id: &str,
    ) -> Result<Option<LaunchSpec>, WriteError> {
        let build_from_cache = || -> Result<_, WriteError> {
            let entries = read_cached_entries(job)?.unwrap_or_default();
            Ok(build_executor_launch_spec(|key| entries.get(key).map(Vec::as_slice), sequence, application_id))
        };
        if let Some(launch_spec) = build_from_cache()? {
            return Ok(Some(launch_spec));
        }
        cache_secret(job, &self.get(job).await?);
        build_from_cache()
    }

    pub(crate) async fn recreate_if_deleted(&self, job: &JobContext, spec: &CompressedSpec) {
        let (api, name) = (self.get_api(job), job.format_secret_name());
        let response = self.client.call_once(RequestPriority::Low, || api.get_metadata(&name)).await;
        if response.is_err_and(|error| error.is_not_found())
            && let Err(error) = self.recreate(job, spec).await
        {
            warn!(job = job.format_path(), %error, "failed to recreate the deleted Secret");
        }
    }

    /// Frees the cached entries of a job that no longer needs its Secret.
    pub(crate) fn clear_cache(&self, job: &JobContext) {
        *lock(&job.secret) = None;
    }

    /// Does nothing if no entries are cached.
    async fn recreate(&self, job: &JobContext, spec: &CompressedSpec) -> Result<(), WriteError> {
        let Some(mut entries) = read_cached_entries(job)? else { return Ok(()) };
        entries.insert(RUN_KEY.to_owned(), encode_json(&spec.decompress()?));
        match self.create(job, &build_secret(job, entries)).await {
            Ok(()) => warn!(job = job.format_path(), "recreated the deleted Secret"),
            Err(error) if error.is_conflict() => {}
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }

    /// Applies `modify`, unless the Secret belongs to a later attempt than `sequence`.
    async fn update(&self, job: &JobContext, sequence: u32, modify: impl Fn(&mut Secret)) -> Result<(), WriteError> {
        let (api, name, params) = (self.get_api(job), job.format_secret_name(), Default::default());
        loop {
            let mut secret = self.get(job).await?;
            if !secret.metadata.owner_references.iter().flatten().any(|owner| owner.uid == job.uid) {
                return Err(WriteError::SecretNameInUse(name));
            }
            if decode_sequence(&secret).is_ok_and(|stored| stored > sequence) {
                return Err(WriteError::AttemptSuperseded);
            }
            modify(&mut secret);
            cache_secret(job, &secret);
            match self.client.call(RequestPriority::High, || api.replace(&name, &params, &secret)).await {
                Err(error) if error.is_conflict() => {}
                result => return Ok(result.map(drop)?),
            }
        }
    }

    async fn get(&self, job: &JobContext) -> Result<Secret, ApiError> {
        let (api, name) = (self.get_api(job), job.format_secret_name());
        self.client.call(RequestPriority::High, || api.get(&name)).await
    }

    async fn create(&self, job: &JobContext, secret: &Secret) -> Result<(), ApiError> {
        let (api, params) = (self.get_api(job), Default::default());
        self.client.call(RequestPriority::High, || api.create(&params, secret)).await.map(drop)
    }

    fn get_api(&self, job: &JobContext) -> Api<Secret> {
        Api::namespaced(self.client.kube(), &job.namespace)
    }
}

fn build_secret(job: &JobContext, entries: Entries) -> Secret {
    let metadata = job.build_dependent_metadata(job.format_secret_name());
    Secret { metadata, data: Some(to_secret_data(entries)), ..Secret::default() }
}

fn to_secret_data(entries: Entries) -> BTreeMap<String, ByteString> {
    entries.into_iter().map(|(key, value)| (key, ByteString(value))).collect()
}

/// Keeps the cached entries if they are of a later attempt than `secret`.
fn cache_secret(job: &JobContext, secret: &Secret) {
    let (Ok(driver_pod_sequence), Some(data)) = (decode_sequence(secret), &secret.data) else { return };
    let entries = data.iter().filter(|(key, _)| *key != RUN_KEY);
    let entries = entries.map(|(key, value)| (key.clone(), String::from_utf8_lossy(&value.0).into_owned()));
    let mut cached = lock(&job.secret);
    if cached.as_ref().is_none_or(|cached| cached.driver_pod_sequence <= driver_pod_sequence) {
        *cached = Some(CachedSecret { driver_pod_sequence, entries: Compressed::new(&entries.collect()) });
    }
}

fn read_cached_entries(job: &JobContext) -> Result<Option<Entries>, WriteError> {
    let entries = lock(&job.secret).as_ref().map(|cached| cached.entries.decompress()).transpose()?;
    Ok(entries.map(|entries| entries.into_iter().map(|(key, value)| (key, value.into())).collect()))
}
