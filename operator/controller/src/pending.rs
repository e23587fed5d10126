//! The pending reason in a job's status. It is cached, because the pool changes more often than a status should.

use std::sync::Arc;

use spark_standalone_api::Millis;
use spark_standalone_scheduler::{JobId, PendingStatus, PendingSummary, Scheduler};

/// While the kind of reason is unchanged, its figures are recomputed after this many refresh intervals.
const FIGURES_MAX_AGE_INTERVALS: Millis = 5;

#[derive(Debug)]
pub(crate) struct PendingState {
    status: Arc<PendingStatus>,
    summary: PendingSummary,
    computed_at: Millis,
}

impl PendingState {
    pub fn status(&self) -> &Arc<PendingStatus> {
        &self.status
    }

    /// Returns `None` if `job` is not pending.
    ///
    /// The status is computed at once if the job has become pending or its pods have changed. Otherwise `previous` is
    /// replaced only during the job's periodic refresh, which is when `refresh_interval` is given.
    pub fn refresh(
        previous: Option<Self>,
        job: JobId,
        refresh_interval: Option<Millis>,
        scheduler: &Scheduler,
        now: Millis,
    ) -> Option<Self> {
        let summary = scheduler.get_pending_summary(job)?;
        let is_current = |previous: &Self| {
            let is_stale = |interval| {
                previous.summary.kind != summary.kind
                    || previous.computed_at + FIGURES_MAX_AGE_INTERVALS * interval <= now
            };
            previous.summary.has_same_pods(&summary) && !refresh_interval.is_some_and(is_stale)
        };
        let compute = || Some(Self { status: Arc::new(scheduler.get_pending_status(job)?), summary, computed_at: now });
        previous.filter(is_current).or_else(compute)
    }
}
