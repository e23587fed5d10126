//! The ports that every replica serves: Spark's RPC and REST protocols, the protocol of job pods, and the web UI.
//!
//! Clients know one address, so a standby answers what it can and relays the rest to the leader. This crate calls no
//! Kubernetes API and owns no job state. It reaches the controller through a [`ControllerHandle`], and Kubernetes
//! through the traits [`AuthApi`], [`JobStore`] and [`Leadership`].

mod auth;
mod controller;
mod error;
mod http;
mod kubernetes;
mod listener;
mod memory;
mod replicas;
pub mod rest;
mod rpc;
mod server;
mod settings;
mod socket;
mod source_warnings;
mod state;
mod submissions;

pub use controller::{
    ClientJob, ClientJobRequest, ControllerHandle, DriverEndpoint, DriverIdentity, FencingRequest, JobHandle,
    LaunchSpecRequest, LaunchSpecResponse, PodReport, ReportContent, Request, Session, SessionEvent,
};
pub use error::{ApiError, ApiErrorKind, RequestError};
pub use http::MetricsRenderer;
pub use kubernetes::{ApiFuture, AuthApi, Consistency, JobSelector, JobStore, Leadership};
pub use listener::Listeners;
pub use replicas::Role;
pub use rpc::{DriverDialer, parse_driver_description};
pub use server::{Dependencies, Server};
pub use settings::{AccessSettings, RELAY_PORT, Settings, UI_PORT};
pub use submissions::DriverStatus;
