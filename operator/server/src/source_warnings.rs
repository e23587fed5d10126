//! Warnings about source addresses that indicate a proxy in front of this replica.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use tracing::warn;

/// The addresses from which Istio's sidecar connects to the application.
const SIDECAR_ADDRESSES: [IpAddr; 2] = [IpAddr::V4(Ipv4Addr::new(127, 0, 0, 6)), IpAddr::V6(Ipv6Addr::from_bits(6))];
const WARNING_INTERVAL: Duration = Duration::from_secs(60);

/// When a warning was last logged.
struct RateLimiter(Mutex<Option<Instant>>);

impl RateLimiter {
    fn try_acquire(&self) -> bool {
        let mut last_time = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let is_due = last_time.is_none_or(|time| time.elapsed() >= WARNING_INTERVAL);
        if is_due {
            *last_time = Some(Instant::now());
        }
        is_due
    }
}

pub fn warn_if_sidecar(source: IpAddr) {
    static LIMITER: RateLimiter = RateLimiter(Mutex::new(None));
    if SIDECAR_ADDRESSES.contains(&source) && LIMITER.try_acquire() {
        warn!(
            %source,
            "a service mesh sidecar hides the source addresses of connections: client pods cannot be identified, the \
             standby's relayed connections are rejected, and all callers share one address's limits. Disable sidecar \
             injection for the operator's pods"
        );
    }
}

pub fn warn_of_rejected_relay(source: IpAddr) {
    static LIMITER: RateLimiter = RateLimiter(Mutex::new(None));
    if LIMITER.try_acquire() {
        warn!(
            %source,
            "rejected a connection to the relay port: its source is not the pod IP of a running replica. Check for a \
             sidecar proxy or source NAT between the replicas"
        );
    }
}

#[test]
fn a_sidecar_and_a_rejected_relay_are_each_logged_once() {
    let log_file = tempfile::NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt().json().with_writer(log_file.reopen().unwrap()).finish();
    tracing::subscriber::with_default(subscriber, || {
        for source in ["127.0.0.1", "127.0.0.6", "127.0.0.6"] {
            warn_if_sidecar(source.parse().unwrap());
        }
        (0..2).for_each(|_| warn_of_rejected_relay("10.0.0.9".parse().unwrap()));
    });
    let log = std::fs::read_to_string(log_file.path()).unwrap();
    let [sidecar, relay] = log.lines().collect::<Vec<_>>()[..] else { panic!("expected two lines:\n{log}") };
    assert!(sidecar.contains("127.0.0.6") && sidecar.contains("Disable sidecar injection"), "{sidecar}");
    assert!(relay.contains("10.0.0.9") && relay.contains("relay port"), "{relay}");
}
