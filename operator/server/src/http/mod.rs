//! The HTTP routes of the API ports and of the web UI.

mod attempts;
pub mod connection;
mod overview;
mod submissions;

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use spark_standalone_diagnostics::Overview;

use self::overview::OverviewCache;
use crate::state::ServerState;

/// Renders the Prometheus text format from the role's name and, on the leader, the overview.
pub type MetricsRenderer = Arc<dyn Fn(&'static str, Option<&Overview>) -> String + Send + Sync>;

pub struct Routers {
    pub api: Router,
    pub ui: Router,
}

pub fn build_routers(state: Arc<ServerState>, metrics: MetricsRenderer, extra_routes: Router) -> Routers {
    const ATTEMPT_PATH: &str = "/v1/attempts/{namespace}/{job}/{sequence}/{pod}";
    let overview_cache = Arc::new(OverviewCache::new(state.clone()));
    let api = Router::new()
        .route("/healthz", get("ok"))
        .route("/readyz", get(check_readiness))
        .route("/state", get(async |State(state): State<Arc<ServerState>>| state.replicas.get_role_name()))
        .route("/metrics", get(render_metrics).with_state((state.clone(), overview_cache.clone(), metrics)))
        .route(overview::PEER_PATH, get(overview::serve_peer).with_state(overview_cache.clone()))
        .route(attempts::REACHES_API_PATH, get(attempts::report_api_reachability))
        .route(ATTEMPT_PATH, get(attempts::check_fencing))
        .route(&format!("{ATTEMPT_PATH}/stopped"), post(attempts::report_driver_stopped))
        .route(&format!("{ATTEMPT_PATH}/archive"), post(attempts::report_archive_miss))
        .route(&format!("{ATTEMPT_PATH}/launch"), get(attempts::poll_launch_spec))
        .fallback(submissions::serve_request)
        .with_state(state)
        .merge(extra_routes);
    Routers { api, ui: spark_standalone_web::routes(move || overview_cache.clone().get_overview()) }
}

/// A replica stays ready during an API server outage, because watchdogs must reach it then.
async fn check_readiness(State(state): State<Arc<ServerState>>) -> StatusCode {
    if state.replicas.leadership.has_ever_reached_api() { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE }
}

async fn render_metrics(
    State((state, overview_cache, render)): State<(Arc<ServerState>, Arc<OverviewCache>, MetricsRenderer)>,
) -> impl IntoResponse {
    let overview = if state.replicas.is_alive() { overview_cache.get_overview().await.ok() } else { None };
    let text = render(state.replicas.get_role_name(), overview.as_deref());
    ([(header::CONTENT_TYPE, prometheus_client::encoding::prometheus_text::CONTENT_TYPE)], text)
}
