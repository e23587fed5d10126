//! Follows a run until it ends: progress goes to standard error, and each attempt's log to standard output.

use std::cell::Cell;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use k8s_openapi::api::core::v1::Pod;
use kube::Api;
use spark_standalone_api::names;
use spark_standalone_diagnostics::get_exit_code;
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep_until};

use crate::cluster::Cluster;
use crate::container_log::{FollowError, LogFollower};
use crate::job::Job;
use crate::output;
use crate::progress::ProgressReporter;
use crate::watch::JobWatch;

/// How long a log may be idle after its job has ended. The log stream of a lost node would never end.
const LOG_DRAIN_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct FollowOptions {
    /// Return once the job is stored, and print its name
    #[arg(long, alias = "detach")]
    no_wait: bool,
    /// Show progress, but not the driver's log
    #[arg(long)]
    no_logs: bool,
}

impl FollowOptions {
    /// Follows a run that has just been requested, and returns its exit code.
    pub async fn follow_new_run(&self, cluster: &Cluster, job: Job) -> Result<ExitCode> {
        if self.no_wait {
            anstream::println!("{}", job.name);
            return Ok(ExitCode::SUCCESS);
        }
        anstream::eprintln!("Submitted {} in namespace {}. Ctrl-C leaves it running.", job.name, job.namespace);
        let first_attempt = job.status.list_started_attempts().last().unwrap_or(0).saturating_add(1);
        let log_start = (!self.no_logs).then_some(LogStart { attempt: first_attempt, tail_lines: None });
        let mut reporter = ProgressReporter::new(cluster);
        let job = follow_job(cluster, job, log_start, Some(&mut reporter)).await?;
        reporter.print_progress(&job).await;
        Ok(job.outcome().map_or(ExitCode::FAILURE, |outcome| get_exit_code(outcome).into()))
    }
}

/// The first attempt whose log to print, and how many of that log's existing lines.
#[derive(Clone, Copy)]
pub struct LogStart {
    pub attempt: u32,
    pub tail_lines: Option<i64>,
}

/// Prints the drivers' logs from `log_start`, if that is given. Returns the job once its run has ended.
pub async fn follow_job(
    cluster: &Cluster,
    job: Job,
    log_start: Option<LogStart>,
    reporter: Option<&mut ProgressReporter<'_>>,
) -> Result<Job> {
    let pods = cluster.build_pod_api(&job.namespace);
    let (pod_name_sender, mut pod_names) = mpsc::unbounded_channel();
    let (end_sender, watch_end) = watch::channel(false);
    let watch_job = async {
        let first_attempt = log_start.map(|start| start.attempt);
        let result = watch_run(JobWatch::new(cluster, job), first_attempt, pod_name_sender, reporter).await;
        end_sender.send_replace(true);
        // The logs are drained even if the watch has failed.
        anyhow::Ok(result)
    };
    let print_logs = async {
        let mut tail_lines = log_start.and_then(|start| start.tail_lines);
        while let Some(pod_name) = pod_names.recv().await {
            print_driver_log(&pods, &pod_name, tail_lines.take(), watch_end.clone()).await?;
        }
        Ok(())
    };
    tokio::try_join!(watch_job, print_logs)?.0
}

/// Sends the driver pod's name for `next_attempt` and each later attempt, once its container has started.
async fn watch_run(
    mut watch: JobWatch,
    mut next_attempt: Option<u32>,
    pod_names: mpsc::UnboundedSender<String>,
    mut reporter: Option<&mut ProgressReporter<'_>>,
) -> Result<Job> {
    loop {
        for attempt in watch.job.status.list_started_attempts() {
            if next_attempt.is_some_and(|next| attempt >= next) {
                pod_names.send(watch.job.format_driver_pod_name(attempt))?;
                next_attempt = attempt.checked_add(1);
            }
        }
        if watch.job.outcome().is_some() {
            return Ok(watch.job);
        }
        match reporter.as_deref_mut() {
            Some(reporter) if !watch.job.status.is_observed => reporter.warn_if_slow(watch.wait_for_update()).await?,
            Some(reporter) if watch.job.status.is_current => {
                reporter.print_progress(&watch.job).await;
                watch.wait_for_update().await?;
            }
            _ => watch.wait_for_update().await?,
        }
    }
}

/// Fails only if standard output does. A log that cannot be read is a warning, because the run's result still counts.
async fn print_driver_log(
    pods: &Api<Pod>,
    pod_name: &str,
    tail_lines: Option<i64>,
    mut watch_end: watch::Receiver<bool>,
) -> Result<()> {
    let mut follower = LogFollower::new(pods, pod_name, names::DRIVER_CONTAINER, tail_lines);
    let last_line_at = Cell::new(Instant::now());
    let drain_timeout = async {
        let _ = watch_end.wait_for(|has_ended| *has_ended).await;
        last_line_at.set(Instant::now());
        while last_line_at.get().elapsed() < LOG_DRAIN_TIMEOUT {
            sleep_until(last_line_at.get() + LOG_DRAIN_TIMEOUT).await;
        }
    };
    let result = tokio::select! {
        biased;
        result = follower.follow(Duration::MAX, &last_line_at) => Some(result),
        () = drain_timeout => None,
    };
    let error = match result {
        Some(Ok(())) => None,
        Some(Err(FollowError::Output(error))) => return Err(error.into()),
        Some(Err(FollowError::Request(error))) => Some(error),
        None => follower.into_last_error(),
    };
    if let Some(error) = error {
        output::print_warning(&format!("cannot read the log of {pod_name}: {error}"));
    }
    Ok(())
}
