//! The adapter between jobs and the scheduler: it submits their requests and applies the decisions.

use spark_standalone_scheduler::{Decision, JobId};

use crate::context::Context;
use crate::job::{Job, Jobs};
use crate::pending::PendingState;

/// Must follow every change of `job`, before the next pass.
pub(crate) fn submit_request(job: &Job, cx: &mut Context) {
    let request = job.build_request(cx);
    cx.scheduler.set_request(job.id(), request, cx.now);
}

/// Runs a scheduling pass, gives each job its allocations, and returns the jobs that changed.
pub(crate) fn run_pass(jobs: &mut Jobs, cx: &mut Context) -> Vec<JobId> {
    let decisions = cx.scheduler.schedule(cx.now);
    decisions.into_iter().map(|decision| apply_decision(decision, jobs, cx)).collect()
}

fn apply_decision(decision: Decision, jobs: &mut Jobs, cx: &mut Context) -> JobId {
    let (Decision::Admitted { job: id, .. } | Decision::ExecutorsGranted { job: id, .. }) = decision;
    match (decision, jobs.get_mut(&id)) {
        (Decision::Admitted { driver: Some(driver), .. }, Some(job)) => job.begin_attempt(driver, cx),
        (Decision::Admitted { driver, .. }, _) => cx.scheduler.release(driver),
        (Decision::ExecutorsGranted { executors, .. }, Some(job)) => {
            executors.into_iter().for_each(|(profile, allocation)| job.add_executor(allocation, profile, cx));
        }
        (Decision::ExecutorsGranted { executors, .. }, None) => {
            executors.into_iter().for_each(|(_, allocation)| cx.scheduler.release(Some(allocation)));
        }
    }
    id
}

/// Updates the reason for which `job` is pending. See [`PendingState::refresh`].
pub(crate) fn refresh_pending(job: &mut Job, is_refresh_due: bool, cx: &Context) {
    let refresh_interval = is_refresh_due.then_some(cx.refresh_interval);
    let (job_id, pending) = (job.id(), job.pending_mut());
    *pending = PendingState::refresh(pending.take(), job_id, refresh_interval, &cx.scheduler, cx.now);
}
