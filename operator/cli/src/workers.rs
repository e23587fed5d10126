//! `kubectl spark workers`.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::json;
use spark_standalone_api::Resources;
use spark_standalone_diagnostics::Overview;

use crate::cluster::Cluster;
use crate::master::MasterReplica;
use crate::output::{self, DataFormat};

#[derive(clap::Args)]
pub struct Workers {
    /// The output format; wide adds CPU requests and the jobs on each Worker
    #[arg(short, long)]
    output: Option<Format>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Json,
    Yaml,
    Wide,
}

impl Workers {
    pub async fn run(&self, cluster: &Cluster) -> Result<()> {
        let overview = MasterReplica::find(cluster).await?.fetch_overview().await?;
        match self.output {
            Some(Format::Json) => DataFormat::Json.print(&json!({"items": overview.workers}))?,
            Some(Format::Yaml) => DataFormat::Yaml.print(&json!({"items": overview.workers}))?,
            _ if overview.workers.is_empty() => anstream::eprintln!("No Worker is ready."),
            format => print_workers(&overview, format == Some(Format::Wide)),
        }
        Ok(())
    }
}

fn print_workers(overview: &Overview, is_wide: bool) {
    let build_row = |name: &str, state: &str, available: &Resources, allocated: &Resources, job_names: String| {
        let mut row = vec![("WORKER", name.to_owned()), ("STATE", state.to_owned())];
        row.extend(output::build_usage_cells(&[(allocated, "█", output::ACTIVE_STYLE)], available));
        if is_wide {
            let cpu_requests = format!("{}m/{}m", allocated.cpu_millis, available.cpu_millis);
            row.extend([("CPU-REQUESTS", cpu_requests), ("JOBS", job_names)]);
        }
        row
    };
    let allocations_by_node = overview.group_allocations_by_node();
    let worker_rows = overview.workers.iter().map(|worker| {
        let allocations = allocations_by_node.get(&*worker.name).into_iter().flatten();
        let job_names: BTreeSet<_> = allocations.map(|(job, _)| format!("{}/{}", job.namespace, job.name)).collect();
        // The table shows the same name as `-o json`.
        let state = json!(worker.state);
        let job_names = Vec::from_iter(job_names).join(",");
        build_row(&worker.name, state.as_str().unwrap_or_default(), &worker.available, &worker.allocated, job_names)
    });
    let (available, allocated) = overview.sum_resources();
    output::print_table(worker_rows.chain([build_row("(all)", "", &available, &allocated, String::new())]), true);
    if let Some(first) = overview.list_queued_jobs().next() {
        let (count, message) = (overview.list_queued_jobs().count(), output::sanitize(&first.message.to_string()));
        anstream::println!("\nJobs in the queue: {count}. The first is {}/{}, {message}", first.namespace, first.name);
    }
}
