//! The controller's rules, one example each, through its public API.

mod autoscaling;
mod clients;
mod cluster;
mod executors;
mod failures;
#[path = "../fixtures/mod.rs"]
mod fixtures;
mod inter_pod_rules;
mod long_queues;
mod node_selection;
mod objects;
mod overview;
mod pending;
mod placement;
mod pods;
mod prestart;
mod properties;
mod recovery;
mod runs;
mod shutdown;
mod supervision;
