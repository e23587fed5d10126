//! Chooses the API reads that find what no watch reports. Their number per call does not grow with the number of jobs.

use spark_standalone_api::Millis;
use spark_standalone_scheduler::JobId;

use super::Controller;
use crate::action::Action;

/// The limit for each of the two kinds of pod lookup in one call.
const MAX_POD_LOOKUPS: usize = 4;

impl Controller {
    /// Call it every few seconds. `is_fetching_warnings` tells whether the last `Action::FetchWarnings` is in flight.
    pub fn run_periodic_tasks(&mut self, is_fetching_warnings: bool, now: Millis) {
        self.cx.now = now;
        if self.is_recovering() {
            return;
        }
        // A pod that was created and deleted during a gap in the watch is in neither its events nor its lists.
        let unwatched_pods = self.jobs.values_mut().flat_map(|job| job.take_unwatched_pods(now));
        self.cx.actions.extend(unwatched_pods.take(MAX_POD_LOOKUPS).map(Action::CheckPodExists));
        if !is_fetching_warnings {
            self.investigate_slow_pods();
        }
        self.check_next_secret();
    }

    /// Looks at one slow pod of each of a few jobs. A common cause is that the job's Secret has been deleted.
    fn investigate_slow_pods(&mut self) {
        let now = self.cx.now;
        let slow_pods = self.jobs.iter_mut().filter_map(|(id, job)| Some((*id, job.take_slow_pods(now).next()?)));
        let (job_ids, pods): (Vec<_>, Vec<_>) = slow_pods.take(MAX_POD_LOOKUPS).unzip();
        if !pods.is_empty() {
            self.cx.actions.push(Action::FetchWarnings(pods));
        }
        job_ids.into_iter().for_each(|job_id| self.check_secret(job_id));
    }

    /// Checks one running job in round-robin order. The operator has no permission to watch Secrets.
    fn check_next_secret(&mut self) {
        let mut unchecked = std::mem::take(&mut self.unchecked_secrets);
        let is_running = |job_id: &JobId| self.get_checkpoint(*job_id).is_some_and(|it| it.may_have_driver());
        if unchecked.is_empty() {
            unchecked.extend(self.jobs.keys().copied().filter(is_running));
        }
        if let Some(job_id) = std::iter::from_fn(|| unchecked.pop()).find(is_running) {
            self.check_secret(job_id);
        }
        self.unchecked_secrets = unchecked;
    }

    /// Creates the Secret again if it was deleted, or loads it if recovery could not.
    fn check_secret(&mut self, job_id: JobId) {
        let Some(job) = self.get_job(job_id) else { return };
        let action = match job.run().filter(|_| job.secret().sequence().is_some()) {
            Some(run) => Action::VerifySecret(job_id, run.clone()),
            None => Action::LoadSecret(job_id),
        };
        self.cx.actions.push(action);
    }
}
