//! `kubectl spark logs`.

use std::cell::Cell;
use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use kube::ResourceExt;
use spark_standalone_api::names;
use spark_standalone_api::stored::Checkpoint;
use tokio::time::Instant;

use crate::cluster::{Cluster, RequestError};
use crate::container_log::{FollowError, LogFollower, print_log};
use crate::follow::{LogStart, follow_job};
use crate::job::Job;
use crate::job_api::{find_job, list_job_pods};
use crate::output;
use crate::pod::{get_executor_metadata, has_terminated, select_log_container};
use crate::watch::OUTAGE_TIMEOUT;

#[derive(clap::Args)]
pub struct Logs {
    job: String,
    /// Stream the log. The driver's log is awaited, and followed through relaunches until the job ends
    #[arg(short, long)]
    follow: bool,
    /// An executor's log: its ID, or `failed` for the last one that failed
    #[arg(short, long, value_name = "ID", conflicts_with_all = ["attempt", "previous"])]
    executor: Option<String>,
    /// The log of this attempt of the driver, as `status` numbers them
    #[arg(long, value_name = "NUMBER", conflicts_with = "previous")]
    attempt: Option<u32>,
    /// The log of the attempt before the latest
    #[arg(short, long)]
    previous: bool,
    /// Begin this many lines before the end
    #[arg(long, value_name = "LINES", allow_negative_numbers = true)]
    tail: Option<i64>,
}

impl Logs {
    pub async fn run(&self, cluster: &Cluster) -> Result<()> {
        let job = find_job(cluster, &self.job).await?;
        let tail_lines = self.tail.filter(|count| *count >= 0);
        let (pod_name, spark_container) = match &self.executor {
            Some(id) => (find_executor_pod(cluster, &job, id).await?, names::EXECUTOR_CONTAINER),
            None if job.is_client() => bail!("the driver of {} runs elsewhere; only --executor has a log", job.name),
            None if self.follow && !self.previous && self.attempt.is_none() && job.outcome().is_none() => {
                let attempt = job.status.checkpoint.as_ref().map_or(1, Checkpoint::attempt_number);
                return follow_job(cluster, job, Some(LogStart { attempt, tail_lines }), None).await.map(drop);
            }
            None => (job.format_driver_pod_name(self.select_attempt(&job)?), names::DRIVER_CONTAINER),
        };
        let pods = cluster.build_pod_api(&job.namespace);
        let pod = pods.get_opt(&pod_name).await.map_err(RequestError::from);
        let Some(pod) = pod.with_context(|| format!("cannot read the pod {pod_name}"))? else {
            let mut attempts = job.finished_attempts().iter();
            let attempt = attempts.find(|attempt| job.format_driver_pod_name(attempt.number) == pod_name);
            let cause = attempt.map(|attempt| format!(": {}", output::sanitize(&attempt.termination.message)));
            bail!("the log was deleted with the pod {pod_name}{}", cause.unwrap_or_default());
        };
        let container = select_log_container(&pod, spark_container);
        if container != spark_container {
            output::print_warning(&format!(
                "Spark did not start in {pod_name}; this is the log of the init container {container}"
            ));
        }
        if !self.follow || has_terminated(&pod) {
            return print_log(&pods, &pod_name, container, tail_lines).await;
        }
        let mut follower = LogFollower::new(&pods, &pod_name, spark_container, tail_lines);
        follower.follow(OUTAGE_TIMEOUT, &Cell::new(Instant::now())).await.map_err(|error| match error {
            FollowError::Output(error) => error.into(),
            FollowError::Request(error) => {
                anyhow::Error::new(error).context(format!("cannot read the log of {pod_name}"))
            }
        })
    }

    fn select_attempt(&self, job: &Job) -> Result<u32> {
        let attempts: Vec<u32> = job.status.list_started_attempts().collect();
        if attempts.is_empty() {
            bail!("{} has no log, because no driver has started: {}", job.name, job.view().message);
        }
        let selected = match self.attempt {
            Some(number) => attempts.iter().find(|attempt| **attempt == number),
            None => attempts.iter().nth_back(self.previous.into()),
        };
        selected.copied().with_context(|| format!("{} keeps the logs of attempts {attempts:?} only", job.name))
    }
}

/// Returns the name of the pod for the value `id` of `--executor`.
async fn find_executor_pod(cluster: &Cluster, job: &Job, id: &str) -> Result<String> {
    let id = match id {
        "failed" => job
            .status
            .checkpoint
            .as_ref()
            .and_then(|checkpoint| checkpoint.failed_executor)
            .with_context(|| format!("no executor of {} has failed", job.name))?,
        id => id.parse().ok().with_context(|| format!("--executor takes a number or `failed`, not {id:?}"))?,
    };
    let pods = list_job_pods(cluster, job).await?;
    let mut pod_names: BTreeMap<u32, String> =
        pods.iter().filter_map(|pod| Some((get_executor_metadata(pod)?.id, pod.name_any()))).collect();
    match pod_names.remove(&id) {
        Some(pod_name) => Ok(pod_name),
        None if pod_names.is_empty() => bail!("{} has no executor pod: only the last that failed is kept", job.name),
        None => bail!("{} has pods for executors {:?} only", job.name, pod_names.keys()),
    }
}
