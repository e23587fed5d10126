//! Background tasks that end with a leader epoch or with a job.

use std::sync::{Arc, Weak};

use tokio_util::sync::CancellationToken;

/// Runs `task` until it completes or `token` is cancelled.
pub fn spawn_cancellable(token: &CancellationToken, task: impl Future<Output = ()> + Send + 'static) {
    // Boxed, because each wrapping future would otherwise reserve space for its own copy.
    tokio::spawn(token.clone().run_until_cancelled_owned(Box::pin(task)));
}

/// Drops a task while an earlier one is still running. For a request that the controller repeats until it takes effect,
/// whose tasks would otherwise accumulate during an API server outage.
#[derive(Default)]
pub struct SingleFlight(Weak<()>);

impl SingleFlight {
    pub fn is_running(&self) -> bool {
        self.0.strong_count() > 0
    }

    pub(crate) fn spawn(&mut self, token: &CancellationToken, task: impl Future<Output = ()> + Send + 'static) {
        if let Some(task) = self.try_start(task) {
            spawn_cancellable(token, task);
        }
    }

    /// Returns `None` until the previous task has completed or been dropped.
    fn try_start<F: Future>(&mut self, task: F) -> Option<impl Future<Output = F::Output> + use<F>> {
        if self.is_running() {
            return None;
        }
        let guard = Arc::new(());
        self.0 = Arc::downgrade(&guard);
        Some(async move {
            let _guard = guard;
            task.await
        })
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn a_task_is_not_repeated_until_it_has_completed_or_been_cancelled() {
        let mut single_flight = SingleFlight::default();
        let mut pending_task = Box::pin(single_flight.try_start(std::future::pending::<()>()).unwrap());
        assert!(single_flight.try_start(async {}).is_none());
        assert_eq!(pending_task.as_mut().now_or_never(), None);
        assert!(single_flight.try_start(async {}).is_none());
        drop(pending_task);
        for value in 0..2 {
            assert_eq!(single_flight.try_start(async move { value }).unwrap().now_or_never(), Some(value));
        }
    }
}
