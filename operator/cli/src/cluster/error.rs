//! The causes of a failed request to the API server.

use http::StatusCode;
use kube::core::Status;

#[derive(Clone, Debug, thiserror::Error)]
pub enum RequestError {
    #[error("{}", describe_status(.0))]
    Rejected(Box<Status>),
    #[error("the CRD {0} is not installed in this cluster; install the operator, or choose another --context")]
    CrdNotInstalled(String),
    #[error("the API server {server} is unreachable: {cause}")]
    Unreachable { server: String, cause: String },
    #[error("{0}")]
    Other(String),
}

impl RequestError {
    /// Converts the error of a request for a custom resource of the CRD `crd_name`.
    pub fn for_custom_resource(error: kube::Error, crd_name: &str) -> Self {
        // The 404 for a missing object or namespace names it. The 404 for an unknown resource type names nothing.
        let has_name = |status: &Status| status.details.as_ref().is_some_and(|details| !details.name.is_empty());
        match error {
            kube::Error::Api(status) if status.is_not_found() && !has_name(&status) => {
                Self::CrdNotInstalled(crd_name.to_owned())
            }
            error => error.into(),
        }
    }

    pub fn is_forbidden(&self) -> bool {
        matches!(self, Self::Rejected(status) if status.is_forbidden())
    }

    pub fn is_not_found(&self) -> bool {
        matches!(self, Self::Rejected(status) if status.is_not_found())
    }
}

impl From<kube::Error> for RequestError {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => Self::Rejected(status),
            kube::Error::Service(error) => match error.downcast::<Self>() {
                Ok(error) => *error,
                Err(error) => Self::Other(describe_error_chain(&*error)),
            },
            error => Self::Other(describe_error_chain(&error)),
        }
    }
}

impl From<std::io::Error> for RequestError {
    fn from(error: std::io::Error) -> Self {
        Self::Other(describe_error_chain(&error))
    }
}

fn describe_status(status: &Status) -> String {
    match StatusCode::from_u16(status.code) {
        Ok(code @ StatusCode::UNAUTHORIZED) => {
            format!("the API server rejected the credentials ({code}); log in again")
        }
        // The message may be the HTML page of a proxy.
        Ok(code) => format!("{:.2000} ({code})", status.message),
        Err(_) => format!("the error response is not a Kubernetes Status: {:.2000}", status.message),
    }
}

/// Joins the messages of `error` and its sources, except those that an outer message already includes.
pub(super) fn describe_error_chain(error: &(dyn std::error::Error + 'static)) -> String {
    let mut description = error.to_string();
    for source in std::iter::successors(error.source(), |error| error.source()) {
        let message = source.to_string();
        if !description.contains(&message) {
            description = format!("{description}: {message}");
        }
    }
    description
}
