//! The state that decides whether capacity is held for a job's first executor, and whether that pod is prestarted.

use spark_standalone_api::Millis;
use spark_standalone_api::stored::Checkpoint;

#[derive(Debug, Default)]
pub(crate) struct FirstExecutor {
    /// Whether the current attempt has had an executor.
    was_granted: bool,
    /// Set at most once for an attempt, and only by the leader that began it.
    may_prestart: bool,
    /// Since when the application has requested executors and had none.
    starved_since: Option<Millis>,
}

impl FirstExecutor {
    pub fn inherit(stored: &Checkpoint) -> Self {
        // A single reserved ID belongs to a prestarted pod, which may never have been activated.
        let first_id = stored.application.as_ref().map(|application| application.first_executor);
        let was_granted = first_id.is_some_and(|first_id| stored.executor_id_limit.saturating_sub(first_id) > 1);
        Self { was_granted, ..Self::default() }
    }

    pub fn was_granted(&self) -> bool {
        self.was_granted
    }

    pub fn starved_since(&self) -> Option<Millis> {
        self.starved_since
    }

    pub fn begin_attempt(&mut self, may_prestart: bool) {
        (self.was_granted, self.may_prestart) = (false, may_prestart);
    }

    /// Returns true at most once for an attempt.
    pub fn take_prestart_permit(&mut self) -> bool {
        std::mem::take(&mut self.may_prestart)
    }

    pub fn record_grant(&mut self) {
        (self.was_granted, self.starved_since) = (true, None);
    }

    /// Records, for an application without executors, whether it requests any.
    pub fn set_starved(&mut self, is_starved: bool, now: Millis) {
        self.starved_since = is_starved.then(|| self.starved_since.unwrap_or(now));
    }
}
