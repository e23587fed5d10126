//! The parts of a job's state. Each has private fields, and none refers to the job that owns it.

mod backoff;
mod checkpoint;
mod connection;
mod executor_failures;
mod fencing;
mod first_executor;
mod pod;
mod pods;
mod secret;
mod status;

pub(crate) use backoff::SchedulingBackoff;
pub(crate) use checkpoint::CheckpointStore;
pub(crate) use connection::Connection;
pub(crate) use executor_failures::ExecutorFailures;
pub(crate) use fencing::{DriverPodStatus, Fencing};
pub(crate) use first_executor::FirstExecutor;
pub(crate) use pod::{ExecutorState, Pod};
pub(crate) use pods::Pods;
pub(crate) use secret::SecretState;
pub(crate) use status::StatusThrottle;

use spark_standalone_api::Millis;

/// A process that has run for this long did not fail at start-up.
pub(crate) const STEADY_RUN: Millis = 60_000;
