//! The Secret with the private part of a submission. It is created after its job, which owns it, so a submitter that
//! crashes in between leaves a job that can never start.

use std::time::Duration;

use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::jiff::Timestamp;
use kube::Api;
use spark_standalone_job_config::Plan;
use spark_standalone_job_config::submission::SECRET_STORAGE_WINDOW;
use spark_standalone_job_config::submission::files::SUBMISSION_DIR;

use super::error::WriteError;
use super::job::JobContext;
use crate::client::{ApiError, LeaderClient, RequestPriority, RetryPolicy};

/// The Secret is normally created within milliseconds of its job.
const NOT_FOUND_RETRY_POLICY: RetryPolicy =
    RetryPolicy::new(Duration::from_millis(50), Duration::from_millis(800)).with_max_attempts(6);

/// Fails if the driver mounts a submission's Secret that does not exist: transiently within `SECRET_STORAGE_WINDOW` of
/// the job's creation, and permanently after it.
pub(super) async fn check_submission_secret(
    client: &LeaderClient,
    job: &JobContext,
    plan: &Plan,
) -> Result<(), WriteError> {
    let Some(name) = find_submission_secret(plan) else { return Ok(()) };
    let api = Api::<Secret>::namespaced(client.kube(), &job.namespace);
    let get_secret = || client.call(RequestPriority::High, || api.get_metadata(name));
    // The kubelet reads the Secret with its own permissions, and reports any other error.
    if !NOT_FOUND_RETRY_POLICY.run(get_secret, ApiError::is_not_found).await.is_err_and(|error| error.is_not_found()) {
        return Ok(());
    }
    let age_seconds = Timestamp::now().as_second().saturating_sub(job.created_at);
    Err(match age_seconds <= SECRET_STORAGE_WINDOW.as_secs().cast_signed() {
        true => WriteError::SubmissionSecretPending(name.to_owned()),
        false => WriteError::SubmissionSecretMissing(name.to_owned()),
    })
}

fn find_submission_secret(plan: &Plan) -> Option<&str> {
    let pod = plan.driver.template.spec.as_ref()?;
    let mount = pod.containers.first()?.volume_mounts.iter().flatten().find(|it| it.mount_path == SUBMISSION_DIR)?;
    let volume = pod.volumes.iter().flatten().find(|volume| volume.name == mount.name)?;
    volume.secret.as_ref()?.secret_name.as_deref()
}
