//! One pod of a job, from its placement until its deletion, with the capacity that is allocated to it.

use std::mem::discriminant;
use std::sync::Arc;

use spark_standalone_api::{Millis, Resources};
use spark_standalone_diagnostics::{ContainerExit, Disruption, PodCreateError, PodRole, StartFailure};
use spark_standalone_scheduler::{Allocation, NodeName, PodAllocation, Scheduler, seconds_to_millis};

use crate::context::Context;
use crate::pod::{Phase, PodView};

/// kube-scheduler may not have seen a deletion that the controller has seen. It retries within a second when it does.
const REJECTION_GRACE_PERIOD: Millis = 2_000;
/// This timeout also finds a pod that was created and deleted while the watch was down.
const BINDING_TIMEOUT: Millis = 120_000;
/// A deletion is repeated until the watch shows it, because a broken watch may have missed the pod entirely.
const DELETION_RETRY_INTERVAL: Millis = 30_000;
const ACTIVATION_RETRY_INTERVAL: Millis = 2_000;
/// The delay before the first API lookup of a pod that is slow to start. Each later delay equals the pod's age.
const INITIAL_LOOKUP_DELAY: Millis = 4_000;
const MAX_LOOKUP_DELAY: Millis = 60_000;

/// See the state table in `job/executors.rs`. It has no meaning for a driver pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ExecutorState {
    Prestarted,
    Active,
    Decommissioning,
    Removed,
    Orphaned,
}

#[derive(Debug)]
enum Stage {
    /// Capacity is allocated, and the checkpoint that permits the pod is not saved yet.
    Planned,
    Creating,
    CreateFailed(PodCreateError),
    Observed(Arc<PodView>),
}

#[derive(Debug, Default)]
enum Log {
    #[default]
    NotRequested,
    /// The pod counts as running until its log gives the cause of its exit.
    Pending,
    /// Holds the exit with the cause from the log, or `None` if the log could not be read.
    Fetched(Option<Box<ContainerExit>>),
}

#[derive(Debug)]
pub(crate) struct Pod {
    node: NodeName,
    size: Resources,
    profile_id: u32,
    stage: Stage,
    state: ExecutorState,
    allocation: Option<Allocation>,
    /// When the pod entered its phase, or else when this leader first saw it.
    phase_since: Millis,
    /// Whether the watch has reported the pod, and so will report its deletion.
    is_watched: bool,
    /// The last view stays until the next reconciliation has read it.
    is_deleted: bool,
    is_stop_requested: bool,
    deletion_retry_at: Option<Millis>,
    activation_retry_at: Option<Millis>,
    log: Log,
    /// The latest Kubernetes Event of type Warning.
    warning: Option<Box<str>>,
    first_observed_at: Millis,
    next_lookup_at: Millis,
}

impl Pod {
    pub(super) fn new(node: NodeName, size: Resources, profile_id: u32, state: ExecutorState, now: Millis) -> Self {
        Self {
            node,
            size,
            profile_id,
            stage: Stage::Planned,
            state,
            allocation: None,
            phase_since: now,
            is_watched: false,
            is_deleted: false,
            is_stop_requested: false,
            deletion_retry_at: None,
            activation_retry_at: None,
            log: Log::NotRequested,
            warning: None,
            first_observed_at: now,
            next_lookup_at: now,
        }
    }

    pub(super) fn with_allocation(allocation: Allocation, profile_id: u32, state: ExecutorState, now: Millis) -> Self {
        let pod = Self::new(allocation.node.clone(), allocation.size.clone(), profile_id, state, now);
        Self { allocation: Some(allocation), ..pod }
    }

    pub fn node(&self) -> &NodeName {
        &self.node
    }

    /// The size at placement. The allocation has the size after admission.
    pub fn size(&self) -> &Resources {
        &self.size
    }

    pub fn profile_id(&self) -> u32 {
        self.profile_id
    }

    pub fn state(&self) -> ExecutorState {
        self.state
    }

    pub fn allocation(&self) -> Option<&Allocation> {
        self.allocation.as_ref()
    }

    pub fn phase_since(&self) -> Millis {
        self.phase_since
    }

    pub fn view(&self) -> Option<&Arc<PodView>> {
        match &self.stage {
            Stage::Observed(view) => Some(view),
            _ => None,
        }
    }

    /// It is `Running` while the log of a failed pod is being fetched.
    pub fn phase(&self) -> Option<&Phase> {
        match (&self.view()?.phase, &self.log) {
            (Phase::Ended(_), Log::Pending) => Some(&Phase::Running),
            (phase, _) => Some(phase),
        }
    }

    pub fn exit(&self) -> Option<&ContainerExit> {
        match (self.phase()?, &self.log) {
            (Phase::Ended(_), Log::Fetched(Some(exit))) => Some(exit),
            (Phase::Ended(exit), _) => Some(exit),
            _ => None,
        }
    }

    /// The exit code, with its exit, of a container that exited without being deleted or evicted.
    pub fn undisrupted_exit(&self) -> Option<(i32, &ContainerExit)> {
        let exit = self.exit().filter(|_| self.disruption().is_none())?;
        Some((exit.code?, exit))
    }

    pub fn disruption(&self) -> Option<&Disruption> {
        self.view()?.disruption.as_ref()
    }

    /// The message in which Kubernetes explains why the pod has not started.
    pub fn start_problem(&self) -> Option<&str> {
        match self.phase()? {
            Phase::Starting(problem) => problem.as_deref().or(self.warning.as_deref()),
            Phase::Rejected(problem) => Some(problem),
            _ => None,
        }
    }

    pub fn has_uid(&self, uid: &str) -> bool {
        self.view().is_some_and(|view| view.uid == uid)
    }

    pub fn is_planned(&self) -> bool {
        matches!(self.stage, Stage::Planned)
    }

    pub fn is_creating(&self) -> bool {
        matches!(self.stage, Stage::Creating)
    }

    pub fn is_watched(&self) -> bool {
        self.is_watched
    }

    pub fn is_deleted(&self) -> bool {
        self.is_deleted
    }

    /// Whether the pod exists, or a request to create it is in flight.
    pub fn may_exist(&self) -> bool {
        matches!(self.stage, Stage::Creating | Stage::Observed(_)) && !self.is_deleted
    }

    pub fn has_ended(&self) -> bool {
        self.is_deleted || self.exit().is_some()
    }

    pub fn is_running(&self) -> bool {
        !self.is_deleted && self.phase() == Some(&Phase::Running)
    }

    pub fn is_running_on_live_node(&self, cx: &Context) -> bool {
        self.is_running() && !cx.is_node_lost(&self.node)
    }

    pub fn is_deleting(&self) -> bool {
        self.view().is_some_and(|view| view.is_deleting)
    }

    pub fn is_stopping(&self) -> bool {
        self.is_stop_requested || self.deletion_retry_at.is_some() || self.is_deleting()
    }

    /// When the pod's current phase turns into a start failure.
    pub fn get_start_deadline(&self, cx: &Context) -> Option<Millis> {
        let timeout = match self.phase()? {
            Phase::Unbound => BINDING_TIMEOUT,
            Phase::Rejected(_) => REJECTION_GRACE_PERIOD,
            Phase::Starting(_) => seconds_to_millis(cx.settings.start_deadline_seconds),
            Phase::Broken(_) | Phase::Running | Phase::Ended(_) => return None,
        };
        Some(self.phase_since + timeout)
    }

    pub fn find_start_failure(&self, cx: &Context) -> Option<StartFailure> {
        if let Stage::CreateFailed(error) = &self.stage {
            return Some(StartFailure::CreateFailed(error.clone()));
        }
        match self.phase()? {
            Phase::Broken(message) => Some(StartFailure::Unrecoverable(message.clone())),
            _ if !cx.is_expired(self.get_start_deadline(cx)) => None,
            Phase::Unbound => Some(StartFailure::NotBound { node: self.node.clone() }),
            Phase::Rejected(message) => {
                Some(StartFailure::Rejected { node: self.node.clone(), message: message.clone() })
            }
            _ => Some(StartFailure::Timeout {
                node: self.node.clone(),
                seconds: cx.settings.start_deadline_seconds,
                problem: self.start_problem().map(str::to_owned),
            }),
        }
    }

    /// When an unconfirmed deletion is repeated.
    pub fn deletion_retry_at(&self) -> Option<Millis> {
        self.deletion_retry_at.filter(|_| !self.is_deleting())
    }

    /// When an unconfirmed activation is repeated.
    pub fn activation_retry_at(&self) -> Option<Millis> {
        self.activation_retry_at.filter(|_| self.needs_activation())
    }

    pub fn needs_activation(&self) -> bool {
        self.state == ExecutorState::Active && self.view().is_some_and(|view| view.is_prestarted)
    }

    pub fn set_state(&mut self, state: ExecutorState) {
        self.state = state;
    }

    pub fn record_create_request(&mut self) {
        self.stage = Stage::Creating;
    }

    pub fn record_create_failure(&mut self, error: PodCreateError) {
        if self.is_creating() {
            self.stage = Stage::CreateFailed(error);
        }
    }

    /// Returns false if a stop was requested before.
    pub fn record_stop_request(&mut self) -> bool {
        !std::mem::replace(&mut self.is_stop_requested, true)
    }

    pub fn record_deletion_request(&mut self, now: Millis) {
        self.deletion_retry_at = Some(now + DELETION_RETRY_INTERVAL);
    }

    pub fn record_activation_request(&mut self, now: Millis) {
        self.activation_retry_at = Some(now + ACTIVATION_RETRY_INTERVAL);
    }

    /// Stores the response to the create request. Only the watch is trusted to report progress, so that
    /// `BINDING_TIMEOUT` finds a pod that the watch has missed.
    pub fn record_creation(&mut self, view: PodView, now: Millis) {
        self.set_view(Arc::new(PodView { phase: Phase::Unbound, is_deleting: false, ..view }), now);
    }

    /// Stores an update from the watch. Returns true if the pod's log has to be fetched, which requires `wants_log`.
    pub fn record_update(&mut self, mut view: Arc<PodView>, wants_log: bool, now: Millis) -> bool {
        // The last update before a pod is removed no longer shows when its deletion began.
        if let Some(disruption) = self.disruption().filter(|known| view.disruption.as_ref() != Some(known)) {
            Arc::make_mut(&mut view).disruption = Some(disruption.clone());
        }
        let has_failed = matches!(view.phase, Phase::Ended(ContainerExit { code: Some(code), .. }) if code != 0);
        let needs_log = wants_log && has_failed && view.disruption.is_none() && matches!(self.log, Log::NotRequested);
        if needs_log {
            self.track_phase(now, |pod| pod.log = Log::Pending);
        }
        self.is_watched = true;
        self.set_view(view, now);
        needs_log
    }

    /// Ends the wait for the log. It has no effect unless `record_update` has returned true.
    pub fn record_log(&mut self, log: Option<&str>, role: PodRole, now: Millis) {
        if matches!(self.log, Log::Pending) {
            let exit = match (self.view().map(|view| &view.phase), log) {
                (Some(Phase::Ended(exit)), Some(log)) => Some(Box::new(exit.with_log(log, role))),
                _ => None,
            };
            self.track_phase(now, |pod| pod.log = Log::Fetched(exit));
        }
    }

    pub fn record_warning(&mut self, warning: String) {
        self.warning = Some(warning.into());
    }

    pub fn record_deletion(&mut self) {
        self.is_deleted = true;
    }

    pub fn is_lookup_due(&self, now: Millis) -> bool {
        self.view().is_some() && !self.is_deleted && self.next_lookup_at <= now
    }

    pub fn record_lookup(&mut self, now: Millis) {
        self.next_lookup_at = now + (now - self.first_observed_at).min(MAX_LOOKUP_DELAY);
    }

    /// Makes the allocation match the view: none after the exit, and otherwise the size after admission, which may have
    /// added a sidecar or defaults. `describe` gives the new allocation.
    pub fn sync_allocation(&mut self, scheduler: &mut Scheduler, describe: impl FnOnce(&PodView) -> PodAllocation) {
        let Stage::Observed(view) = &self.stage else { return };
        if self.exit().is_some() {
            scheduler.release(self.allocation.take());
        } else if self.allocation.as_ref().is_none_or(|allocation| allocation.size != view.size) {
            scheduler.release(self.allocation.take());
            self.allocation = Some(scheduler.allocate(describe(view)));
        }
    }

    pub(super) fn release_allocation(&mut self, scheduler: &mut Scheduler) {
        scheduler.release(self.allocation.take());
    }

    fn set_view(&mut self, view: Arc<PodView>, now: Millis) {
        if self.view().is_none() {
            (self.first_observed_at, self.next_lookup_at) = (now, now + INITIAL_LOOKUP_DELAY);
        }
        self.track_phase(now, |pod| pod.stage = Stage::Observed(view));
    }

    /// Applies `change`, and updates `phase_since` if that changes the phase.
    fn track_phase(&mut self, now: Millis, change: impl FnOnce(&mut Self)) {
        let previous_phase = self.phase().map(discriminant);
        change(self);
        if self.phase().map(discriminant) != previous_phase {
            self.phase_since = now;
        }
    }
}
