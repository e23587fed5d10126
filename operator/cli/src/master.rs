//! Reaches the Master web UI and `/overview`, which listen on the loopback interface of the operator's pods.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytes::Bytes;
use http::header::HOST;
use http::{Request, Response};
use http_body_util::{BodyExt, Empty};
use hyper_util::rt::TokioIo;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use kube::api::ListParams;
use serde::Deserialize;
use serde_json::Value;
use spark_standalone_diagnostics::Overview;
use spark_standalone_job_config::Defaults;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::timeout;

use crate::cluster::{Cluster, PortForward, RequestError};
use crate::job::Job;
use crate::pod::is_ready;

pub const UI_PORT: u16 = 8080;
const REPLICA_SELECTOR: &str = "app.kubernetes.io/name=spark-standalone-operator,app.kubernetes.io/component=master";
const OVERVIEW_TIMEOUT: Duration = Duration::from_secs(60);

/// A Ready pod of the operator. Any replica serves the leader's state.
pub struct MasterReplica {
    pub ui_port_forward: PortForward,
    pod: Pod,
}

impl MasterReplica {
    pub async fn find(cluster: &Cluster) -> Result<Self> {
        let namespace = &cluster.options.operator_namespace;
        let pods = cluster.build_pod_api(namespace).list(&ListParams::default().labels(REPLICA_SELECTOR)).await;
        let pods = pods.map_err(RequestError::from).context("cannot find the operator")?;
        let Some(pod) = pods.into_iter().find(is_ready) else {
            bail!(
                "no pod of the operator is Ready in namespace {namespace}; if it is elsewhere, give --operator-namespace"
            )
        };
        Ok(Self { ui_port_forward: cluster.build_port_forward(namespace, &pod.name_any(), UI_PORT), pod })
    }

    pub async fn fetch_overview(&self) -> Result<Overview> {
        let connection = self.ui_port_forward.connect().await?;
        let response = tokio::select! {
            biased;
            Some(error) = connection.error => Err(anyhow!(error)),
            result = timeout(OVERVIEW_TIMEOUT, fetch_path(connection.stream, "/overview")) => {
                result.unwrap_or_else(|_| bail!("timed out after {} s", OVERVIEW_TIMEOUT.as_secs()))
            }
        };
        let (parts, body) = response.context("the Master does not answer")?.into_parts();
        ensure!(
            parts.status.is_success(),
            "the Master has no overview: {:.200}",
            String::from_utf8_lossy(&body).trim()
        );
        serde_json::from_slice(&body).context("cannot read the Master's overview")
    }

    /// The chart's `namespaceDefaults` for `namespace` over its `jobDefaults`, read from the pod's environment.
    pub fn read_job_defaults(&self, namespace: &str) -> Result<Defaults> {
        let containers = self.pod.spec.iter().flat_map(|spec| &spec.containers);
        let mut variables = containers.flat_map(|container| &container.env).flatten();
        let text =
            variables.find(|variable| variable.name == "SETTINGS").and_then(|variable| variable.value.as_deref());
        let settings: Value =
            serde_json::from_str(text.unwrap_or("{}")).context("cannot read the operator's settings")?;
        let decode = |value: &Value| Option::<Defaults>::deserialize(value).map(Option::unwrap_or_default);
        Ok(decode(&settings["namespaceDefaults"][namespace])?.merge_with_base(&decode(&settings["jobDefaults"])?))
    }
}

async fn fetch_path(
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    path: &str,
) -> Result<Response<Bytes>> {
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    let request = Request::get(path).header(HOST, "localhost").body(Empty::<Bytes>::new())?;
    let (parts, body) = sender.send_request(request).await?.into_parts();
    Ok(Response::from_parts(parts, body.collect().await?.to_bytes()))
}

/// Returns a text such as `3 of 7`, or `None` if the job is not queued or the user cannot reach the Master.
pub async fn fetch_queue_position(cluster: &Cluster, job: &Job) -> Option<String> {
    let overview = MasterReplica::find(cluster).await.ok()?.fetch_overview().await.ok()?;
    Some(format!(
        "{} of {}",
        overview.find_job(&job.namespace, &job.name)?.queue_position?,
        overview.list_queued_jobs().count()
    ))
}
