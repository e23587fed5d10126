//! Connects Spark's REST API to authentication and to the job store.

use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use axum::Extension;
use axum::extract::{Request, State};
use axum::http::HeaderMap;
use axum::response::Response;
use k8s_openapi::jiff::Timestamp;
use spark_standalone_job_config::submission::DriverRequest;
use tokio::sync::OnceCell;
use tokio::time::Instant;

use crate::error::RequestError;
use crate::rest;
use crate::socket::SourceIp;
use crate::state::ServerState;
use crate::submissions::{DriverStatus, SUBMIT_TIMEOUT, Submissions};

/// The caller is authenticated only if the route needs its identity.
struct RequestContext {
    state: Arc<ServerState>,
    source: IpAddr,
    token: Option<String>,
    namespace: Option<String>,
    deadline: Instant,
    submissions: OnceCell<Submissions>,
}

pub async fn serve_request(
    State(state): State<Arc<ServerState>>,
    Extension(SourceIp(source)): Extension<SourceIp>,
    request: Request,
) -> Response {
    let context = RequestContext {
        state,
        source,
        token: get_bearer_token(request.headers()).map(str::to_owned),
        namespace: get_header(request.headers(), "x-spark-namespace").map(str::to_owned),
        deadline: Instant::now() + SUBMIT_TIMEOUT,
        submissions: OnceCell::new(),
    };
    rest::handle_request(request, &context).await
}

fn get_header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}

fn get_bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = get_header(headers, "authorization")?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

/// The REST protocol cannot mark a request as a duplicate, so each gets a new ID.
fn generate_request_id() -> String {
    static REQUEST_COUNT: AtomicU64 = AtomicU64::new(0);
    format!("{}-{}", Timestamp::now(), REQUEST_COUNT.fetch_add(1, Ordering::Relaxed))
}

impl RequestContext {
    async fn get_submissions(&self) -> Result<&Submissions, RequestError> {
        self.submissions.get_or_try_init(|| self.authenticate()).await
    }

    async fn authenticate(&self) -> Result<Submissions, RequestError> {
        let (authenticator, requested_namespace) = (&self.state.authenticator, self.namespace.as_deref());
        let principal = match &self.token {
            Some(token) => authenticator.authenticate_token(self.source, token, requested_namespace).await?,
            None => authenticator.authenticate_address(self.source).await?,
        };
        if requested_namespace.is_some_and(|namespace| namespace != principal.namespace) {
            let message = format!("without a token you may use only namespace {}", principal.namespace);
            return Err(RequestError::Forbidden(message));
        }
        Ok(self.state.open_submissions(principal))
    }
}

impl rest::Backend for RequestContext {
    fn is_ready(&self) -> bool {
        self.state.replicas.leadership.is_api_reachable()
    }

    async fn authorize_create(&self) -> Result<(), RequestError> {
        self.get_submissions().await?.authorize("create").await
    }

    async fn submit_driver(&self, request: DriverRequest) -> Result<String, RequestError> {
        self.get_submissions().await?.submit_driver(request, "rest", generate_request_id(), self.deadline).await
    }

    async fn get_status(&self, driver_id: &str) -> Result<Option<DriverStatus>, RequestError> {
        self.get_submissions().await?.get_status(driver_id).await
    }

    async fn kill_driver(&self, driver_id: &str) -> Result<bool, RequestError> {
        self.get_submissions().await?.kill_driver(driver_id, &generate_request_id()).await
    }

    async fn kill_all_drivers(&self) -> Result<(), RequestError> {
        self.get_submissions().await?.kill_all_drivers(&generate_request_id()).await
    }

    async fn clear_finished_jobs(&self) -> Result<(), RequestError> {
        self.get_submissions().await?.clear_finished_jobs().await
    }
}
