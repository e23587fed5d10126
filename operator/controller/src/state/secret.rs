//! What this leader has of a job's Secret. The event loop holds the credentials themselves.

use crate::event::SecretError;

#[derive(Debug, Default)]
pub(crate) struct SecretState {
    /// The attempt whose authentication secret this leader has created or loaded.
    sequence: Option<u32>,
    /// Whether this leader has the endpoint of that attempt's driver, which a reconnection needs.
    has_endpoint: bool,
    /// The error of the last load, while it prevents a reconnection.
    load_error: Option<SecretError>,
}

impl SecretState {
    pub fn sequence(&self) -> Option<u32> {
        self.sequence
    }

    pub fn has_endpoint(&self) -> bool {
        self.has_endpoint
    }

    pub fn load_error(&self) -> Option<&SecretError> {
        self.load_error.as_ref()
    }

    pub fn set_credentials(&mut self, sequence: u32, has_endpoint: bool) {
        (self.sequence, self.has_endpoint) = (Some(sequence), has_endpoint);
    }

    pub fn set_load_error(&mut self, error: Option<SecretError>) {
        self.load_error = error;
    }
}
