//! Spark's RPC protocol, from the side of a standalone Master that has no JVM.
//!
//! [`accept`] and [`dial`] turn a byte stream into a [`Connection`], which reads [`ToMaster`] messages and writes
//! [`ToDriver`] messages and [`Reply`]s. The layers below it are public for tests and fuzzers: [`frame`] splits the
//! stream, [`java`] reads and writes object streams, and [`messages`] gives them types.

mod address;
mod auth;
mod connection;
mod error;
pub mod frame;
mod jars;
pub mod java;
mod limits;
pub mod messages;
mod scala;
mod settings;
mod versions;
mod wire;

pub use address::Address;
pub use auth::{Encryption, Secret};
pub use connection::{Connection, Incoming, Outgoing, Received, ReplyTo, accept, accept_or_anonymous, dial};
pub use error::{Error, Malformed};
pub use jars::{BadJars, version_entry};
pub use limits::Limits;
pub use messages::{
    ApplicationDescription, Command, CustomResource, DriverDescription, DriverState, ExecutorState, Reply,
    ResourceProfile, ToDriver, ToMaster,
};
pub use settings::{MemoryAccount, Settings};
pub use versions::{Dialect, Versions};
