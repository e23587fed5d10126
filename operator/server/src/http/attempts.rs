//! The `/v1/attempts` protocol: a driver pod's start permission, its watchdog's checks, a prestarted executor's
//! launch specification, and pods' reports.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::{Path, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use futures::future::join_all;
use spark_standalone_controller::{FencingDecision, confirm_api_outage};
use spark_standalone_launch_protocol::{ArchiveMiss, FencingResponse, LAUNCH_POLL_TIMEOUT, MAX_LAUNCH_SPEC_BYTES};
use spark_standalone_scheduler::JobId;
use tokio::time::timeout;

use crate::controller::{FencingRequest, LaunchSpecRequest, LaunchSpecResponse, PodReport, ReportContent, Request};
use crate::replicas::{Leader, RELAYED_HEADER};
use crate::state::ServerState;

pub const REACHES_API_PATH: &str = "/v1/reaches-api";
/// Allows for one status write, and leaves time within the watchdog's 3 s timeout to query the other replicas.
const LEADER_TIMEOUT: Duration = Duration::from_millis(1300);
/// Lets the leader's long poll expire first.
const LAUNCH_RELAY_TIMEOUT: Duration = LAUNCH_POLL_TIMEOUT.saturating_add(Duration::from_secs(1));

/// The namespace, the job's UID, the driver pod's sequence number and the calling pod's UID.
type AttemptPath = Path<(String, String, u32, String)>;

pub async fn check_fencing(
    State(state): State<Arc<ServerState>>,
    Path((namespace, job_uid, sequence, pod_uid)): AttemptPath,
    headers: HeaderMap,
    uri: Uri,
) -> Result<String, StatusCode> {
    let leader_response = async {
        match find_leader(&state, &headers).await {
            Leader::Remote(leader) => state.replicas.query_peer(leader, Method::GET, get_target(&uri)).await,
            Leader::Local(controller) => {
                let (job_id, archive_miss) = (JobId::new(&namespace, &job_uid), get_archive_miss(&uri));
                let build_request =
                    |reply| Request::Fencing(FencingRequest { job_id, sequence, pod_uid, archive_miss, reply });
                controller.call(build_request).await.map(encode_decision)
            }
        }
    };
    let driver_node = get_query_parameter(&uri, "node").unwrap_or_default();
    match timeout(LEADER_TIMEOUT, leader_response).await {
        Ok(Some(response)) => Ok(response),
        // This response resets the watchdog's timeout, but does not permit a start.
        _ if !headers.contains_key(RELAYED_HEADER) && is_api_outage_confirmed(&state, driver_node).await => {
            Ok(FencingResponse::Alive.as_str().to_owned())
        }
        _ => Err(StatusCode::SERVICE_UNAVAILABLE),
    }
}

/// Responds with 200 and the encrypted specification, 204 after `LAUNCH_POLL_TIMEOUT` without one, 403, or 503.
pub async fn poll_launch_spec(
    State(state): State<Arc<ServerState>>,
    Path((namespace, job_uid, sequence, pod_uid)): AttemptPath,
    headers: HeaderMap,
    uri: Uri,
) -> Result<(StatusCode, Bytes), StatusCode> {
    let controller = match timeout(LEADER_TIMEOUT, find_leader(&state, &headers)).await {
        Ok(Leader::Local(controller)) => controller,
        Ok(Leader::Remote(leader)) => {
            let relay = state.replicas.relay_request(leader, Method::GET, get_target(&uri), MAX_LAUNCH_SPEC_BYTES);
            return timeout(LAUNCH_RELAY_TIMEOUT, relay).await.ok().flatten().ok_or(StatusCode::SERVICE_UNAVAILABLE);
        }
        Err(_) => return Err(StatusCode::SERVICE_UNAVAILABLE),
    };
    let job_id = JobId::new(&namespace, &job_uid);
    let token = get_query_parameter(&uri, "token").unwrap_or_default().to_owned();
    let build_request = |reply| Request::GetLaunchSpec(LaunchSpecRequest { job_id, sequence, pod_uid, token, reply });
    match timeout(LAUNCH_POLL_TIMEOUT, controller.call(build_request)).await {
        Ok(Some(LaunchSpecResponse::Ready(spec))) => Ok((StatusCode::OK, spec.into())),
        Ok(Some(LaunchSpecResponse::Forbidden)) => Err(StatusCode::FORBIDDEN),
        Ok(None) => Err(StatusCode::SERVICE_UNAVAILABLE),
        Err(_) => Ok((StatusCode::NO_CONTENT, Bytes::new())),
    }
}

pub async fn report_driver_stopped(
    State(state): State<Arc<ServerState>>,
    path: AttemptPath,
    headers: HeaderMap,
    uri: Uri,
) {
    let token = get_query_parameter(&uri, "token").unwrap_or_default().to_owned();
    deliver_report(&state, path, &headers, &uri, ReportContent::DriverStopped { token }).await;
}

pub async fn report_archive_miss(
    State(state): State<Arc<ServerState>>,
    path: AttemptPath,
    headers: HeaderMap,
    uri: Uri,
) -> Result<(), (StatusCode, &'static str)> {
    let miss = get_archive_miss(&uri).ok_or((StatusCode::BAD_REQUEST, "the archive parameter names no known cause"))?;
    deliver_report(&state, path, &headers, &uri, ReportContent::ArchiveMiss(miss)).await;
    Ok(())
}

/// `false` is this replica's confirmation of an API server outage.
pub async fn report_api_reachability(State(state): State<Arc<ServerState>>) -> String {
    (!state.replicas.leadership.confirms_api_outage()).to_string()
}

/// Collects the evidence from which the controller decides.
async fn is_api_outage_confirmed(state: &ServerState, driver_node: &str) -> bool {
    let replicas = &state.replicas;
    if !replicas.leadership.confirms_api_outage() {
        return false;
    }
    let witnesses = replicas.peers.borrow().select_outage_witnesses(&state.settings.node_name, driver_node);
    let Some(witnesses) = witnesses else { return false };
    let responses = join_all(witnesses.into_iter().map(|ip| replicas.query_peer(ip, Method::GET, REACHES_API_PATH)));
    confirm_api_outage(responses.await.into_iter().map(|response| response?.parse().ok()))
}

/// Drops the report if there is no leader within `LEADER_TIMEOUT`. No decision depends on its delivery.
async fn deliver_report(
    state: &ServerState,
    path: AttemptPath,
    headers: &HeaderMap,
    uri: &Uri,
    content: ReportContent,
) {
    let Path((namespace, job_uid, sequence, pod_uid)) = path;
    match timeout(LEADER_TIMEOUT, find_leader(state, headers)).await {
        Ok(Leader::Remote(leader)) => drop(state.replicas.query_peer(leader, Method::POST, get_target(uri)).await),
        Ok(Leader::Local(controller)) => {
            let report = PodReport { job_id: JobId::new(&namespace, &job_uid), sequence, pod_uid, content };
            controller.send(Request::PodReport(report)).await;
        }
        Err(_) => {}
    }
}

async fn find_leader(state: &ServerState, headers: &HeaderMap) -> Leader {
    if headers.contains_key(RELAYED_HEADER) {
        Leader::Local(state.replicas.wait_until_alive().await)
    } else {
        state.replicas.wait_for_leader().await
    }
}

fn encode_decision(decision: FencingDecision) -> String {
    let response = match decision {
        FencingDecision::Run => FencingResponse::Run,
        FencingDecision::Terminating => FencingResponse::Alive,
        FencingDecision::Stop => FencingResponse::Stop,
    };
    response.as_str().to_owned()
}

/// The request's path and query.
fn get_target(uri: &Uri) -> &str {
    uri.path_and_query().map_or(uri.path(), |target| target.as_str())
}

/// Pods send no value that needs percent-encoding.
fn get_query_parameter<'a>(uri: &'a Uri, name: &str) -> Option<&'a str> {
    uri.query()?.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
}

fn get_archive_miss(uri: &Uri) -> Option<ArchiveMiss> {
    ArchiveMiss::from_name(get_query_parameter(uri, "archive")?)
}
