//! Fencing: the proof that a terminated attempt's JVM has stopped, which the next attempt waits for.
//!
//! A driver pod asks for permission before it starts its JVM, and repeats the request while the JVM runs. The first
//! matching row gives the reply. "Saved" refers to the durable checkpoint, and "current" to the decided one.
//!
//! | Condition | Reply |
//! |---|---|
//! | The job was deleted | `Terminating` if the pod is managed by a kubelet, else `Stop` |
//! | The pod's attempt is not saved yet | None yet |
//! | The saved attempt is another one, or there is none | `Stop` |
//! | Another leader wrote the saved checkpoint, or it permits no pod yet | None yet |
//! | The saved attempt permits another pod | `Stop` |
//! | The current attempt is not terminated | `Run` |
//! | The current attempt is terminated, and the pod is managed by a kubelet | `Terminating` |
//! | The saved attempt is terminated | `Stop` |
//! | Otherwise | None yet |
//!
//! A pod is managed by a kubelet if it exists and its node is not lost. That kubelet will stop it and report the exit.
//!
//! The first matching row tells when a terminated attempt that was permitted to start is fenced:
//!
//! | Condition | Fenced |
//! |---|---|
//! | The kubelet reported an exit code, the pod reported that its JVM exited, or the node is out of service | At once |
//! | Supervised, and the pod is gone | `RELAUNCH_TIMEOUT` after its last request |
//! | Supervised, the node is lost, and `strictFencing` is off | `RELAUNCH_TIMEOUT` after its last request |
//! | Not supervised, and the pod is gone | At once |
//! | Otherwise | Not yet |
//!
//! The watchdog of a supervised driver kills its JVM after `WATCHDOG_TIMEOUT` without a reply, which is shorter.

use spark_standalone_api::Millis;
use spark_standalone_api::stored::Attempt;
use spark_standalone_launch_protocol::fencing::RELAUNCH_TIMEOUT;
use spark_standalone_scheduler::NodeLoss;

use super::checkpoint::CheckpointStore;
use crate::action::FencingDecision;

#[derive(Debug)]
pub(crate) struct Fencing {
    /// When the permitted pod last asked, or else when this leader first saw the job.
    last_request_time: Millis,
    /// Whether the permitted pod has reported that its JVM exited.
    is_exit_reported: bool,
}

/// What Kubernetes reports about the driver pod of the current attempt.
#[derive(Clone, Copy)]
pub(crate) struct DriverPodStatus {
    pub has_exit_code: bool,
    /// Whether the pod does not exist, and no create request is in flight.
    pub is_gone: bool,
    pub node_loss: Option<NodeLoss>,
}

impl Fencing {
    pub fn new(now: Millis) -> Self {
        Self { last_request_time: now, is_exit_reported: false }
    }

    pub fn is_exit_reported(&self) -> bool {
        self.is_exit_reported
    }

    /// Restarts the timeout whatever the reply is: the reply may be lost, and a watchdog that reaches the leader may
    /// also reach the API server.
    pub fn restart_timeout(&mut self, now: Millis) {
        self.last_request_time = now;
    }

    pub fn set_exit_reported(&mut self, is_exit_reported: bool) {
        self.is_exit_reported = is_exit_reported;
    }

    /// Returns the reply to the pod `pod_uid` of attempt `sequence`, or `None` until the reply is durable.
    pub fn decide(
        checkpoint: &CheckpointStore,
        leader_epoch: i64,
        sequence: u32,
        pod_uid: &str,
        is_managed_by_kubelet: bool,
    ) -> Option<FencingDecision> {
        let current = checkpoint.attempt.as_ref().filter(|_| checkpoint.driver_pod_sequence == sequence);
        let saved = checkpoint.saved().filter(|saved| saved.driver_pod_sequence >= sequence)?;
        match saved.attempt.as_ref().filter(|_| saved.driver_pod_sequence == sequence) {
            None => Some(FencingDecision::Stop),
            Some(_) if saved.leader_epoch != leader_epoch => None,
            Some(Attempt { pod_uid: None, .. }) => None,
            Some(Attempt { pod_uid: Some(permitted), .. }) if permitted != pod_uid => Some(FencingDecision::Stop),
            Some(_) if current.is_some_and(|attempt| attempt.termination.is_none()) => Some(FencingDecision::Run),
            Some(_) if current.is_some() && is_managed_by_kubelet => Some(FencingDecision::Terminating),
            Some(Attempt { termination: Some(_), .. }) => Some(FencingDecision::Stop),
            Some(_) => None,
        }
    }

    /// Returns the time from which the JVM of `attempt` is certainly stopped, if the evidence so far gives one.
    pub fn get_fenced_time(&self, attempt: &Attempt, pod: DriverPodStatus, is_strict: bool) -> Option<Millis> {
        if pod.has_exit_code || self.is_exit_reported || pod.node_loss == Some(NodeLoss::OutOfService) {
            Some(Millis::MIN)
        } else if attempt.watchdog_enabled {
            let accepts_timeout = pod.is_gone || (pod.node_loss.is_some() && !is_strict);
            accepts_timeout.then(|| self.last_request_time + RELAUNCH_TIMEOUT.as_millis() as Millis)
        } else {
            pod.is_gone.then_some(Millis::MIN)
        }
    }
}
