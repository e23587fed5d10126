//! The plugin against a mock API server on loopback.
#![cfg(unix)]

mod authentication;
mod commands;
mod follow;
mod kubeconfig;
mod mock;
mod objects;
mod plugin;
mod port_forward;
