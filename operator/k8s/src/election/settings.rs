//! The chart's `leaderElection` values, and the timeouts that follow from them.

use std::time::Duration;

use serde::Deserialize;

const MIN_RENEW_DEADLINE_SECONDS: u32 = 4;
const DEFAULT_RENEW_DEADLINE_SECONDS: u32 = 6;
/// Between the leader's last request and the earliest takeover.
const MIN_MARGIN_SECONDS: u32 = 2;
/// A watchdog gets no response during a suspension, so this is well under its timeout.
const MAX_SUSPENSION_SECONDS: u32 = 10;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct ElectionSettings {
    pub lease_duration_seconds: u32,
    pub renew_deadline_seconds: u32,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Timeouts {
    /// A standby takes over once the Lease has not changed for this long.
    pub lease_duration: Duration,
    /// The leader suspends its epoch this long after it sent its last successful renewal.
    pub renew_deadline: Duration,
    /// The leader ends its epoch this long after it sent its last successful renewal.
    pub resume_deadline: Duration,
}

impl Default for ElectionSettings {
    /// With a poll and recovery, a failover takes under 10 s.
    fn default() -> Self {
        Self { lease_duration_seconds: 8, renew_deadline_seconds: DEFAULT_RENEW_DEADLINE_SECONDS }
    }
}

impl ElectionSettings {
    pub fn validate(self, worker_timeout_seconds: u32) -> Result<(), String> {
        let Self { lease_duration_seconds: lease_duration, renew_deadline_seconds: renew_deadline } = self;
        let setting = format!("leaderElection.renewDeadlineSeconds ({renew_deadline})");
        if renew_deadline < MIN_RENEW_DEADLINE_SECONDS {
            Err(format!("{setting} must be at least {MIN_RENEW_DEADLINE_SECONDS}"))
        } else if renew_deadline > lease_duration.saturating_sub(MIN_MARGIN_SECONDS) {
            Err(format!(
                "{setting} must be at least {MIN_MARGIN_SECONDS} less than leaseDurationSeconds ({lease_duration})"
            ))
        } else if renew_deadline > compute_max_outage_seconds(worker_timeout_seconds) {
            Err(format!("{setting} must be at most half of scheduling.workerTimeoutSeconds ({worker_timeout_seconds})"))
        } else {
            Ok(())
        }
    }

    pub(super) fn compute_timeouts(self, worker_timeout_seconds: u32) -> Timeouts {
        let resume_deadline = (self.renew_deadline_seconds + MAX_SUSPENSION_SECONDS)
            .min(compute_max_outage_seconds(worker_timeout_seconds));
        let [lease_duration, renew_deadline, resume_deadline] =
            [self.lease_duration_seconds, self.renew_deadline_seconds, resume_deadline]
                .map(|seconds| Duration::from_secs(seconds.into()));
        Timeouts { lease_duration, renew_deadline, resume_deadline }
    }
}

/// The longest API server outage that one epoch may span. The leader sees no node heartbeats during an outage, so
/// after a longer one it could declare healthy nodes lost. A new epoch restarts that timeout.
fn compute_max_outage_seconds(worker_timeout_seconds: u32) -> u32 {
    (worker_timeout_seconds / 2).max(DEFAULT_RENEW_DEADLINE_SECONDS)
}
