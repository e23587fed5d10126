//! The address of an RPC endpoint.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Malformed;

const MAX_HOST_NAME_BYTES: usize = 255;

/// An IPv6 `host` from Spark is in brackets.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Address {
    pub host: String,
    pub port: u16,
}

impl Address {
    pub(crate) fn checked(host: String, port: i32) -> Result<Self, Malformed> {
        if host.len() > MAX_HOST_NAME_BYTES {
            return Err(Malformed(format!("a host name is over the limit of {MAX_HOST_NAME_BYTES} bytes")));
        }
        Ok(Self { host, port: port.try_into().map_err(|_| Malformed(format!("{port} is not a port")))? })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') && !host.starts_with('[') {
            write!(f, "[{host}]:{port}")
        } else {
            write!(f, "{host}:{port}")
        }
    }
}
