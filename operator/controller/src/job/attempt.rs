//! The attempts of a cluster-mode job. The next one begins only when there is none, so no two are ever alive together.
//!
//! | State | `checkpoint.attempt` | Trigger | Next state |
//! |---|---|---|---|
//! | None | Absent | The scheduler admits the job | Placed |
//! | Placed | No `pod_uid` | Its pod asks for permission, or its container exits | Started |
//! | Placed | | A retryable start failure, or its pod or node is lost | Requeued |
//! | Placed | | Any other start failure, or the run is stopped | Terminated |
//! | Started | Has `pod_uid` | The driver exits, or its pod or node is lost | Terminated |
//! | Started | | Its executors fail, or the run is stopped | Terminated |
//! | Requeued | `termination` is `Requeued` | Its pod is gone | None, and it is not counted |
//! | Requeued | | Its node is lost | None, and it is archived |
//! | Terminated | Any other `termination` | It never started, or it is fenced | None, and it is archived |
//!
//! An archived attempt is in `checkpoint.last_attempts`. `state/fencing.rs` defines when an attempt is fenced.
//!
//! A run is stopped by a kill request, an edit, a suspension or a deadline. Any other termination goes through the
//! restart policy, which either sets the time of the next attempt or makes the termination the run's outcome.

use spark_standalone_api::Millis;
use spark_standalone_api::stored::{Attempt, Reason, Termination};
use spark_standalone_diagnostics::{
    ApplicationRemoval, ContainerExit, Disruption, PodRole, PodStartFailure, StartFailure, TerminationCause,
};
use spark_standalone_job_config::RestartLimits;
use spark_standalone_launch_protocol::fencing::BOOTSTRAP_FAILURE_EXIT_CODE;
use spark_standalone_scheduler::{Allocation, seconds_to_millis};

use super::Job;
use super::timers::Timer;
use crate::action::FencingDecision;
use crate::context::Context;
use crate::pod::{Phase, Role};
use crate::state::{DriverPodStatus, ExecutorFailures, ExecutorState, Fencing, Pod};

/// The delay before a driver whose pod was lost before its start is placed again.
const REQUEUE_DELAY: Millis = 500;

impl Job {
    pub fn begin_attempt(&mut self, allocation: Allocation, cx: &mut Context) {
        let restart = self.restart_limits();
        self.checkpoint.begin_attempt(&allocation.node, restart.retries > 0 || restart.on_success);
        self.fencing = Fencing::new(cx.now);
        self.executor_failures = ExecutorFailures::default();
        self.prepare_prestart();
        self.pods.plan(self.driver_role(), allocation, 0, ExecutorState::Active, cx);
    }

    /// Returns the reply to the driver pod `pod_uid` of attempt `sequence`, or `None` until the reply is durable.
    /// The first request of an intact pod starts the attempt.
    pub fn check_fencing(&mut self, sequence: u32, pod_uid: &str, cx: &Context) -> Option<FencingDecision> {
        let pod = self.pods.get(Role::Driver(sequence)).filter(|pod| pod.has_uid(pod_uid) && !pod.is_deleted());
        let is_managed_by_kubelet = pod.is_some_and(|pod| !cx.is_node_lost(pod.node()));
        if self.spec.is_none() {
            return Some(if is_managed_by_kubelet { FencingDecision::Terminating } else { FencingDecision::Stop });
        }
        // A watch that has not reported the pod as bound might never report its exit.
        let is_intact = pod.is_some_and(|pod| pod.phase() != Some(&Phase::Unbound) && pod.disruption().is_none());
        if is_intact && sequence == self.checkpoint.driver_pod_sequence {
            self.start_attempt(pod_uid, cx.now);
        }
        if self.is_permitted_pod(sequence, pod_uid) {
            self.fencing.restart_timeout(cx.now);
        }
        Fencing::decide(&self.checkpoint, cx.leader_epoch, sequence, pod_uid, is_managed_by_kubelet)
    }

    /// Records whether the JVM in the pod `pod_uid` has exited, according to the pod itself.
    pub fn set_exit_reported(&mut self, sequence: u32, pod_uid: &str, has_exited: bool) {
        if self.is_permitted_pod(sequence, pod_uid) {
            self.fencing.set_exit_reported(has_exited);
        }
    }

    /// Fails a driver that runs but cannot be served. Its application ends at once, and the restart policy applies.
    pub fn fail_driver(&mut self, cause: &TerminationCause, now: Millis) {
        if self.has_driver() {
            self.end_application(ApplicationRemoval::Terminated(cause.to_termination(now).message));
            self.apply_restart_policy(cause, now);
        } else if self.is_client() {
            self.finish_run(cause, now);
        }
    }

    /// The node of a terminated attempt whose JVM may still run, with or without a pod.
    pub fn fencing_node(&self) -> Option<&str> {
        let attempt = self.checkpoint.attempt.as_ref().filter(|attempt| attempt.termination.is_some())?;
        Some(&attempt.node)
    }

    pub(super) fn driver_role(&self) -> Role {
        Role::Driver(self.checkpoint.driver_pod_sequence)
    }

    /// The current attempt's pod. It excludes a second pod with the same name, which a late write has created.
    pub(super) fn driver_pod(&self) -> Option<&Pod> {
        let permitted_uid = self.checkpoint.attempt.as_ref()?.pod_uid.as_deref();
        self.pods.get(self.driver_role()).filter(|pod| permitted_uid.is_none_or(|uid| pod.has_uid(uid)))
    }

    /// The pod of an attempt in the state Placed.
    pub(super) fn unpermitted_driver_pod(&self) -> Option<&Pod> {
        self.checkpoint.live_attempt().filter(|attempt| attempt.pod_uid.is_none())?;
        self.pods.get(self.driver_role())
    }

    pub(super) fn reconcile_driver(&mut self, cx: &Context) {
        // A container that exits before it has asked for permission, as when its image lacks bash, is an attempt too.
        let exited_pod = self.unpermitted_driver_pod().filter(|pod| pod.undisrupted_exit().is_some());
        let exited_pod = exited_pod.and_then(Pod::view).cloned();
        if let Some(view) = &exited_pod {
            self.start_attempt(&view.uid, cx.now);
        }
        let Some(attempt) = self.checkpoint.live_attempt() else { return };
        let has_started = attempt.pod_uid.is_some();
        match self.find_termination_cause(attempt, exited_pod.is_none(), cx) {
            Some(cause) if has_started => self.apply_restart_policy(&cause, cx.now),
            Some(cause) => {
                self.backoff.pause_until(cx.now + REQUEUE_DELAY);
                self.terminate_attempt(cause.to_requeue(cx.now));
            }
            None if self.is_expired(Timer::PermissionRequest, cx) => {
                self.handle_driver_start_failure(StartFailure::MasterUnreachable, cx);
            }
            None => {
                if let Some(failure) = self.unpermitted_driver_pod().and_then(|pod| pod.find_start_failure(cx)) {
                    self.handle_driver_start_failure(failure, cx);
                }
            }
        }
    }

    /// A driver that still runs keeps its application and its executors: see `end_application_after_shutdown`.
    pub(super) fn terminate_attempt(&mut self, termination: Termination) {
        if self.checkpoint.attempt.is_some() && !self.driver_pod().is_some_and(Pod::is_running) {
            self.end_application(ApplicationRemoval::Terminated(termination.message.clone()));
        }
        self.checkpoint.terminate_attempt(termination);
    }

    pub(super) fn archive_fenced_attempt(&mut self, cx: &Context) {
        let Some(attempt @ Attempt { termination: Some(termination), .. }) = &self.checkpoint.attempt else { return };
        let is_requeued = termination.reason == Reason::Requeued;
        if is_requeued && !self.driver_pod().is_some_and(Pod::may_exist) {
            return self.checkpoint.discard_attempt();
        }
        let is_over = match attempt.pod_uid {
            None => !is_requeued || cx.is_node_lost(&attempt.node),
            Some(_) => self.is_expired(Timer::Fencing, cx),
        };
        if is_over {
            self.checkpoint.archive_attempt();
        }
    }

    pub(super) fn get_fenced_time(&self, cx: &Context) -> Option<Millis> {
        let attempt = self.checkpoint.attempt.as_ref().filter(|it| it.termination.is_some() && it.pod_uid.is_some())?;
        let pod = self.driver_pod();
        let status = DriverPodStatus {
            has_exit_code: pod.and_then(Pod::exit).is_some_and(|exit| exit.code.is_some()),
            is_gone: !pod.is_some_and(Pod::may_exist),
            node_loss: cx.scheduler.get_node_loss(&attempt.node),
        };
        self.fencing.get_fenced_time(attempt, status, cx.settings.strict_fencing)
    }

    fn is_permitted_pod(&self, sequence: u32, pod_uid: &str) -> bool {
        sequence == self.checkpoint.driver_pod_sequence && self.checkpoint.permitted_pod_uid() == Some(pod_uid)
    }

    fn start_attempt(&mut self, pod_uid: &str, now: Millis) {
        if self.checkpoint.start_attempt(pod_uid, now) {
            self.fencing.restart_timeout(now);
            self.backoff.record_success();
        }
    }

    fn handle_driver_start_failure(&mut self, failure: StartFailure, cx: &Context) {
        let failure = PodStartFailure { role: PodRole::Driver, failure };
        let is_retryable = self.backoff.record_failure(&failure, cx);
        let cause = TerminationCause::StartFailed(failure);
        if is_retryable {
            self.terminate_attempt(cause.to_requeue(cx.now));
        } else if self.checkpoint.started_at.is_some() {
            // The run has started before, so the cause may be transient, such as a registry that is down.
            self.apply_restart_policy(&cause, cx.now);
        } else {
            self.finish_run(&cause, cx.now);
        }
    }

    /// `was_permitted` is false if the container exited before it asked for permission.
    fn find_termination_cause(&self, attempt: &Attempt, was_permitted: bool, cx: &Context) -> Option<TerminationCause> {
        let pod = self.driver_pod();
        if let Some((code, exit)) = pod.and_then(Pod::undisrupted_exit) {
            Some(self.classify_driver_exit(code, exit, was_permitted))
        } else if let Some(loss) = cx.scheduler.get_node_loss(&attempt.node) {
            Some(TerminationCause::NodeLost { node: attempt.node.as_str().into(), loss })
        } else if let Some(disruption) = pod.and_then(Pod::disruption) {
            Some(TerminationCause::DriverDisrupted(disruption.clone()))
        } else {
            pod.is_none_or(Pod::has_ended).then_some(TerminationCause::DriverDisrupted(Disruption::Deleted))
        }
    }

    fn classify_driver_exit(&self, code: i32, exit: &ContainerExit, was_permitted: bool) -> TerminationCause {
        // After an upgrade, the launcher version that the pod was created for can no longer be downloaded.
        let lacks_launcher = !was_permitted && code == BOOTSTRAP_FAILURE_EXIT_CODE;
        // Only an attempt that began under an earlier leader is exempt from the restart policy, so this cannot loop.
        let is_inherited = self.checkpoint.inherited().map(|inherited| inherited.driver_pod_sequence)
            == Some(self.checkpoint.driver_pod_sequence);
        if code != 0 && is_inherited && (exit.master_unresponsive || lacks_launcher) {
            return TerminationCause::MasterUnreachable { exit_code: code };
        }
        let last_executor_failure = self.executor_failures.last_of_attempt().cloned();
        TerminationCause::DriverExited { exit: exit.clone(), last_executor_failure }
    }

    /// Terminates the attempt, and either ends the run or sets the time of the next attempt.
    fn apply_restart_policy(&mut self, cause: &TerminationCause, now: Millis) {
        let restart = self.restart_limits();
        let should_relaunch = match cause.reason() {
            Reason::Completed => restart.on_success,
            Reason::MasterUnreachable => true,
            _ => self.checkpoint.count_attempt_failure() <= restart.retries,
        };
        if should_relaunch {
            self.checkpoint.schedule_relaunch(restart.interval_seconds.map(seconds_to_millis), now);
            self.terminate_attempt(cause.to_termination(now));
        } else {
            self.finish_run(cause, now);
        }
    }

    fn restart_limits(&self) -> RestartLimits {
        self.run_spec().map_or_default(|run| run.restart)
    }
}
