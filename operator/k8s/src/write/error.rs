//! The errors of writers.

use spark_standalone_api::stored::DecodeError;
use spark_standalone_diagnostics::PodCreateError;

use crate::client::ApiError;

/// What the API server's quota admission says when a pod may fit later.
const QUOTA_MESSAGES: [&str; 2] = ["exceeded quota", "status unknown for quota"];

#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error(transparent)]
    Decode(#[from] DecodeError),
    /// The executor command in a driver's registration cannot be stored.
    #[error("{0}")]
    InvalidCommand(String),
    #[error("an admission webhook changed the operator's own labels")]
    PodLabelsChanged,
    #[error("another {kind} has the name {name}")]
    CompanionNameInUse { kind: String, name: String },
    #[error("the Secret {0} is not owned by this job")]
    SecretNameInUse(String),
    #[error("the job's Secret belongs to a later attempt")]
    AttemptSuperseded,
    #[error("the submission's Secret {0} has not been stored yet")]
    SubmissionSecretPending(String),
    #[error(
        "the submission's Secret {0} does not exist: \
         the submission was interrupted, or the Secret was deleted; submit the job again"
    )]
    SubmissionSecretMissing(String),
}

impl WriteError {
    pub(super) fn is_not_found(&self) -> bool {
        matches!(self, Self::Api(error) if error.is_not_found())
    }

    pub(super) fn is_conflict(&self) -> bool {
        matches!(self, Self::Api(error) if error.is_conflict())
    }
}

/// Moves a transient API error to the outer `Result`, so that `retry_forever` retries it and returns any other.
pub(super) fn separate_transient_error<T>(result: Result<T, WriteError>) -> Result<Result<T, WriteError>, ApiError> {
    match result {
        Err(WriteError::Api(error)) if error.is_transient() => Err(error),
        result => Ok(result),
    }
}

impl From<WriteError> for PodCreateError {
    fn from(error: WriteError) -> Self {
        let message = format!("{:.600}", error.to_string());
        match error {
            WriteError::Api(error) => match error.status_code() {
                Some(400 | 413 | 422) => Self::Invalid(message),
                Some(403) if message.contains("violates PodSecurity") => Self::Invalid(message),
                _ if error.is_transient() => Self::Transient(message),
                _ if QUOTA_MESSAGES.iter().any(|text| message.contains(text)) => Self::Transient(message),
                _ => Self::Forbidden(message),
            },
            WriteError::SubmissionSecretPending(_) => Self::Transient(message),
            WriteError::CompanionNameInUse { .. } | WriteError::SecretNameInUse(_) | WriteError::AttemptSuperseded => {
                Self::Forbidden(message)
            }
            WriteError::Decode(_)
            | WriteError::InvalidCommand(_)
            | WriteError::PodLabelsChanged
            | WriteError::SubmissionSecretMissing(_) => Self::Invalid(message),
        }
    }
}

#[test]
fn a_pod_is_invalid_only_if_no_retry_can_succeed() {
    let reject = |code, message: &str| WriteError::Api(ApiError::Status { code, message: message.into() });
    let cases: [(_, fn(_) -> _); _] = [
        (reject(422, "spec.containers[0].image: Required value"), PodCreateError::Invalid),
        (reject(403, "violates PodSecurity \"restricted:latest\""), PodCreateError::Invalid),
        (reject(403, "exceeded quota: compute"), PodCreateError::Transient),
        (reject(403, "serviceaccount \"a\" not found"), PodCreateError::Forbidden),
        (ApiError::Timeout.into(), PodCreateError::Transient),
        (WriteError::SecretNameInUse("a".into()), PodCreateError::Forbidden),
        (WriteError::SubmissionSecretPending("a".into()), PodCreateError::Transient),
        (WriteError::SubmissionSecretMissing("a".into()), PodCreateError::Invalid),
    ];
    for (error, build_expected) in cases {
        assert_eq!(build_expected(error.to_string()), error.into());
    }
}
