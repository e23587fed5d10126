//! Gives a driver's connection access to its attempt's resolved spec and Secret.

use std::sync::Arc;

use futures::future::BoxFuture;
use spark_rpc::{Command, ResourceProfile};
use spark_standalone_api::stored::{Plan, Profile, RequestedSize};
use spark_standalone_controller::ResolvedRun;
use spark_standalone_job_config::scheduling::clamp_amount;
use spark_standalone_job_config::{CompressedSpec, build_profile};
use spark_standalone_k8s::{Dispatcher, JobContext, SecretWriter};
use spark_standalone_server::{ApiError, DriverEndpoint, DriverIdentity, JobHandle};
use tokio_util::sync::CancellationToken;

use super::convert_write_error;

struct Attempt {
    writer: SecretWriter,
    job: Arc<JobContext>,
    spec: Arc<CompressedSpec>,
    sequence: u32,
}

/// `sequence` is the driver pod's sequence number. A client-mode driver has no pod, and passes 0.
pub fn build_driver_identity(
    dispatcher: &Dispatcher,
    job: &Arc<JobContext>,
    run: &ResolvedRun,
    sequence: u32,
    auth_secret: &str,
) -> Arc<DriverIdentity> {
    let (writer, spec) = (dispatcher.secrets.clone(), run.compressed.clone());
    let attempt = Box::new(Attempt { writer, job: job.clone(), spec, sequence });
    Arc::new(DriverIdentity::new(job.id, sequence, run.spec.deploy_mode, auth_secret, attempt))
}

fn resolve_profile(plan: &Plan, requested: &ResourceProfile, target_count: Option<u32>) -> Profile {
    let extended = requested.custom.iter().map(|(name, custom)| {
        let name = if custom.vendor.is_empty() { name.clone() } else { format!("{}/{name}", custom.vendor) };
        (name, clamp_amount(custom.amount))
    });
    let size = RequestedSize {
        default_profile: requested.id == 0,
        cores: requested.cores.map(|cores| cores.max(1)),
        heap_mb: requested.memory_mb,
        overhead_mb: requested.overhead_mb,
        off_heap_mb: requested.off_heap_mb,
        pyspark_mb: requested.pyspark_mb,
        extended: extended.collect(),
    };
    build_profile(plan, requested.id, &size, target_count)
}

impl JobHandle for Attempt {
    fn get_path(&self) -> String {
        self.job.format_path()
    }

    fn get_cancellation_token(&self) -> &CancellationToken {
        &self.job.cancellation_token
    }

    fn resolve_profiles(&self, profiles: &[(&ResourceProfile, Option<u32>)]) -> Option<Vec<Profile>> {
        let plan = self.spec.decompress().ok()?.plan;
        Some(profiles.iter().map(|(profile, target)| resolve_profile(&plan, profile, *target)).collect())
    }

    fn store_client_secret<'a>(&'a self, auth_secret: &'a str) -> BoxFuture<'a, Result<(), ApiError>> {
        let Self { writer, job, spec, sequence } = self;
        Box::pin(
            async move { writer.store_attempt(job, spec, *sequence, auth_secret).await.map_err(convert_write_error) },
        )
    }

    fn store_registration<'a>(
        &'a self,
        command: Command,
        endpoint: &'a DriverEndpoint,
    ) -> BoxFuture<'a, Result<(), ApiError>> {
        let Self { writer, job, spec, sequence } = self;
        Box::pin(async move {
            writer.store_registration(job, spec, *sequence, command, endpoint).await.map_err(convert_write_error)
        })
    }
}
