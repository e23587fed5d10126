//! Leader election on a Lease. Every update is conditional, and all time is measured on this process's own clock.

mod leadership;
mod settings;
#[cfg(test)]
mod tests;

use std::net::IpAddr;
use std::time::Duration;

use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{MicroTime, ObjectMeta};
use k8s_openapi::jiff::Timestamp;
use kube::Api;
use leadership::LeaseState;
pub use leadership::{Leadership, LeaseGuard};
pub use settings::ElectionSettings;
use settings::Timeouts;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};
use tracing::warn;

const RENEW_INTERVAL: Duration = Duration::from_secs(1);
/// Bounds the time of a planned handover.
const POLL_INTERVAL: Duration = Duration::from_millis(400);
/// For the requests of a replica that is shutting down.
const SHUTDOWN_REQUEST_TIMEOUT: Duration = Duration::from_secs(3);

pub struct ElectionOptions<'a> {
    pub namespace: &'a str,
    pub lease_name: &'static str,
    pub pod_name: &'a str,
    /// Published in the Lease, so that standby replicas can relay connections to the leader.
    pub pod_ip: IpAddr,
    pub settings: ElectionSettings,
    /// `scheduling.workerTimeoutSeconds`, which bounds the suspension of an epoch.
    pub worker_timeout_seconds: u32,
}

pub struct LeaderElector {
    leases: Api<Lease>,
    lease_name: &'static str,
    identity: String,
    timeouts: Timeouts,
    state: watch::Sender<LeaseState>,
    /// The Lease as last read, and the time at which its last change was observed.
    observed: Option<(Lease, Instant)>,
}

impl LeaderElector {
    pub fn new(client: kube::Client, options: &ElectionOptions) -> Self {
        Self {
            leases: Api::namespaced(client, options.namespace),
            lease_name: options.lease_name,
            identity: format!("{}_{}", options.pod_name, options.pod_ip),
            timeouts: options.settings.compute_timeouts(options.worker_timeout_seconds),
            state: watch::Sender::default(),
            observed: None,
        }
    }

    pub fn subscribe(&self) -> Leadership {
        Leadership(self.state.subscribe())
    }

    /// Acquires the Lease when it is available, and renews it. Never returns.
    pub async fn run(&mut self) {
        let mut was_failing = false;
        loop {
            let error = match timeout(self.timeouts.renew_deadline / 2, self.try_acquire_or_renew()).await {
                Ok(result) => result.err().map(|error| error.to_string()),
                Err(elapsed) => Some(elapsed.to_string()),
            };
            if let (Some(error), false) = (&error, was_failing) {
                warn!(error, "failed to read or renew the Lease");
            }
            was_failing = error.is_some();
            sleep(if self.state.borrow().is_held() && !was_failing { RENEW_INTERVAL } else { POLL_INTERVAL }).await;
        }
    }

    /// Tracks the holder without trying to acquire the Lease. Never returns.
    pub async fn track_holder(&mut self) {
        loop {
            let _ = timeout(SHUTDOWN_REQUEST_TIMEOUT, self.read_lease()).await;
            sleep(POLL_INTERVAL).await;
        }
    }

    /// Lets a standby take over without waiting for the Lease to expire. Errors are ignored, since it then expires.
    pub async fn release_lease(&mut self) {
        self.state.send_modify(|state| (state.valid_until, state.resumable_until) = (None, None));
        let release = async {
            let mut lease = self.read_lease().await.ok()?.filter(|lease| get_holder(lease) == Some(&self.identity))?;
            lease.spec.get_or_insert_default().holder_identity = None;
            self.leases.replace(self.lease_name, &Default::default(), &lease).await.ok()
        };
        let _ = timeout(SHUTDOWN_REQUEST_TIMEOUT, release).await;
    }

    async fn read_lease(&mut self) -> kube::Result<Option<Lease>> {
        let lease = self.leases.get_opt(self.lease_name).await?;
        // A deleted Lease is a change too: its holder keeps leading until its renew deadline.
        let current = lease.clone().unwrap_or_default();
        let is_first_and_absent = self.observed.is_none() && lease.is_none();
        if !is_first_and_absent && self.observed.as_ref().is_none_or(|(observed, _)| observed.spec != current.spec) {
            self.observed = Some((current, Instant::now()));
        }
        let other = lease.as_ref().and_then(get_holder).filter(|holder| **holder != self.identity);
        let is_own_lease = lease.as_ref().and_then(get_holder) == Some(&self.identity);
        self.state.send_modify(|state| {
            state.last_contact = Some(Instant::now());
            state.other_holder_ip = other.and_then(|holder| holder.rsplit_once('_')?.1.parse().ok());
            state.valid_until.take_if(|_| other.is_some());
            state.resumable_until.take_if(|_| !is_own_lease);
        });
        Ok(lease)
    }

    async fn try_acquire_or_renew(&mut self) -> kube::Result<()> {
        let lease = self.read_lease().await?;
        let is_expired = self
            .observed
            .as_ref()
            .is_none_or(|(observed, changed_at)| changed_at.elapsed() >= self.get_lease_duration(observed));
        let is_available = match &lease {
            Some(lease) => get_holder(lease).is_none_or(|holder| *holder == self.identity),
            None => self.state.borrow().is_held(),
        };
        if !(is_available || is_expired) {
            return Ok(());
        }
        let sent_at = Instant::now();
        let written = match lease {
            Some(lease) => {
                self.leases.replace(self.lease_name, &Default::default(), &self.build_held_lease(lease)).await
            }
            None => {
                let metadata = ObjectMeta { name: Some(self.lease_name.to_owned()), ..ObjectMeta::default() };
                self.leases.create(&Default::default(), &self.build_held_lease(Lease { metadata, spec: None })).await
            }
        };
        match written {
            Err(kube::Error::Api(status)) if status.code == 409 => return Ok(()),
            written => drop(written?),
        }
        self.state.send_modify(|state| {
            state.epoch += u64::from(!state.is_held() && !state.is_suspended());
            state.valid_until = Some(sent_at + self.timeouts.renew_deadline);
            state.resumable_until = Some(sent_at + self.timeouts.resume_deadline);
            state.other_holder_ip = None;
        });
        Ok(())
    }

    /// During a rollout the holder may have a longer duration than this replica, and a renew deadline to match.
    fn get_lease_duration(&self, lease: &Lease) -> Duration {
        let holder_seconds = lease.spec.as_ref().and_then(|spec| spec.lease_duration_seconds?.try_into().ok());
        self.timeouts.lease_duration.max(Duration::from_secs(holder_seconds.unwrap_or(0)))
    }

    fn build_held_lease(&self, lease: Lease) -> Lease {
        let is_own_lease = get_holder(&lease) == Some(&self.identity);
        let (old, now) = (lease.spec.unwrap_or_default(), Some(MicroTime(Timestamp::now())));
        let spec = LeaseSpec {
            holder_identity: Some(self.identity.clone()),
            lease_duration_seconds: self.timeouts.lease_duration.as_secs().try_into().ok(),
            acquire_time: if is_own_lease { old.acquire_time } else { now.clone() },
            renew_time: now,
            lease_transitions: Some(old.lease_transitions.unwrap_or(0).saturating_add((!is_own_lease).into())),
            ..LeaseSpec::default()
        };
        Lease { metadata: lease.metadata, spec: Some(spec) }
    }
}

fn get_holder(lease: &Lease) -> Option<&String> {
    lease.spec.as_ref()?.holder_identity.as_ref().filter(|holder| !holder.is_empty())
}
