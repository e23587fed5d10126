//! Watches one job. After a dropped connection the watch resumes from the last resource version.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use futures::StreamExt;
use futures::stream::BoxStream;
use kube::Api;
use kube::api::{DynamicObject, WatchParams};
use kube::runtime::watcher::{self, Event, watcher};
use tokio::time::sleep;

use crate::cluster::{Cluster, RequestError};
use crate::job::Job;
use crate::job_api::{build_job_api, convert_error};
use crate::output;

/// An API server is available again well within this time after an upgrade.
pub const OUTAGE_TIMEOUT: Duration = Duration::from_secs(300);
const RETRY_INTERVAL: Duration = Duration::from_secs(1);
/// The duration of one watch request, which bounds how long a connection can be dead without an error.
const REQUEST_TIMEOUT_SECONDS: u32 = 60;

#[derive(Debug, thiserror::Error)]
#[error("lost contact with the cluster, and the job may still be running: {0}")]
pub struct WatchFailed(RequestError);

pub struct JobWatch {
    /// The latest state.
    pub job: Job,
    api: Api<DynamicObject>,
    field_selector: String,
    events: BoxStream<'static, watcher::Result<Event<DynamicObject>>>,
}

impl JobWatch {
    pub fn new(cluster: &Cluster, job: Job) -> Self {
        let (api, field_selector) = (build_job_api(cluster, &job), format!("metadata.name={}", job.name));
        let config = watcher::Config::default().fields(&field_selector).timeout(REQUEST_TIMEOUT_SECONDS);
        Self { job, events: watcher(api.clone(), config).boxed(), api, field_selector }
    }

    /// Returns once `job` has been updated. Fails if the job is deleted before its run has ended.
    pub async fn wait_for_update(&mut self) -> Result<()> {
        // True from the start of a list. A list that has the job returns before `InitDone`.
        let mut is_listing = false;
        loop {
            match self.events.next().await.context("the watch ended")? {
                Ok(Event::Init) => is_listing = true,
                Ok(Event::InitApply(object) | Event::Apply(object)) => return self.update_job(object),
                Ok(Event::InitDone) if !is_listing => {}
                Ok(Event::InitDone) => bail!("{} was deleted", self.job.name),
                Ok(Event::Delete(object)) => {
                    self.update_job(object)?;
                    return self.job.outcome().map(drop).with_context(|| format!("{} was deleted", self.job.name));
                }
                Err(watcher::Error::InitialListFailed(error) | watcher::Error::WatchStartFailed(error)) => {
                    self.wait_for_api_server(error).await?;
                }
                // An open stream failed or expired. The watcher resumes it, or lists again.
                Err(_) => sleep(RETRY_INTERVAL).await,
            }
        }
    }

    fn update_job(&mut self, object: DynamicObject) -> Result<()> {
        let job = Job::new(object, self.job.kind)?.require_status()?;
        if job.metadata.uid != self.job.metadata.uid {
            bail!("{} was deleted", job.name);
        }
        self.job = job;
        Ok(())
    }

    /// Returns once a watch can be opened. It opens its own, because the watcher emits no event when it has resumed.
    async fn wait_for_api_server(&mut self, error: kube::Error) -> Result<(), WatchFailed> {
        let (started_at, params) = (Instant::now(), WatchParams::default().fields(&self.field_selector));
        let mut error = convert_error(error, self.job.kind);
        if !error.is_forbidden() {
            output::print_warning(&format!("trying again to watch the job: {error}"));
        }
        while !error.is_forbidden() && started_at.elapsed() < OUTAGE_TIMEOUT {
            sleep(RETRY_INTERVAL).await;
            match self.api.watch(&params, "0").await {
                Ok(_) => return Ok(()),
                Err(next_error) => error = convert_error(next_error, self.job.kind),
            }
        }
        Err(WatchFailed(error))
    }
}
