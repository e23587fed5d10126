//! The leader's overview, for this replica's web UI and metrics.

use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::extract::State;
use axum::http::{Method, StatusCode};
use axum::response::Response;
use spark_standalone_diagnostics::Overview;
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};

use crate::controller::Request;
use crate::replicas::Leader;
use crate::socket::SourceIp;
use crate::state::ServerState;

pub const PEER_PATH: &str = "/v1/overview";
/// Bounds the load on the event loop, whatever the number of viewers.
const CACHE_TTL: Duration = Duration::from_secs(1);
const FETCH_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_OVERVIEW_BYTES: usize = 256 << 20;

pub struct OverviewCache {
    state: Arc<ServerState>,
    entry: Mutex<Option<(Instant, Arc<Overview>)>>,
}

impl OverviewCache {
    pub fn new(state: Arc<ServerState>) -> Self {
        Self { state, entry: Mutex::default() }
    }

    pub async fn get_overview(self: Arc<Self>) -> Result<Arc<Overview>, String> {
        let read = async {
            let mut entry = self.entry.lock().await;
            if entry.as_ref().is_none_or(|(fetched_at, _)| fetched_at.elapsed() >= CACHE_TTL) {
                // Frees the expired overview before the next one is allocated.
                *entry = None;
                *entry = self.fetch_overview().await.map(|overview| (Instant::now(), Arc::new(overview)));
            }
            entry.as_ref().map(|(_, overview)| overview.clone())
        };
        timeout(FETCH_TIMEOUT, read).await.ok().flatten().ok_or_else(|| "no replica is ALIVE at the moment".to_owned())
    }

    async fn fetch_overview(&self) -> Option<Overview> {
        let replicas = &self.state.replicas;
        match replicas.wait_for_leader().await {
            Leader::Local(controller) => controller.call(Request::GetOverview).await,
            Leader::Remote(leader) => {
                let body = replicas.call_peer(leader, Method::GET, PEER_PATH, MAX_OVERVIEW_BYTES).await?;
                serde_json::from_slice(&body).ok()
            }
        }
    }
}

/// The overview lists the jobs of all namespaces, so the API ports serve it only to other replicas.
pub async fn serve_peer(
    State(cache): State<Arc<OverviewCache>>,
    Extension(SourceIp(source)): Extension<SourceIp>,
) -> Result<Response, StatusCode> {
    if !cache.state.replicas.is_peer(source) {
        return Err(StatusCode::FORBIDDEN);
    }
    if !cache.state.replicas.is_alive() {
        return Err(StatusCode::SERVICE_UNAVAILABLE);
    }
    Ok(spark_standalone_web::build_overview_response(cache.get_overview().await))
}
