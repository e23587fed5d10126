//! The operator: a Spark standalone Master that keeps its state in Kubernetes.
//!
//! While this replica holds the Lease, `event_loop` passes messages from the `k8s` and `server` crates to the controller,
//! and starts the controller's actions as calls to those two crates.

mod adapters;
mod config;
mod event_loop;
pub mod files;
mod placeholders;
mod replica;
mod schedules;

pub use config::Config;
pub use replica::run;

/// The types that decode what earlier releases stored. Public for the tests against golden files.
pub mod stored {
    pub use spark_standalone_api::JobKind as Kind;
    pub use spark_standalone_api::stored::ResolvedSpec;
    pub use spark_standalone_job_config::get_executor_size as executor_size;
    pub use spark_standalone_k8s::{JobObject, PodInfo};
    pub use spark_standalone_server::DriverEndpoint;
}
