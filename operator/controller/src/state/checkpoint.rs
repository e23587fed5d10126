//! A job's checkpoint in three versions: as decided, as being written, and as known to be durable.

use std::ops::Deref;

use spark_standalone_api::Millis;
use spark_standalone_api::stored::{
    Application, Attempt, Checkpoint, ExecutorLimits, PastAttempt, Profile, Reason, SequenceId, Termination,
};
use spark_standalone_diagnostics::RunWarning;
use spark_standalone_scheduler::compute_backoff;

use super::STEADY_RUN;

/// Executor IDs are reserved in blocks of this size, so that few executors wait for a status write.
const EXECUTOR_ID_BLOCK_SIZE: u32 = 32;
const INITIAL_RELAUNCH_BACKOFF: Millis = 1_000;
const MAX_RELAUNCH_BACKOFF: Millis = 60_000;
/// The number of finished attempts that stay in the checkpoint. Their pods are kept for their logs.
const RETAINED_ATTEMPT_COUNT: usize = 4;
/// Limits the size of the status, which stores the profiles.
const MAX_PROFILE_COUNT: usize = 64;

/// Dereferences to the decided checkpoint. Its methods are the only way to change that.
#[derive(Debug, Default)]
pub(crate) struct CheckpointStore {
    current: Checkpoint,
    in_flight: Option<Box<Checkpoint>>,
    saved: Option<Checkpoint>,
    /// The checkpoint as this leader first read it.
    inherited: Option<Box<Checkpoint>>,
    next_executor_id: u32,
}

impl Deref for CheckpointStore {
    type Target = Checkpoint;

    fn deref(&self) -> &Checkpoint {
        &self.current
    }
}

/// Persistence.
impl CheckpointStore {
    /// Continues from the checkpoint of an earlier leader.
    pub fn inherit(stored: Checkpoint, leader_epoch: i64) -> Self {
        // A write of the previous leader may be in flight. Persisting this leader's epoch before any driver gets a
        // reply makes that write fail its precondition.
        let leader_epoch = if stored.may_have_driver() { leader_epoch } else { stored.leader_epoch };
        Self {
            // The previous leader may have used any ID of the reserved block.
            next_executor_id: stored.executor_id_limit,
            in_flight: None,
            saved: Some(stored.clone()),
            inherited: Some(Box::new(stored.clone())),
            current: Checkpoint { leader_epoch, ..stored },
        }
    }

    pub fn saved(&self) -> Option<&Checkpoint> {
        self.saved.as_ref()
    }

    pub fn inherited(&self) -> Option<&Checkpoint> {
        self.inherited.as_deref()
    }

    /// Whether the decided checkpoint is durable, and no write in flight is about to replace it.
    pub fn is_saved(&self) -> bool {
        self.saved() == Some(&self.current) && self.in_flight.as_deref().is_none_or(|next| *next == self.current)
    }

    pub fn is_application_saved(&self) -> bool {
        let saved_id = self.saved().and_then(|saved| Some(saved.application.as_ref()?.id));
        saved_id.is_some() && saved_id == self.application_id()
    }

    pub fn is_outcome_saved(&self) -> bool {
        self.saved().is_some_and(|saved| saved.outcome.is_some() && saved.outcome == self.outcome)
    }

    pub fn is_write_in_flight(&self) -> bool {
        self.in_flight.is_some()
    }

    pub fn set_leader_epoch(&mut self, leader_epoch: i64) {
        self.current.leader_epoch = leader_epoch;
    }

    /// Returns the checkpoint that the write must replace.
    pub fn begin_write(&mut self) -> Option<Box<Checkpoint>> {
        self.in_flight = Some(Box::new(self.current.clone()));
        self.saved.clone().map(Box::new)
    }

    pub fn complete_write(&mut self) {
        if let Some(written) = self.in_flight.take() {
            self.saved = Some(*written);
        }
    }
}

/// The run.
impl CheckpointStore {
    pub fn set_driver_id(&mut self, driver_id: SequenceId) {
        self.current.driver_id = driver_id;
    }

    /// Resets all fields except those that count or refer to the pods and kill requests of earlier runs.
    pub fn begin_run(&mut self, driver_id: SequenceId, spec_hash: &str, run_id: &str, now: Millis) {
        let previous = std::mem::take(&mut self.current);
        self.current = Checkpoint {
            leader_epoch: previous.leader_epoch,
            driver_id,
            spec_hash: spec_hash.to_owned(),
            run_id: run_id.to_owned(),
            observed_kill_request: previous.observed_kill_request,
            observed_companion_kill_request: previous.observed_companion_kill_request,
            driver_pod_sequence: previous.driver_pod_sequence,
            finished_attempt_count: previous.finished_attempt_count,
            run_attempt_offset: previous.finished_attempt_count,
            not_before: now,
            last_attempts: previous.last_attempts,
            executor_id_limit: previous.executor_id_limit,
            ..Checkpoint::default()
        };
    }

    pub fn set_outcome(&mut self, outcome: Option<Termination>) {
        self.current.outcome = outcome;
    }

    /// An empty hash differs from that of every valid spec, so the next valid spec begins a new run.
    pub fn clear_spec_hash(&mut self) {
        self.current.spec_hash.clear();
    }

    pub fn set_run_id(&mut self, run_id: &str) {
        run_id.clone_into(&mut self.current.run_id);
    }

    pub fn set_resized_limits(&mut self, limits: ExecutorLimits) {
        self.current.resized_limits = Some(limits);
    }

    /// Suspension resets the active deadline, and resumption resets the queue deadline.
    pub fn set_suspended(&mut self, is_suspended: bool, now: Millis) {
        if is_suspended {
            self.current.started_at = None;
        } else if self.suspended {
            self.current.not_before = now;
        }
        self.current.suspended = is_suspended;
    }

    /// Stores the kill annotations of the job's two objects, and returns whether either value is new.
    ///
    /// The stored format puts the non-empty values first, so the values are compared as multisets.
    pub fn observe_kill_requests(&mut self, requests: [&str; 2]) -> bool {
        let requests @ [first, second] = if requests[0].is_empty() { [requests[1], ""] } else { requests };
        // An earlier release stored only the first value. The second then counts as observed: an upgrade ends no job.
        let default_second = if self.observed_kill_request.is_empty() { "" } else { second };
        let observed =
            [&*self.observed_kill_request, self.observed_companion_kill_request.as_deref().unwrap_or(default_second)];
        let count = |values: [&str; 2], value: &str| values.iter().filter(|other| **other == value).count();
        let is_new = requests.iter().any(|value| !value.is_empty() && count(requests, value) > count(observed, value));
        first.clone_into(&mut self.current.observed_kill_request);
        self.current.observed_companion_kill_request = (!first.is_empty()).then(|| second.to_owned());
        is_new
    }

    pub fn add_warning(&mut self, warning: &RunWarning) {
        if !self.warnings.contains_key(warning.key()) {
            self.current.add_warning(warning.key(), warning.to_string());
        }
    }
}

/// The attempt.
impl CheckpointStore {
    pub fn attempt_termination(&self) -> Option<&Termination> {
        self.attempt.as_ref()?.termination.as_ref()
    }

    /// The UID of the one pod that may run the current attempt's JVM.
    pub fn permitted_pod_uid(&self) -> Option<&str> {
        self.attempt.as_ref()?.pod_uid.as_deref()
    }

    pub fn begin_attempt(&mut self, node: &str, watchdog_enabled: bool) {
        self.current.driver_pod_sequence = self.driver_pod_sequence.saturating_add(1);
        self.current.attempt = Some(Attempt {
            node: node.to_owned(),
            watchdog_enabled,
            pod_uid: None,
            started_at: None,
            termination: None,
        });
    }

    /// Permits the pod `pod_uid` to run the JVM. Returns false if the attempt has started or terminated before.
    pub fn start_attempt(&mut self, pod_uid: &str, now: Millis) -> bool {
        let Some(attempt @ Attempt { pod_uid: None, termination: None, .. }) = &mut self.current.attempt else {
            return false;
        };
        attempt.pod_uid = Some(pod_uid.to_owned());
        attempt.started_at = Some(now);
        self.current.started_at.get_or_insert(now);
        true
    }

    /// Keeps the attempt's first termination.
    pub fn terminate_attempt(&mut self, termination: Termination) {
        if let Some(attempt) = &mut self.current.attempt {
            attempt.termination.get_or_insert(termination);
        }
    }

    /// Returns the number of failed attempts of this run, including the new one.
    pub fn count_attempt_failure(&mut self) -> u32 {
        self.current.failure_count = self.failure_count.saturating_add(1);
        self.failure_count
    }

    /// Delays the next attempt by `fixed_delay`, or else by a backoff that a steady attempt resets.
    pub fn schedule_relaunch(&mut self, fixed_delay: Option<Millis>, now: Millis) {
        let started_at = self.attempt.as_ref().and_then(|attempt| attempt.started_at);
        if started_at.is_some_and(|started_at| now.saturating_sub(started_at) >= STEADY_RUN) {
            self.current.backoff_count = 0;
        }
        let backoff = compute_backoff(INITIAL_RELAUNCH_BACKOFF, self.backoff_count, MAX_RELAUNCH_BACKOFF);
        self.current.backoff_count = self.backoff_count.saturating_add(1);
        self.current.not_before = now + fixed_delay.unwrap_or(backoff);
    }

    /// Removes a requeued attempt without counting it, so the next pod gets the same name.
    pub fn discard_attempt(&mut self) {
        self.current.attempt.take_if(|attempt| attempt.termination.as_ref().is_some_and(is_requeue));
    }

    /// Moves a terminated attempt to the history.
    pub fn archive_attempt(&mut self) {
        let checkpoint = &mut self.current;
        let terminated = checkpoint.attempt.take_if(|attempt| attempt.termination.is_some());
        let Some(Attempt { node, termination: Some(termination), .. }) = terminated else { return };
        let (number, driver_pod_sequence) = (checkpoint.attempt_number(), checkpoint.driver_pod_sequence);
        checkpoint.finished_attempt_count = number;
        checkpoint.last_attempts.push(PastAttempt { number, driver_pod_sequence, node, termination });
        checkpoint.last_attempts.drain(..checkpoint.last_attempts.len().saturating_sub(RETAINED_ATTEMPT_COUNT));
    }
}

fn is_requeue(termination: &Termination) -> bool {
    termination.reason == Reason::Requeued
}

/// The application and its executors.
impl CheckpointStore {
    pub fn application_id(&self) -> Option<SequenceId> {
        Some(self.application.as_ref()?.id)
    }

    pub fn next_executor_id(&self) -> u32 {
        self.next_executor_id
    }

    pub fn begin_application(&mut self, application: Application, now: Millis) {
        self.current.last_application = Some(application.id);
        self.current.warnings.remove(RunWarning::NotRegistered.key());
        self.current.started_at.get_or_insert(now);
        self.current.executor_id_limit = self.next_executor_id;
        self.current.application = Some(application);
    }

    /// Returns the ID of the application, if there was one.
    pub fn end_application(&mut self) -> Option<SequenceId> {
        Some(self.current.application.take()?.id)
    }

    /// Sets the targets of known profiles, and adds the other profiles.
    pub fn set_executor_targets(&mut self, requests: Vec<Profile>) {
        let Some(Application { profiles, .. }) = &mut self.current.application else { return };
        for request in requests {
            match profiles.binary_search_by_key(&request.id, |profile| profile.id) {
                Ok(index) => profiles[index].target = request.target,
                Err(index) => profiles.insert(index, request),
            }
        }
        // A driver sends the whole profile with each request, so profiles with a target of 0 can be dropped.
        if profiles.len() > MAX_PROFILE_COUNT {
            profiles.retain(|profile| profile.id == 0 || profile.target != Some(0));
            profiles.truncate(MAX_PROFILE_COUNT);
        }
    }

    /// The executor's pod may be created once the saved `executor_id_limit` is above the returned ID.
    pub fn allocate_executor_id(&mut self) -> u32 {
        let id = self.next_executor_id;
        self.next_executor_id = id.saturating_add(1);
        if id >= self.executor_id_limit {
            self.current.executor_id_limit = id.saturating_add(EXECUTOR_ID_BLOCK_SIZE);
        }
        id
    }

    /// Raises `executor_id_limit` so that the next executor needs no status write of its own.
    pub fn reserve_next_executor_id(&mut self) {
        self.current.executor_id_limit = self.executor_id_limit.max(self.next_executor_id.saturating_add(1));
    }

    pub fn set_failed_executor(&mut self, id: u32) {
        self.current.failed_executor = Some(id);
    }
}
