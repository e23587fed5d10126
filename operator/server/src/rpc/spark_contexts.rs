//! Identifies client-mode SparkContexts, and allows one connection for each.

use std::collections::HashSet;
use std::net::IpAddr;
use std::sync::{Mutex, PoisonError};

use serde_json::json;
use sha2::{Digest, Sha256};
use spark_rpc::{Address, ApplicationDescription};

/// Selects the executors' image. Few of a driver's properties reach its Master, but `spark.executorEnv.*` does.
pub const IMAGE_VARIABLE: &str = "SPARK_EXECUTOR_IMAGE";

/// The labels of the SparkContexts that are connected to this replica.
#[derive(Default)]
pub struct SparkContextRegistry(Mutex<HashSet<String>>);

/// Excludes other connections of the same SparkContext until it is dropped.
pub struct SparkContextGuard<'a> {
    registry: &'a SparkContextRegistry,
    /// The value of the job's context label: a hash of the driver's address, a dot, and a hash of its request.
    pub label: String,
}

impl SparkContextRegistry {
    pub fn try_acquire(
        &self,
        source: IpAddr,
        driver: &Address,
        description: &ApplicationDescription,
    ) -> Option<SparkContextGuard<'_>> {
        let hash = |text: String| hex::encode(&Sha256::digest(text)[..12]);
        let request = json!([
            description.name,
            description.max_cores,
            description.initial_executor_limit,
            description.default_profile,
            description.command.environment.get(IMAGE_VARIABLE)
        ]);
        let label = format!("{}.{}", hash(format!("{source} {driver}")), hash(request.to_string()));
        let is_new = self.0.lock().unwrap_or_else(PoisonError::into_inner).insert(label.clone());
        is_new.then(|| SparkContextGuard { registry: self, label })
    }
}

impl Drop for SparkContextGuard<'_> {
    fn drop(&mut self) {
        self.registry.0.lock().unwrap_or_else(PoisonError::into_inner).remove(&self.label);
    }
}
