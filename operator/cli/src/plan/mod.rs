//! `kubectl spark plan`.

mod placement;

use std::collections::HashMap;
use std::process::ExitCode;

use anstream::println;
use anyhow::Result;
use clap::value_parser;
use spark_standalone_api::{JobSpec, Resources, size};
use spark_standalone_diagnostics::Worker;
use spark_standalone_job_config::Defaults;
use spark_standalone_scheduler::{NodeAttributes, PlacementSettings};

use self::placement::{ClusterSnapshot, Placement, compute_placement};
use crate::cluster::{Cluster, ClusterOptions};
use crate::master::MasterReplica;
use crate::output::{self, DataFormat};
use crate::submit::{self, SparkFlags};

/// The driver or some executors would be pending.
const PENDING_EXIT_CODE: u8 = 3;
/// The kubelet's default.
const PODS_PER_NODE: i64 = 110;

#[derive(clap::Args)]
pub struct Plan {
    /// Plan for this many empty Workers, and not for the cluster's
    #[arg(long, value_name = "COUNT", requires_all = ["worker_cores", "worker_memory"])]
    #[arg(value_parser = value_parser!(u32).range(1..=5000))]
    workers: Option<u32>,
    /// The cores of each of them
    #[arg(long, value_name = "CORES", requires = "workers", value_parser = value_parser!(u32).range(1..=4096))]
    worker_cores: Option<u32>,
    /// The memory of each of them, such as 64g
    #[arg(long, value_name = "SIZE", requires = "workers", value_parser = size::parse_mebibytes)]
    worker_memory: Option<u64>,
    /// Fill one Worker after another, as when scheduling.spreadOutApps is false
    #[arg(long)]
    pack: bool,
    /// Print the placement in this format
    #[arg(short, long)]
    output: Option<DataFormat>,
    /// The job's file. It is not read, but Python and R get more memory overhead
    #[arg(trailing_var_arg = true, value_name = "FILE")]
    program: Vec<String>,
    #[command(flatten)]
    spark: SparkFlags,
}

impl Plan {
    pub async fn run(&self, options: &ClusterOptions) -> Result<ExitCode> {
        let request = self.spark.build_request(&self.program)?;
        let job = JobSpec { main_application_file: self.program.first().cloned(), ..submit::build_job_spec(&request)? };
        let (mut snapshot, defaults) = match self.build_empty_workers() {
            Some(workers) => (
                ClusterSnapshot { workers, settings: PlacementSettings::default(), driver_count: 0 },
                Defaults::default(),
            ),
            None => fetch_snapshot(&Cluster::new(options)?).await?,
        };
        snapshot.settings.spread_out_apps &= !self.pack;
        let plan = submit::resolve_job("plan", &job, submit::get_local_master(&request)?.as_deref(), &defaults)?;
        let placement = compute_placement(&plan, &snapshot);
        match self.output {
            Some(format) => format.print(&serde_json::json!(placement))?,
            None => print_placement(&snapshot.workers, &placement),
        }
        Ok(if placement.pending_message.is_some() { PENDING_EXIT_CODE.into() } else { ExitCode::SUCCESS })
    }

    /// Returns `None` without `--workers`.
    fn build_empty_workers(&self) -> Option<Vec<Worker>> {
        let (count, cores) = (self.workers?, i64::from(self.worker_cores?));
        let memory_mb = self.worker_memory?.try_into().ok()?;
        let capacity =
            Resources { cores, cpu_millis: cores * 1000, memory_mb, pods: PODS_PER_NODE, ..Resources::default() };
        // Every job's node selector has this label by default.
        let labels = [("kubernetes.io/os".into(), "linux".into())].into_iter().collect();
        let attributes = NodeAttributes { labels, ..NodeAttributes::default() };
        let build_worker = |number: u32| Worker {
            name: format!("worker-{number:00$}", count.to_string().len()).into(),
            available: capacity.clone(),
            allocatable: capacity.clone(),
            attributes: attributes.clone(),
            ..Worker::default()
        };
        Some((1..=count).map(build_worker).collect())
    }
}

/// Returns the Master's state, and the job defaults of the jobs' namespace.
async fn fetch_snapshot(cluster: &Cluster) -> Result<(ClusterSnapshot, Defaults)> {
    let replica = MasterReplica::find(cluster).await?;
    let overview = replica.fetch_overview().await?;
    let queued_count = overview.list_queued_jobs().count();
    if queued_count > 0 {
        output::print_warning(&format!("queued jobs would come first, and there are {queued_count}"));
    }
    let snapshot = ClusterSnapshot {
        workers: overview.list_alive_workers().cloned().collect(),
        settings: overview.placement.clone(),
        driver_count: overview.count_drivers(),
    };
    Ok((snapshot, replica.read_job_defaults(cluster.namespace())?))
}

fn print_placement(workers: &[Worker], placement: &Placement) {
    let mut executors_by_worker = HashMap::<&str, Resources>::new();
    for pod in &placement.executors {
        executors_by_worker.entry(&pod.worker).or_default().add(&pod.size);
    }
    let build_row = |worker: &Worker| {
        let driver = placement.driver.as_ref().filter(|driver| driver.worker == worker.name);
        let driver = driver.map(|driver| driver.size.clone()).unwrap_or_default();
        let executors = executors_by_worker.get(&*worker.name).cloned().unwrap_or_default();
        let segments = [
            (&worker.allocated, "█", output::ACTIVE_STYLE),
            (&driver, "D", output::PENDING_STYLE),
            (&executors, "E", output::SUCCESS_STYLE),
        ];
        let mut row = vec![("WORKER", worker.name.to_string())];
        row.extend(output::build_usage_cells(&segments, &worker.available));
        row.push(("EXECUTORS", executors.pods.to_string()));
        row
    };
    output::print_table(workers.iter().map(build_row), true);
    println!("\nD driver   E executors   █ other jobs   ░ free");
    let core_count: i64 = executors_by_worker.values().map(|size| size.cores).sum();
    let summary = format!("Executors: {}, with {core_count} cores in all.", placement.executors.len());
    match (&placement.driver, &placement.pending_message) {
        (None, message) => println!("The job would be queued: {}", message.as_deref().unwrap_or("no free capacity")),
        (Some(_), Some(message)) => println!("{summary} The rest would wait: {message}"),
        (Some(_), None) => println!("{summary} The job would start at once."),
    }
}
