//! Access to the Kubernetes API server, with the configuration that kubectl would use.

mod credentials;
mod error;
mod kubeconfig;
mod options;
mod port_forward;
mod proxy;
mod transport;

use anyhow::Result;
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, Client};

pub use self::error::RequestError;
pub use self::kubeconfig::read_kubeconfig;
pub use self::options::ClusterOptions;
pub use self::port_forward::PortForward;

pub struct Cluster {
    /// Its default namespace is the jobs' namespace.
    pub client: Client,
    pub options: ClusterOptions,
}

impl Cluster {
    /// Loads the configuration. Credentials are obtained, and a connection is opened, by the first request.
    pub fn new(options: &ClusterOptions) -> Result<Self> {
        let mut options = options.clone();
        let (config, context) = kubeconfig::load_config(&options)?;
        // The kubeconfig's current context may change while a job is followed.
        options.context = context;
        Ok(Self { client: transport::build_client(config, options.clone()), options })
    }

    pub fn namespace(&self) -> &str {
        self.client.default_namespace()
    }

    pub fn build_pod_api(&self, namespace: &str) -> Api<Pod> {
        Api::namespaced(self.client.clone(), namespace)
    }

    pub fn build_port_forward(&self, namespace: &str, pod_name: &str, pod_port: u16) -> PortForward {
        PortForward::new(self.client.clone(), self.options.clone(), namespace, pod_name, pod_port)
    }
}
