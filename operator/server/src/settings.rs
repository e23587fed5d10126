//! The server's ports and settings.

use std::net::IpAddr;
use std::path::PathBuf;

use serde::{Deserialize, Deserializer};
use spark_standalone_job_config::JobNamespaces;

/// Where the leader accepts the RPC connections that a standby relays. No connection is relayed twice.
pub const RELAY_PORT: u16 = 7078;
pub const UI_PORT: u16 = 8080;

#[derive(Clone, Debug)]
pub struct Settings {
    /// The node that this replica runs on.
    pub node_name: String,
    pub job_namespaces: JobNamespaces,
    pub access: AccessSettings,
    /// Copied for each RPC connection, which gets a `memory_account` of its own.
    pub rpc: spark_rpc::Settings,
    /// The ports on which the other replicas listen.
    pub peer_http_port: u16,
    pub peer_relay_port: u16,
}

/// The chart value `access`: callers that have full access to the jobs of one namespace, without an access review.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct AccessSettings {
    pub(crate) address_ranges: Vec<AllowedRange>,
    pub(crate) secrets: Vec<SharedSecret>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct AllowedRange {
    #[serde(deserialize_with = "parse_cidr")]
    pub cidr: ipnet::IpNet,
    pub namespace: String,
}

/// A file that holds a `spark.authenticate` secret.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SharedSecret {
    pub file: PathBuf,
    pub namespace: String,
}

/// Also accepts a single address.
fn parse_cidr<'de, D: Deserializer<'de>>(deserializer: D) -> Result<ipnet::IpNet, D::Error> {
    let text = String::deserialize(deserializer)?;
    let range = text.trim().parse().or_else(|_| text.trim().parse::<IpAddr>().map(Into::into));
    range.map_err(|_| serde::de::Error::custom(format!("{text:?} is not a range such as 10.1.0.0/16")))
}
