//! The result of one request.

use std::time::Duration;

use spark_standalone_diagnostics::metrics::Metrics;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ApiError {
    /// The API server responded with the HTTP status `code`.
    #[error("{message}")]
    Status { code: u16, message: String },
    #[error("the request to the API server timed out")]
    Timeout,
    /// The request could not be sent, or its response could not be read.
    #[error("{0}")]
    Transport(String),
}

impl ApiError {
    pub fn status_code(&self) -> Option<u16> {
        match self {
            Self::Status { code, .. } => Some(*code),
            Self::Timeout | Self::Transport(_) => None,
        }
    }

    /// Whether a retry may succeed. If so, the failed request may also have been applied.
    pub fn is_transient(&self) -> bool {
        self.status_code().is_none_or(|code| matches!(code, 401 | 408 | 429 | 500..))
    }

    pub fn is_not_found(&self) -> bool {
        self.status_code() == Some(404)
    }

    /// Whether the name already exists or a precondition failed.
    pub fn is_conflict(&self) -> bool {
        self.status_code() == Some(409)
    }
}

impl From<kube::Error> for ApiError {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => Self::Status { code: status.code, message: status.message },
            other => Self::Transport(other.to_string()),
        }
    }
}

/// Awaits `request` for at most `timeout`, and counts its result in `metrics`.
pub(super) async fn send_request<T>(
    metrics: &Metrics,
    timeout: Duration,
    request: impl Future<Output = kube::Result<T>>,
) -> Result<T, ApiError> {
    let response = tokio::time::timeout(timeout, request).await;
    let result = response.map_or(Err(ApiError::Timeout), |result| result.map_err(ApiError::from));
    metrics.count_api_call(result.as_ref().map_or_else(ApiError::status_code, |_| Some(200)));
    result
}
