//! The controller of ScheduledSparkApplications.
//!
//! A run takes three writes. Its job is created held, so that it cannot start. The schedule's status then records the
//! job's UID, and only then is the job released. A job that is deleted before it is recorded has never run, and one
//! that is deleted afterwards is never created again. So each scheduled time starts one run, wherever a leader fails.

mod cron_schedule;
mod decide;
mod objects;
mod reconciler;
#[cfg(test)]
mod tests;
mod triggers;

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use kube::Api;
use kube::api::{ListParams, PartialObjectMeta};
use kube::runtime::Controller;
use kube::runtime::controller::Error;
use spark_standalone_api::schedule::ScheduledSparkApplication;
use spark_standalone_job_config::JobNamespaces;
use spark_standalone_k8s::{LeaderClient, RequestPriority, WithoutManagedFields, build_watcher_config};
use tracing::warn;

use self::reconciler::ScheduleReconciler;

const CRD_POLL_INTERVAL: Duration = Duration::from_secs(15);

/// The controller caches only the schedules' metadata, since each reconciliation reads its objects from the API server.
type ScheduleMetadata = WithoutManagedFields<PartialObjectMeta<ScheduledSparkApplication>>;

/// Runs until it is dropped, which must happen when the leader epoch of `client` ends.
pub async fn run_controller(client: LeaderClient, job_namespaces: JobNamespaces) {
    let schedules = Api::<ScheduleMetadata>::all(client.kube());
    wait_for_crd(&client, &schedules).await;
    let run_changes = triggers::watch_runs(client.kube());
    let reconciler = Arc::new(ScheduleReconciler::new(client, job_namespaces));
    // During a paged relist, kube's Controller reconciles a new object before its store has it, and then drops it.
    Controller::new(schedules, kube::runtime::watcher::Config { page_size: None, ..build_watcher_config("") })
        .owns_stream_with(run_changes.map(Ok), objects::get_run_resource())
        .reconcile_all_on(triggers::detect_clock_steps())
        .trigger_backoff(triggers::WatchBackoff::default())
        .run(
            |schedule, reconciler| async move { reconciler.reconcile(&schedule.0.metadata).await },
            |schedule, error, reconciler| reconciler.record_failure(&schedule.0.metadata, error),
            reconciler.clone(),
        )
        .for_each(|result| {
            match result {
                Err(Error::ObjectNotFound(schedule)) => reconciler.remove_failure(schedule.namespace, schedule.name),
                Err(Error::QueueError(error)) => warn!(%error, "the watch of schedules failed and will resume"),
                _ => {}
            }
            std::future::ready(())
        })
        .await;
}

/// The CRD is optional, so its absence is logged only once.
async fn wait_for_crd(client: &LeaderClient, schedules: &Api<ScheduleMetadata>) {
    let (params, mut has_warned) = (ListParams::default().limit(1), false);
    while client.call(RequestPriority::Low, || schedules.list(&params)).await.is_err_and(|error| error.is_not_found()) {
        if !std::mem::replace(&mut has_warned, true) {
            warn!("the ScheduledSparkApplication CRD is not installed; schedules start working once it is");
        }
        tokio::time::sleep(CRD_POLL_INTERVAL).await;
    }
}
