//! A job's application: its registered SparkContext.
//!
//! A client-mode job has no attempts, and its run lasts exactly as long as its one application. After a job is stopped,
//! its application stays in the checkpoint, so that a new leader can complete the shutdown:
//!
//! | The driver | The application ends, and its executors with it |
//! |---|---|
//! | Is a pod whose attempt is terminated | When its JVM has exited or its node is lost |
//! | Is a client whose run has an outcome | When the saved outcome can be sent to it, or after `workerTimeoutSeconds` |

use spark_standalone_api::Millis;
use spark_standalone_api::stored::{Application, Attempt, Profile, Reason, SequenceId};
use spark_standalone_diagnostics::{ApplicationRemoval, RunWarning, TerminationCause};

use super::Job;
use super::timers::Timer;
use crate::action::{Action, DriverMessage};
use crate::context::Context;
use crate::event::{ApplicationEvent, Registration, SecretError};
use crate::state::ExecutorState;

impl Job {
    /// Whether the driver of attempt `sequence`, which is 0 in client mode, may register.
    pub fn is_driver_live(&self, sequence: u32) -> bool {
        sequence == self.checkpoint.driver_pod_sequence && self.is_served()
    }

    /// Registers the SparkContext of a live driver, and returns its application ID.
    pub fn register_application(&mut self, registration: Registration, cx: &mut Context) -> SequenceId {
        let Registration { address, max_cores, profile } = registration;
        // A driver repeats its registration until it gets a reply.
        let known = self.checkpoint.application.as_ref().filter(|application| application.address == address);
        let application_id = match known {
            Some(application) => application.id,
            None => self.begin_application(address, max_cores, profile, cx),
        };
        self.secret.set_credentials(self.checkpoint.driver_pod_sequence, true);
        self.connect();
        application_id
    }

    pub fn connect(&mut self) {
        self.connection.connect();
        self.secret.set_load_error(None);
    }

    pub fn handle_application_event(&mut self, event: ApplicationEvent, now: Millis) {
        match event {
            ApplicationEvent::Unregistered => {
                let cause = TerminationCause::SparkContextStopped;
                self.end_application(ApplicationRemoval::Terminated(cause.to_string()));
                if self.is_client() {
                    self.finish_run(&cause, now);
                }
            }
            // Kubernetes reports how a driver pod ended, so for that this is only a failed reconnection.
            ApplicationEvent::ConnectionRefused if self.is_client() => {
                let cause = TerminationCause::ClientExited;
                self.end_application(ApplicationRemoval::Terminated(cause.to_string()));
                self.finish_run(&cause, now);
            }
            ApplicationEvent::ConnectionRefused | ApplicationEvent::Disconnected => self.connection.disconnect(now),
            ApplicationEvent::ExecutorsRequested(profiles) => self.checkpoint.set_executor_targets(profiles),
            ApplicationEvent::KillRequested(ids) => self.kill_executors(&ids),
        }
    }

    /// A connected driver has no use for the Secret, so the error of an earlier load is ignored then.
    pub fn record_secret_error(&mut self, error: SecretError) {
        self.secret.set_load_error((!self.connection.is_connected()).then_some(error));
    }

    /// Whether a new leader would find the effect of every request that the driver has made so far.
    pub fn are_requests_durable(&self) -> bool {
        let mut removed_executors = self.pods.executors(ExecutorState::Removed);
        self.checkpoint.is_saved() && removed_executors.all(|(_, pod)| pod.exit().is_some() || pod.is_deleting())
    }

    pub(super) fn end_application(&mut self, cause: ApplicationRemoval) {
        let Some(application_id) = self.checkpoint.end_application() else { return };
        self.connection.end_application(application_id, cause);
        self.pods.mark_all_removed();
        self.secret.set_load_error(None);
        self.executor_failures.end_application();
    }

    pub(super) fn end_application_after_shutdown(&mut self, cx: &Context) {
        if self.checkpoint.application.is_none() {
            return;
        }
        let (termination, has_shut_down) = match (&self.checkpoint.attempt, &self.checkpoint.outcome) {
            (Some(Attempt { termination: Some(termination), .. }), _) => {
                let is_running = self.driver_pod().is_some_and(|pod| pod.is_running_on_live_node(cx));
                (termination, !is_running || self.fencing.is_exit_reported())
            }
            (None, Some(outcome)) if self.checkpoint.is_outcome_saved() => {
                self.pods.mark_all_removed();
                (outcome, self.connection.is_connected() || self.is_expired(Timer::Disconnection, cx))
            }
            _ => return,
        };
        if has_shut_down {
            self.end_application(ApplicationRemoval::Terminated(termination.message.clone()));
        }
    }

    /// Warns of a driver that has completed, or has run for `holdSeconds`, without registering a SparkContext.
    pub(super) fn check_registration(&mut self, cx: &Context) {
        if self.checkpoint.last_application.is_some() || !self.expects_executors() {
            return;
        }
        let has_completed = self.checkpoint.attempt_termination().is_some_and(|it| it.reason == Reason::Completed);
        if has_completed || self.is_expired(Timer::Hold, cx) {
            self.checkpoint.add_warning(&RunWarning::NotRegistered);
        }
    }

    /// No executor can start without the job's Secret, so the attempt fails once it has no executor left.
    /// A Secret that cannot be decoded fails nothing, because the next leader may be a release that can decode it.
    pub(super) fn check_secret(&mut self, cx: &Context) {
        if let Some(error) = self.secret.load_error().filter(|error| !error.is_undecodable)
            && self.checkpoint.application.is_some()
            && self.expects_executors()
            && !self.has_executors()
            && self.is_expired(Timer::Disconnection, cx)
        {
            self.fail_driver(&TerminationCause::SecretUnavailable(error.message.clone()), cx.now);
        }
    }

    pub(super) fn check_client_timeout(&mut self, cx: &Context) {
        if self.is_client() && self.is_served() && self.is_expired(Timer::Disconnection, cx) {
            let cause = match &self.checkpoint.application {
                Some(Application { address, .. }) => TerminationCause::ClientUnresponsive {
                    address: address.clone(),
                    seconds: cx.settings.worker_timeout_seconds,
                },
                None => TerminationCause::ClientNotRegistered,
            };
            self.finish_run(&cause, cx.now);
        }
    }

    pub(super) fn send_application_removals(&mut self, cx: &mut Context) {
        if !self.connection.has_pending_removals() {
            return;
        }
        // A client is told before its address is removed from the saved checkpoint, in case this leader stops between.
        let is_stopped_client = self.is_client() && self.checkpoint.is_outcome_saved();
        if is_stopped_client || self.checkpoint.is_saved() || self.checkpoint.is_application_saved() {
            for (application_id, cause) in self.connection.take_removals() {
                cx.actions.push(Action::SendToDriver(self.id, application_id, DriverMessage::Removed(cause)));
            }
        }
    }

    pub(super) fn reconcile_connection(&mut self, cx: &mut Context) {
        let Some(application_id) = self.checkpoint.application_id() else { return };
        if self.is_expired(Timer::Reconnect, cx) {
            self.connection.begin_reconnect();
            if self.secret.has_endpoint() {
                cx.actions.push(Action::Reconnect(self.id, application_id));
            } else {
                cx.actions.push(Action::LoadSecret(self.id));
                self.connection.disconnect(cx.now);
            }
        }
        let messages = self.connection.take_messages(self.checkpoint.is_application_saved());
        cx.actions.extend(messages.into_iter().map(|message| Action::SendToDriver(self.id, application_id, message)));
    }

    fn begin_application(
        &mut self,
        address: String,
        max_cores: Option<u32>,
        profile: Profile,
        cx: &mut Context,
    ) -> SequenceId {
        self.end_application(ApplicationRemoval::Replaced);
        let id = cx.generate_id();
        let first_executor = self.pods.prestarted_executor().map_or(self.checkpoint.next_executor_id(), |(id, _)| id);
        let application = Application { id, address, max_cores, first_executor, profiles: vec![profile] };
        self.checkpoint.begin_application(application, cx.now);
        id
    }

    fn expects_executors(&self) -> bool {
        self.run_spec().is_some_and(|run| run.executor.is_some()) && self.executor_limits().instances != Some(0)
    }
}
