//! The first process of driver and executor pods. It sets up what an image's entry point and a Spark Worker would,
//! builds the JVM's command, and supervises the JVM. In a Worker's init containers it builds the CDS archives.
//!
//! A pod downloads it when it starts, into any image, so it is small and statically linked.
mod archives;
mod dns;
mod driver;
mod environment;
mod executor;
mod http;
mod master;
mod pod;
mod setup;
mod supervisor;
mod tuning;

use spark_standalone_launch_protocol::RoleConfig;

pub use self::archives::{build_archives, compute_fingerprint};
use self::pod::Pod;
use self::supervisor::Supervisor;
pub use self::tuning::select_tuning_options;

/// Runs the JVM that the container's environment describes, and returns the container's exit code.
pub fn run_pod() -> anyhow::Result<i32> {
    let supervisor = Supervisor::start()?;
    http::restrict_name_services();
    let mut pod = Pod::from_process_environment()?;
    setup::prepare_container(&mut pod)?;
    match pod.config.role.clone() {
        RoleConfig::Driver(config) => driver::run_driver(pod, &config, &supervisor),
        RoleConfig::Executor(config) => executor::run_executor(pod, &config, &supervisor),
    }
}
