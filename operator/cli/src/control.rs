//! `kubectl spark kill` and `kubectl spark rerun`.

use std::process::ExitCode;

use anstream::println;
use anyhow::{Result, bail};
use k8s_openapi::jiff::Timestamp;
use serde_json::json;
use spark_standalone_api::names;

use crate::cluster::Cluster;
use crate::follow::{FollowOptions, follow_job};
use crate::job_api::{find_job, patch_job};

#[derive(clap::Args)]
pub struct Kill {
    #[arg(required = true, value_name = "JOB")]
    jobs: Vec<String>,
    /// Return without waiting for the operator to end them
    #[arg(long)]
    no_wait: bool,
}

impl Kill {
    pub async fn run(&self, cluster: &Cluster) -> Result<()> {
        // If any name is wrong, no job is killed.
        let mut jobs = Vec::new();
        for name in &self.jobs {
            jobs.push(find_job(cluster, name).await?);
        }
        let patch = json!({"metadata": {"annotations": {names::KILL_ANNOTATION: Timestamp::now().to_string()}}});
        for job in jobs.iter_mut().filter(|job| job.outcome().is_none()) {
            *job = patch_job(cluster, job, &patch).await?;
        }
        for job in jobs {
            if job.outcome().is_some() {
                println!("{} had already ended: {}", job.name, job.state().as_str());
            } else if self.no_wait {
                println!("{} is being killed", job.name);
            } else {
                let job = follow_job(cluster, job, None, None).await?;
                println!("{} {}", job.name, job.state().as_str());
            }
        }
        Ok(())
    }
}

#[derive(clap::Args)]
pub struct Rerun {
    job: String,
    #[command(flatten)]
    follow_options: FollowOptions,
}

impl Rerun {
    pub async fn run(&self, cluster: &Cluster) -> Result<ExitCode> {
        let job = find_job(cluster, &self.job).await?;
        if job.is_client() {
            bail!("the driver of {} was started elsewhere, so start it again there", job.name);
        }
        if job.outcome().is_none() {
            bail!("{0} has not ended; to restart it, first run `kubectl spark kill {0}`", job.name);
        }
        let job = patch_job(cluster, &job, &json!({"spec": {"runId": Timestamp::now().to_string()}})).await?;
        self.follow_options.follow_new_run(cluster, job).await
    }
}
