//! The messages between a Master and its drivers and submit clients.

mod decode;
mod descriptions;
mod encode;

pub use descriptions::{ApplicationDescription, Command, CustomResource, DriverDescription, ResourceProfile};

use crate::{Address, Dialect};

/// The start of every message's class name.
const PREFIX: &str = "org.apache.spark.deploy.DeployMessages$";

#[derive(Debug, Clone, PartialEq, Eq)]
#[expect(clippy::large_enum_variant, reason = "messages are handled one at a time, never kept in bulk")]
pub enum ToMaster {
    /// May arrive again if the answer is slow. `driver` is where the driver listens.
    RegisterApplication {
        description: ApplicationDescription,
        driver: Address,
        dialect: Dialect,
    },
    UnregisterApplication {
        app_id: String,
    },
    MasterChangeAcknowledged {
        app_id: String,
    },
    /// The totals include running executors. Answered with [`Reply::Boolean`].
    RequestExecutors {
        app_id: String,
        totals: Vec<(ResourceProfile, u32)>,
    },
    /// Answered with [`Reply::Boolean`]. Ids that are not numbers name no executor and are left out.
    KillExecutors {
        app_id: String,
        executor_ids: Vec<u32>,
    },
    RequestSubmitDriver {
        description: DriverDescription,
    },
    RequestDriverStatus {
        driver_id: String,
    },
    RequestKillDriver {
        driver_id: String,
    },
}

/// Numbers above `i32::MAX`, which Spark cannot hold, are sent as that.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ToDriver {
    RegisteredApplication {
        app_id: String,
    },
    ExecutorAdded {
        id: u32,
        worker_id: String,
        host_port: String,
        cores: u32,
        memory_mb: u64,
    },
    /// A loss with a `worker_host` and no `exit_status` does not count against the executor's tasks.
    ExecutorUpdated {
        id: u32,
        state: ExecutorState,
        message: Option<String>,
        exit_status: Option<i32>,
        worker_host: Option<String>,
    },
    WorkerRemoved {
        id: String,
        host: String,
        message: String,
    },
    /// Stops the SparkContext, with `message` in its error.
    ApplicationRemoved {
        message: String,
    },
    MasterChanged {
        web_ui_url: String,
    },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reply {
    Boolean(bool),
    SubmitDriver {
        success: bool,
        driver_id: Option<String>,
        message: String,
    },
    KillDriver {
        success: bool,
        driver_id: String,
        message: String,
    },
    /// No `state` means that the driver was not found. spark-submit prints an `exception` and exits non-zero.
    DriverStatus {
        state: Option<DriverState>,
        worker_id: Option<String>,
        worker_host_port: Option<String>,
        exception: Option<String>,
    },
    /// Fails the ask with this text.
    Failure(String),
}

/// In the order of Spark's enumeration, whose numbers go on the wire.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ExecutorState {
    Launching,
    Running,
    Killed,
    Failed,
    Lost,
    Exited,
    Decommissioned,
}

/// In the order of Spark's enumeration, whose numbers go on the wire.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DriverState {
    Submitted,
    Running,
    Finished,
    Relaunching,
    Unknown,
    Killed,
    Failed,
    Error,
}
