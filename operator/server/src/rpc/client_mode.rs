//! Finds or creates the SparkApplication of a client-mode driver.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use spark_rpc::{Address, ApplicationDescription};
use spark_standalone_job_config::submission::ClientRequest;
use tokio::time::timeout;

use super::spark_contexts::IMAGE_VARIABLE;
use crate::controller::{ClientJob, ClientJobRequest, ControllerHandle, DriverIdentity, Request};
use crate::error::RequestError;
use crate::submissions::Submissions;

const DNS_TIMEOUT: Duration = Duration::from_secs(2);
/// For the leader's watch to deliver a new job. The driver retries its registration after 20 s.
const FIND_JOB_TIMEOUT: Duration = Duration::from_secs(15);

/// One `RegisterApplication` message and its authenticated sender.
pub struct ClientAdmission<'a> {
    pub controller: &'a ControllerHandle,
    pub submissions: &'a Submissions,
    /// Empty if the driver does not authenticate.
    pub auth_secret: &'a str,
    pub source: IpAddr,
    pub context_label: &'a str,
    pub driver_address: &'a Address,
    pub description: &'a ApplicationDescription,
    pub spark_version: &'a str,
}

impl ClientAdmission<'_> {
    /// Reuses the job of an earlier registration, which an earlier leader may have stored, or creates one. Also
    /// returns the address at which the Master may dial the driver.
    pub async fn admit_driver(self) -> Result<(Arc<DriverIdentity>, IpAddr), RequestError> {
        self.submissions.authorize("create").await?;
        let resolved_ip = self.resolve_driver_host().await;
        let route = self.select_route(resolved_ip).await?;
        let mut job = self.find_job(None).await;
        if matches!(job, ClientJob::NotFound) {
            let request = self.build_request(self.build_host_alias().filter(|_| resolved_ip.is_none()));
            let uid = self.submissions.create_client_application(&request, self.context_label).await?;
            job = self.find_job(Some(uid)).await;
        }
        match job {
            ClientJob::NotFound => Err(RequestError::Unavailable("the new job has not been seen yet".to_owned())),
            ClientJob::Finished(message) => Err(RequestError::Invalid(message)),
            ClientJob::Existing(driver) => Ok((driver, route)),
            ClientJob::New(driver) => {
                driver.job.store_client_secret(self.auth_secret).await?;
                Ok((driver, route))
            }
        }
    }

    async fn find_job(&self, uid: Option<String>) -> ClientJob {
        let response = self.controller.call(|reply| {
            Request::FindClientJob(ClientJobRequest {
                namespace: self.submissions.principal.namespace.clone(),
                context_label: self.context_label.to_owned(),
                uid,
                auth_secret: self.auth_secret.to_owned(),
                reply,
            })
        });
        timeout(FIND_JOB_TIMEOUT, response).await.ok().flatten().unwrap_or(ClientJob::NotFound)
    }

    fn build_request(&self, host_alias: Option<(String, IpAddr)>) -> ClientRequest {
        let (description, pod) = (self.description, self.submissions.principal.pod.as_ref());
        ClientRequest {
            app_name: description.name.clone(),
            user: description.user.clone(),
            spark_version: self.spark_version.to_owned(),
            named_image: description.command.environment.get(IMAGE_VARIABLE).cloned(),
            pod_image: pod.and_then(|pod| pod.image.clone()),
            pod_pull_secrets: pod.map(|pod| pod.pull_secrets.clone()).unwrap_or_default(),
            host_alias,
            max_cores: description.max_cores,
            executor_cores: description.default_profile.cores,
            executor_memory_mb: description.default_profile.memory_mb,
            dynamic_allocation: description.initial_executor_limit.is_some(),
        }
    }

    async fn resolve_driver_host(&self) -> Option<IpAddr> {
        if self.submissions.principal.pod.as_ref().is_some_and(|pod| pod.hostname == self.driver_address.host) {
            return None;
        }
        let lookup = tokio::net::lookup_host(self.driver_address.to_string());
        Some(timeout(DNS_TIMEOUT, lookup).await.ok()?.ok()?.next()?.ip())
    }

    /// `spark.driver.host` defaults to the host name, which cluster DNS cannot resolve for a pod or a laptop.
    fn build_host_alias(&self) -> Option<(String, IpAddr)> {
        let host = &self.driver_address.host;
        // Kubernetes accepts only DNS names in `hostAliases`.
        let is_dns_name = host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte));
        is_dns_name.then(|| (host.to_lowercase(), self.source))
    }

    /// A driver without a secret accepts any peer as its Master, so a caller must not be able to make the Master dial
    /// a driver of another namespace.
    async fn select_route(&self, resolved_ip: Option<IpAddr>) -> Result<IpAddr, RequestError> {
        let principal = &self.submissions.principal;
        let Some(ip) = resolved_ip.filter(|ip| principal.pod.is_none() && *ip != self.source) else {
            return Ok(self.source);
        };
        if !self.auth_secret.is_empty() {
            return Ok(ip);
        }
        match self.submissions.authenticator.authenticate_address(ip).await {
            Ok(owner) if owner.namespace != principal.namespace => Err(RequestError::Forbidden(
                "spark.driver.host is the address of a caller in another namespace".to_owned(),
            )),
            Err(error @ RequestError::Unavailable(_)) => Err(error),
            _ => Ok(ip),
        }
    }
}
