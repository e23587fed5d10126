//! Driver and executor pods, and the Secret entries that they start from. Pure functions of a [`Plan`](crate::Plan).
//!
//! A pod's spec holds only the bootstrap of its launcher, and a configuration that anyone may read. Arguments,
//! properties and environment variables reach the launcher from the job's Secret, and no shell evaluates them.
mod bootstrap;
mod context;
mod devices;
mod driver;
mod executor;
mod maps;
mod mesh;
mod node_selection;
mod secret;
mod template;
mod worker;

pub use spark_standalone_launch_protocol::MasterAddress;

pub use self::context::{LauncherSettings, PodContext};
pub use self::driver::build_driver_pod;
pub use self::executor::{Executor, build_executor_pod};
pub use self::secret::{build_driver_secret_data, build_executor_launch_spec, build_executor_secret_data};
pub use self::worker::{ArchiveBuild, WorkerServer, is_archive_digest, is_archive_directory};
