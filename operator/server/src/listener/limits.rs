//! Limits on open connections.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, PoisonError};

use tokio::task::AbortHandle;

pub const MAX_CONNECTIONS_PER_ADDRESS: usize = 512;
pub const MAX_CONNECTIONS: usize = 16_384;
/// Per port: the connections over a limit that stay open to receive the error.
const MAX_CONCURRENT_REJECTIONS: usize = 256;

#[derive(Clone, Default)]
pub struct ConnectionLimiter(Arc<Mutex<ConnectionCounts>>);

#[derive(Default)]
struct ConnectionCounts {
    by_address: HashMap<IpAddr, usize>,
    total: usize,
}

/// Counts one connection until it is dropped.
pub struct ConnectionPermit {
    limiter: ConnectionLimiter,
    address: IpAddr,
}

impl ConnectionLimiter {
    pub fn try_acquire(&self, address: IpAddr, address_limit: usize) -> Option<ConnectionPermit> {
        let mut counts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let is_address_full = counts.by_address.get(&address).is_some_and(|count| *count >= address_limit);
        if counts.total >= MAX_CONNECTIONS || is_address_full {
            return None;
        }
        counts.total += 1;
        *counts.by_address.entry(address).or_default() += 1;
        Some(ConnectionPermit { limiter: self.clone(), address })
    }
}

impl Drop for ConnectionPermit {
    fn drop(&mut self) {
        let mut counts = self.limiter.0.lock().unwrap_or_else(PoisonError::into_inner);
        counts.total -= 1;
        if let Some(count @ 2..) = counts.by_address.remove(&self.address) {
            counts.by_address.insert(self.address, count - 1);
        }
    }
}

/// The tasks that send the error to connections over a limit. The oldest is aborted first, so that idle connections
/// cannot prevent a new one from receiving it.
#[derive(Default)]
pub struct RejectionTasks(VecDeque<AbortHandle>);

impl RejectionTasks {
    pub fn spawn_task(&mut self, rejection: impl Future<Output = io::Result<()>> + Send + 'static) {
        self.0.retain(|task| !task.is_finished());
        if self.0.len() == MAX_CONCURRENT_REJECTIONS
            && let Some(oldest) = self.0.pop_front()
        {
            oldest.abort();
        }
        self.0.push_back(tokio::spawn(rejection).abort_handle());
    }
}

#[test]
fn one_address_cannot_take_every_permit_and_none_is_leaked() {
    let limiter = ConnectionLimiter::default();
    let [busy, other] = [1, 2].map(|last_octet| IpAddr::from([127, 0, 0, last_octet]));
    let permits: Vec<_> = std::iter::from_fn(|| limiter.try_acquire(busy, MAX_CONNECTIONS_PER_ADDRESS)).collect();
    assert_eq!(permits.len(), MAX_CONNECTIONS_PER_ADDRESS);
    assert!(limiter.try_acquire(other, MAX_CONNECTIONS_PER_ADDRESS).is_some());
    drop(permits);
    let counts = limiter.0.lock().unwrap();
    assert_eq!((counts.total, counts.by_address.len()), (0, 0));
}

#[tokio::test]
async fn idle_rejections_do_not_block_a_new_rejection() {
    let mut tasks = RejectionTasks::default();
    let (oldest_guard, oldest_dropped) = tokio::sync::oneshot::channel::<()>();
    tasks.spawn_task(async move {
        let _guard = oldest_guard;
        std::future::pending().await
    });
    (1..MAX_CONCURRENT_REJECTIONS).for_each(|_| tasks.spawn_task(std::future::pending()));

    let (sender, completed) = tokio::sync::oneshot::channel();
    tasks.spawn_task(async move { sender.send(()).map_err(|()| io::Error::other("the receiver was dropped")) });
    assert_eq!(completed.await, Ok(()));
    assert!(oldest_dropped.await.is_err());
    assert_eq!(tasks.0.len(), MAX_CONCURRENT_REJECTIONS);
}
