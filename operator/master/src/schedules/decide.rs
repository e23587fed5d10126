//! Decides the next status and steps of a schedule, without I/O or a clock.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use spark_standalone_api::schedule::{ConcurrencyPolicy, ScheduleState, ScheduleStatus, Skipped};
use spark_standalone_api::status::ApplicationPhase;
use spark_standalone_diagnostics::status::{Readiness, build_conditions};

use super::objects::{Run, Schedule, ValidSpec};

/// How long a run waits under `Forbid` if `startingDeadlineSeconds` is absent.
const FORBID_TIMEOUT_SECONDS: i64 = 10;
/// A larger difference between two leaders' clocks is reported in the status.
const MAX_CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(60);

pub struct ReconcileInput<'a> {
    pub schedule: &'a Schedule,
    /// Sorted by `scheduled_time`.
    pub runs: &'a [Run],
    /// The error of the previous decision's failed step.
    pub step_error: Option<&'a str>,
    pub now: Timestamp,
    pub leader_since: Timestamp,
}

#[derive(Debug)]
pub struct Decision {
    /// Must be stored before any step is executed.
    pub status: ScheduleStatus,
    pub steps: Vec<Step>,
    /// When to reconcile again if no object changes before then.
    pub requeue_at: Option<Timestamp>,
}

#[derive(Debug, PartialEq)]
pub enum Step {
    Create(Timestamp),
    Release(Run),
    /// Sets the kill annotation to this value.
    Kill(Run, String),
    Delete(Run),
}

impl ReconcileInput<'_> {
    pub fn decide(&self) -> Decision {
        let Schedule { generation, valid_spec, status, .. } = self.schedule;
        let status = ScheduleStatus {
            observed_generation: *generation,
            message: String::new(),
            next_run: None,
            ..status.clone()
        };
        let mut decision = Decision { status, steps: Vec::new(), requeue_at: None };
        if let Ok(valid_spec) = valid_spec {
            decision.status.schedule.clone_from(&valid_spec.cron.text);
            valid_spec.cron.zone_name.clone_into(&mut decision.status.time_zone);
            if valid_spec.spec.suspend != Some(true) {
                decision.set_next_time(self.find_first_pending_time(valid_spec));
                self.handle_due_time(valid_spec, &mut decision);
            }
        }
        self.release_held_run(&mut decision);
        self.prune_runs(&mut decision);
        self.update_status(&mut decision);
        decision
    }

    /// An edited or resumed schedule starts from `now`, or from its last run if that is later.
    fn find_first_pending_time(&self, valid_spec: &ValidSpec) -> Option<Timestamp> {
        let (status, cron) = (&self.schedule.status, &valid_spec.cron);
        if let Some(next) = &status.next_run
            && status.schedule == cron.text
            && status.time_zone == cron.zone_name
        {
            return Some(next.0);
        }
        let is_new = status.schedule_state.is_none() && self.schedule.generation <= 1;
        let start = if is_new { self.schedule.created } else { self.now };
        cron.find_next_time(status.last_run.as_ref().map_or(start, |last| last.0.max(start)))
    }

    fn handle_due_time(&self, valid_spec: &ValidSpec, decision: &mut Decision) {
        let Some(due) = decision.requeue_at.filter(|next| *next <= self.now) else { return };
        if self.find_recorded_held_run(&decision.status).is_some() && self.list_runs_to_replace().is_empty() {
            return;
        }
        // A run that a previous leader created takes precedence. Otherwise only the latest due time gets a run.
        let created_run =
            self.runs.iter().find(|run| (due..=self.now).contains(&run.scheduled_time) && !run.is_deleting);
        let scheduled_time = created_run
            .map(|run| run.scheduled_time)
            .or(valid_spec.cron.find_latest_time(self.now))
            .map_or(due, |scheduled_time| scheduled_time.max(due));
        if scheduled_time > due {
            let missed_time =
                valid_spec.cron.find_latest_time(scheduled_time - SignedDuration::from_secs(1)).unwrap_or(due);
            decision.record_skip(missed_time, "it had not started by the next scheduled time".to_owned());
            decision.set_next_time(Some(scheduled_time));
        }

        let is_forbidden = valid_spec.spec.concurrency_policy == Some(ConcurrencyPolicy::Forbid);
        let earlier = self.list_unfinished_runs().find(|run| is_forbidden && run.scheduled_time < scheduled_time);
        let blocker = earlier.map(|run| format!("{} is unfinished, and concurrencyPolicy is Forbid", run.name));
        let deadline_seconds = match valid_spec.spec.starting_deadline_seconds {
            Some(seconds) => Some(scheduled_time.as_second() + i64::from(seconds)),
            // Counts from `leader_since`, since a new leader needs time to observe that the earlier run has finished.
            None => earlier.map(|_| scheduled_time.max(self.leader_since).as_second() + FORBID_TIMEOUT_SECONDS),
        };
        let next_time = valid_spec.cron.find_next_time(scheduled_time);
        if deadline_seconds.is_some_and(|last| self.now.as_second() > last) {
            let cause = blocker.or(self.step_error.map(str::to_owned));
            decision.record_skip(
                scheduled_time,
                cause.unwrap_or("it was not started within startingDeadlineSeconds".to_owned()),
            );
            decision.set_next_time(next_time);
        } else if let Some(blocker) = blocker {
            decision.status.message = format!("the run scheduled for {scheduled_time} waits: {blocker}");
            let expiry_time = deadline_seconds.and_then(|last| Timestamp::from_second(last + 1).ok());
            decision.requeue_at = expiry_time.into_iter().chain(valid_spec.cron.find_next_time(self.now)).min();
        } else if let Some(run) = created_run {
            decision.status.last_run = Some(Time(scheduled_time));
            decision.status.last_run_name.clone_from(&run.name);
            decision.status.last_run_uid.clone_from(&run.uid);
            decision.set_next_time(next_time);
        } else {
            decision.steps.push(Step::Create(scheduled_time));
        }
    }

    fn release_held_run(&self, decision: &mut Decision) {
        let Some(run) = self.find_recorded_held_run(&decision.status) else { return };
        let (earlier, kill_request) = (self.list_runs_to_replace(), format!("replaced by {}", run.name));
        match earlier.first() {
            Some(first) => decision.status.message = format!("{} waits until {} has stopped", run.name, first.name),
            None => decision.steps.push(Step::Release(run.clone())),
        }
        let runs_to_kill = earlier.into_iter().filter(|earlier| earlier.kill_request != kill_request);
        decision.steps.extend(runs_to_kill.map(|earlier| Step::Kill(earlier.clone(), kill_request.clone())));
    }

    fn prune_runs(&self, decision: &mut Decision) {
        let status = &decision.status;
        let is_pending = |run: &Run| status.next_run.as_ref().is_some_and(|next| next.0 <= run.scheduled_time);
        let runs = || self.runs.iter().rev().filter(|run| !run.is_deleting && !is_pending(run));
        // A held run whose time has been skipped or recorded with another UID is never released.
        let mut runs_to_delete: Vec<&Run> =
            runs().filter(|run| run.is_held && run.uid != status.last_run_uid).collect();
        if let Ok(ValidSpec { spec, .. }) = &self.schedule.valid_spec {
            let limits = [
                (ApplicationPhase::Completed, spec.successful_run_history_limit),
                (ApplicationPhase::Failed, spec.failed_run_history_limit),
            ];
            for (outcome, limit) in limits {
                let finished = runs().filter(|run| !run.is_held && run.outcome == Some(outcome));
                runs_to_delete.extend(finished.skip(limit.unwrap_or(1) as usize));
            }
        }
        decision.steps.extend(runs_to_delete.into_iter().cloned().map(Step::Delete));
    }

    fn update_status(&self, Decision { status, steps, .. }: &mut Decision) {
        let valid_spec = self.schedule.valid_spec.as_ref();
        let completed = self
            .runs
            .iter()
            .filter(|run| run.outcome == Some(ApplicationPhase::Completed))
            .map(|run| run.scheduled_time);
        status.last_successful_run =
            completed.chain(status.last_successful_run.take().map(|time| time.0)).max().map(Time);
        status.active_runs = self.list_unfinished_runs().chain(self.find_recorded_held_run(status)).count() as u32;
        status.warnings = valid_spec.map(|valid_spec| valid_spec.warnings.clone()).unwrap_or_default();

        let (state, readiness, reason, message) = match (valid_spec, self.step_error.filter(|_| !steps.is_empty())) {
            (Err(error), _) => {
                (ScheduleState::FailedValidation, Readiness::Stalled, "Invalid", format!("{error:.800}"))
            }
            (Ok(valid_spec), _) if valid_spec.spec.suspend == Some(true) => {
                (ScheduleState::Suspended, Readiness::Suspended, "Suspended", "suspended".to_owned())
            }
            (_, Some(step_error)) => (ScheduleState::Scheduled, Readiness::Stalled, "Refused", step_error.to_owned()),
            (_, None) => (ScheduleState::Scheduled, Readiness::Ready, "Scheduled", self.format_message(status)),
        };
        status.conditions =
            build_conditions(readiness, reason, &message, &status.conditions, self.now.as_millisecond());
        (status.schedule_state, status.message) = (Some(state), message);
    }

    fn format_message(&self, status: &ScheduleStatus) -> String {
        match (&status.last_run, &status.last_skipped) {
            _ if !status.message.is_empty() => status.message.clone(),
            (Some(last), _) if last.0.duration_since(self.now) > MAX_CLOCK_SKEW => {
                format!("the clock has gone back: no run starts until it has passed the last run, {}", last.0)
            }
            (last, Some(Skipped { time, cause })) if last.as_ref().is_none_or(|last| last.0 < time.0) => {
                format!("skipped the run scheduled for {}: {cause}", time.0)
            }
            _ => String::new(),
        }
    }

    fn find_recorded_held_run(&self, status: &ScheduleStatus) -> Option<&Run> {
        self.runs.iter().find(|run| run.is_held && run.uid == status.last_run_uid)
    }

    fn list_unfinished_runs(&self) -> impl Iterator<Item = &Run> {
        self.runs.iter().filter(|run| !run.is_held && run.outcome.is_none())
    }

    fn list_runs_to_replace(&self) -> Vec<&Run> {
        let policy = self.schedule.valid_spec.as_ref().ok().and_then(|valid_spec| valid_spec.spec.concurrency_policy);
        self.list_unfinished_runs().filter(|_| policy == Some(ConcurrencyPolicy::Replace)).collect()
    }
}

impl Decision {
    fn set_next_time(&mut self, scheduled_time: Option<Timestamp>) {
        (self.status.next_run, self.requeue_at) = (scheduled_time.map(Time), scheduled_time);
    }

    fn record_skip(&mut self, scheduled_time: Timestamp, cause: String) {
        self.status.last_skipped = Some(Skipped { time: Time(scheduled_time), cause });
    }
}
