//! Bounds the bytes of all requests that have been received in part, or received and not yet handled.
//!
//! A request over a limit fails at once. Waiting for memory would let a slow sender delay other callers.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use spark_rpc::MemoryAccount;

/// Larger than a watchdog's request or a typical registration.
pub const SMALL_REQUEST_BYTES: usize = 16 << 10;
/// Twice the largest RPC frame. Small requests are exempt, since many callers can share one address.
pub const ADDRESS_LIMIT_BYTES: usize = 16 << 20;
const SHARED_LIMIT_BYTES: usize = 48 << 20;
/// The part above `SHARED_LIMIT_BYTES` is reserved for addresses that hold at most `SMALL_REQUEST_BYTES`.
const TOTAL_LIMIT_BYTES: usize = 64 << 20;

#[derive(Debug, Default)]
pub struct Budget(Mutex<Usage>);

#[derive(Debug, Default)]
struct Usage {
    bytes_by_address: HashMap<IpAddr, usize>,
    total_bytes: usize,
}

/// The bytes that one connection holds. Dropping it releases them.
#[derive(Debug)]
pub struct Account {
    budget: Arc<Budget>,
    address: IpAddr,
    byte_count: AtomicUsize,
}

/// An account in the budget that all of this process's connections share.
pub fn open_account(address: IpAddr) -> Arc<Account> {
    static BUDGET: LazyLock<Arc<Budget>> = LazyLock::new(Arc::default);
    BUDGET.open_account(address)
}

/// The settings of one RPC connection with the peer at `address`.
pub fn build_rpc_settings(base: &spark_rpc::Settings, address: IpAddr) -> spark_rpc::Settings {
    spark_rpc::Settings { memory_account: Some(open_account(address)), ..base.clone() }
}

impl Budget {
    pub fn open_account(self: &Arc<Self>, address: IpAddr) -> Arc<Account> {
        Arc::new(Account { budget: self.clone(), address, byte_count: AtomicUsize::new(0) })
    }
}

impl Account {
    pub fn get_byte_count(&self) -> usize {
        self.byte_count.load(Ordering::Relaxed)
    }

    pub fn release_all(&self) {
        self.try_resize(0).expect("shrinking exceeds no limit");
    }

    fn check_limits(&self, request_bytes: usize, address_bytes: usize, total_bytes: usize) -> Result<(), String> {
        let total_limit = if address_bytes > SMALL_REQUEST_BYTES { SHARED_LIMIT_BYTES } else { TOTAL_LIMIT_BYTES };
        if request_bytes > SMALL_REQUEST_BYTES && address_bytes > ADDRESS_LIMIT_BYTES {
            Err(format!("unfinished requests from {} exceed {} MiB", self.address, ADDRESS_LIMIT_BYTES >> 20))
        } else if total_bytes > total_limit {
            Err(format!("unfinished requests from all addresses exceed {} MiB", total_limit >> 20))
        } else {
            Ok(())
        }
    }
}

impl MemoryAccount for Account {
    fn try_resize(&self, byte_count: usize) -> Result<(), String> {
        let mut usage = self.budget.0.lock().unwrap_or_else(PoisonError::into_inner);
        let previous_count = self.get_byte_count();
        let address_bytes = usage.bytes_by_address.get(&self.address).unwrap_or(&0) + byte_count - previous_count;
        let total_bytes = usage.total_bytes + byte_count - previous_count;
        if byte_count > previous_count {
            self.check_limits(byte_count, address_bytes, total_bytes)?;
        }
        match address_bytes {
            0 => usage.bytes_by_address.remove(&self.address),
            _ => usage.bytes_by_address.insert(self.address, address_bytes),
        };
        usage.total_bytes = total_bytes;
        self.byte_count.store(byte_count, Ordering::Relaxed);
        Ok(())
    }
}

impl Drop for Account {
    fn drop(&mut self) {
        self.release_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn get_address(index: u32) -> IpAddr {
        IpAddr::from((0x0A00_0000 + index).to_be_bytes())
    }

    /// Holds up to 512 requests of `byte_count` from one address.
    fn fill_address(budget: &Arc<Budget>, index: u32, byte_count: usize) -> Vec<Arc<Account>> {
        let accounts = (0..512).map(|_| budget.open_account(get_address(index)));
        accounts.take_while(|account| account.try_resize(byte_count).is_ok()).collect()
    }

    #[test]
    fn one_address_leaves_capacity_for_large_requests_of_others_and_its_own_small_ones() {
        let budget = Arc::default();
        let large_requests = fill_address(&budget, 0, 1 << 20);
        assert_eq!(large_requests.len(), 16);
        let error = large_requests[0].try_resize(2 << 20).unwrap_err();
        assert_eq!(error, "unfinished requests from 10.0.0.0 exceed 16 MiB");

        let small_requests = fill_address(&budget, 0, SMALL_REQUEST_BYTES);
        assert_eq!(small_requests.len(), 512);
        assert_eq!(fill_address(&budget, 1, 8 << 20).len(), 2);
    }

    #[test]
    fn many_addresses_are_bounded_and_leave_capacity_for_small_requests() {
        for byte_count in [SMALL_REQUEST_BYTES, 1 << 20] {
            let budget = Arc::default();
            let accounts: Vec<_> = (0..32).flat_map(|index| fill_address(&budget, index, byte_count)).collect();
            let held_bytes = accounts.len() * byte_count;
            assert!((SHARED_LIMIT_BYTES..SHARED_LIMIT_BYTES + (1 << 20)).contains(&held_bytes), "{held_bytes}");

            let small_requests: Vec<_> = (100..2100).map(|index| budget.open_account(get_address(index))).collect();
            assert!(small_requests.iter().all(|account| account.try_resize(6000).is_ok()));
            let further: Vec<_> = (3000..5000).flat_map(|index| fill_address(&budget, index, 6000)).collect();
            assert!(budget.0.lock().unwrap().total_bytes <= TOTAL_LIMIT_BYTES);

            drop((accounts, small_requests, further));
            let usage = budget.0.lock().unwrap();
            assert_eq!((usage.total_bytes, usage.bytes_by_address.len()), (0, 0));
        }
    }
}
