//! Limits concurrent authentications per source address, so that one unauthenticated caller cannot use all of the
//! server's concurrent API requests.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

const PERMITS_PER_ADDRESS: usize = 4;

#[derive(Default)]
pub struct PerAddressLimiter(Mutex<HashMap<IpAddr, Weak<Semaphore>>>);

impl PerAddressLimiter {
    pub async fn acquire(&self, source: IpAddr) -> Option<OwnedSemaphorePermit> {
        self.get_semaphore(source).acquire_owned().await.ok()
    }

    fn get_semaphore(&self, source: IpAddr) -> Arc<Semaphore> {
        let mut semaphores = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        semaphores.get(&source).and_then(Weak::upgrade).unwrap_or_else(|| {
            let semaphore = Arc::new(Semaphore::new(PERMITS_PER_ADDRESS));
            semaphores.retain(|_, semaphore| semaphore.strong_count() > 0);
            semaphores.insert(source, Arc::downgrade(&semaphore));
            semaphore
        })
    }
}

#[test]
fn an_address_at_its_limit_does_not_block_others_and_is_evicted_when_idle() {
    use futures::FutureExt;
    let limiter = PerAddressLimiter::default();
    let [busy, other, later] = [1, 2, 3].map(|last_octet| IpAddr::from([127, 0, 0, last_octet]));
    let permits: Vec<_> = std::iter::from_fn(|| limiter.acquire(busy).now_or_never()).collect();
    assert_eq!(permits.len(), PERMITS_PER_ADDRESS);
    assert!(limiter.acquire(other).now_or_never().is_some());
    drop(permits);
    assert!(limiter.acquire(later).now_or_never().is_some());
    assert_eq!(limiter.0.lock().unwrap().len(), 1);
}
