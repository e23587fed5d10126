//! The executors of a job's application, and the limit on their failures.
//!
//! Only Active executors count towards the application's core cap and executor limit.
//!
//! | State | Trigger | Next state | The driver is told |
//! |---|---|---|---|
//! | None | The scheduler grants an executor, or recovery finds its pod | Active | `ExecutorAdded`, for a new one |
//! | None | The driver's pod is bound, and capacity is held (see `prestart.rs`) | Prestarted | |
//! | None | Any other pod with the job's labels appears | Orphaned | |
//! | Prestarted | The application requests an executor of its size | Active | `ExecutorAdded` |
//! | Prestarted | It fails, has the wrong size, or the hold ends | Removed | |
//! | Active | It exits, or is evicted for its own resource usage | Removed | `Exited` |
//! | Active | It is deleted or evicted, with decommissioning enabled | Decommissioning | `Decommissioned` |
//! | Active | It is killed, scaled down or cannot start, or its pod or node is lost | Removed | `Lost` |
//! | Decommissioning | It stops running, or its node is lost | Removed | `Lost` |
//! | Orphaned | The next reconciliation | Removed | `Lost` |
//! | Any | Its application ends | Removed | |
//!
//! The pod of a Removed executor is deleted, except that of the last failed one, which is kept for its log.

use spark_standalone_api::Millis;
use spark_standalone_diagnostics::{
    ContainerExit, Disruption, ExecutorFailure, ExecutorRemoval, PodCreateError, PodRole, PodStartFailure, RunWarning,
    StartFailure, TerminationCause,
};
use spark_standalone_launch_protocol::fencing::BOOTSTRAP_FAILURE_EXIT_CODE;
use spark_standalone_scheduler::{Allocation, compute_backoff};

use super::Job;
use crate::action::{DriverMessage, ExecutorEnd};
use crate::context::Context;
use crate::pod::Role;
use crate::state::{ExecutorState, Pod, STEADY_RUN};

/// Executors exit with code 0 just before their driver unregisters. They are not replaced within this time.
const CLEAN_EXIT_DELAY: Millis = 2_000;
const INITIAL_FAILURE_BACKOFF: Millis = 500;
const MAX_FAILURE_BACKOFF: Millis = 10_000;
/// The exit code that the driver is given for an evicted executor: that of SIGKILL.
const EVICTION_EXIT_CODE: i32 = 137;

enum ExecutorTransition {
    Lost(ExecutorRemoval),
    Decommissioned(Disruption),
    Exited(i32, ContainerExit),
    /// The kubelet evicted it for its own use of disk or memory.
    ExceededResources(Disruption),
    StartFailed(StartFailure),
}

impl Job {
    pub fn add_executor(&mut self, allocation: Allocation, profile_id: u32, cx: &mut Context) {
        self.first_executor.record_grant();
        self.plan_executor(allocation, profile_id, ExecutorState::Active, cx);
    }

    pub(super) fn has_executors(&self) -> bool {
        self.pods.active_executors().next().is_some()
    }

    pub(super) fn plan_executor(
        &mut self,
        allocation: Allocation,
        profile_id: u32,
        state: ExecutorState,
        cx: &mut Context,
    ) {
        let id = self.checkpoint.allocate_executor_id();
        self.pods.plan(Role::Executor(id), allocation, profile_id, state, cx);
    }

    pub(super) fn kill_executors(&mut self, ids: &[u32]) {
        for id in ids {
            self.remove_executor(*id, ExecutorEnd::Lost, ExecutorRemoval::KilledByDriver);
        }
    }

    /// Moves the executor to Decommissioning or Removed, and tells the driver.
    pub(super) fn remove_executor(&mut self, id: u32, end: ExecutorEnd, cause: ExecutorRemoval) {
        let pod = self.pods.get_mut(Role::Executor(id));
        let Some(pod) = pod.filter(|pod| pod.state() != ExecutorState::Removed) else { return };
        pod.set_state(match end {
            ExecutorEnd::Decommissioned => ExecutorState::Decommissioning,
            ExecutorEnd::Exited(_) | ExecutorEnd::Lost => ExecutorState::Removed,
        });
        let pod_ip = pod.view().and_then(|view| view.ip);
        self.connection.enqueue(DriverMessage::ExecutorEnded { id, end, cause, pod_ip });
    }

    pub(super) fn reconcile_executors(&mut self, cx: &Context) {
        let first_id = self.checkpoint.application.as_ref().map(|application| application.first_executor);
        let can_decommission = self.run_spec().is_some_and(|run| run.decommission);
        let mut transitions = Vec::new();
        for (role, pod) in self.pods.iter_mut().filter(|(_, pod)| pod.state() != ExecutorState::Prestarted) {
            let Role::Executor(id) = role else { continue };
            // A pod cannot be built once its idle profile has been dropped from the checkpoint.
            let lacks_profile = pod.is_planned() && self.checkpoint.profile(pod.profile_id()).is_none();
            if lacks_profile || first_id.is_none_or(|first_id| id < first_id) {
                pod.set_state(ExecutorState::Removed);
            } else if pod.state() != ExecutorState::Removed {
                transitions.extend(classify_executor(pod, can_decommission, cx).map(|transition| (id, transition)));
            }
        }
        for (id, transition) in transitions {
            self.apply_transition(id, transition, cx);
        }
        self.remove_excess_executors(cx);
        let is_newest_running = self.pods.active_executors().next_back().is_some_and(|(_, pod)| pod.is_running());
        if is_newest_running && !self.backoff.is_paused() {
            self.backoff.record_success();
        }
    }

    fn apply_transition(&mut self, id: u32, transition: ExecutorTransition, cx: &Context) {
        match transition {
            ExecutorTransition::Lost(cause) => self.remove_executor(id, ExecutorEnd::Lost, cause),
            ExecutorTransition::Decommissioned(disruption) => {
                self.remove_executor(id, ExecutorEnd::Decommissioned, ExecutorRemoval::Disrupted(disruption));
            }
            ExecutorTransition::Exited(code, exit) => self.handle_executor_exit(id, code, exit, cx),
            ExecutorTransition::ExceededResources(disruption) => {
                let failure = ExecutorFailure::Evicted { id, disruption };
                // An exit code makes Spark count the tasks as failed, so `spark.task.maxFailures` ends the loop.
                let end = ExecutorEnd::Exited(EVICTION_EXIT_CODE);
                self.remove_executor(id, end, ExecutorRemoval::Failed(failure.clone()));
                self.checkpoint.add_warning(&RunWarning::ExecutorEvicted(failure.clone()));
                self.count_executor_failure(id, failure, None, cx);
            }
            ExecutorTransition::StartFailed(failure) => self.handle_executor_start_failure(id, failure, cx),
        }
    }

    fn handle_executor_start_failure(&mut self, id: u32, failure: StartFailure, cx: &Context) {
        let failure = match failure {
            // Equal pods were accepted before, so an admission policy has changed, and may change back.
            StartFailure::CreateFailed(PodCreateError::Invalid(message)) if self.pods.has_running_executor() => {
                StartFailure::CreateFailed(PodCreateError::Transient(message))
            }
            failure => failure,
        };
        let executor_failure = ExecutorFailure::StartFailed(failure.clone());
        self.remove_executor(id, ExecutorEnd::Lost, ExecutorRemoval::Failed(executor_failure.clone()));
        let failure = PodStartFailure { role: PodRole::Executor, failure };
        if self.backoff.record_failure(&failure, cx) {
            return;
        }
        if matches!(failure.failure, StartFailure::CreateFailed(PodCreateError::Invalid(_))) {
            // A driver that is shutting down has no attempt left to fail, and its pods must not be retried in a loop.
            self.backoff.pause_until(cx.now + CLEAN_EXIT_DELAY);
            self.fail_driver(&TerminationCause::StartFailed(failure), cx.now);
        } else {
            self.count_executor_failure(id, executor_failure, None, cx);
        }
    }

    fn handle_executor_exit(&mut self, id: u32, code: i32, exit: ContainerExit, cx: &Context) {
        let is_misconfigured_client = exit.is_misconfigured() && self.is_client();
        let failure = ExecutorFailure::Exited { id, exit };
        self.remove_executor(id, ExecutorEnd::Exited(code), ExecutorRemoval::Failed(failure.clone()));
        // After an upgrade, the launcher version that an inherited pod was created for can no longer be downloaded.
        let is_inherited = self.checkpoint.inherited().is_some_and(|inherited| id < inherited.executor_id_limit);
        if code == 0 || (code == BOOTSTRAP_FAILURE_EXIT_CODE && is_inherited) {
            self.backoff.pause_until(cx.now + CLEAN_EXIT_DELAY);
        } else if self.connection.is_connected() {
            // Without a connection the failure is not counted, because its likely cause is that the driver has exited.
            self.checkpoint.set_failed_executor(id);
            // A user is waiting for a client, so a misconfigured one gets only two rounds of executors.
            let executor_count = (self.pods.active_executors().count() as u32).saturating_add(1);
            let max_failures = is_misconfigured_client.then_some(executor_count.saturating_mul(2));
            self.count_executor_failure(id, failure, max_failures, cx);
        }
    }

    /// Fails the driver after `maxExecutorRetries` failures, or `max_failures` if lower, unless an executor is healthy.
    fn count_executor_failure(&mut self, id: u32, failure: ExecutorFailure, max_failures: Option<u32>, cx: &Context) {
        let count = self.executor_failures.record(failure.clone(), cx.now);
        self.backoff.pause_until(cx.now + compute_backoff(INITIAL_FAILURE_BACKOFF, count - 1, MAX_FAILURE_BACKOFF));
        // An executor that will fail runs for a while too. So a running executor counts as healthy only if it is older
        // than the failed one, or has run for `STEADY_RUN`.
        let is_healthy = |(other_id, pod): (u32, &Pod)| {
            pod.is_running() && (other_id < id || cx.now - pod.phase_since() >= STEADY_RUN)
        };
        let mut limits = u32::try_from(cx.settings.max_executor_retries).into_iter().chain(max_failures);
        if limits.any(|limit| count >= limit) && !self.pods.active_executors().any(is_healthy) {
            self.fail_driver(&TerminationCause::ExecutorsFailed { count, last: failure }, cx.now);
        }
    }

    /// Applies an edit that lowered the executor limits. A driver's lower target removes nothing, because the driver
    /// names the executors to kill.
    fn remove_excess_executors(&mut self, cx: &Context) {
        let mut remaining_cores = self.get_core_cap(&cx.settings);
        let mut remaining_count = i64::from(self.executor_limits().instances.unwrap_or(u32::MAX));
        let mut excess_ids = Vec::new();
        for (id, pod) in self.pods.active_executors() {
            // The executor limit applies to the default profile only.
            let (cores, count) = (pod.size().cores, i64::from(pod.profile_id() == 0));
            if cores <= remaining_cores && count <= remaining_count {
                remaining_cores -= cores;
                remaining_count -= count;
            } else {
                excess_ids.push(id);
            }
        }
        for id in excess_ids {
            self.remove_executor(id, ExecutorEnd::Lost, ExecutorRemoval::ScaledDown);
        }
    }
}

fn classify_executor(pod: &Pod, can_decommission: bool, cx: &Context) -> Option<ExecutorTransition> {
    if let (Some((code, exit)), ExecutorState::Active) = (pod.undisrupted_exit(), pod.state()) {
        return Some(ExecutorTransition::Exited(code, exit.clone()));
    }
    let disruption = pod.disruption().cloned();
    if pod.view().is_some_and(|view| view.exceeded_own_resources) && disruption.is_some() {
        return disruption.map(ExecutorTransition::ExceededResources);
    }
    if let Some(loss) = cx.scheduler.get_node_loss(pod.node()) {
        return Some(ExecutorTransition::Lost(ExecutorRemoval::NodeLost { node: pod.node().clone(), loss }));
    }
    Some(match (pod.state(), disruption) {
        (ExecutorState::Orphaned, _) => ExecutorTransition::Lost(ExecutorRemoval::CreatedLate),
        (ExecutorState::Decommissioning, _) if pod.is_running() => return None,
        (_, Some(disruption)) if can_decommission && pod.is_running() => ExecutorTransition::Decommissioned(disruption),
        (_, Some(disruption)) => ExecutorTransition::Lost(ExecutorRemoval::Disrupted(disruption)),
        (_, None) if pod.has_ended() => ExecutorTransition::Lost(ExecutorRemoval::Disrupted(Disruption::Deleted)),
        (_, None) => ExecutorTransition::StartFailed(pod.find_start_failure(cx)?),
    })
}
