//! Implements the requests of Spark's submission clients on the SparkApplications of the caller's namespace.
//!
//! None of them needs the leader, so every replica serves them, during a failover too.

mod create;
mod deduplicator;

use std::sync::Arc;

use kube::ResourceExt;
use kube::api::DynamicObject;
use serde::Deserialize;
use spark_standalone_api::names;
use spark_standalone_api::status::DriverState;
use spark_standalone_api::stored::Checkpoint;
use spark_standalone_diagnostics::get_driver_state;

pub use self::create::{SUBMIT_TIMEOUT, hash_to_digits};
pub use self::deduplicator::Deduplicator;
use crate::auth::{Authenticator, Principal};
use crate::error::{ApiErrorKind, RequestError};
use crate::kubernetes::{Consistency, JobSelector, JobStore};
use crate::settings::Settings;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DriverStatus {
    pub state: DriverState,
    pub node: Option<String>,
    /// spark-submit logs this as an error.
    pub message: Option<String>,
}

/// The jobs that one principal can access.
#[derive(Clone)]
pub struct Submissions {
    pub settings: Arc<Settings>,
    pub authenticator: Arc<Authenticator>,
    pub job_store: Arc<dyn JobStore>,
    pub principal: Principal,
}

impl Submissions {
    pub async fn authorize(&self, verb: &str) -> Result<(), RequestError> {
        self.authenticator.authorize(&self.principal, verb).await
    }

    pub async fn get_status(&self, driver_id: &str) -> Result<Option<DriverStatus>, RequestError> {
        self.authorize("get").await?;
        Ok(self.find_job(driver_id).await?.map(|job| {
            let status = &job.data["status"];
            DriverStatus {
                state: parse_driver_state(status),
                node: status["driverInfo"]["nodeName"].as_str().map(str::to_owned),
                message: status["applicationState"]["errorMessage"].as_str().map(str::to_owned),
            }
        }))
    }

    /// Returns false if the job has finished or does not exist. A repeated `request_id` gets the same result.
    pub async fn kill_driver(&self, driver_id: &str, request_id: &str) -> Result<bool, RequestError> {
        self.authorize("patch").await?;
        let Some(job) = self.find_job(driver_id).await? else { return Ok(false) };
        let is_duplicate = job.annotations().get(names::KILL_ANNOTATION).is_some_and(|value| value == request_id);
        Ok(is_duplicate || self.request_kill(&job, request_id).await?)
    }

    /// As in Spark, client-mode drivers are not killed.
    pub async fn kill_all_drivers(&self, request_id: &str) -> Result<(), RequestError> {
        self.authorize("patch").await?;
        let jobs = self.list_jobs(JobSelector::All, Consistency::Latest).await?;
        for job in jobs.iter().filter(|job| job.data["spec"]["mode"] != "client") {
            self.request_kill(job, request_id).await?;
        }
        Ok(())
    }

    /// Deletes the finished jobs that have bounded retention, which excludes applied manifests.
    pub async fn clear_finished_jobs(&self) -> Result<(), RequestError> {
        self.authorize("delete").await?;
        let jobs = self.list_jobs(JobSelector::Label(names::RETENTION_LABEL, "bounded"), Consistency::Latest).await?;
        for job in jobs.iter().filter(|job| is_finished(job)) {
            let (name, uid) = (job.name_any(), job.uid().unwrap_or_default());
            match self.job_store.delete_job(&self.principal.namespace, &name, Some(&uid)).await {
                Err(error) if !error.is_object_gone() => return Err(error.into()),
                _ => {}
            }
        }
        Ok(())
    }

    async fn request_kill(&self, job: &DynamicObject, request_id: &str) -> Result<bool, RequestError> {
        if is_finished(job) {
            return Ok(false);
        }
        match self.job_store.annotate_job(job, names::KILL_ANNOTATION, request_id).await {
            Ok(()) => Ok(true),
            Err(error) if error.is_object_gone() => Ok(false),
            Err(error) => Err(error.into()),
        }
    }

    async fn find_job(&self, driver_id: &str) -> Result<Option<DynamicObject>, RequestError> {
        if !is_valid_driver_id(driver_id) {
            return Ok(None);
        }
        // A consistent list is expensive, so first find the name in the cache and read only that job.
        if let Some(name) = self.select_job(driver_id, Consistency::Cached).await?.map(|job| job.name_any()) {
            match self.job_store.get_job(&self.principal.namespace, &name).await {
                Ok(job) if has_driver_id(&job, driver_id) => return Ok(Some(job)),
                Err(error) if error.kind != ApiErrorKind::NotFound => return Err(error.into()),
                _ => {}
            }
        }
        self.select_job(driver_id, Consistency::Latest).await
    }

    /// A submitted job has the ID in a label, and an applied job only in its status.
    async fn select_job(
        &self,
        driver_id: &str,
        consistency: Consistency,
    ) -> Result<Option<DynamicObject>, RequestError> {
        let submitted = self.list_jobs(JobSelector::Label(names::SUBMISSION_LABEL, driver_id), consistency).await?;
        if !submitted.is_empty() {
            return Ok(submitted.into_iter().next());
        }
        match self.list_jobs(JobSelector::DriverId(driver_id), consistency).await {
            // Kubernetes supports field selectors on custom resources from 1.31.
            Err(RequestError::Invalid(_)) => Ok(None),
            applied => Ok(applied?.pop()),
        }
    }

    async fn list_jobs(
        &self,
        selector: JobSelector<'_>,
        consistency: Consistency,
    ) -> Result<Vec<DynamicObject>, RequestError> {
        Ok(self.job_store.list_jobs(&self.principal.namespace, selector, consistency).await?)
    }
}

/// Also ensures that `driver_id` contains no selector syntax.
fn is_valid_driver_id(driver_id: &str) -> bool {
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    driver_id.len() <= names::MAX_NAME
        && driver_id.strip_prefix("driver-").is_some_and(|numbers| numbers.split('-').all(is_number))
}

fn has_driver_id(job: &DynamicObject, driver_id: &str) -> bool {
    job.labels().get(names::SUBMISSION_LABEL).is_some_and(|label| label == driver_id)
        || job.data["status"]["driverId"] == driver_id
}

fn is_finished(job: &DynamicObject) -> bool {
    job.data["status"]["record"]["outcome"].is_object()
}

/// Falls back on the public state if the checkpoint cannot be decoded, as when a later version has written it.
fn parse_driver_state(status: &serde_json::Value) -> DriverState {
    match (Checkpoint::deserialize(&status["record"]), status["applicationState"]["state"].as_str()) {
        (Ok(checkpoint), _) => get_driver_state(&checkpoint),
        (Err(_), Some("RUNNING")) => DriverState::Running,
        (Err(_), Some("COMPLETED")) => DriverState::Finished,
        (Err(_), Some("FAILED")) => DriverState::Failed,
        (Err(_), _) => DriverState::Submitted,
    }
}

#[test]
fn a_job_with_an_undecodable_checkpoint_is_not_reported_as_queued() {
    let checkpoint = serde_json::json!({"outcome": {"reason": "FromALaterVersion", "message": "", "at": 1}});
    let status = serde_json::json!({"applicationState": {"state": "FAILED"}, "record": checkpoint});
    assert_eq!(parse_driver_state(&status), DriverState::Failed);
    assert_eq!(parse_driver_state(&serde_json::Value::Null), DriverState::Submitted);
}
