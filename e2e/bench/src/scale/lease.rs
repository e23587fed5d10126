//! Whether the leader keeps its Lease under load.

use std::sync::{Arc, Mutex};

use jiff::Timestamp;

use super::api::{Api, LEASES};

pub const LONGEST_GAP: &str = "Longest gap between renewals of the Lease, s";

/// When the Lease was acquired and renewed, as of each renewal.
pub struct Renewals(Arc<Mutex<Vec<(String, Timestamp)>>>);

impl Renewals {
    pub async fn watch(api: &Api) -> Self {
        let renewals = Arc::<Mutex<Vec<_>>>::default();
        let seen = renewals.clone();
        api.watch(LEASES, move |change, _| {
            let lease = change.object.spec;
            seen.lock().expect("no panic").push((lease.acquire_time, lease.renew_time.parse().expect("a time")));
        })
        .await;
        Self(renewals)
    }

    /// In seconds. Fails if the Lease has changed hands.
    pub fn longest_gap(&self) -> f64 {
        let renewals = self.0.lock().expect("no panic").clone();
        assert!(renewals.iter().all(|(acquired, _)| *acquired == renewals[0].0), "the Lease changed hands");
        let times: Vec<_> = renewals.into_iter().map(|(_, renewed)| renewed).chain([Timestamp::now()]).collect();
        times.array_windows().map(|[last, next]| next.duration_since(*last).as_secs_f64()).fold(0.0, f64::max)
    }
}
