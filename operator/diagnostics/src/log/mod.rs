//! Finds the cause of a failure in the end of a container's log.
//!
//! Every quotation is redacted, because more users can read a job's status than its log. It is redacted before it is
//! truncated, because truncation can remove the text that identifies a credential.

mod error;
mod misconfiguration;

pub use error::LoggedError;
pub use misconfiguration::Misconfiguration;
