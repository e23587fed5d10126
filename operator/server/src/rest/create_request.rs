//! Parses a CreateSubmissionRequest.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::time::Duration;

use axum::body::Body;
use axum::http::StatusCode;
use futures::StreamExt;
use serde_json::{Map, Value};
use spark_standalone_api::size;
use spark_standalone_job_config::submission::DriverRequest;

use super::response::RestResponse;

const MAX_BODY_BYTES: usize = 1 << 20;
const BODY_TIMEOUT: Duration = Duration::from_secs(10);

/// Returns the request and the names of its unknown fields.
pub(super) async fn read_request(body: Body) -> Result<(DriverRequest, Vec<String>), RestResponse> {
    let build_timeout_error = |_| {
        let message = format!("The request body did not arrive within {} s.", BODY_TIMEOUT.as_secs());
        RestResponse::from_status(StatusCode::REQUEST_TIMEOUT, message)
    };
    let bytes = tokio::time::timeout(BODY_TIMEOUT, read_body(body)).await.map_err(build_timeout_error)??;
    let Value::Object(fields) = serde_json::from_slice(&bytes).map_err(build_malformed_error)? else {
        return Err(build_malformed_error("the body must be a JSON object"));
    };
    let mut fields = Fields(fields);
    let action = fields.take_required("action", parse_string)?;
    if action != "CreateSubmissionRequest" {
        let message = format!("Received message of unexpected type {action:.100}.");
        return Err(RestResponse::from_status(StatusCode::BAD_REQUEST, message));
    }
    let request = DriverRequest {
        spark_version: fields.take_required("clientSparkVersion", parse_string)?,
        main_file: fields.take_required("appResource", parse_string)?,
        main_class: fields.take_required("mainClass", parse_string)?,
        arguments: fields.take_optional("appArgs", parse_list)?.unwrap_or_default(),
        properties: fields.take_required("sparkProperties", parse_map)?,
        environment: fields.take_optional("environmentVariables", parse_map)?.unwrap_or_default(),
    };
    fields.0.remove("message");
    check_properties(&request.properties)?;
    Ok((request, fields.0.into_iter().map(|(key, _)| key).collect()))
}

async fn read_body(body: Body) -> Result<Vec<u8>, RestResponse> {
    let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::new());
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(build_malformed_error)?;
        if bytes.len() + chunk.len() > MAX_BODY_BYTES {
            let message = format!("The request body exceeds the maximum allowed size ({MAX_BODY_BYTES} bytes).");
            return Err(RestResponse::from_status(StatusCode::PAYLOAD_TOO_LARGE, message));
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

fn build_malformed_error(cause: impl Display) -> RestResponse {
    RestResponse::from_status(StatusCode::BAD_REQUEST, format!("Malformed request: {cause}"))
}

/// Checks the properties for which Spark responds with 400. All others are validated when the job is built.
fn check_properties(properties: &BTreeMap<String, String>) -> Result<(), RestResponse> {
    for (key, value) in properties {
        let value = value.trim();
        let expected = match key.as_str() {
            "spark.driver.supervise" if value.to_lowercase().parse::<bool>().is_err() => "true or false",
            "spark.driver.cores" | "spark.cores.max" if !value.parse().is_ok_and(|cores: i32| cores > 0) => {
                "a whole number, at least 1"
            }
            "spark.driver.memory" | "spark.executor.memory" if size::parse_mebibytes(value).is_err() => {
                "a size such as 512m or 2g"
            }
            _ => continue,
        };
        return Err(build_malformed_error(format!("{key} must be {expected}")));
    }
    Ok(())
}

/// The fields that have not been read yet. Errors name the field, and never quote a value, which may be secret.
struct Fields(Map<String, Value>);

type Parse<T> = fn(Value) -> Result<T, &'static str>;

impl Fields {
    fn take_optional<T>(&mut self, name: &str, parse: Parse<T>) -> Result<Option<T>, RestResponse> {
        let value = self.0.remove(name).filter(|value| !value.is_null());
        value.map(parse).transpose().map_err(|expected| build_malformed_error(format!("{name} must be {expected}")))
    }

    fn take_required<T>(&mut self, name: &str, parse: Parse<T>) -> Result<T, RestResponse> {
        self.take_optional(name, parse)?.ok_or_else(|| build_malformed_error(format!("{name} is missing")))
    }
}

/// As in Spark, a number or a boolean is accepted.
fn parse_string(value: Value) -> Result<String, &'static str> {
    match value {
        Value::String(text) => Ok(text),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        _ => Err("a string"),
    }
}

fn parse_list(value: Value) -> Result<Vec<String>, &'static str> {
    const EXPECTED: &str = "an array of strings";
    let Value::Array(items) = value else { return Err(EXPECTED) };
    items.into_iter().map(|item| parse_string(item).or(Err(EXPECTED))).collect()
}

fn parse_map(value: Value) -> Result<BTreeMap<String, String>, &'static str> {
    const EXPECTED: &str = "an object of strings";
    let Value::Object(entries) = value else { return Err(EXPECTED) };
    entries.into_iter().map(|(key, value)| Ok((key, parse_string(value).or(Err(EXPECTED))?))).collect()
}
