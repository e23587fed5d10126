//! Spark's REST submission API, independent of sockets. A [`Backend`] authenticates the caller and executes requests.

mod create_request;
mod response;

use axum::body::Body;
use axum::http::{Method, Request, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::json;
use spark_standalone_job_config::submission::DriverRequest;

use self::response::RestResponse;
use crate::error::RequestError;
use crate::submissions::DriverStatus;

/// The operations of one caller. A `driver_id` is unvalidated input.
pub trait Backend: Sync {
    fn is_ready(&self) -> bool;
    /// Called before the request's body is read, so that unauthorized callers use no memory for it.
    fn authorize_create(&self) -> impl Future<Output = Result<(), RequestError>> + Send;
    /// Returns the driver ID once the submission is stored.
    fn submit_driver(&self, request: DriverRequest) -> impl Future<Output = Result<String, RequestError>> + Send;
    fn get_status(&self, driver_id: &str) -> impl Future<Output = Result<Option<DriverStatus>, RequestError>> + Send;
    /// Returns false if the driver has finished or does not exist.
    fn kill_driver(&self, driver_id: &str) -> impl Future<Output = Result<bool, RequestError>> + Send;
    fn kill_all_drivers(&self) -> impl Future<Output = Result<(), RequestError>> + Send;
    fn clear_finished_jobs(&self) -> impl Future<Output = Result<(), RequestError>> + Send;
}

/// The body of a 503 response that is sent before a request has been read.
pub fn format_unavailable_body(message: &str) -> String {
    RestResponse::from_error(&RequestError::Unavailable(message.to_owned()), None).into_json()
}

/// Handles a request for any path, as Spark's REST server does.
pub async fn handle_request(request: Request<Body>, backend: &impl Backend) -> Response {
    let (head, body) = request.into_parts();
    let path: Vec<_> = head.uri.path().split('/').filter(|segment| !segment.is_empty()).collect();
    let (action, id, method) = match path[..] {
        ["v1", "submissions", action @ ("status" | "readyz"), ..] => (action, path.get(3), Method::GET),
        ["v1", "submissions", action @ ("create" | "kill" | "killall" | "clear"), ..] => {
            (action, path.get(3), Method::POST)
        }
        _ => return build_unknown_path_error(&path).into_response(),
    };
    if head.method != method && (&head.method, &method) != (&Method::HEAD, &Method::GET) {
        let message = format!("HTTP method {} is not supported by this URL. Use {method}.", head.method);
        let response = RestResponse::from_status(StatusCode::METHOD_NOT_ALLOWED, message);
        return ([(header::ALLOW, method.as_str())], response).into_response();
    }
    let response = match (action, id) {
        ("create", _) => handle_create(body, backend).await,
        ("status", Some(id)) => handle_status(id, backend).await,
        ("kill", Some(id)) => handle_kill(id, backend).await,
        ("killall", _) => build_result_response(
            backend.kill_all_drivers().await,
            "KillAllSubmissionResponse",
            "Kill request for all drivers submitted",
        ),
        ("clear", _) => build_result_response(backend.clear_finished_jobs().await, "ClearResponse", ""),
        ("readyz", _) if backend.is_ready() => build_result_response(Ok(()), "ReadyzResponse", ""),
        ("readyz", _) => RestResponse::from_status(StatusCode::SERVICE_UNAVAILABLE, "Master is not ready."),
        _ => {
            RestResponse::from_status(StatusCode::BAD_REQUEST, format!("Submission ID is missing in {action} request."))
        }
    };
    response.into_response()
}

async fn handle_create(body: Body, backend: &impl Backend) -> RestResponse {
    if let Err(error) = backend.authorize_create().await {
        return RestResponse::from_error(&error, None);
    }
    let (request, unknown_fields) = match create_request::read_request(body).await {
        Ok(parsed) => parsed,
        Err(response) => return response,
    };
    match backend.submit_driver(request).await {
        Ok(id) => RestResponse::new("CreateSubmissionResponse", true)
            .with_message(format!("Driver successfully submitted as {id}"))
            .with_field("submissionId", id)
            .with_field("unknownFields", Some(unknown_fields).filter(|fields| !fields.is_empty())),
        Err(error) => RestResponse::from_error(&error, None),
    }
}

async fn handle_status(id: &str, backend: &impl Backend) -> RestResponse {
    let build_response = |found| RestResponse::new("SubmissionStatusResponse", found).with_field("submissionId", id);
    match backend.get_status(id).await {
        Ok(Some(DriverStatus { state, node, message })) => {
            let response = build_response(true)
                .with_field("driverState", json!(state))
                // A Worker listens on no port.
                .with_field("workerHostPort", node.as_ref().map(|node| format!("{node}:0")))
                .with_field("workerId", node);
            message.into_iter().fold(response, RestResponse::with_message)
        }
        Ok(None) => build_response(false),
        Err(error) => RestResponse::from_error(&error, Some(id)),
    }
}

async fn handle_kill(id: &str, backend: &impl Backend) -> RestResponse {
    let build_response = |killed| RestResponse::new("KillSubmissionResponse", killed).with_field("submissionId", id);
    match backend.kill_driver(id).await {
        Ok(true) => build_response(true).with_message(format!("Kill request for {id} submitted")),
        Ok(false) => build_response(false).with_message(format!("Driver {id} has already finished or does not exist")),
        Err(error) => RestResponse::from_error(&error, Some(id)),
    }
}

fn build_result_response(result: Result<(), RequestError>, action: &'static str, message: &str) -> RestResponse {
    result.map_or_else(
        |error| RestResponse::from_error(&error, None),
        |()| RestResponse::new(action, true).with_message(message),
    )
}

fn build_unknown_path_error(path: &[&str]) -> RestResponse {
    const UNKNOWN_PROTOCOL_VERSION: u16 = 468;
    let build_error = |status, cause: &str| {
        let message = format!("{cause} Please submit requests through http://[host]:[port]/v1/submissions/...");
        RestResponse::from_status(status, message)
    };
    match path {
        [] => build_error(StatusCode::BAD_REQUEST, "Missing protocol version."),
        ["v1"] => build_error(StatusCode::BAD_REQUEST, "Missing the /submissions prefix."),
        ["v1", "submissions", ..] => build_error(
            StatusCode::BAD_REQUEST,
            "Missing an action: please specify one of /create, /kill, /killall, /clear, /status, or /readyz.",
        ),
        [version, ..] => {
            let status = StatusCode::from_u16(UNKNOWN_PROTOCOL_VERSION).unwrap_or(StatusCode::BAD_REQUEST);
            build_error(status, &format!("Unknown protocol version '{version}'."))
                .with_field("highestProtocolVersion", "v1")
        }
    }
}
