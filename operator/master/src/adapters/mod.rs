//! Implements the `server` crate's interfaces with the `k8s` crate.

mod attempt;
mod kubernetes_api;
mod leadership;
mod peers;

use std::sync::Arc;

use spark_standalone_diagnostics::metrics::Metrics;
use spark_standalone_k8s::{Leadership, ReplicaClient, WriteError};
use spark_standalone_server::{ApiError, ApiErrorKind, Dependencies, Role};
use tokio::sync::watch;

pub use self::attempt::build_driver_identity;
use self::kubernetes_api::KubernetesApi;
use self::leadership::ElectionLeadership;
use crate::config::Config;

/// Also starts the watch of the other replicas.
pub fn build_server_dependencies(
    config: &Config,
    client: kube::Client,
    metrics: Arc<Metrics>,
    leadership: Leadership,
    role: watch::Receiver<Role>,
    extra_routes: axum::Router,
) -> Dependencies {
    let api = Arc::new(KubernetesApi(ReplicaClient::new(client.clone(), metrics.clone())));
    Dependencies {
        auth_api: api.clone(),
        job_store: api,
        leadership: Box::new(ElectionLeadership(leadership)),
        peers: peers::watch_peers(client, &config.namespace, config.pod_name.clone()),
        role,
        metrics: Arc::new(move |role_name, overview| metrics.render(role_name, overview)),
        extra_routes,
    }
}

fn convert_write_error(error: WriteError) -> ApiError {
    match error {
        WriteError::Api(error) => convert_error(error),
        error => ApiError { kind: ApiErrorKind::Rejected, message: error.to_string() },
    }
}

fn convert_error(error: spark_standalone_k8s::ApiError) -> ApiError {
    let kind = match &error {
        error if error.is_transient() => ApiErrorKind::Transient,
        error if error.is_not_found() => ApiErrorKind::NotFound,
        error if error.is_conflict() => ApiErrorKind::Conflict,
        _ => ApiErrorKind::Rejected,
    };
    ApiError { kind, message: error.to_string() }
}
