//! Creates a caller's job. A submission is acknowledged only after it is stored, and is otherwise rolled back.

use std::time::Duration;

use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::jiff::Timestamp;
use kube::api::{ApiResource, DynamicObject};
use kube::{Resource, ResourceExt};
use serde_json::json;
use sha2::{Digest, Sha256};
use spark_standalone_api::{SparkApplication, names};
use spark_standalone_job_config::Defaults;
use spark_standalone_job_config::submission::{self, ClientRequest, DriverRequest, SECRET_STORAGE_WINDOW, Submission};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, timeout_at};
use tracing::{info, warn};

use super::Submissions;
use super::deduplicator::DEDUPLICATION_WINDOW;
use crate::error::{ApiErrorKind, RequestError};

/// Less than the 10 s after which spark-submit fails, or resubmits over its other protocol.
pub const SUBMIT_TIMEOUT: Duration = Duration::from_secs(8);
/// A create request that timed out can still be applied until the API server's own 60 s timeout.
const ROLLBACK_DELAYS_SECONDS: [u64; 8] = [0, 1, 2, 4, 8, 16, 32, 64];

// A duplicate request may store the Secret this long after the job's creation, and the leader must still accept it.
const _: () = assert!(DEDUPLICATION_WINDOW.as_secs() + SUBMIT_TIMEOUT.as_secs() <= SECRET_STORAGE_WINDOW.as_secs());

/// Nine decimal digits, which are the same on every replica.
pub fn hash_to_digits(text: &str) -> String {
    let number = Sha256::digest(text).iter().take(8).fold(0, |number, byte| number << 8 | u64::from(*byte));
    format!("{:09}", number % 1_000_000_000)
}

impl Submissions {
    /// Returns the driver ID. Requests with the same `idempotency_key` create one job. The principal must already be
    /// authorized.
    pub async fn submit_driver(
        &self,
        request: DriverRequest,
        origin: &'static str,
        idempotency_key: String,
        deadline: Instant,
    ) -> Result<String, RequestError> {
        if Instant::now() >= deadline {
            return Err(build_timeout_error());
        }
        let (submissions, (reply, response)) = (self.clone(), oneshot::channel());
        // A separate task, so that a caller's disconnect cannot cancel it between the job and its Secret.
        tokio::spawn(async move {
            let mut job_name = None;
            let store = submissions.store_submission(&request, origin, &idempotency_key, &mut job_name);
            let result = timeout_at(deadline, store).await.unwrap_or_else(|_| Err(build_timeout_error()));
            let unacknowledged_name = job_name.filter(|_| result.is_err());
            let _ = reply.send(result);
            if let Some(name) = unacknowledged_name {
                submissions.roll_back_job(&name).await;
            }
        });
        response.await.unwrap_or_else(|_| Err(build_timeout_error()))
    }

    /// Returns the UID of a new client-mode job. The principal must already be authorized.
    pub async fn create_client_application(
        &self,
        request: &ClientRequest,
        context_label: &str,
    ) -> Result<String, RequestError> {
        let suffix = hash_to_digits(&format!("{context_label} {}", Timestamp::now()));
        let application = submission::build_client_application(request, &suffix, &self.get_defaults())
            .map_err(RequestError::Invalid)?;
        let job = self.create_or_get_job(application, names::CLIENT_ORIGIN, (names::CONTEXT_LABEL, context_label));
        Ok(job.await?.uid().unwrap_or_default())
    }

    /// `job_name` is set while a job of that name may have been created.
    async fn store_submission(
        &self,
        request: &DriverRequest,
        origin: &str,
        idempotency_key: &str,
        job_name: &mut Option<String>,
    ) -> Result<String, RequestError> {
        let (defaults, mut suffix) = (self.get_defaults(), hash_to_digits(idempotency_key));
        loop {
            let Submission { application, secret } =
                submission::build_cluster_submission(request, &suffix, &defaults).map_err(RequestError::Invalid)?;
            let driver_id = format!("driver-{}-{suffix}", Timestamp::now().strftime("%Y%m%d%H%M%S"));
            *job_name = Some(application.name_any());
            let result = self.create_or_get_job(application, origin, (names::SUBMISSION_LABEL, &driver_id)).await;
            if matches!(result, Err(RequestError::Invalid(_))) {
                *job_name = None;
            }
            let job = result?;
            let is_recent =
                job.creation_timestamp().is_some_and(|time| Timestamp::now() < time.0 + DEDUPLICATION_WINDOW);
            let stored_id = job.labels().get(names::SUBMISSION_LABEL);
            if let Some(stored_id) = stored_id.filter(|stored_id| **stored_id == driver_id || is_recent) {
                if let Some(secret) = secret {
                    self.create_secret(&job, secret).await?;
                }
                return Ok(stored_id.clone());
            }
            // An unrelated job has this name.
            suffix = hash_to_digits(&format!("{idempotency_key} {suffix}"));
        }
    }

    async fn roll_back_job(&self, name: &str) {
        let namespace = &self.principal.namespace;
        for seconds in ROLLBACK_DELAYS_SECONDS {
            sleep(Duration::from_secs(seconds)).await;
            if self.job_store.delete_job(namespace, name, None).await.is_ok() {
                return warn!(job = format!("{namespace}/{name}"), "deleted the job of an unacknowledged submission");
            }
        }
    }

    fn get_defaults(&self) -> Defaults {
        self.settings.job_namespaces.get_defaults(&self.principal.namespace)
    }

    async fn create_or_get_job(
        &self,
        application: SparkApplication,
        origin: &str,
        id_label: (&str, &str),
    ) -> Result<DynamicObject, RequestError> {
        let (namespace, name) = (&self.principal.namespace, application.name_any());
        let mut job = DynamicObject::new(&name, &get_job_resource()).data(json!({"spec": application.spec}));
        job.metadata = application.metadata;
        let labels = [(names::ORIGIN_LABEL, origin), (names::RETENTION_LABEL, "bounded"), id_label];
        job.labels_mut().extend(labels.map(|(key, value)| (key.to_owned(), value.to_owned())));
        match self.job_store.create_job(namespace, &job).await {
            Err(error) if error.kind == ApiErrorKind::Conflict => Ok(self.job_store.get_job(namespace, &name).await?),
            Err(error) => Err(error.into()),
            Ok(created) => {
                info!(job = format!("{namespace}/{name}"), origin, "stored a caller's job");
                Ok(created)
            }
        }
    }

    /// The job is created first and owns the Secret, so that a crash cannot orphan a Secret.
    async fn create_secret(&self, job: &DynamicObject, mut secret: Secret) -> Result<(), RequestError> {
        secret.owner_references_mut().extend(job.controller_owner_ref(&get_job_resource()));
        secret.owner_references_mut().iter_mut().for_each(|owner| owner.block_owner_deletion = None);
        match self.job_store.create_secret(&self.principal.namespace, &secret).await {
            Err(error) if error.kind != ApiErrorKind::Conflict => Err(error.into()),
            _ => Ok(()),
        }
    }
}

fn get_job_resource() -> ApiResource {
    ApiResource::erase::<SparkApplication>(&())
}

fn build_timeout_error() -> RequestError {
    RequestError::Unavailable(format!("timed out after {} s creating the SparkApplication", SUBMIT_TIMEOUT.as_secs()))
}
