//! Starts the listeners.

use std::sync::Arc;
use std::time::Duration;

use spark_standalone_controller::PeerView;
use tokio::sync::watch;
use tokio::time::sleep;

use crate::auth::Authenticator;
use crate::http::{self, MetricsRenderer};
use crate::kubernetes::{AuthApi, JobStore, Leadership};
use crate::listener::{Acceptor, Listeners, Protocol};
use crate::replicas::{Replicas, Role};
use crate::rpc::RpcService;
use crate::settings::Settings;
use crate::state::ServerState;

/// How long the Service takes to stop routing connections to a terminating replica.
const ENDPOINT_REMOVAL_DELAY: Duration = Duration::from_secs(3);

pub struct Dependencies {
    pub auth_api: Arc<dyn AuthApi>,
    pub job_store: Arc<dyn JobStore>,
    pub leadership: Box<dyn Leadership>,
    pub peers: watch::Receiver<PeerView>,
    pub role: watch::Receiver<Role>,
    pub metrics: MetricsRenderer,
    /// Served on the API ports of every replica, without authentication.
    pub extra_routes: axum::Router,
}

pub struct Server {
    rpc: Arc<RpcService>,
}

impl Server {
    /// Serves `listeners` in background tasks until the runtime shuts down.
    pub fn start(listeners: Listeners, settings: Arc<Settings>, dependencies: Dependencies) -> Self {
        let Dependencies { auth_api, job_store, leadership, peers, role, metrics, extra_routes } = dependencies;
        let state = Arc::new(ServerState {
            replicas: Replicas::new(leadership, peers, role, settings.peer_http_port),
            authenticator: Arc::new(Authenticator::new(settings.clone(), auth_api)),
            settings,
            job_store,
        });
        let rpc = Arc::new(RpcService::new(state.clone()));
        let http::Routers { api, ui } = http::build_routers(state.clone(), metrics, extra_routes);
        let acceptor = Arc::new(Acceptor::new(state, rpc.clone()));
        for (listener, protocol) in [
            (listeners.rpc, Protocol::RpcOrHttp(api.clone())),
            (listeners.relay, Protocol::Relay),
            (listeners.http, Protocol::Http(api)),
            (listeners.ui, Protocol::Http(ui)),
        ] {
            tokio::spawn(acceptor.clone().accept_connections(listener, protocol));
        }
        Self { rpc }
    }

    /// Returns when this replica can exit without failing a client.
    pub async fn drain(&self) {
        sleep(ENDPOINT_REMOVAL_DELAY).await;
        self.rpc.wait_for_submitters().await;
    }
}
