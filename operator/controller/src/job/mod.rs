//! One job, and the rules that span several parts of its state. The parts themselves are in `crate::state`.
//!
//! [`Job::reconcile`] compares the checkpoint with the spec and the pods, and changes only the checkpoint and the
//! allocations. [`Job::emit_actions`] then requests what the *saved* checkpoint permits. So a new leader finds a
//! stored reason for every side effect.

mod application;
mod attempt;
mod demand;
mod executors;
mod pod_actions;
mod pod_events;
mod prestart;
mod run;
mod status;
mod timers;

use std::collections::BTreeMap;
use std::sync::Arc;

use spark_standalone_api::DeployMode;
use spark_standalone_api::stored::Checkpoint;
use spark_standalone_diagnostics::{RunWarning, StatusReport};
use spark_standalone_job_config::RunSpec;
use spark_standalone_scheduler::JobId;

use crate::context::Context;
use crate::pending::PendingState;
use crate::spec::{JobSpec, ResolvedRun};
use crate::state::{
    CheckpointStore, Connection, ExecutorFailures, Fencing, FirstExecutor, Pods, SchedulingBackoff, SecretState,
    StatusThrottle,
};

/// The jobs are boxed because each `BTreeMap` node allocates 11 value slots.
pub(crate) type Jobs = BTreeMap<JobId, Box<Job>>;

#[derive(Debug)]
pub(crate) struct Job {
    id: JobId,
    /// `None` once the object is deleted. The job stays until its pods are gone.
    spec: Option<Arc<JobSpec>>,
    /// The kill annotation of the companion.
    companion_kill_request: String,
    /// What the current run started with. An inherited run gets it from the job's Secret, or from an unchanged spec.
    run: Option<Arc<ResolvedRun>>,
    checkpoint: CheckpointStore,
    pods: Pods,
    fencing: Fencing,
    connection: Connection,
    secret: SecretState,
    first_executor: FirstExecutor,
    executor_failures: ExecutorFailures,
    backoff: SchedulingBackoff,
    /// Why the scheduler has not granted the job's request.
    pending: Option<PendingState>,
    status: StatusThrottle,
    is_deletion_requested: bool,
}

impl Job {
    /// `stored` is the checkpoint that an earlier leader wrote.
    pub fn new(id: JobId, spec: JobSpec, stored: Option<Checkpoint>, cx: &mut Context) -> Self {
        if let Some(stored) = &stored {
            cx.observe_id(stored.driver_id.max(stored.last_application.unwrap_or_default()));
        }
        let first_executor = stored.as_ref().map_or_default(FirstExecutor::inherit);
        let mut checkpoint = stored.map_or_default(|stored| CheckpointStore::inherit(stored, cx.leader_epoch));
        if checkpoint.driver_id == Default::default() {
            // The driver ID orders the queue, so it is generated on arrival.
            checkpoint.set_driver_id(cx.generate_id());
        }
        Self {
            id,
            spec: Some(Arc::new(spec)),
            companion_kill_request: String::new(),
            run: None,
            checkpoint,
            pods: Pods::default(),
            fencing: Fencing::new(cx.now),
            connection: Connection::new(cx.now),
            secret: SecretState::default(),
            first_executor,
            executor_failures: ExecutorFailures::default(),
            backoff: SchedulingBackoff::default(),
            pending: None,
            status: StatusThrottle::default(),
            is_deletion_requested: false,
        }
    }

    pub fn reconcile(&mut self, cx: &mut Context) {
        if let Some(spec) = self.spec.clone() {
            // The driver's own exit comes first, so that a job that has completed cannot be killed or time out.
            self.reconcile_driver(cx);
            self.apply_spec(&spec, cx);
            self.reconcile_executors(cx);
            self.check_secret(cx);
            self.check_registration(cx);
            self.end_application_after_shutdown(cx);
            self.archive_fenced_attempt(cx);
            self.begin_requested_run(&spec, cx);
            self.check_client_timeout(cx);
        }
        self.backoff.remove_expired(cx.now);
        self.reconcile_prestarted_executor(cx);
        self.forget_absent_pods(cx);
        self.reconcile_hold(cx);
    }

    pub fn emit_actions(&mut self, cx: &mut Context) {
        if self.spec.is_some() {
            self.send_application_removals(cx);
            self.create_pods(cx);
            self.activate_prestarted_executor(cx);
            self.reconcile_connection(cx);
            self.save_status(cx);
            self.delete_if_expired(cx);
        }
        self.remove_pods(cx);
    }

    pub fn id(&self) -> JobId {
        self.id
    }

    pub fn spec(&self) -> Option<&JobSpec> {
        self.spec.as_deref()
    }

    pub fn run(&self) -> Option<&Arc<ResolvedRun>> {
        self.run.as_ref()
    }

    pub fn run_spec(&self) -> Option<&RunSpec> {
        self.run.as_ref().map(|run| &run.spec)
    }

    /// The current run, or else the one that the spec describes.
    pub fn run_or_desired(&self) -> Option<&Arc<ResolvedRun>> {
        self.run().or_else(|| self.spec()?.run.as_ref().ok())
    }

    pub fn checkpoint(&self) -> &CheckpointStore {
        &self.checkpoint
    }

    pub fn pods(&self) -> &Pods {
        &self.pods
    }

    pub fn secret(&self) -> &SecretState {
        &self.secret
    }

    pub fn last_report(&self) -> Option<&StatusReport> {
        self.status.last_report()
    }

    pub fn pending(&self) -> Option<&PendingState> {
        self.pending.as_ref()
    }

    pub fn pending_mut(&mut self) -> &mut Option<PendingState> {
        &mut self.pending
    }

    pub fn add_warning(&mut self, warning: &RunWarning) {
        self.checkpoint.add_warning(warning);
    }

    /// Whether the object is deleted and all its pods are gone.
    pub fn can_be_dropped(&self) -> bool {
        self.spec.is_none() && self.pods.is_empty()
    }

    /// Whether the job counts towards `maxDrivers`.
    pub fn has_driver(&self) -> bool {
        self.spec.is_some() && self.checkpoint.live_attempt().is_some()
    }

    pub fn is_client(&self) -> bool {
        self.checkpoint.deploy_mode() == DeployMode::Client
    }

    /// Whether the job has a driver, in either deploy mode, that may register and get executors.
    fn is_served(&self) -> bool {
        self.has_driver() || (self.spec.is_some() && self.is_client() && self.checkpoint.outcome.is_none())
    }
}
