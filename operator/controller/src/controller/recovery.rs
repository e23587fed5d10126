//! Recovery: a new leader rebuilds its state in three steps, and reconciles no job before the last is complete.
//!
//! | Step | Ends with | Why it comes here |
//! |---|---|---|
//! | List the jobs, the nodes and the quotas | `Event::JobsListed` | The queue order needs all jobs at once |
//! | Load the Secrets of unfinished runs | A result for each `Action::LoadSecret` | A pod's allocation needs its run |
//! | List the pods | `Event::PodsListed` | A pod that a checkpoint names and a later list lacks is certainly gone |

use std::collections::{BTreeMap, BTreeSet};

use spark_standalone_api::Millis;
use spark_standalone_scheduler::JobId;

use super::Controller;
use crate::action::Action;
use crate::event::{Event, SecretError};
use crate::spec::ResolvedRun;

const MAX_CONCURRENT_SECRET_LOADS: usize = 32;

#[derive(Debug)]
pub(super) enum Recovery {
    /// Holds the latest event of each job object and companion, by UID.
    ListingJobs(BTreeMap<String, Event>),
    /// The listed jobs are being added. It lasts only for the handling of `Event::JobsListed`.
    InheritingJobs,
    LoadingSecrets {
        queued: Vec<JobId>,
        in_flight: BTreeSet<JobId>,
    },
    ListingPods,
    Complete,
}

impl Default for Recovery {
    fn default() -> Self {
        Self::ListingJobs(BTreeMap::new())
    }
}

impl Controller {
    pub fn is_recovering(&self) -> bool {
        !matches!(self.recovery, Recovery::Complete)
    }

    /// Applies the result of `Action::LoadSecret`. `sequence` is the attempt whose credentials the Secret holds, and
    /// `has_endpoint` tells whether its driver has registered. Returns whether the caller is to use these credentials.
    pub fn restore_secret(
        &mut self,
        job_id: JobId,
        run: ResolvedRun,
        sequence: u32,
        has_endpoint: bool,
        now: Millis,
    ) -> bool {
        self.cx.now = now;
        self.complete_secret_load(job_id);
        self.update_job(job_id, |job, _| job.restore_secret(run, sequence, has_endpoint))
    }

    /// Recovery continues without the Secret. A job that needs it requests it again, and then reports the error.
    pub(super) fn on_secret_unavailable(&mut self, job_id: JobId, error: SecretError) {
        if !self.complete_secret_load(job_id) {
            self.update_job(job_id, |job, _| job.record_secret_error(error));
        }
    }

    /// Keeps the events of job objects and companions until their list is complete. Returns any other event.
    pub(super) fn defer_until_listed(&mut self, event: Event) -> Option<Event> {
        let Recovery::ListingJobs(deferred) = &mut self.recovery else { return Some(event) };
        let uid = match &event {
            Event::JobUpdated(object) => &object.uid,
            Event::JobUndecodable { uid, .. } => uid,
            Event::CompanionUpdated(companion) => &companion.uid,
            Event::ObjectDeleted(uid) => {
                if let Some(Event::JobUpdated(object)) = deferred.remove(uid) {
                    self.cx.actions.push(Action::ReleaseJob(object.id));
                }
                return None;
            }
            _ => return Some(event),
        };
        deferred.insert(uid.clone(), event);
        None
    }

    pub(super) fn on_jobs_listed(&mut self) {
        let Recovery::ListingJobs(deferred) = &mut self.recovery else { return };
        let mut events = Vec::from_iter(std::mem::take(deferred).into_values());
        // Jobs that no leader has seen are queued after the others, oldest first. A companion needs its job.
        events.sort_by_key(|event| match event {
            Event::JobUpdated(object) => (u8::from(object.checkpoint.is_none()), object.creation_order),
            _ => (2, Default::default()),
        });
        self.recovery = Recovery::InheritingJobs;
        events.into_iter().for_each(|event| self.handle_event(event, self.cx.now));

        let unfinished = self.jobs.values().filter(|job| {
            let checkpoint = job.checkpoint();
            checkpoint.may_have_driver() || (checkpoint.driver_pod_sequence > 0 && checkpoint.outcome.is_none())
        });
        let queued = unfinished.map(|job| job.id()).collect();
        self.recovery = Recovery::LoadingSecrets { queued, in_flight: BTreeSet::new() };
        self.load_next_secrets();
    }

    pub(super) fn on_pods_listed(&mut self) {
        if matches!(self.recovery, Recovery::ListingPods) {
            self.recovery = Recovery::Complete;
        }
    }

    /// Returns whether recovery was waiting for this job's Secret.
    pub(super) fn complete_secret_load(&mut self, job_id: JobId) -> bool {
        let Recovery::LoadingSecrets { in_flight, .. } = &mut self.recovery else { return false };
        let was_in_flight = in_flight.remove(&job_id);
        self.load_next_secrets();
        was_in_flight
    }

    fn load_next_secrets(&mut self) {
        let Recovery::LoadingSecrets { queued, in_flight } = &mut self.recovery else { return };
        while in_flight.len() < MAX_CONCURRENT_SECRET_LOADS
            && let Some(job_id) = queued.pop()
        {
            if self.jobs.get(&job_id).is_some_and(|job| job.spec().is_some()) {
                in_flight.insert(job_id);
                self.cx.actions.push(Action::LoadSecret(job_id));
            }
        }
        if in_flight.is_empty() {
            self.recovery = Recovery::ListingPods;
            self.cx.actions.push(Action::WatchPods);
        }
    }
}
