//! Spark's REST API and its RPC submissions, against recordings of Spark's own Master and clients.
mod captures;
mod errors;
mod recorded;

use std::sync::Mutex;

use axum::body::{Body, to_bytes};
use axum::http::{HeaderMap, Request};
use serde_json::Value;
use spark_standalone_job_config::Defaults;
use spark_standalone_job_config::submission::{self, DriverRequest};
use spark_standalone_server::rest::{Backend, handle_request};
use spark_standalone_server::{DriverStatus, RequestError};

fn build_defaults() -> Defaults {
    serde_yaml::from_str("{image: 'spark:4.3.0', images: {'3.5': 'spark:3.5.10'}}").unwrap()
}

/// Has one driver, and validates submissions as the real backend does.
#[derive(Default)]
struct StubBackend {
    id: String,
    driver: Option<DriverStatus>,
    is_running: bool,
    error: Option<RequestError>,
    created: Mutex<Vec<DriverRequest>>,
}

impl StubBackend {
    fn check_error(&self) -> Result<(), RequestError> {
        self.error.clone().map_or(Ok(()), Err)
    }
}

impl Backend for StubBackend {
    fn is_ready(&self) -> bool {
        self.error.is_none()
    }

    async fn authorize_create(&self) -> Result<(), RequestError> {
        self.check_error()
    }

    async fn submit_driver(&self, request: DriverRequest) -> Result<String, RequestError> {
        submission::build_cluster_submission(&request, "x", &build_defaults()).map_err(RequestError::Invalid)?;
        self.created.lock().unwrap().push(request);
        Ok(self.id.clone())
    }

    async fn get_status(&self, id: &str) -> Result<Option<DriverStatus>, RequestError> {
        self.check_error().map(|()| self.driver.clone().filter(|_| id == self.id))
    }

    async fn kill_driver(&self, id: &str) -> Result<bool, RequestError> {
        self.check_error().map(|()| self.is_running && id == self.id)
    }

    async fn kill_all_drivers(&self) -> Result<(), RequestError> {
        self.check_error()
    }

    async fn clear_finished_jobs(&self) -> Result<(), RequestError> {
        self.check_error()
    }
}

struct TestResponse {
    status: u16,
    headers: HeaderMap,
    text: String,
    json: Value,
}

async fn send_request(backend: &StubBackend, method: &str, path: &str, body: impl Into<Body>) -> TestResponse {
    let request = Request::builder().method(method).uri(path).body(body.into()).unwrap();
    let (head, body) = handle_request(request, backend).await.into_parts();
    assert_eq!(head.headers["content-type"], "application/json;charset=utf-8");
    let text = String::from_utf8(to_bytes(body, usize::MAX).await.unwrap().into()).unwrap();
    TestResponse {
        status: head.status.as_u16(),
        headers: head.headers,
        json: serde_json::from_str(&text).unwrap(),
        text,
    }
}
