//! `kubectl spark status`.

use anstream::println;
use anyhow::Result;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use spark_standalone_diagnostics::JobState;
use spark_standalone_job_config::redaction::redact_url;

use crate::cluster::Cluster;
use crate::job::Job;
use crate::job_api::{find_job, list_job_pods};
use crate::master::fetch_queue_position;
use crate::output::{self, DataFormat, Row, sanitize};
use crate::pod::{get_executor_metadata, get_phase};

#[derive(clap::Args)]
pub struct Status {
    job: String,
    /// Print the job's object instead
    #[arg(short, long)]
    output: Option<DataFormat>,
}

impl Status {
    pub async fn run(&self, cluster: &Cluster) -> Result<()> {
        let job = find_job(cluster, &self.job).await?;
        if let Some(format) = self.output {
            return format.print(&job.object);
        }
        let position = match job.state() {
            JobState::Queued => fetch_queue_position(cluster, &job).await,
            _ => None,
        };
        for (label, value) in build_summary(&job, position).into_iter().filter(|(_, value)| !value.is_empty()) {
            println!("{:<13}{value}", format!("{label}:"));
        }
        // The rest of the status is still shown to a user who may not list pods.
        let pods = list_job_pods(cluster, &job).await.unwrap_or_default();
        let pod_rows = pods.iter().map(|pod| build_pod_row(&job, pod)).collect();
        for rows in [build_attempt_rows(&job), pod_rows].into_iter().filter(|rows| !rows.is_empty()) {
            println!();
            output::print_table(rows, true);
        }
        Ok(())
    }
}

fn build_summary(job: &Job, queue_position: Option<String>) -> Vec<(&'static str, String)> {
    let (message, hint) = (&job.view().message, job.view().message.hint.as_deref());
    let failure = job.view().outcome.as_ref().filter(|_| job.state() == JobState::Failed);
    let reason = failure.map(|outcome| format!(" ({})", outcome.reason.as_str())).unwrap_or_default();
    let program = [&redact_url(job.get_spec_field("mainApplicationFile")), job.get_spec_field("mainClass")].join(" ");
    let mut lines = vec![
        ("Name", job.name.clone()),
        ("Namespace", job.namespace.clone()),
        ("State", format!("{}{reason}", output::format_state(job.state()))),
        ("Queue", queue_position.map(|position| format!("position {position}")).unwrap_or_default()),
        (if failure.is_some() { "Cause" } else { "Message" }, sanitize(&message.to_string())),
        ("Next", hint.map(|hint| output::apply_style(output::EMPHASIS_STYLE, &sanitize(hint))).unwrap_or_default()),
        ("Program", sanitize(program.trim())),
        ("Executors", job.format_executor_count().unwrap_or_default()),
        ("Age", job.format_age()),
        ("Duration", job.format_run_duration()),
        ("Driver id", job.view().driver.id.clone()),
        ("App id", job.application_id().to_owned()),
    ];
    lines.extend(job.status.warnings.iter().map(|warning| ("Warning", sanitize(warning))));
    lines
}

fn build_attempt_rows(job: &Job) -> Vec<Row> {
    let rows = job.finished_attempts().iter().map(|attempt| {
        vec![
            ("ATTEMPT", attempt.number.to_string()),
            ("NODE", attempt.node.clone()),
            ("REASON", attempt.termination.reason.as_str().to_owned()),
            ("MESSAGE", sanitize(&attempt.termination.message)),
        ]
    });
    rows.collect()
}

fn build_pod_row(job: &Job, pod: &Pod) -> Row {
    let (name, phase) = (pod.name_any(), get_phase(pod));
    let executor = get_executor_metadata(pod);
    let attempt = job.status.list_started_attempts().find(|attempt| job.format_driver_pod_name(*attempt) == name);
    let log_flag = executor
        .map(|executor| format!("--executor {}", executor.id))
        .or(attempt.map(|number| format!("--attempt {number}")));
    let log_command = log_flag.map(|flag| format!("kubectl spark logs -n {} {} {flag}", job.namespace, job.name));
    let is_prestarted = executor.is_some_and(|executor| executor.application_id.is_none());
    vec![
        ("POD", name),
        ("PHASE", if is_prestarted && phase == "Running" { "Prestarted" } else { phase }.to_owned()),
        ("NODE", pod.spec.as_ref().and_then(|spec| spec.node_name.clone()).unwrap_or_default()),
        ("LOG", log_command.unwrap_or_default()),
    ]
}
