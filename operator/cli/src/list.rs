//! `kubectl spark list`.

use anyhow::Result;
use serde_json::json;

use crate::cluster::Cluster;
use crate::job::Job;
use crate::job_api::list_jobs;
use crate::output::{self, DataFormat};

/// `status` and `-o wide` have the whole message.
const MESSAGE_WIDTH: usize = 80;

#[derive(clap::Args)]
pub struct List {
    /// List the jobs of every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// Only jobs with these labels, such as team=ads
    #[arg(short = 'l', long)]
    selector: Option<String>,
    /// The output format
    #[arg(short, long)]
    output: Option<Format>,
    /// Omit the header row
    #[arg(long)]
    no_headers: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Json,
    Yaml,
    Wide,
    Name,
}

impl List {
    pub async fn run(&self, cluster: &Cluster) -> Result<()> {
        let jobs = list_jobs(cluster, self.all_namespaces, self.selector.as_deref()).await?;
        let list =
            || json!({"apiVersion": "v1", "kind": "List", "items": Vec::from_iter(jobs.iter().map(|job| &job.object))});
        match self.output {
            Some(Format::Json) => DataFormat::Json.print(&list())?,
            Some(Format::Yaml) => DataFormat::Yaml.print(&list())?,
            Some(Format::Name) => jobs.iter().for_each(|job| anstream::println!("{}", job.format_reference())),
            _ if jobs.is_empty() => anstream::eprintln!("No jobs found."),
            _ => output::print_table(jobs.iter().map(|job| self.build_row(job)), !self.no_headers),
        }
        Ok(())
    }

    fn build_row(&self, job: &Job) -> output::Row {
        let is_wide = self.output == Some(Format::Wide);
        let mut row = Vec::from_iter(self.all_namespaces.then(|| ("NAMESPACE", job.namespace.clone())));
        row.extend([
            ("NAME", job.name.clone()),
            (
                "STATE",
                if job.status_error.is_some() { "Unknown".to_owned() } else { output::format_state(job.state()) },
            ),
            ("EXECUTORS", job.format_executor_count().unwrap_or_default()),
            ("ATTEMPTS", job.view().attempt_count.to_string()),
            ("AGE", job.format_age()),
            ("DURATION", job.format_run_duration()),
        ]);
        let mut message = output::sanitize(&job.status_error.clone().unwrap_or_else(|| job.view().message.to_string()));
        if is_wide {
            row.extend([
                ("NODE", job.view().attempts.last().map(|attempt| attempt.node.clone()).unwrap_or_default()),
                ("DRIVER-ID", job.view().driver.id.clone()),
                ("APP-ID", job.application_id().to_owned()),
            ]);
        } else if message.chars().count() > MESSAGE_WIDTH {
            message = format!("{message:.0$}…", MESSAGE_WIDTH - 1);
        }
        row.push(("MESSAGE", message));
        row
    }
}
