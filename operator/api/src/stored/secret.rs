//! The job's Secret: the run's resolved spec, the current attempt's files, and the driver's endpoint.

use std::net::IpAddr;

use k8s_openapi::api::core::v1::Secret;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::format::{DecodeError, FormatVersion, decode_json};
use super::plan::Plan;
use crate::job::JobSpec;

/// The key of the [`ResolvedSpec`].
pub const RUN_KEY: &str = "run.json";
/// The key of the sequence number of the driver pod that the entries belong to.
pub const SEQUENCE_KEY: &str = "serial";
/// The key of the [`DriverEndpoint`]. It is absent until the driver registers.
pub const ENDPOINT_KEY: &str = "contact.json";

/// The UID prevents a collision with a user's Secret, and with that of a deleted job of the same name.
pub fn format_secret_name(job_name: &str, job_uid: &str) -> String {
    format!("{job_name}-{job_uid:.8}")
}

/// An entry that belongs to one attempt, and that its pods read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SecretFile {
    /// The value of `spark.authenticate.secret`.
    Auth,
    DriverProperties,
    DriverArguments,
    DriverEnvironment,
    DriverDependencies,
    DriverStopToken,
    ExecutorOptions,
    ExecutorArguments,
    ExecutorEnvironment,
    ExecutorClassPath,
    ExecutorLibraryPath,
}

impl SecretFile {
    /// The name of the file in a pod's volume.
    pub fn file_name(self) -> &'static str {
        match self {
            Self::Auth => "auth",
            Self::DriverProperties => "driver-properties",
            Self::DriverArguments => "driver-arguments",
            Self::DriverEnvironment => "driver-environment",
            Self::DriverDependencies => "driver-dependencies",
            Self::DriverStopToken => "driver-stop-token",
            Self::ExecutorOptions => "executor-options",
            Self::ExecutorArguments => "executor-arguments",
            Self::ExecutorEnvironment => "executor-environment",
            Self::ExecutorClassPath => "executor-class-path",
            Self::ExecutorLibraryPath => "executor-library-path",
        }
    }

    /// The key includes `driver_pod_sequence`, so that a pod never reads the entries of another attempt.
    pub fn format_key(self, driver_pod_sequence: u32) -> String {
        format!("{}-{driver_pod_sequence}", self.file_name())
    }
}

/// What a run started with. Later edits of the spec or of the operator's defaults do not change it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ResolvedSpec {
    #[serde(rename = "version", default)]
    pub version: FormatVersion,
    /// Equals the spec hash in the run's checkpoint.
    #[serde(rename = "hash")]
    pub hash: String,
    #[serde(rename = "plan")]
    pub plan: Plan,
    /// The companion's spec, which contains no credentials.
    #[serde(rename = "summary")]
    pub summary: JobSpec,
}

/// What a new leader needs to connect to a registered driver.
///
/// `D` is the driver's Java serialization dialect. Its format is that of an entry in the chart's `sparkVersions`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DriverEndpoint<D> {
    #[serde(rename = "version", default)]
    pub version: FormatVersion,
    #[serde(rename = "address")]
    pub address: HostPort,
    /// In client mode, the IP address to connect to, regardless of how `address` resolves later.
    #[serde(rename = "route")]
    pub route: Option<IpAddr>,
    #[serde(rename = "dialect")]
    pub dialect: D,
    #[serde(rename = "encryption")]
    pub encryption: Option<Encryption>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HostPort {
    /// An IPv6 address is in brackets.
    #[serde(rename = "host")]
    pub host: String,
    #[serde(rename = "port")]
    pub port: u16,
}

impl std::fmt::Display for HostPort {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}:{}", self.host, self.port)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Encryption {
    #[serde(rename = "AesCtrV1")]
    AesCtrV1,
    #[serde(rename = "AesCtrV2")]
    AesCtrV2,
}

/// The entries that a new leader reads.
pub struct JobSecretData<D> {
    pub resolved_spec: ResolvedSpec,
    pub driver_pod_sequence: u32,
    /// Empty for a client-mode driver that does not authenticate.
    pub auth_secret: String,
    pub endpoint: Option<DriverEndpoint<D>>,
}

impl<D: DeserializeOwned> JobSecretData<D> {
    pub fn decode(secret: &Secret) -> Result<Self, DecodeError> {
        // Decoded first, so that a later version is reported as such even if it has other keys.
        let resolved_spec = decode_entry(secret, RUN_KEY)?;
        let driver_pod_sequence = decode_sequence(secret)?;
        let auth_secret = get_entry(secret, &SecretFile::Auth.format_key(driver_pod_sequence))?;
        let endpoint = get_entry(secret, ENDPOINT_KEY).ok().map(|_| decode_entry(secret, ENDPOINT_KEY));
        Ok(Self {
            resolved_spec,
            driver_pod_sequence,
            auth_secret: String::from_utf8_lossy(auth_secret).into_owned(),
            endpoint: endpoint.transpose()?,
        })
    }
}

pub fn decode_sequence(secret: &Secret) -> Result<u32, DecodeError> {
    decode_entry(secret, SEQUENCE_KEY)
}

/// Encodes the value of [`RUN_KEY`], [`SEQUENCE_KEY`] or [`ENDPOINT_KEY`].
pub fn encode_json(value: &impl Serialize) -> Vec<u8> {
    serde_json::json!(value).to_string().into_bytes()
}

fn get_entry<'a>(secret: &'a Secret, key: &str) -> Result<&'a [u8], DecodeError> {
    let value = secret.data.as_ref().and_then(|data| data.get(key));
    value.map(|value| &value.0[..]).ok_or_else(|| DecodeError::Missing { name: format!("key {key}") })
}

fn decode_entry<T: DeserializeOwned>(secret: &Secret, key: &str) -> Result<T, DecodeError> {
    decode_json(&format!("key {key}"), get_entry(secret, key)?)
}
