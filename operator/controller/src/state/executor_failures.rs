//! Counts the executor failures of one application.

use spark_standalone_api::Millis;
use spark_standalone_diagnostics::ExecutorFailure;

/// A longer gap between two failures resets the count.
const FAILURE_WINDOW: Millis = 600_000;

#[derive(Debug, Default)]
pub(crate) struct ExecutorFailures {
    count: u32,
    /// The attempt's latest failure and its time. It outlives the application, to explain the driver's exit.
    last: Option<Box<(ExecutorFailure, Millis)>>,
}

impl ExecutorFailures {
    /// The latest failure of the current application.
    pub fn last_of_application(&self) -> Option<&ExecutorFailure> {
        self.last_of_attempt().filter(|_| self.count > 0)
    }

    pub fn last_of_attempt(&self) -> Option<&ExecutorFailure> {
        self.last.as_deref().map(|(failure, _)| failure)
    }

    /// Returns the count, including `failure`.
    pub fn record(&mut self, failure: ExecutorFailure, now: Millis) -> u32 {
        if self.last.as_deref().is_some_and(|(_, time)| now - time > FAILURE_WINDOW) {
            self.count = 0;
        }
        self.count = self.count.saturating_add(1);
        self.last = Some(Box::new((failure, now)));
        self.count
    }

    pub fn end_application(&mut self) {
        self.count = 0;
    }
}
