//! The format version, and the errors of decoding.

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Serializes as [`FormatVersion::CURRENT`], and fails to deserialize from any other number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FormatVersion;

impl FormatVersion {
    pub const CURRENT: u64 = 1;
}

impl Serialize for FormatVersion {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u64(Self::CURRENT)
    }
}

impl<'de> Deserialize<'de> for FormatVersion {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match u64::deserialize(deserializer)? {
            Self::CURRENT => Ok(Self),
            version => Err(D::Error::custom(format_args!("unsupported format version {version}"))),
        }
    }
}

/// Why a stored value cannot be decoded. `name` is that of a field, a Secret key, a label or an annotation.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("{name} is missing")]
    Missing { name: String },
    #[error("{name} is invalid: {detail}")]
    Invalid { name: String, detail: String },
    #[error("{name} has format version {version}, but this release supports only {}", FormatVersion::CURRENT)]
    UnsupportedVersion { name: String, version: u64 },
}

impl DecodeError {
    pub fn is_unsupported_version(&self) -> bool {
        matches!(self, Self::UnsupportedVersion { .. })
    }

    /// Classifies a failure to decode `json`. Another version takes precedence, since it may change any field.
    pub(super) fn from_json_failure(name: &str, json: &[u8], detail: String) -> Self {
        let value: serde_json::Value = serde_json::from_slice(json).unwrap_or_default();
        match value["version"].as_u64() {
            Some(version) if version != FormatVersion::CURRENT => {
                Self::UnsupportedVersion { name: name.to_owned(), version }
            }
            _ => Self::Invalid { name: name.to_owned(), detail },
        }
    }
}

/// Decodes confidential JSON. The error has only the position, because the parser's message may quote `json`.
pub fn decode_json<T: DeserializeOwned>(name: &str, json: &[u8]) -> Result<T, DecodeError> {
    serde_json::from_slice(json)
        .map_err(|error| DecodeError::from_json_failure(name, json, format!("JSON error at column {}", error.column())))
}
