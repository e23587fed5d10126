//! The election's state, as the rest of the replica reads it.

use std::net::IpAddr;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

/// The API server counts as unreachable after this long without a response. Independent of the Lease's settings,
/// because replicas must confirm an outage well within the watchdog's timeout.
const API_CONTACT_TIMEOUT: Duration = Duration::from_secs(6);

/// This replica's view of the Lease.
#[derive(Clone, Debug, Default)]
pub(super) struct LeaseState {
    /// Incremented each time that this replica acquires the Lease other than by a timely renewal.
    pub epoch: u64,
    pub valid_until: Option<Instant>,
    /// A renewal before this time continues the epoch. Cleared when the Lease no longer names this replica.
    pub resumable_until: Option<Instant>,
    pub other_holder_ip: Option<IpAddr>,
    pub last_contact: Option<Instant>,
}

impl LeaseState {
    pub fn is_held(&self) -> bool {
        self.valid_until.is_some_and(|deadline| Instant::now() < deadline)
    }

    /// Whether the renew deadline has passed, and a renewal can still prove that no other replica took over.
    pub fn is_suspended(&self) -> bool {
        !self.is_held() && self.resumable_until.is_some_and(|deadline| Instant::now() < deadline)
    }
}

#[derive(Clone, Debug)]
pub struct Leadership(pub(super) watch::Receiver<LeaseState>);

impl Leadership {
    /// Waits for a future renewal, so that a replica whose clock was paused cannot start an epoch on a stale one.
    pub async fn wait_for_renewal(&mut self) -> LeaseGuard {
        let previous_deadline = self.0.borrow().valid_until;
        let renewed = self.0.wait_for(|state| state.is_held() && state.valid_until != previous_deadline).await;
        match renewed.map(|state| state.epoch).ok() {
            Some(epoch) => LeaseGuard { epoch, state: self.0.clone() },
            None => std::future::pending().await,
        }
    }

    /// The address of the holder, if that is another replica.
    pub fn get_leader_ip(&self) -> Option<IpAddr> {
        self.0.borrow().other_holder_ip
    }

    pub async fn wait_for_leader_change(&mut self, leader: Option<IpAddr>) {
        let _ = self.0.wait_for(|state| state.other_holder_ip != leader).await;
    }

    pub fn has_ever_reached_api(&self) -> bool {
        self.0.borrow().last_contact.is_some()
    }

    pub fn is_api_reachable(&self) -> bool {
        self.0.borrow().last_contact.is_some_and(|contact| contact.elapsed() < API_CONTACT_TIMEOUT)
    }

    /// False while an epoch is suspended. The leader receives no watchdog requests then, and counts that time towards
    /// the fencing timeout when it resumes, so no replica may reset a watchdog's timeout meanwhile.
    pub fn confirms_api_outage(&self) -> bool {
        !self.is_api_reachable() && !self.0.borrow().is_suspended()
    }
}

/// Tests whether this replica still holds the Lease in one epoch: a period in which no other replica has held it.
#[derive(Clone, Debug)]
pub struct LeaseGuard {
    epoch: u64,
    state: watch::Receiver<LeaseState>,
}

impl LeaseGuard {
    #[cfg(test)]
    pub(crate) fn create_valid_for(duration: Duration) -> Self {
        let state = LeaseState { valid_until: Some(Instant::now() + duration), ..LeaseState::default() };
        Self { epoch: state.epoch, state: watch::channel(state).1 }
    }

    /// Reads the clock, so it is correct even immediately after the process was paused.
    fn is_valid(&self) -> bool {
        let state = self.state.borrow();
        state.epoch == self.epoch && state.is_held()
    }

    /// Returns true while the Lease is valid, waits while the epoch is suspended, and returns false once it has ended.
    pub async fn wait_until_valid(&self) -> bool {
        let mut receiver = self.state.clone();
        loop {
            let state = receiver.borrow_and_update().clone();
            if state.epoch != self.epoch {
                return false;
            }
            if state.is_held() {
                return true;
            }
            let Some(deadline) = state.resumable_until.filter(|_| state.is_suspended()) else { return false };
            tokio::select! {
                () = sleep_until(deadline) => {}
                Ok(()) = receiver.changed() => {}
            }
        }
    }

    pub async fn wait_until_invalid(&self) {
        let mut state = self.state.clone();
        loop {
            let deadline = state.borrow_and_update().valid_until;
            let Some(deadline) = deadline.filter(|_| self.is_valid()) else { return };
            tokio::select! {
                () = sleep_until(deadline) => {}
                Ok(()) = state.changed() => {}
            }
        }
    }
}
