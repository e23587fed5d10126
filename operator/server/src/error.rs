//! Errors of Kubernetes requests, and the errors that callers receive.

use std::fmt;

/// A failed request to the API server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ApiError {
    pub kind: ApiErrorKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ApiErrorKind {
    /// A retry may succeed, and the failed request may have been applied.
    Transient,
    NotFound,
    /// The name exists, or a precondition failed.
    Conflict,
    Rejected,
}

impl ApiError {
    /// Whether a request with a UID precondition failed because that object has been deleted.
    pub(crate) fn is_object_gone(&self) -> bool {
        matches!(self.kind, ApiErrorKind::NotFound | ApiErrorKind::Conflict)
    }
}

/// Why a caller's request failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RequestError {
    Unauthenticated(String),
    Forbidden(String),
    /// A retry may succeed.
    Unavailable(String),
    Invalid(String),
}

impl From<ApiError> for RequestError {
    fn from(error: ApiError) -> Self {
        let message = format!("Kubernetes: {:.600}", error.message);
        if error.kind == ApiErrorKind::Transient { Self::Unavailable(message) } else { Self::Invalid(message) }
    }
}

/// Replaces the hyphen in any text that Airflow, which searches spark-submit's output, would parse as a driver ID.
impl fmt::Display for RequestError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Unauthenticated(text) | Self::Forbidden(text) | Self::Unavailable(text) | Self::Invalid(text)) =
            self;
        let mut parts = text.split("driver-");
        formatter.write_str(parts.next().unwrap_or_default())?;
        parts.try_for_each(|part| {
            let resembles_id = part.starts_with(|character: char| character.is_ascii_digit() || character == '-');
            write!(formatter, "driver{}{part}", if resembles_id { ' ' } else { '-' })
        })
    }
}
