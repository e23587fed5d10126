//! What can go wrong on a connection.

use std::time::Duration;

/// Bytes that break the protocol or a limit. The text never quotes a value that the peer sent, which may be secret.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Malformed(pub(crate) String);

impl Malformed {
    pub(crate) fn new(cause: impl Into<String>) -> Self {
        Self(cause.into())
    }
}

/// Every error but [`Error::BadMessage`] ends the connection.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("connection failed: {0}")]
    Io(#[from] std::io::Error),
    #[error("protocol violation: {0}")]
    Protocol(#[from] Malformed),
    #[error("the peer closed the connection before it had authenticated")]
    ClosedInHandshake,
    #[error("authentication took more than {0:?}")]
    HandshakeTimeout(Duration),
    #[error("the peer did not authenticate")]
    NotAuthenticated,
    #[error("the peer's secret does not match")]
    WrongSecret,
    #[error("the peer refused the connection: {0}")]
    Refused(String),
    #[error("unsupported Spark version: class {class} has the unknown serialVersionUID {suid}")]
    UnknownVersion { class: String, suid: i64 },
    #[error("the peer stopped reading")]
    Stalled,
    #[error("the peer did not finish sending a frame within {0:?}")]
    FrameTimeout(Duration),
    #[error("{0}")]
    MemoryLimit(String),
    /// One message could not be understood. If it was an ask, the peer has been told.
    #[error("cannot understand a message: {0}")]
    BadMessage(Malformed),
}

impl Error {
    /// Whether the connection is over. If not, keep reading.
    pub fn is_fatal(&self) -> bool {
        !matches!(self, Self::BadMessage(_))
    }
}
