//! A client with several Master addresses sends its request to all of them concurrently. The duplicates share one
//! result, so that one cannot roll back a job that another has acknowledged.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::sync::OnceCell;
use tokio::time::Instant;

use crate::error::RequestError;

pub(super) const DEDUPLICATION_WINDOW: Duration = Duration::from_secs(60);

/// The driver ID, or the error.
type SharedResult = Arc<OnceCell<Result<String, RequestError>>>;

#[derive(Default)]
pub struct Deduplicator(Mutex<HashMap<String, (Instant, SharedResult)>>);

impl Deduplicator {
    pub fn get_shared_result(&self, idempotency_key: &str) -> SharedResult {
        let mut results = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        results.retain(|_, (received_at, _)| received_at.elapsed() < DEDUPLICATION_WINDOW);
        results.entry(idempotency_key.to_owned()).or_insert_with(|| (Instant::now(), Arc::default())).1.clone()
    }
}
