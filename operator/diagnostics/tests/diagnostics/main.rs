//! Messages, hints, status and metrics, from typed reasons and checkpoints.

mod fixtures;
mod hints;
mod log_analysis;
mod metrics;
mod pending;
mod status;
