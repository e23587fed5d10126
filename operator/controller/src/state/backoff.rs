//! The backoff after a pod was rejected by its node or by the API server. Neither counts as a failure of the job.

use std::collections::BTreeMap;

use spark_standalone_api::Millis;
use spark_standalone_diagnostics::{PodCreateError, PodStartFailure, StartFailure};
use spark_standalone_scheduler::{NodeName, compute_backoff, seconds_to_millis};

use crate::context::Context;

const INITIAL_NODE_BACKOFF: Millis = 5_000;
const MAX_NODE_BACKOFF: Millis = 300_000;
const INITIAL_CREATE_BACKOFF: Millis = 250;
const MAX_CREATE_BACKOFF: Millis = 15_000;

#[derive(Debug, Default)]
pub(crate) struct SchedulingBackoff {
    /// Shown in the job's status.
    last_failure: Option<Box<PodStartFailure>>,
    failure_count: u32,
    paused_until: Option<Millis>,
    avoided_until: BTreeMap<NodeName, Millis>,
    /// The time of the first in a series of `PodCreateError::Forbidden`.
    forbidden_since: Option<Millis>,
}

impl SchedulingBackoff {
    pub fn last_failure(&self) -> Option<&PodStartFailure> {
        self.last_failure.as_deref()
    }

    pub fn avoided_nodes(&self) -> impl ExactSizeIterator<Item = &NodeName> {
        self.avoided_until.keys()
    }

    /// Whether the job may place no pod at all.
    pub fn is_paused(&self) -> bool {
        self.paused_until.is_some()
    }

    pub fn deadlines(&self) -> impl Iterator<Item = Millis> {
        self.avoided_until.values().copied().chain(self.paused_until)
    }

    pub fn pause_until(&mut self, time: Millis) {
        self.paused_until = self.paused_until.max(Some(time));
    }

    /// Starts a backoff and returns true, or returns false if `failure` is not retryable.
    ///
    /// `Forbidden` is retryable until it has lasted for `startDeadlineSeconds`. Pods that fail together count once.
    #[must_use]
    pub fn record_failure(&mut self, failure: &PodStartFailure, cx: &Context) -> bool {
        let (now, start_timeout) = (cx.now, seconds_to_millis(cx.settings.start_deadline_seconds));
        let is_new = match &failure.failure {
            StartFailure::NotBound { node } | StartFailure::Rejected { node, .. } => {
                let until = now + compute_backoff(INITIAL_NODE_BACKOFF, self.failure_count, MAX_NODE_BACKOFF);
                self.avoided_until.insert(node.clone(), until).is_none()
            }
            StartFailure::CreateFailed(PodCreateError::Transient(_)) => {
                self.forbidden_since = None;
                self.pause_creation(now)
            }
            StartFailure::CreateFailed(PodCreateError::Forbidden(_)) => {
                if *self.forbidden_since.get_or_insert(now) + start_timeout <= now {
                    return false;
                }
                self.pause_creation(now)
            }
            StartFailure::CreateFailed(PodCreateError::Invalid(_))
            | StartFailure::Timeout { .. }
            | StartFailure::Unrecoverable(_)
            | StartFailure::MasterUnreachable => return false,
        };
        self.failure_count = self.failure_count.saturating_add(is_new.into());
        self.last_failure = Some(Box::new(failure.clone()));
        true
    }

    /// Returns false if the job was paused already.
    fn pause_creation(&mut self, now: Millis) -> bool {
        let was_paused = self.is_paused();
        let until = now + compute_backoff(INITIAL_CREATE_BACKOFF, self.failure_count, MAX_CREATE_BACKOFF);
        self.paused_until.get_or_insert(until);
        !was_paused
    }

    /// Resets the backoff after a pod has started, unless a node is still avoided.
    pub fn record_success(&mut self) {
        self.forbidden_since = None;
        self.last_failure = None;
        if self.avoided_until.is_empty() {
            self.failure_count = 0;
        }
    }

    pub fn remove_expired(&mut self, now: Millis) {
        self.paused_until.take_if(|until| *until <= now);
        self.avoided_until.retain(|_, until| *until > now);
    }
}
