//! Runs each write in a background task, and reports its result to the event loop.
//!
//! A task ends with its job, unless its result is needed after the job's deletion. Every task ends with the epoch.

#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use spark_standalone_api::stored::{Checkpoint, DecodeError};
use spark_standalone_controller::{PodKey, Role};
use spark_standalone_diagnostics::StatusReport;
use spark_standalone_job_config::CompressedSpec;
use spark_standalone_job_config::pods::LauncherSettings;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use tracing::warn;

use crate::client::LeaderClient;
use crate::message::{Message, WriteResult};
use crate::observe::{ClusterCache, JobObject, PodInfo};
use crate::tasks::{SingleFlight, spawn_cancellable};
use crate::write::{
    self, CompanionWriter, DriverPodRequest, EventPublisher, ExecutorPodRequest, JobContext, PodInspector, PodRef,
    PodWriter, SaveOutcome, SecretWriter, StatusWriter, WriteError, find_new_termination,
};

/// After a driver pod's creation. Most drivers have started by then, which saves one status write of their companion.
const FIRST_COMPANION_SYNC_DELAY: Duration = Duration::from_secs(2);

pub struct WriterSettings {
    /// The reporting instance of Events.
    pub pod_name: String,
    pub operator_namespace: String,
    pub launcher: Arc<LauncherSettings>,
    pub spark_versions: spark_rpc::Versions,
}

pub struct Dispatcher {
    /// For callers that await the result themselves.
    pub secrets: SecretWriter,
    client: LeaderClient,
    statuses: StatusWriter,
    companions: CompanionWriter,
    events: EventPublisher,
    pods: PodWriter,
    inspector: PodInspector,
    epoch_token: CancellationToken,
    sender: mpsc::Sender<Message>,
}

impl Dispatcher {
    /// New pods are adjusted to the ResourceQuotas and LimitRanges that `cluster` holds at the time of their creation.
    pub fn new(
        client: LeaderClient,
        settings: WriterSettings,
        cluster: &ClusterCache,
        epoch_token: CancellationToken,
        sender: mpsc::Sender<Message>,
    ) -> Arc<Self> {
        let WriterSettings { pod_name, operator_namespace, launcher, spark_versions } = settings;
        let (secrets, admission_rules) = (SecretWriter::new(client.clone(), spark_versions), cluster.admission_rules());
        Arc::new(Self {
            statuses: StatusWriter::new(client.clone()),
            companions: CompanionWriter::new(client.clone()),
            events: EventPublisher::new(client.clone(), pod_name),
            pods: PodWriter::new(client.clone(), secrets.clone(), admission_rules, launcher, operator_namespace),
            inspector: PodInspector::new(client.clone()),
            secrets,
            client,
            epoch_token,
            sender,
        })
    }

    /// Writes `report` over the checkpoint `base`, and reports `StatusSaved` or `Superseded`. Then updates the
    /// companion, and publishes an Event for a new termination.
    pub fn save_status(
        self: &Arc<Self>,
        job: Arc<JobContext>,
        spec: Option<Arc<CompressedSpec>>,
        base: Option<Box<Checkpoint>>,
        report: Box<StatusReport>,
    ) {
        self.spawn_for_job(job, |this, job| async move {
            let warnings = spec.as_ref().map(|spec| &spec.warnings[..]).unwrap_or_default();
            match this.statuses.save(&job, base.as_deref(), &report, warnings).await {
                // Boxed to keep the task small while it waits for a permit.
                SaveOutcome::Saved => Box::pin(this.complete_save(&job, spec, base, report)).await,
                SaveOutcome::Superseded => this.send(WriteResult::Superseded).await,
                // The watch reports the deletion.
                SaveOutcome::JobReplaced => {}
            }
        });
    }

    async fn complete_save(
        &self,
        job: &JobContext,
        spec: Option<Arc<CompressedSpec>>,
        base: Option<Box<Checkpoint>>,
        report: Box<StatusReport>,
    ) {
        let is_finished = report.checkpoint.outcome.is_some();
        if is_finished && !report.checkpoint.may_have_driver() {
            self.secrets.clear_cache(job);
        }
        let termination = find_new_termination(base.as_deref(), &report.checkpoint).cloned();
        // Set before `StatusSaved` lets the controller start the next save, which this update must not overwrite.
        self.companions.set_pending_update(job, spec.map(|spec| (report, spec)));
        self.send(WriteResult::StatusSaved(job.id)).await;
        Box::pin(self.companions.sync(job)).await;
        if let Some(termination) = termination {
            Box::pin(self.events.publish_termination(job, &termination, is_finished)).await;
        }
    }

    /// Reports `PodCreated` or `PodCreateFailed`, even if the job is deleted: the pod's allocation depends on it.
    pub fn create_driver(self: &Arc<Self>, job: Arc<JobContext>, spec: Arc<CompressedSpec>, request: DriverPodRequest) {
        let this = self.clone();
        spawn_cancellable(&self.epoch_token, async move {
            let key = PodKey { job: job.id, role: Role::Driver(request.assignment.driver_pod_sequence) };
            let result = this.pods.create_driver(&job, &spec, &request).await;
            this.send(to_create_result(key, result)).await;
            tokio::time::sleep(FIRST_COMPANION_SYNC_DELAY).await;
            job.cancellation_token.run_until_cancelled(Box::pin(this.companions.sync(&job))).await;
        });
    }

    /// Reports like [`Self::create_driver`].
    pub fn create_executor(
        self: &Arc<Self>,
        job: Arc<JobContext>,
        spec: Arc<CompressedSpec>,
        request: ExecutorPodRequest,
    ) {
        let this = self.clone();
        spawn_cancellable(&self.epoch_token, async move {
            let key = PodKey { job: job.id, role: Role::Executor(request.executor.id) };
            let result = this.pods.create_executor(&job, &spec, &request).await;
            this.send(to_create_result(key, result)).await;
        });
    }

    pub fn activate_executor(self: &Arc<Self>, single_flight: &mut SingleFlight, pod: PodRef, application_id: String) {
        let this = self.clone();
        single_flight.spawn(&self.epoch_token, async move { this.pods.activate_executor(&pod, &application_id).await });
    }

    /// Terminates the containers and keeps the pod. If that fails, deletes it like [`Self::delete_pod`].
    pub fn stop_pod(self: &Arc<Self>, key: PodKey, pod: PodRef) {
        let this = self.clone();
        spawn_cancellable(&self.epoch_token, async move {
            if this.pods.stop(&pod).await.is_err() {
                this.delete_and_report(key, pod).await;
            }
        });
    }

    /// Reports `PodNotFound` if the pod is already gone.
    pub fn delete_pod(self: &Arc<Self>, single_flight: &mut SingleFlight, key: PodKey, pod: PodRef) {
        let this = self.clone();
        single_flight.spawn(&self.epoch_token, async move { this.delete_and_report(key, pod).await });
    }

    async fn delete_and_report(&self, key: PodKey, pod: PodRef) {
        match self.pods.delete(key.role, &pod).await {
            Err(error) if error.is_not_found() || error.is_conflict() => {
                self.send(WriteResult::PodNotFound(pod.uid)).await
            }
            // The controller repeats the action for as long as the pod exists.
            Err(error) => warn!(pod = pod.name, %error, "failed to delete the pod; retrying"),
            Ok(()) => {}
        }
    }

    /// Reports `PodNotFound` if the API server confirms that the pod does not exist.
    pub fn check_pod_exists(self: &Arc<Self>, pod: PodRef) {
        let this = self.clone();
        spawn_cancellable(&self.epoch_token, async move {
            if this.inspector.is_missing(&pod).await {
                this.send(WriteResult::PodNotFound(pod.uid)).await;
            }
        });
    }

    /// Always reports `LogFetched`.
    pub fn fetch_log(self: &Arc<Self>, pod: PodRef, role: Role) {
        let this = self.clone();
        spawn_cancellable(&self.epoch_token, async move {
            let log = this.inspector.fetch_log(&pod, role).await;
            this.send(WriteResult::LogFetched(pod.uid, log)).await;
        });
    }

    /// Reports `WarningFetched` for each pod that has a Warning Event. The lists are sequential, to limit etcd's load.
    pub fn fetch_warnings(self: &Arc<Self>, single_flight: &mut SingleFlight, pods: Vec<PodRef>) {
        let this = self.clone();
        single_flight.spawn(&self.epoch_token, async move {
            for pod in pods {
                let (warning, delay) = this.inspector.fetch_latest_warning(&pod).await;
                if let Some(warning) = warning {
                    this.send(WriteResult::WarningFetched(pod.uid, warning)).await;
                }
                tokio::time::sleep(delay).await;
            }
        });
    }

    /// Reports `SecretLoaded`.
    pub fn load_secret(self: &Arc<Self>, job: Arc<JobContext>) {
        self.spawn_for_job(job, |this, job| async move {
            let result = this.secrets.read(&job).await.map(Box::new).map_err(Box::new);
            this.send(WriteResult::SecretLoaded(job.id, result)).await;
        });
    }

    pub fn recreate_secret_if_deleted(self: &Arc<Self>, job: Arc<JobContext>, spec: Arc<CompressedSpec>) {
        self.spawn_for_job(job, |this, job| async move { this.secrets.recreate_if_deleted(&job, &spec).await });
    }

    pub fn delete_job(self: &Arc<Self>, job: Arc<JobContext>) {
        self.spawn_for_job(job, |this, job| async move { write::delete_job(&this.client, &job).await });
    }

    pub fn repair_final_record(self: &Arc<Self>, job: Arc<JobContext>) {
        self.spawn_for_job(job, |this, job| async move { write::repair_final_record(&this.client, &job).await });
    }

    /// To be called when the companion with `uid` has been deleted.
    pub fn forget_companion(self: &Arc<Self>, job: Arc<JobContext>, uid: String) {
        self.spawn_for_job(job, |this, job| async move { this.companions.invalidate(&job, &uid).await });
    }

    /// Shows `error` in the status of `object`, without changing its checkpoint.
    pub fn report_decode_error(&self, object: &JobObject, error: &DecodeError) {
        // A newer version may be decodable. If it is not, its watch event repeats the report.
        let (job, version) = (JobContext::new(object, &self.epoch_token), Some(object.resource_version.clone()));
        spawn_cancellable(&self.epoch_token, write::report_decode_error(self.client.clone(), &job, version, error));
    }

    /// Shows `error`, which concerns a pod of `job`, in the job's status.
    pub fn report_pod_decode_error(&self, job: &JobContext, error: &DecodeError) {
        spawn_cancellable(&job.cancellation_token, write::report_decode_error(self.client.clone(), job, None, error));
    }

    fn spawn_for_job<F: Future<Output = ()> + Send + 'static>(
        self: &Arc<Self>,
        job: Arc<JobContext>,
        create_task: impl FnOnce(Arc<Self>, Arc<JobContext>) -> F,
    ) {
        spawn_cancellable(&job.cancellation_token, create_task(self.clone(), job.clone()));
    }

    async fn send(&self, result: WriteResult) {
        // The channel closes only when the epoch has ended.
        let _ = self.sender.send(Message::Write(result)).await;
    }
}

fn to_create_result(key: PodKey, result: Result<Box<PodInfo>, WriteError>) -> WriteResult {
    result.map_or_else(|error| WriteResult::PodCreateFailed(key, error.into()), WriteResult::PodCreated)
}
