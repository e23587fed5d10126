//! Connections to a pod's port, through the API server.
//!
//! Each connection is a WebSocket, which RBAC authorizes as `get` on `pods/portforward`. For a role that grants only
//! `create`, or a proxy without WebSocket support, connections go through `kubectl port-forward`, which can use SPDY.

use std::io::Read;
use std::net::Ipv4Addr;
use std::process::Child;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use futures::FutureExt;
use futures::future::BoxFuture;
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, Client};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::sync::Mutex;

use super::error::RequestError;
use super::options::ClusterOptions;

const KUBECTL_START_TIMEOUT: Duration = Duration::from_secs(20);
const KUBECTL_POLL_INTERVAL: Duration = Duration::from_millis(20);

pub trait ByteStream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> ByteStream for T {}

pub struct PodConnection {
    pub stream: Box<dyn ByteStream>,
    /// Resolves to the kubelet's error, such as a refused connection, or to `None` if the connection ends without one.
    pub error: BoxFuture<'static, Option<String>>,
}

pub struct PortForward {
    pub pods: Api<Pod>,
    pub pod_name: String,
    pub pod_port: u16,
    namespace: String,
    options: ClusterOptions,
    kubectl: Mutex<Option<KubectlPortForward>>,
}

impl PortForward {
    pub(super) fn new(client: Client, options: ClusterOptions, namespace: &str, pod_name: &str, pod_port: u16) -> Self {
        let pods = Api::namespaced(client, namespace);
        let (namespace, pod_name) = (namespace.to_owned(), pod_name.to_owned());
        Self { pods, options, namespace, pod_name, pod_port, kubectl: Mutex::new(None) }
    }

    pub async fn connect(&self) -> Result<PodConnection> {
        self.open_connection().await.with_context(|| format!("cannot forward a port to {}", self.pod_name))
    }

    async fn open_connection(&self) -> Result<PodConnection> {
        if let Some(kubectl) = self.kubectl.lock().await.as_mut()
            && let Ok(connection) = kubectl.connect().await
        {
            return Ok(connection);
        }
        let error = match self.pods.portforward(&self.pod_name, &[self.pod_port]).await {
            Ok(mut forwarder) => {
                let parts = forwarder.take_stream(self.pod_port).zip(forwarder.take_error(self.pod_port));
                let (stream, error) = parts.context("the WebSocket has no channel for the port")?;
                return Ok(PodConnection { stream: Box::new(stream), error: error.boxed() });
            }
            Err(error) => error,
        };
        let may_support_spdy = match &error {
            kube::Error::Api(status) => matches!(status.code, 400 | 403),
            error => matches!(error, kube::Error::UpgradeConnection(_)),
        };
        let error = RequestError::from(error);
        if !may_support_spdy {
            bail!(error);
        }
        self.connect_through_kubectl().await.map_err(|kubectl_error| anyhow!("{error}; {kubectl_error:#}"))
    }

    async fn connect_through_kubectl(&self) -> Result<PodConnection> {
        let mut slot = self.kubectl.lock().await;
        // A concurrent connection may have started it.
        if let Some(kubectl) = slot.as_mut()
            && let Ok(connection) = kubectl.connect().await
        {
            return Ok(connection);
        }
        let local_port = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
        let (namespace, ports) = (format!("--namespace={}", self.namespace), format!("{local_port}:{}", self.pod_port));
        let arguments = ["port-forward", "--address=127.0.0.1", &namespace, &self.pod_name, &ports];
        let child = self.options.build_kubectl_command(&arguments).spawn().context("cannot run kubectl")?;
        let mut kubectl = KubectlPortForward { child, local_port };
        let connection = kubectl.connect().await?;
        *slot = Some(kubectl);
        Ok(connection)
    }
}

/// A `kubectl port-forward` process, which is killed on drop.
struct KubectlPortForward {
    child: Child,
    local_port: u16,
}

impl KubectlPortForward {
    /// Waits until kubectl listens, or has exited.
    async fn connect(&mut self) -> Result<PodConnection> {
        let deadline = tokio::time::Instant::now() + KUBECTL_START_TIMEOUT;
        while self.child.try_wait()?.is_none() {
            match TcpStream::connect((Ipv4Addr::LOCALHOST, self.local_port)).await {
                Ok(stream) => return Ok(PodConnection { stream: Box::new(stream), error: async { None }.boxed() }),
                Err(_) if tokio::time::Instant::now() < deadline => tokio::time::sleep(KUBECTL_POLL_INTERVAL).await,
                Err(_) => bail!("kubectl port-forward did not listen within {} s", KUBECTL_START_TIMEOUT.as_secs()),
            }
        }
        let mut stderr = String::new();
        self.child.stderr.take().map(|mut pipe| pipe.read_to_string(&mut stderr)).transpose()?;
        bail!("kubectl port-forward failed too: {}", stderr.trim())
    }
}

impl Drop for KubectlPortForward {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
