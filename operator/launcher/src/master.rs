//! The requests that a pod sends to the Master, under `/v1/attempts`.
use std::time::Duration;

use anyhow::{Result, bail};
use spark_standalone_launch_protocol::fencing::REQUEST_TIMEOUT;
use spark_standalone_launch_protocol::{
    ArchiveMiss, AttemptId, FencingResponse, LAUNCH_POLL_TIMEOUT, LaunchKey, LaunchSpec, MAX_LAUNCH_SPEC_BYTES,
    variables,
};
use ureq::http::StatusCode;

use crate::dns::qualify_service_name;
use crate::http::{configure_client, format_host};
use crate::pod::Pod;

#[derive(Clone)]
pub struct MasterClient {
    /// `HOST:PORT`.
    pub authority: String,
    attempt: AttemptId,
    pod_uid: String,
    node_name: String,
    reports_archive_misses: bool,
}

impl MasterClient {
    pub fn new(Pod { config, environment }: &Pod) -> Self {
        let resolver_config = std::fs::read_to_string("/etc/resolv.conf").unwrap_or_default();
        let host = qualify_service_name(&config.master.host, &resolver_config);
        Self {
            authority: format!("{}:{}", format_host(&host), config.master.http_port),
            attempt: config.attempt.clone(),
            pod_uid: environment.get(variables::POD_UID).to_owned(),
            node_name: environment.get(variables::NODE_NAME).to_owned(),
            reports_archive_misses: config.reports_archive_misses,
        }
    }

    /// Asks whether this driver may run, and reports `archive_miss` in the same request. Returns `None` on any error.
    pub fn check_fencing(&self, timeout: Duration, archive_miss: Option<ArchiveMiss>) -> Option<FencingResponse> {
        let parameter = archive_miss.filter(|_| self.reports_archive_misses).map(|miss| ("archive", miss.name()));
        let request = configure_client(timeout).build().new_agent().get(self.format_url("")).query_pairs(parameter);
        let mut response = request.call().ok().filter(|response| response.status() == StatusCode::OK)?;
        FencingResponse::from_body(&response.body_mut().with_config().limit(4096).read_to_string().ok()?)
    }

    /// Reports that the driver's processes have exited, so that a relaunch need not wait for a timeout.
    pub fn report_stopped(&self, stop_token: &str) {
        self.post_report("/stopped", "token", stop_token);
    }

    pub fn report_archive_miss(&self, miss: ArchiveMiss) {
        if self.reports_archive_misses {
            self.post_report("/archive", "archive", miss.name());
        }
    }

    /// Returns `None` if the Master has no specification for this pod within `LAUNCH_POLL_TIMEOUT`.
    pub fn poll_launch_spec(&self, key: &LaunchKey) -> Result<Option<LaunchSpec>> {
        let client = configure_client(LAUNCH_POLL_TIMEOUT + REQUEST_TIMEOUT).timeout_connect(Some(REQUEST_TIMEOUT));
        let request = client.build().new_agent().get(self.format_url("/launch")).query("token", key.format_token());
        let mut response = request.call()?;
        match response.status() {
            StatusCode::OK => {
                let body = response.body_mut().with_config().limit(MAX_LAUNCH_SPEC_BYTES as u64).read_to_vec()?;
                Ok(Some(key.decrypt(&self.pod_uid, &body)?))
            }
            StatusCode::NO_CONTENT => Ok(None),
            status => bail!("the response has status {status}"),
        }
    }

    /// Errors are ignored, because no decision of the Master depends on a report.
    fn post_report(&self, suffix: &str, name: &str, value: &str) {
        let request = configure_client(REQUEST_TIMEOUT).build().new_agent().post(self.format_url(suffix));
        drop(request.query(name, value).send_empty());
    }

    fn format_url(&self, suffix: &str) -> String {
        let Self { authority, pod_uid, node_name, .. } = self;
        let AttemptId { namespace, job_uid, driver_pod_sequence: sequence } = &self.attempt;
        format!("http://{authority}/v1/attempts/{namespace}/{job_uid}/{sequence}/{pod_uid}{suffix}?node={node_name}")
    }
}
