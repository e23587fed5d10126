//! The types and constants that the operator shares with the launcher in its pods.
//!
//! A pod always runs the launcher of the replica that created it, so [`PodConfig`] needs no version. It can outlive
//! that replica, so the HTTP requests in [`fencing`] are stable, and a [`LaunchSpec`] has a version.
mod archives;
mod config;
pub mod fencing;
mod keys;
pub mod spec;

pub use self::archives::{ArchiveIndex, ArchiveLocation, ArchiveMiss};
pub use self::config::{AttemptId, DriverConfig, ExecutorConfig, MasterAddress, PodConfig, RoleConfig, variables};
pub use self::fencing::FencingResponse;
pub use self::keys::{DecryptError, LaunchKey, StopToken};
pub use self::spec::{DriverSpec, ExecutorSpec, LAUNCH_POLL_TIMEOUT, LaunchSpec, MAX_LAUNCH_SPEC_BYTES};

/// The Master's port for Spark's RPC.
pub const RPC_PORT: u16 = 7077;
/// The Master's port for HTTP.
pub const HTTP_PORT: u16 = 6066;
/// The port on which a Worker serves the launcher and the CDS archives.
pub const WORKER_PORT: u16 = 7080;

/// Follows the path in the error that a driver prints for a local file that does not exist.
pub const MISSING_FILE_MESSAGE: &str = "is not in the driver's image";
