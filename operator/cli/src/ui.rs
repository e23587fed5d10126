//! `kubectl spark ui`.

use std::net::Ipv4Addr;

use anyhow::{Context, Result, bail};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use spark_standalone_diagnostics::JobState;
use tokio::net::{TcpListener, TcpStream};

use crate::cluster::{Cluster, PortForward};
use crate::job::Job;
use crate::job_api::find_job;
use crate::master::MasterReplica;
use crate::output;
use crate::pod::has_terminated;

const DEFAULT_SPARK_UI_PORT: u16 = 4040;

#[derive(clap::Args)]
pub struct Ui {
    /// The running job whose Spark UI to forward to [default: the Master web UI]
    job: Option<String>,
    /// The local port [default: the UI's port if that is free]
    #[arg(long)]
    port: Option<u16>,
}

impl Ui {
    pub async fn run(&self, cluster: &Cluster) -> Result<()> {
        let port_forward = match &self.job {
            None => MasterReplica::find(cluster).await?.ui_port_forward,
            Some(name) => {
                let job = find_job(cluster, name).await?;
                let (pod_name, port) = find_spark_ui(&job)?;
                cluster.build_port_forward(&job.namespace, pod_name, port)
            }
        };
        // A missing permission is reported before the address is printed.
        port_forward.connect().await?;
        let listener = self.bind_listener(port_forward.pod_port).await?;
        anstream::println!("http://{}/", listener.local_addr()?);
        anstream::eprintln!("Open that address in a browser. Ctrl-C stops serving it.");
        let mut connections = FuturesUnordered::new();
        loop {
            tokio::select! {
                accepted = listener.accept() => connections.push(serve_connection(accepted?.0, &port_forward)),
                Some(result) = connections.next() => result?,
            }
        }
    }

    async fn bind_listener(&self, pod_port: u16) -> Result<TcpListener> {
        let port = self.port.unwrap_or(pod_port);
        match TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await {
            Err(_) if self.port.is_none() => Ok(TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?),
            result => result.with_context(|| format!("cannot listen on 127.0.0.1:{port}")),
        }
    }
}

/// Fails only if the pod has terminated or was deleted. Any other failure of a connection is a warning.
async fn serve_connection(mut local_stream: TcpStream, port_forward: &PortForward) -> Result<()> {
    let error = match port_forward.connect().await {
        Ok(mut connection) => {
            // A browser resets connections routinely.
            let _ = tokio::io::copy_bidirectional(&mut local_stream, &mut connection.stream).await;
            let Some(error) = connection.error.now_or_never().flatten() else { return Ok(()) };
            error
        }
        Err(error) => format!("{error:#}"),
    };
    if port_forward.pods.get_opt(&port_forward.pod_name).await.is_ok_and(|pod| pod.as_ref().is_none_or(has_terminated))
    {
        bail!("the UI is no longer served: the pod {} has ended", port_forward.pod_name);
    }
    output::print_warning(&error);
    Ok(())
}

/// Returns the name of the driver pod, and the port of its Spark UI.
fn find_spark_ui(job: &Job) -> Result<(&str, u16)> {
    let get_property = |name: &str| job.object["spec"]["sparkConf"][name].to_string().trim_matches('"').to_lowercase();
    if job.is_client() {
        bail!("the driver of {} runs elsewhere, and its Spark UI with it", job.name);
    }
    let Some(attempt) = job.view().attempts.last().filter(|_| job.state() == JobState::Running) else {
        bail!("a Spark UI lasts only while its driver runs, and {} is {}", job.name, job.state().as_str());
    };
    if get_property("spark.ui.enabled") == "false" {
        bail!("{} has no Spark UI, because it sets spark.ui.enabled=false", job.name);
    }
    let is_registered = job.view().application.as_ref().is_some_and(|application| application.is_active);
    if !is_registered && job.get_spec_field("master").is_empty() {
        bail!("{} has no Spark UI until its driver creates a SparkContext", job.name);
    }
    Ok((&attempt.pod, get_property("spark.ui.port").parse().unwrap_or(DEFAULT_SPARK_UI_PORT)))
}
