//! Reconciles one schedule: reads it and its runs from the API server, decides, and writes.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use k8s_openapi::jiff::Timestamp;
use kube::api::{ApiResource, DynamicObject, ListParams, ObjectMeta, Patch};
use kube::runtime::controller::Action;
use kube::{Api, ResourceExt};
use serde_json::{Value, json};
use spark_standalone_api::names;
use spark_standalone_api::schedule::{HELD_ANNOTATION, SCHEDULE_LABEL};
use spark_standalone_job_config::JobNamespaces;
use spark_standalone_k8s::{ApiError, LeaderClient, RequestPriority, RetryPolicy, delete_params_for_uid};
use tokio::time::Instant;
use tracing::{info, warn};

use super::decide::{Decision, ReconcileInput, Step};
use super::objects::{Run, Schedule, build_held_job, get_run_resource, get_schedule_resource};

/// A fallback: the watch usually reports a step's write sooner.
const REQUEUE_DELAY_AFTER_STEPS: Duration = Duration::from_secs(1);
const RETRY_POLICY: RetryPolicy = RetryPolicy::new(Duration::from_millis(200), Duration::from_secs(10));

#[derive(Debug, thiserror::Error)]
pub enum ReconcileError {
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error("its status cannot be read: {0}")]
    InvalidStatus(serde_json::Error),
    #[error("cannot {verb} {job_name}: {source}")]
    Step { verb: &'static str, job_name: String, source: ApiError },
}

pub struct ScheduleReconciler {
    client: LeaderClient,
    job_namespaces: JobNamespaces,
    leader_since: Timestamp,
    /// The schedules whose last reconciliation failed.
    failures: Mutex<HashMap<ScheduleKey, FailureState>>,
}

/// The namespace and the name.
type ScheduleKey = (Option<String>, String);

#[derive(Clone)]
struct FailureState {
    uid: Option<String>,
    count: u32,
    retry_at: Instant,
    /// The latest `ReconcileError::Step`, which the next decision reports in the schedule's status.
    step_error: Option<String>,
}

enum PassResult {
    Done(Action),
    /// The pass only created a run. These are the schedule's runs, including that one.
    CreatedRun(Vec<Run>),
}

impl ScheduleReconciler {
    pub fn new(client: LeaderClient, job_namespaces: JobNamespaces) -> Self {
        Self { client, job_namespaces, leader_since: Timestamp::now(), failures: Mutex::default() }
    }

    pub async fn reconcile(&self, metadata: &ObjectMeta) -> Result<Action, ReconcileError> {
        let failure = self.get_failure(metadata);
        // A status update triggers a reconciliation, which would bypass the backoff if the error text keeps changing.
        if let Some(delay) =
            failure.as_ref().and_then(|failure| failure.retry_at.checked_duration_since(Instant::now()))
        {
            return Ok(Action::requeue(delay));
        }
        let (mut step_error, mut known_runs) = (failure.and_then(|failure| failure.step_error), None);
        loop {
            match self.run_pass(metadata, step_error.take(), known_runs).await? {
                // Records and releases the run without a second list, which can take 1 s among thousands of jobs.
                PassResult::CreatedRun(runs) => known_runs = Some(runs),
                PassResult::Done(action) => {
                    self.lock_failures().remove(&get_key(metadata));
                    return Ok(action);
                }
            }
        }
    }

    pub fn record_failure(&self, metadata: &ObjectMeta, error: &ReconcileError) -> Action {
        let is_expected = matches!(error, ReconcileError::Api(source) | ReconcileError::Step { source, .. }
            if source.is_conflict() || source.is_not_found());
        if !is_expected {
            warn!(schedule = format_path(metadata), %error, "failed to reconcile the schedule; retrying");
        }
        let (count, step_error) = self.get_failure(metadata).map_or((0, None), |last| (last.count, last.step_error));
        let step_error =
            matches!(error, ReconcileError::Step { .. }).then(|| format!("{:.800}", error.to_string())).or(step_error);
        let count = count.saturating_add(1);
        let delay = RETRY_POLICY.get_delay(count);
        let failure = FailureState { uid: metadata.uid.clone(), count, retry_at: Instant::now() + delay, step_error };
        self.lock_failures().insert(get_key(metadata), failure);
        Action::requeue(delay)
    }

    /// For a deleted schedule.
    pub fn remove_failure(&self, namespace: Option<String>, name: String) {
        self.lock_failures().remove(&(namespace, name));
    }

    fn get_failure(&self, metadata: &ObjectMeta) -> Option<FailureState> {
        self.lock_failures().get(&get_key(metadata)).filter(|failure| failure.uid == metadata.uid).cloned()
    }

    fn lock_failures(&self) -> MutexGuard<'_, HashMap<ScheduleKey, FailureState>> {
        self.failures.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn run_pass(
        &self,
        metadata: &ObjectMeta,
        step_error: Option<String>,
        known_runs: Option<Vec<Run>>,
    ) -> Result<PassResult, ReconcileError> {
        let (schedules, (_, name)) = (self.get_api(metadata, &get_schedule_resource()), get_key(metadata));
        let mut object = self.call(|| schedules.get(&name)).await?;
        if object.metadata.uid != metadata.uid || object.metadata.deletion_timestamp.is_some() {
            return Ok(PassResult::Done(Action::await_change()));
        }
        let schedule = Schedule::parse(&object, &self.job_namespaces).map_err(ReconcileError::InvalidStatus)?;
        let mut runs = if let Some(runs) = known_runs { runs } else { self.list_runs(&object).await? };
        runs.sort_by_key(|run| run.scheduled_time);
        let input = ReconcileInput {
            schedule: &schedule,
            runs: &runs,
            step_error: step_error.as_deref(),
            now: Timestamp::now(),
            leader_since: self.leader_since,
        };
        let Decision { status, steps, requeue_at } = input.decide();

        if status != schedule.status {
            // The object has its resourceVersion, so this write fails if another leader has written since the read.
            object.data["status"] = json!(status);
            let params = Default::default();
            self.call(|| schedules.replace_status(&name, &params, &object)).await?;
        }
        // A failed step does not prevent the following ones.
        let mut result = Ok(None);
        for step in &steps {
            result = result.and(self.execute_step(step, &object).await);
        }
        Ok(match (result?, &steps[..]) {
            (Some(run), [Step::Create(_)]) => PassResult::CreatedRun(runs.into_iter().chain([run]).collect()),
            (_, []) => PassResult::Done(requeue_at.map_or_else(Action::await_change, build_requeue)),
            _ => PassResult::Done(Action::requeue(REQUEUE_DELAY_AFTER_STEPS)),
        })
    }

    async fn list_runs(&self, schedule: &DynamicObject) -> Result<Vec<Run>, ApiError> {
        let jobs = self.get_api(&schedule.metadata, &get_run_resource());
        let params = ListParams::default().labels(&format!("{SCHEDULE_LABEL}={}", schedule.name_any()));
        let list = self.call(|| jobs.list(&params)).await?;
        let is_owned = |run: &Run| Some(&run.schedule_uid) == schedule.metadata.uid.as_ref();
        Ok(list.iter().filter_map(Run::from_job).filter(is_owned).collect())
    }

    /// Returns the run, if `step` created one.
    async fn execute_step(&self, step: &Step, schedule: &DynamicObject) -> Result<Option<Run>, ReconcileError> {
        let jobs = self.get_api(&schedule.metadata, &get_run_resource());
        let (verb, job_name, result) = match step {
            Step::Create(scheduled_time) => {
                let (job, params) = (build_held_job(schedule, *scheduled_time), Default::default());
                let result = self.call(|| jobs.create(&params, &job)).await;
                ("create", job.name_any(), result.map(|created| Run::from_job(&created)))
            }
            Step::Release(run) => {
                let path = format_path(&schedule.metadata);
                let job = format!("{}/{}", schedule.namespace().unwrap_or_default(), run.name);
                info!(schedule = path, job, scheduled_time = %run.scheduled_time, "starting a scheduled run");
                let spec = json!({"suspend": schedule.data["spec"]["template"]["suspend"]});
                let result = self.patch_job(&jobs, run, json!({HELD_ANNOTATION: null}), spec).await;
                ("start", run.name.clone(), result.map(|()| None))
            }
            Step::Kill(run, kill_request) => {
                let result = self.patch_job(&jobs, run, json!({names::KILL_ANNOTATION: kill_request}), json!({})).await;
                ("kill", run.name.clone(), result.map(|()| None))
            }
            Step::Delete(run) => {
                let params = delete_params_for_uid(&run.uid);
                ("delete", run.name.clone(), self.call(|| jobs.delete(&run.name, &params)).await.map(|_| None))
            }
        };
        match result {
            Err(error) if error.is_not_found() => Ok(None),
            result => result.map_err(|source| ReconcileError::Step { verb, job_name, source }),
        }
    }

    async fn patch_job(
        &self,
        jobs: &Api<DynamicObject>,
        run: &Run,
        annotations: Value,
        spec: Value,
    ) -> Result<(), ApiError> {
        let patch = Patch::Merge(json!({"metadata": {"uid": run.uid, "annotations": annotations}, "spec": spec}));
        let params = Default::default();
        self.call(|| jobs.patch(&run.name, &params, &patch)).await.map(drop)
    }

    async fn call<T, F: Future<Output = kube::Result<T>>>(&self, request: impl Fn() -> F) -> Result<T, ApiError> {
        self.client.call(RequestPriority::Low, request).await
    }

    fn get_api(&self, schedule: &ObjectMeta, resource: &ApiResource) -> Api<DynamicObject> {
        Api::namespaced_with(self.client.kube(), schedule.namespace.as_deref().unwrap_or_default(), resource)
    }
}

fn build_requeue(time: Timestamp) -> Action {
    Action::requeue(time.duration_since(Timestamp::now()).try_into().unwrap_or_default())
}

fn get_key(metadata: &ObjectMeta) -> ScheduleKey {
    (metadata.namespace.clone(), metadata.name.clone().unwrap_or_default())
}

fn format_path(metadata: &ObjectMeta) -> String {
    let (namespace, name) = get_key(metadata);
    format!("{}/{name}", namespace.unwrap_or_default())
}
