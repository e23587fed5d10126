//! A job's timers. Each deadline is a function of the job's state, so no code path can forget to set or cancel one.

use spark_standalone_api::Millis;
use spark_standalone_scheduler::seconds_to_millis;

use super::Job;
use crate::context::Context;
use crate::pod::Role;
use crate::state::{ExecutorState, Pod};

/// A healthy driver pod is bound within a few seconds, and asks for permission within a few seconds of its start.
const SLOW_START_DELAY: Millis = 20_000;

#[derive(Clone, Copy, Debug)]
pub(super) enum Timer {
    /// `activeDeadlineSeconds` once the run has started, and `queueDeadlineSeconds` before.
    RunDeadline,
    /// The next attempt may be queued.
    RelaunchBackoff,
    /// Later jobs may no longer overtake this one.
    Overdue,
    /// Capacity is no longer held for the first executor of a started driver.
    Hold,
    /// The status explains why the driver has not started.
    SlowStart,
    /// A running driver container has not asked for permission within `startDeadlineSeconds`.
    PermissionRequest,
    /// The JVM of a terminated attempt is certainly stopped.
    Fencing,
    /// The driver has been disconnected for `workerTimeoutSeconds`.
    Disconnection,
    Reconnect,
    StatusRefresh,
    TimeToLive,
}

const TIMERS: [Timer; 11] = [
    Timer::RunDeadline,
    Timer::RelaunchBackoff,
    Timer::Overdue,
    Timer::Hold,
    Timer::SlowStart,
    Timer::PermissionRequest,
    Timer::Fencing,
    Timer::Disconnection,
    Timer::Reconnect,
    Timer::StatusRefresh,
    Timer::TimeToLive,
];

impl Job {
    /// Returns the earliest deadline after `cx.now`, at which the job has to be reconciled again.
    pub fn get_next_deadline(&self, cx: &Context) -> Option<Millis> {
        let job_deadlines = TIMERS.into_iter().filter_map(|timer| self.get_deadline(timer, cx));
        let pod_deadlines = self.pods.iter().flat_map(|(role, pod)| {
            let start_deadline = pod.get_start_deadline(cx).filter(|_| self.awaits_start(role, pod));
            [start_deadline, pod.activation_retry_at(), pod.deletion_retry_at()].into_iter().flatten()
        });
        job_deadlines.chain(pod_deadlines).chain(self.backoff.deadlines()).filter(|deadline| *deadline > cx.now).min()
    }

    pub(super) fn is_expired(&self, timer: Timer, cx: &Context) -> bool {
        cx.is_expired(self.get_deadline(timer, cx))
    }

    /// Returns `None` if the timer does not apply in the job's current state.
    fn get_deadline(&self, timer: Timer, cx: &Context) -> Option<Millis> {
        let (spec, checkpoint, settings) = (self.spec()?, &self.checkpoint, &cx.settings);
        let add_seconds = |start: Millis, seconds: u32| Some(start.saturating_add(seconds_to_millis(seconds)));
        match timer {
            Timer::RunDeadline | Timer::RelaunchBackoff | Timer::Overdue if checkpoint.outcome.is_some() => None,
            Timer::RunDeadline if spec.suspend => None,
            Timer::RunDeadline => match checkpoint.started_at {
                Some(started_at) => add_seconds(started_at, spec.active_deadline_seconds?),
                None => add_seconds(checkpoint.not_before, spec.queue_deadline_seconds?),
            },
            Timer::RelaunchBackoff => Some(checkpoint.not_before),
            Timer::Overdue => Some(self.get_overdue_time(settings)),
            Timer::Hold => add_seconds(checkpoint.live_attempt()?.started_at?, settings.hold_seconds),
            Timer::SlowStart => Some(self.unpermitted_driver_pod()?.phase_since() + SLOW_START_DELAY),
            Timer::PermissionRequest => {
                let pod = self.unpermitted_driver_pod().filter(|pod| pod.is_running())?;
                add_seconds(pod.phase_since(), settings.start_deadline_seconds)
            }
            Timer::Fencing => self.get_fenced_time(cx),
            Timer::Disconnection if checkpoint.application.is_some() || (self.is_client() && self.is_served()) => {
                add_seconds(self.connection.disconnected_since()?, settings.worker_timeout_seconds)
            }
            Timer::Disconnection => None,
            Timer::Reconnect => checkpoint.application.as_ref().and(self.connection.retry_at()),
            Timer::StatusRefresh => self.status.refresh_at(),
            Timer::TimeToLive => {
                let seconds = spec.time_to_live_seconds?;
                add_seconds(self.get_finish_time()?, seconds)
            }
        }
    }

    /// Whether a start failure of `pod` would have any effect.
    fn awaits_start(&self, role: Role, pod: &Pod) -> bool {
        match role {
            Role::Driver(sequence) => {
                sequence == self.checkpoint.driver_pod_sequence && self.unpermitted_driver_pod().is_some()
            }
            Role::Executor(_) => pod.state() != ExecutorState::Removed,
        }
    }
}
