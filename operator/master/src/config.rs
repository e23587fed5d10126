//! This replica's command line and settings, from which each crate's settings are built.

use std::collections::BTreeMap;
use std::net::IpAddr;

use serde::{Deserialize, Deserializer};
use spark_rpc::Versions;
use spark_standalone_job_config::pods::{LauncherSettings, MasterAddress};
use spark_standalone_job_config::{Defaults, JobNamespaces};
use spark_standalone_k8s::{ElectionOptions, ElectionSettings, WriterSettings};
use spark_standalone_launch_protocol::{HTTP_PORT, RPC_PORT};
use spark_standalone_server::{AccessSettings, RELAY_PORT};

/// The name of the Service and of the Lease.
pub const MASTER_NAME: &str = "spark-master";

#[derive(Clone, Debug, clap::Args)]
pub struct Config {
    /// The name of this replica's pod.
    #[arg(long, env = "POD_NAME")]
    pub pod_name: String,
    /// The namespace of the Master's Service, Lease and Workers.
    #[arg(long, env = "POD_NAMESPACE")]
    pub namespace: String,
    /// The address at which other replicas reach this one.
    #[arg(long, env = "POD_IP")]
    pub pod_ip: IpAddr,
    /// The node that this replica runs on.
    #[arg(long, env = "NODE_NAME")]
    pub node_name: String,
    /// Settings as YAML, with the keys of the chart's values.
    #[arg(long, env = "SETTINGS", hide_env_values = true, default_value = "{}", value_parser = parse_settings)]
    pub settings: Settings,
    /// The digests of the launchers in this replica's image.
    #[arg(skip)]
    pub launcher_digests: Vec<String>,
}

/// The part of the chart's `archives` values that the operator needs.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ArchiveSettings {
    pub enabled: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Settings {
    /// `*` matches every namespace.
    pub job_namespaces: Vec<String>,
    pub job_defaults: Defaults,
    pub namespace_defaults: BTreeMap<String, Defaults>,
    #[serde(deserialize_with = "parse_versions")]
    pub spark_versions: Versions,
    pub access: AccessSettings,
    pub ui: UiSettings,
    pub archives: ArchiveSettings,
    pub scheduling: spark_standalone_controller::Settings,
    pub placeholders: crate::placeholders::Settings,
    pub leader_election: ElectionSettings,
    #[serde(deserialize_with = "parse_level")]
    pub log_level: tracing::Level,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct UiSettings {
    /// Listen on the pod's address too, and not only on its loopback.
    pub expose: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            job_namespaces: vec!["default".to_owned()],
            job_defaults: Defaults::default(),
            namespace_defaults: BTreeMap::new(),
            spark_versions: Versions::default(),
            access: AccessSettings::default(),
            ui: UiSettings::default(),
            archives: Default::default(),
            scheduling: Default::default(),
            placeholders: Default::default(),
            leader_election: Default::default(),
            log_level: tracing::Level::INFO,
        }
    }
}

impl Settings {
    pub fn build_job_namespaces(&self) -> JobNamespaces {
        JobNamespaces {
            names: self.job_namespaces.clone(),
            defaults: self.job_defaults.clone(),
            namespace_defaults: self.namespace_defaults.clone(),
        }
    }
}

impl Config {
    pub fn build_master_address(&self) -> MasterAddress {
        let host = format!("{MASTER_NAME}.{}.svc", self.namespace);
        MasterAddress { host, rpc_port: RPC_PORT, http_port: HTTP_PORT }
    }

    pub fn build_launcher_settings(&self) -> LauncherSettings {
        let (digests, archives_enabled) = (self.launcher_digests.clone(), self.settings.archives.enabled);
        LauncherSettings { master: self.build_master_address(), digests, archives_enabled }
    }

    pub fn build_election_options(&self) -> ElectionOptions<'_> {
        ElectionOptions {
            namespace: &self.namespace,
            lease_name: MASTER_NAME,
            pod_name: &self.pod_name,
            pod_ip: self.pod_ip,
            settings: self.settings.leader_election,
            worker_timeout_seconds: self.settings.scheduling.worker_timeout_seconds,
        }
    }

    pub fn build_writer_settings(&self) -> WriterSettings {
        WriterSettings {
            pod_name: self.pod_name.clone(),
            operator_namespace: self.namespace.clone(),
            launcher: self.build_launcher_settings().into(),
            spark_versions: self.settings.spark_versions.clone(),
        }
    }

    pub fn build_server_settings(&self) -> spark_standalone_server::Settings {
        let address = spark_rpc::Address { host: self.build_master_address().host, port: RPC_PORT };
        let versions = self.settings.spark_versions.clone();
        spark_standalone_server::Settings {
            node_name: self.node_name.clone(),
            job_namespaces: self.settings.build_job_namespaces(),
            access: self.settings.access.clone(),
            rpc: spark_rpc::Settings { versions, ..spark_rpc::Settings::new(address) },
            peer_http_port: HTTP_PORT,
            peer_relay_port: RELAY_PORT,
        }
    }
}

fn parse_settings(text: &str) -> Result<Settings, serde_yaml::Error> {
    let settings: Settings = serde_yaml::from_str(text)?;
    settings
        .leader_election
        .validate(settings.scheduling.worker_timeout_seconds)
        .map_err(<serde_yaml::Error as serde::de::Error>::custom)?;
    Ok(settings)
}

fn parse_versions<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Versions, D::Error> {
    let (mut versions, extra_versions) = (Versions::default(), serde_json::Value::deserialize(deserializer)?);
    versions.extend_from_yaml(&extra_versions.to_string()).map_err(serde::de::Error::custom)?;
    Ok(versions)
}

fn parse_level<'de, D: Deserializer<'de>>(deserializer: D) -> Result<tracing::Level, D::Error> {
    String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
}
