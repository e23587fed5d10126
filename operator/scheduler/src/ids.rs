//! The identifiers of jobs and nodes.

use sha2::{Digest, Sha256};

/// Identifies one SparkApplication object. A job that is deleted and applied again gets a new ID.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct JobId(pub u128);

impl JobId {
    /// Includes `namespace`, so that a pod's labels cannot make it part of a job in another namespace.
    pub fn new(namespace: &str, uid: &str) -> Self {
        let hash = Sha256::new().chain_update(namespace).chain_update("/").chain_update(uid).finalize();
        Self(hash.iter().take(16).fold(0, |id, byte| id << 8 | u128::from(*byte)))
    }
}

/// A node's name, which is also its Worker's ID.
pub type NodeName = std::sync::Arc<str>;
