//! Selects the progress that a job's status shows, and writes the status.

use spark_standalone_api::status::Executors;
use spark_standalone_api::stored::{Attempt, Reason};
use spark_standalone_diagnostics::{
    Blocker, JobProgress, SpecNotice, StartDelay, StatusReport, count_desired_executors,
};

use super::Job;
use super::timers::Timer;
use crate::action::Action;
use crate::context::Context;
use crate::pod::Phase;
use crate::state::Pod;

/// Fewer failed reconnections are not worth a status write, because they also precede a driver's normal exit.
const REPORTED_RECONNECT_FAILURE_COUNT: u32 = 3;

impl Job {
    pub fn confirm_status_saved(&mut self) {
        self.checkpoint.complete_write();
    }

    pub(super) fn save_status(&mut self, cx: &mut Context) {
        let Some(generation) = self.spec().map(|spec| spec.generation) else { return };
        if self.checkpoint.is_write_in_flight() {
            return;
        }
        let is_checkpoint_new = !self.checkpoint.is_saved();
        if is_checkpoint_new {
            self.checkpoint.set_leader_epoch(cx.leader_epoch);
        }
        let report = StatusReport {
            checkpoint: self.checkpoint.clone(),
            generation,
            message: self.get_progress(cx).to_message(self.get_spec_notice()),
            executors: self.count_executors(),
        };
        if self.status.admit(&report, is_checkpoint_new, cx) {
            let (base, run) = (self.checkpoint.begin_write(), self.run_or_desired().cloned());
            cx.actions.push(Action::SaveStatus { job_id: self.id, base, report: Box::new(report), run });
        }
    }

    fn count_executors(&self) -> Executors {
        let running = self.pods.active_executors().filter(|(_, pod)| pod.is_running()).count() as u32;
        let starting = self.pods.active_executors().count() as u32 - running;
        Executors { running, starting, desired: count_desired_executors(&self.checkpoint, self.executor_limits()) }
    }

    fn get_spec_notice(&self) -> Option<SpecNotice<'_>> {
        let spec_hash = Some(&self.checkpoint.spec_hash).filter(|hash| !hash.is_empty())?;
        match &self.spec()?.run {
            Err(error) => Some(SpecNotice::InvalidEditIgnored(error)),
            Ok(desired) => {
                (self.requires_new_run_id() && desired.spec.hash != *spec_hash).then_some(SpecNotice::RunIdRequired)
            }
        }
    }

    fn get_progress(&self, cx: &Context) -> JobProgress<'_> {
        match (&self.checkpoint.outcome, &self.checkpoint.attempt) {
            (Some(outcome), _) => JobProgress::Finished(outcome),
            (None, None) if self.is_client() => self.find_executor_problem().unwrap_or(JobProgress::ClientRunning),
            (None, None) if self.checkpoint.suspended => JobProgress::Suspended,
            (None, None) => match (self.find_blocker(), self.checkpoint.list_run_attempts().next_back()) {
                (None, Some(last_attempt)) => JobProgress::BackingOff(&last_attempt.termination),
                (blocker, _) => JobProgress::Queued(blocker),
            },
            (None, Some(Attempt { node, pod_uid, termination, .. })) => match (termination, pod_uid) {
                (Some(termination), _) if termination.reason == Reason::Requeued => JobProgress::Requeued(termination),
                (Some(termination), _) => JobProgress::Terminating { termination, node },
                (None, Some(_)) => self.find_executor_problem().unwrap_or(JobProgress::DriverRunning { node }),
                (None, None) => JobProgress::DriverStarting { node, delay: self.find_start_delay(cx) },
            },
        }
    }

    fn find_start_delay(&self, cx: &Context) -> Option<StartDelay<'_>> {
        let pod = self.driver_pod();
        match pod.and_then(Pod::phase).filter(|_| self.is_expired(Timer::SlowStart, cx)) {
            Some(Phase::Running) => Some(StartDelay::MasterUnreachable),
            Some(Phase::Unbound) => Some(StartDelay::NotBound),
            _ if let Some(problem) = pod.and_then(Pod::start_problem) => Some(StartDelay::PodProblem(problem)),
            _ => self.backoff.last_failure().map(StartDelay::PreviousFailure),
        }
    }

    fn find_executor_problem(&self) -> Option<JobProgress<'_>> {
        let application = self.checkpoint.application.as_ref()?;
        let mut executors = self.pods.active_executors();
        if let Some(error) = self.secret.load_error() {
            Some(JobProgress::SecretUnavailable(&error.message))
        } else if self.connection.failure_count() >= REPORTED_RECONNECT_FAILURE_COUNT {
            Some(JobProgress::DriverDisconnected { address: &application.address })
        } else if let Some((id, problem)) = executors.find_map(|(id, pod)| Some((id, pod.start_problem()?))) {
            Some(JobProgress::ExecutorStarting { id, problem })
        } else if let Some(blocker) = self.find_blocker() {
            Some(JobProgress::ExecutorsPending(blocker))
        } else {
            let failure = self.executor_failures.last_of_application();
            failure.filter(|_| !self.pods.has_running_executor()).map(JobProgress::ReplacingExecutor)
        }
    }

    /// A start failure explains the wait while its backoff pauses the job, or excludes a node from a pending request.
    fn find_blocker(&self) -> Option<Blocker<'_>> {
        let is_backing_off =
            self.backoff.is_paused() || (self.backoff.avoided_nodes().len() > 0 && self.pending.is_some());
        match self.backoff.last_failure().filter(|_| is_backing_off) {
            Some(failure) => Some(Blocker::StartFailure(failure)),
            None => self.pending.as_ref().map(|pending| Blocker::Scheduling(pending.status())),
        }
    }
}
