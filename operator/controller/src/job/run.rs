//! The beginning and the end of a run: edits of the spec, kill requests, suspension, deadlines and deletion.

use std::sync::Arc;

use spark_standalone_api::Millis;
use spark_standalone_api::stored::{ExecutorLimits, Reason, Termination};
use spark_standalone_diagnostics::{ApplicationRemoval, TerminationCause};
use spark_standalone_job_config::RunSpec;

use super::Job;
use super::timers::Timer;
use crate::action::Action;
use crate::context::Context;
use crate::spec::{JobSpec, ResolvedRun};
use crate::state::SchedulingBackoff;

impl Job {
    /// Returns whether the spec has changed.
    pub fn set_spec(&mut self, spec: JobSpec) -> bool {
        let Some(current) = self.spec.as_mut().filter(|current| ***current != spec) else { return false };
        *current = Arc::new(spec);
        true
    }

    /// Returns whether the value has changed.
    pub fn set_companion_kill_request(&mut self, request: String) -> bool {
        std::mem::replace(&mut self.companion_kill_request, request) != self.companion_kill_request
    }

    /// Takes the run from the job's Secret, unless that belongs to another run. Returns whether the Secret also has the
    /// credentials of the current attempt, which is the case if `sequence` is that attempt's.
    pub fn restore_secret(&mut self, run: ResolvedRun, sequence: u32, has_endpoint: bool) -> bool {
        let Some(spec) = self.spec.as_ref().filter(|_| run.spec.hash == self.checkpoint.spec_hash) else {
            return false;
        };
        // One copy serves both, unless the spec or the defaults have changed since the run began.
        let desired = spec.run.as_ref().ok().filter(|desired| ***desired == run);
        self.run = Some(desired.cloned().unwrap_or_else(|| Arc::new(run)));
        let is_current_attempt = sequence == self.checkpoint.driver_pod_sequence;
        if is_current_attempt {
            self.secret.set_credentials(sequence, has_endpoint);
        }
        is_current_attempt
    }

    /// Handles the deletion of the job's object. A driver pod is stopped by its own deletion, and a client is told.
    pub fn delete(&mut self, cx: &mut Context) {
        if let Some(application_id) = self.checkpoint.application_id().filter(|_| self.is_client()) {
            cx.actions.push(Action::RemoveClient(self.id, application_id, ApplicationRemoval::JobDeleted));
        }
        self.end_application(ApplicationRemoval::JobDeleted);
        self.spec = None;
    }

    /// Forgets the job and its pods without any action on them.
    pub fn abandon(&mut self, cx: &mut Context) {
        self.pods.retain(&mut cx.scheduler, |_, _| false);
        self.spec = None;
    }

    /// Ends the run without applying the restart policy, unless it has an outcome already.
    pub fn finish_run(&mut self, cause: &TerminationCause, now: Millis) {
        if self.checkpoint.outcome.is_none() {
            let outcome = cause.to_termination(now);
            if outcome.reason == Reason::DriverLost {
                self.end_application(ApplicationRemoval::Terminated(outcome.message.clone()));
            }
            self.terminate_attempt(outcome.clone());
            self.checkpoint.set_outcome(Some(outcome));
        }
    }

    /// The time of the outcome, once that is durable and the driver has stopped. `None` after a deletion request.
    pub fn get_finish_time(&self) -> Option<Millis> {
        let outcome = self.checkpoint.outcome.as_ref()?;
        let is_final = !self.is_deletion_requested && !self.checkpoint.may_have_driver() && self.checkpoint.is_saved();
        is_final.then_some(outcome.finished_at)
    }

    pub fn request_deletion(&mut self, cx: &mut Context) {
        self.is_deletion_requested = true;
        cx.actions.push(Action::DeleteJob(self.id));
    }

    pub(super) fn delete_if_expired(&mut self, cx: &mut Context) {
        if self.is_expired(Timer::TimeToLive, cx) {
            self.request_deletion(cx);
        }
    }

    /// The executor limits after the last resize, or else those that the run began with.
    pub(super) fn executor_limits(&self) -> ExecutorLimits {
        self.run_spec().map_or_default(|run| self.checkpoint.resized_limits.unwrap_or_else(|| get_limits(run)))
    }

    pub(super) fn apply_spec(&mut self, spec: &JobSpec, cx: &mut Context) {
        match &spec.run {
            Ok(desired) => self.apply_valid_spec(desired),
            Err(error) => self.apply_invalid_spec(error, cx.now),
        }
        self.apply_kill_requests(spec, cx.now);
        if self.checkpoint.outcome.is_some() {
            return;
        }
        if self.requests_new_run(spec) {
            return self.terminate_attempt(TerminationCause::SpecChanged.to_termination(cx.now));
        }
        if spec.suspend {
            self.terminate_attempt(TerminationCause::Suspended.to_termination(cx.now));
        }
        self.checkpoint.set_suspended(spec.suspend, cx.now);
        if self.is_expired(Timer::RunDeadline, cx) {
            let cause = match self.checkpoint.started_at {
                Some(_) => {
                    TerminationCause::ActiveDeadlineExceeded { seconds: spec.active_deadline_seconds.unwrap_or(0) }
                }
                None => TerminationCause::QueueDeadlineExceeded { seconds: spec.queue_deadline_seconds.unwrap_or(0) },
            };
            self.finish_run(&cause, cx.now);
        }
    }

    /// Applies the executor limits of a spec that has the hash of an unfinished run. They are not part of the hash.
    fn apply_valid_spec(&mut self, desired: &Arc<ResolvedRun>) {
        let run_hash = self.run_spec().map_or(&self.checkpoint.spec_hash, |run| &run.hash);
        if desired.spec.hash != *run_hash || self.checkpoint.outcome.is_some() {
            return;
        }
        // An inherited run has no Secret to be restored from until it has had a pod.
        self.run.get_or_insert_with(|| desired.clone());
        let limits = get_limits(&desired.spec);
        if limits != self.executor_limits() {
            self.checkpoint.set_resized_limits(limits);
        }
    }

    /// Ignores the spec for the sake of a run that is in progress. Any other run ends, because there is no valid spec
    /// to start it with, even if a pod of the previous leader has appeared.
    fn apply_invalid_spec(&mut self, error: &str, now: Millis) {
        let checkpoint = &self.checkpoint;
        let was_permitted = checkpoint.saved().and_then(|saved| saved.attempt.as_ref()?.pod_uid.as_ref()).is_some();
        let is_restarting = checkpoint.attempt_termination().is_some_and(|it| it.reason == Reason::Restarted);
        if checkpoint.started_at.is_some() && (was_permitted || self.run.is_some()) && !is_restarting {
            return;
        }
        let cause = TerminationCause::InvalidSpec(error.to_owned());
        match &checkpoint.outcome {
            None => {
                self.checkpoint.clear_spec_hash();
                self.finish_run(&cause, now);
            }
            Some(outcome) if outcome.reason == Reason::Invalid && checkpoint.spec_hash.is_empty() => {
                let outcome = Termination { finished_at: outcome.finished_at, ..cause.to_termination(now) };
                self.checkpoint.set_outcome(Some(outcome));
            }
            Some(_) => {}
        }
    }

    fn apply_kill_requests(&mut self, spec: &JobSpec, now: Millis) {
        if self.checkpoint.observe_kill_requests([&spec.kill_request, &self.companion_kill_request]) {
            // A rerun that is requested and has not begun is killed too.
            if self.requests_new_run(spec) {
                self.checkpoint.set_outcome(None);
            }
            self.checkpoint.set_run_id(&spec.run_id);
            self.finish_run(&TerminationCause::KillRequested, now);
        }
    }

    fn requests_new_run(&self, spec: &JobSpec) -> bool {
        spec.run.as_ref().is_ok_and(|desired| {
            let is_edited = desired.spec.hash != self.checkpoint.spec_hash;
            spec.run_id != self.checkpoint.run_id || (is_edited && !self.requires_new_run_id())
        })
    }

    /// A job that completed or was killed runs again only for a new `runId`, and not for an edit.
    pub(super) fn requires_new_run_id(&self) -> bool {
        let outcome = self.checkpoint.outcome.as_ref();
        outcome.is_some_and(|outcome| matches!(outcome.reason, Reason::Completed | Reason::Killed))
    }

    pub(super) fn begin_requested_run(&mut self, spec: &JobSpec, cx: &mut Context) {
        let Ok(desired) = &spec.run else { return };
        if self.checkpoint.may_have_driver() || !self.requests_new_run(spec) {
            return;
        }
        let is_first_run = self.checkpoint.spec_hash.is_empty() && self.checkpoint.outcome.is_none();
        let driver_id = if is_first_run { self.checkpoint.driver_id } else { cx.generate_id() };
        self.checkpoint.begin_run(driver_id, &desired.spec.hash, &spec.run_id, cx.now);
        self.run = Some(desired.clone());
        self.backoff = SchedulingBackoff::default();
        self.apply_spec(spec, cx);
    }
}

fn get_limits(run: &RunSpec) -> ExecutorLimits {
    ExecutorLimits { instances: run.executor_limit, total_cores: run.max_cores }
}
