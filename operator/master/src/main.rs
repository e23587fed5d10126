use std::error::Error;
use std::net::IpAddr;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use spark_standalone::Config;
use spark_standalone::files::{Launchers, serve_worker_files};
use spark_standalone_launch_protocol::WORKER_PORT;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

/// A Spark standalone Master that keeps its state in Kubernetes.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Run one replica of the Master. The Helm chart starts this.
    Master(Box<Config>),
    /// Serve the launcher and the CDS archives to the pods of a node. Worker pods run this.
    Worker {
        /// The directory that holds each image's archives.
        archives_directory: PathBuf,
        #[arg(long, env = "POD_IP")]
        pod_ip: IpAddr,
    },
    /// Copy the launcher to a volume. Worker pods run this before they build the CDS archives.
    InstallLauncher { destination: PathBuf },
    /// Do nothing until SIGTERM. Placeholder pods run this.
    Idle,
    /// Print the entry of the chart value `sparkVersions` that supports a Spark build.
    SparkVersion {
        /// What to call the build, such as "Spark 3.5, Scala 2.13".
        name: String,
        /// The `jars` directory of its installation.
        jars_dir: PathBuf,
    },
}

#[tokio::main]
async fn main() -> ExitCode {
    run_command(Command::parse()).await.unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::FAILURE
    })
}

async fn run_command(command: Command) -> Result<ExitCode, Box<dyn Error>> {
    match command {
        Command::Master(config) => return Ok(run_master(*config).await),
        Command::Worker { archives_directory, pod_ip } => {
            let listener = TcpListener::bind((pod_ip, WORKER_PORT)).await?;
            tokio::spawn(serve_worker_files(listener, Launchers::find()?, archives_directory));
            signal(SignalKind::terminate())?.recv().await;
        }
        Command::InstallLauncher { destination } => Launchers::find()?.install(&destination)?,
        Command::Idle => _ = signal(SignalKind::terminate())?.recv().await,
        Command::SparkVersion { name, jars_dir } => print!("{}", spark_rpc::version_entry(&name, &jars_dir)?),
    }
    Ok(ExitCode::SUCCESS)
}

/// Logs its error as JSON, like the rest of its output.
async fn run_master(config: Config) -> ExitCode {
    tracing_subscriber::fmt().json().flatten_event(true).with_max_level(config.settings.log_level).init();
    match spark_standalone::run(config).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!(%error, "cannot run");
            ExitCode::FAILURE
        }
    }
}
