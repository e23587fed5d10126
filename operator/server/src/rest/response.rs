//! Responses in Spark's exact JSON formatting. Airflow reads them line by line, and splits each line at ` : `.
use std::collections::BTreeMap;
use std::fmt::Display;

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::Value;

use crate::error::RequestError;

/// The release whose REST API is implemented.
const SPARK_VERSION: &str = "4.3.0";

pub(super) struct RestResponse {
    status: StatusCode,
    action: &'static str,
    fields: BTreeMap<&'static str, Value>,
}

impl RestResponse {
    pub fn new(action: &'static str, success: bool) -> Self {
        Self { status: StatusCode::OK, action, fields: BTreeMap::new() }.with_field("success", success)
    }

    pub fn from_status(status: StatusCode, message: impl Display) -> Self {
        Self { status, action: "ErrorResponse", fields: BTreeMap::new() }.with_message(message)
    }

    /// Always an ErrorResponse: spark-submit prints that, but ignores a failed CreateSubmissionResponse.
    pub fn from_error(error: &RequestError, id: Option<&str>) -> Self {
        let (status, id) = match error {
            RequestError::Unauthenticated(_) => (StatusCode::UNAUTHORIZED, id),
            RequestError::Forbidden(_) => (StatusCode::FORBIDDEN, id),
            RequestError::Invalid(_) => (StatusCode::OK, id),
            // Airflow fails its task on a response that has an id and no state, and retries after any other.
            RequestError::Unavailable(_) => (StatusCode::SERVICE_UNAVAILABLE, None),
        };
        Self::from_status(status, error).with_field("submissionId", id).with_field("success", false)
    }

    /// Adds a field, unless it is null.
    pub fn with_field(mut self, key: &'static str, value: impl Into<Value>) -> Self {
        self.fields.extend(Some((key, value.into())).filter(|(_, value)| !value.is_null()));
        self
    }

    /// Rewrites `driverState` and `submissionId`, because Airflow parses any line that contains one as that field.
    pub fn with_message(self, text: impl Display) -> Self {
        let text = text.to_string().replace("driverState", "driver state").replace("submissionId", "submission id");
        self.with_field("message", text)
    }

    pub fn into_json(self) -> String {
        let Self { action, fields, .. } = self.with_field("serverSparkVersion", SPARK_VERSION);
        let fields = [("action", action.into())].into_iter().chain(fields);
        let lines: Vec<_> = fields.map(|(key, value)| format!("  \"{key}\" : {}", format_value(&value))).collect();
        format!("{{\n{}\n}}", lines.join(",\n"))
    }
}

impl IntoResponse for RestResponse {
    fn into_response(self) -> Response {
        let status = self.status;
        let content_type = [(header::CONTENT_TYPE, "application/json;charset=utf-8")];
        let mut response = (status, content_type, self.into_json()).into_response();
        if status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

fn format_value(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[ {} ]", items.iter().map(Value::to_string).collect::<Vec<_>>().join(", ")),
        scalar => scalar.to_string(),
    }
}
