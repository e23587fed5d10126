//! Loads the client configuration by kubectl's rules.
//!
//! kube's own loader differs from kubectl's: it fails on a missing file in `KUBECONFIG`, takes an empty string for a
//! value, sends credentials over plain HTTP, and has other proxy rules (see [`super::proxy`]).

use std::env;
use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Context as _, Result, anyhow, bail};
use http::Uri;
use kube::Config;
use kube::config::{AuthInfo, Cluster, Context, ExecAuthCluster, Kubeconfig, KubeconfigError};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::options::ClusterOptions;
use super::proxy::select_proxy;

/// Reads `--kubeconfig`, or else merges the files in `KUBECONFIG`, or else reads `~/.kube/config`.
pub fn read_kubeconfig(options: &ClusterOptions) -> Result<Kubeconfig> {
    let explicit_path = filter_nonempty(options.kubeconfig.clone());
    let paths: Vec<PathBuf> = match (&explicit_path, env::var_os("KUBECONFIG")) {
        (Some(path), _) => vec![path.into()],
        (None, Some(list)) if !list.is_empty() => env::split_paths(&list).collect(),
        (None, _) => Vec::from_iter(env::home_dir().map(|home| home.join(".kube").join("config"))),
    };
    let mut merged = Kubeconfig::default();
    for path in paths {
        let mut kubeconfig = match Kubeconfig::read_from(&path) {
            Ok(kubeconfig) => kubeconfig,
            Err(KubeconfigError::ReadConfig(error, _))
                if error.kind() == ErrorKind::NotFound && explicit_path.is_none() =>
            {
                continue;
            }
            Err(KubeconfigError::ReadConfig(error, _)) => bail!("cannot read kubeconfig {}: {error}", path.display()),
            // The following lines quote the file, which may hold credentials.
            Err(error) => bail!("{}: {}", path.display(), error.to_string().lines().next().unwrap_or_default()),
        };
        kubeconfig.current_context = filter_nonempty(kubeconfig.current_context);
        merged = merged.merge(kubeconfig)?;
    }
    Ok(merged)
}

/// Returns the configuration and the name of its context, which is `None` for the in-cluster configuration.
pub(super) fn load_config(options: &ClusterOptions) -> Result<(Config, Option<String>)> {
    let kubeconfig = read_kubeconfig(options)?;
    let context_name = filter_nonempty(options.context.clone()).or(kubeconfig.current_context.clone());
    let mut in_cluster_config = Config::incluster().ok();
    let pod_namespace = in_cluster_config.as_ref().map(|config| {
        filter_nonempty(env::var("POD_NAMESPACE").ok()).unwrap_or_else(|| config.default_namespace.trim().to_owned())
    });
    let (mut config, context_namespace) = match &context_name {
        Some(name) => {
            let context = kubeconfig.contexts.iter().find(|entry| entry.name == *name);
            let context = context.and_then(|entry| entry.context.as_ref());
            let context = context.with_context(|| format!("the kubeconfig has no context {name:?}"))?;
            let config = build_config(&kubeconfig, context).with_context(|| format!("invalid context {name:?}"))?;
            (config, filter_nonempty(context.namespace.clone()))
        }
        None => {
            let mut config = in_cluster_config.take().context(
                "no cluster is configured: no kubeconfig sets current-context; set KUBECONFIG, or give --kubeconfig \
                 or --context",
            )?;
            config.proxy_url = select_proxy(None, &config.cluster_url, |name| env::var(name).ok())?;
            (config, None)
        }
    };
    let namespace = filter_nonempty(options.namespace.clone()).or(context_namespace).or(pod_namespace);
    config.default_namespace = namespace.unwrap_or_else(|| "default".to_owned());
    if let Some(user) = filter_nonempty(options.impersonated_user.clone()) {
        config.auth_info.impersonate = Some(user);
    }
    Ok((config, context_name))
}

fn build_config(kubeconfig: &Kubeconfig, context: &Context) -> Result<Config> {
    let cluster = kubeconfig.clusters.iter().find(|entry| entry.name == context.cluster);
    let cluster = cluster.and_then(|entry| entry.cluster.as_ref());
    let cluster: Cluster =
        remove_empty_strings(cluster.with_context(|| format!("the kubeconfig has no cluster {:?}", context.cluster))?)?;
    let user = kubeconfig.auth_infos.iter().find(|entry| Some(&entry.name) == context.user.as_ref());
    let mut user: AuthInfo = remove_empty_strings(&user.and_then(|entry| entry.auth_info.clone()).unwrap_or_default())?;

    let server = cluster.server.as_ref().context("its cluster has no server")?;
    let server = if server.contains("://") { server.clone() } else { format!("https://{server}") };
    let server: Uri = server.parse().context("its cluster's server is not a URL")?;
    // This conversion loads the CA bundle, from the kubeconfig or from a file.
    let exec_cluster = ExecAuthCluster::try_from(&cluster).map_err(|error| anyhow!("{error}"))?;
    let ca_bundle = exec_cluster.certificate_authority_data.as_ref().map(pem::parse_many).transpose();
    let ca_bundle = ca_bundle.context("its cluster's certificate authority is not in PEM format")?;
    if let Some(exec) = user.exec.as_mut().filter(|exec| exec.provide_cluster_info) {
        exec.cluster = Some(exec_cluster);
    }

    let mut config = Config::new(server.clone());
    config.root_cert = ca_bundle.map(|blocks| {
        blocks.into_iter().filter(|block| block.tag() == "CERTIFICATE").map(pem::Pem::into_contents).collect()
    });
    config.accept_invalid_certs = cluster.insecure_skip_tls_verify.unwrap_or(false);
    config.tls_server_name = cluster.tls_server_name;
    config.proxy_url = select_proxy(cluster.proxy_url, &server, |name| env::var(name).ok())?;
    config.auth_info = if server.scheme_str() == Some("https") { user } else { remove_credentials(user) };
    Ok(config)
}

fn remove_credentials(user: AuthInfo) -> AuthInfo {
    let AuthInfo { impersonate, impersonate_uid, impersonate_groups, impersonate_user_extra, .. } = user;
    AuthInfo { impersonate, impersonate_uid, impersonate_groups, impersonate_user_extra, ..AuthInfo::default() }
}

/// kubectl treats a field such as `token: ""` as unset.
fn remove_empty_strings<T: Serialize + DeserializeOwned>(entry: &T) -> Result<T> {
    let mut fields: Map<String, Value> = serde_json::from_value(serde_json::to_value(entry)?)?;
    fields.retain(|_, value| *value != "");
    Ok(serde_json::from_value(fields.into())?)
}

fn filter_nonempty(value: Option<String>) -> Option<String> {
    value.filter(|value| !value.is_empty())
}
