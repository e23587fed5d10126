//! What the Master's side of a connection is configured with.

use std::fmt;
use std::sync::Arc;

use crate::{Address, Encryption, Limits, Versions};

#[derive(Debug, Clone)]
pub struct Settings {
    /// Where clients reach the Master. Drivers recognise their Master by it.
    pub address: Address,
    pub versions: Versions,
    pub limits: Limits,
    /// What a peer that starts the AES handshake is taken to use: Spark does not negotiate it.
    pub encryption: Encryption,
    /// Limits the received bytes of one connection together with those of others.
    pub memory_account: Option<Arc<dyn MemoryAccount>>,
}

/// One connection's share of a memory budget. A frame counts from its first byte until the next frame is requested.
pub trait MemoryAccount: fmt::Debug + Send + Sync {
    /// Sets the number of bytes that the connection holds. An error names the exceeded limit, and ends the connection.
    fn try_resize(&self, byte_count: usize) -> Result<(), String>;
}

impl Settings {
    /// The built-in versions and the default limits.
    pub fn new(address: Address) -> Self {
        Self {
            address,
            versions: Versions::default(),
            limits: Limits::default(),
            encryption: Encryption::default(),
            memory_account: None,
        }
    }
}
