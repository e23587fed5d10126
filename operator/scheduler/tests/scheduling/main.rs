//! The scheduler's rules, through its public API and without a controller.

mod autoscaling;
mod cluster;
mod core_assignment;
mod evaluation;
mod inter_pod_rules;
mod node_selection;
mod placement;
mod reservations;
