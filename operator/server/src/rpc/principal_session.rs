//! The session with a caller that the Master did not start: spark-submit, or a client-mode driver until it registers.

use std::net::IpAddr;

use k8s_openapi::jiff::Timestamp;
use serde_json::json;
use spark_rpc::{Connection, DriverDescription, DriverState as WireState, Received, Reply, ToDriver, ToMaster};
use spark_standalone_api::status::DriverState;
use spark_standalone_job_config::submission::resolve_app_name;
use tokio::time::Instant;
use tracing::{info, warn};

use super::RpcService;
use super::client_mode::ClientAdmission;
use super::driver_description::parse_driver_description;
use super::session::{self, ClientRegistration};
use crate::controller::ControllerHandle;
use crate::error::RequestError;
use crate::submissions::{DriverStatus, SUBMIT_TIMEOUT, Submissions, hash_to_digits};

pub struct PrincipalSession<'a> {
    pub service: &'a RpcService,
    pub controller: &'a ControllerHandle,
    pub submissions: Submissions,
    /// The caller's shared secret. Empty if it was authenticated by address.
    pub auth_secret: &'a str,
    pub source: IpAddr,
    /// If true, status replies omit the error message, so that `spark-submit --kill` exits with 0.
    pub has_killed_driver: bool,
}

impl PrincipalSession<'_> {
    pub async fn serve_connection(mut self, mut connection: Connection) {
        loop {
            let received = match connection.incoming.next().await {
                Ok(Some(received)) => received,
                Ok(None) => return,
                Err(error) => {
                    warn!(source = %self.source, %error, "cannot serve a caller");
                    if error.is_fatal() { return } else { continue }
                }
            };
            let ToMaster::RegisterApplication { description, driver, .. } = &received.message else {
                if let Some(reply) = received.reply.clone() {
                    reply.send(self.handle_request(received).await);
                }
                continue;
            };
            // A driver registers with each of its Master addresses. As on a standby, duplicates get no reply.
            let Some(context) = self.service.spark_contexts.try_acquire(self.source, driver, description) else {
                continue;
            };
            let admission = ClientAdmission {
                controller: self.controller,
                submissions: &self.submissions,
                auth_secret: self.auth_secret,
                source: self.source,
                context_label: &context.label,
                driver_address: driver,
                description,
                spark_version: &received.spark_version,
            };
            match self.controller.cancellation.run_until_cancelled(admission.admit_driver()).await {
                Some(Ok((driver, route))) => {
                    let registration = ClientRegistration { message: Box::new(received), route };
                    return session::serve_driver(self.controller, driver, connection, Some(registration)).await;
                }
                // The driver retries on a new connection.
                None | Some(Err(RequestError::Unavailable(_))) => return,
                Some(Err(error)) => {
                    info!(source = %self.source, %error, "refused a registration");
                    connection.outgoing.send(ToDriver::ApplicationRemoved { message: error.to_string() });
                }
            }
        }
    }

    async fn handle_request(&mut self, Received { message, sender, spark_version, .. }: Received) -> Reply {
        // One spark-submit process has one sender address for all of its Master connections.
        let sender = sender.map_or_else(|| Timestamp::now().to_string(), |sender| sender.to_string());
        let process_id = format!("{} {sender}", self.source);
        match message {
            ToMaster::RequestSubmitDriver { description } => {
                self.service.start_submitter_grace_period();
                let result = self.submit_driver(description, spark_version, &process_id).await;
                let message = match &result {
                    Ok(driver_id) => format!("Driver successfully submitted as {driver_id}"),
                    Err(error) => error.to_string(),
                };
                Reply::SubmitDriver { success: result.is_ok(), driver_id: result.ok(), message }
            }
            ToMaster::RequestDriverStatus { driver_id } => match self.submissions.get_status(&driver_id).await {
                // spark-submit polls again after SUBMITTED, and exits after an error.
                Err(RequestError::Unavailable(_)) => {
                    build_status_reply(Some(DriverStatus { state: DriverState::Submitted, node: None, message: None }))
                }
                Err(error) => session::build_status_error(error.to_string()),
                Ok(Some(status)) if self.has_killed_driver => {
                    build_status_reply(Some(DriverStatus { message: None, ..status }))
                }
                Ok(status) => build_status_reply(status),
            },
            ToMaster::RequestKillDriver { driver_id } => {
                let result = self.submissions.kill_driver(&driver_id, &hash_to_digits(&process_id)).await;
                let success = result == Ok(true);
                self.has_killed_driver |= success;
                let message = match result {
                    Ok(true) => format!("Kill request for {driver_id:.100} submitted"),
                    Ok(false) => format!("Driver {driver_id:.100} has already finished or does not exist"),
                    Err(error) => error.to_string(),
                };
                Reply::KillDriver { success, driver_id, message }
            }
            _ => Reply::Boolean(false),
        }
    }

    async fn submit_driver(
        &self,
        description: DriverDescription,
        spark_version: String,
        process_id: &str,
    ) -> Result<String, RequestError> {
        let (submissions, deadline) = (&self.submissions, Instant::now() + SUBMIT_TIMEOUT);
        // spark-submit fails unless it can also read the status.
        tokio::try_join!(submissions.authorize("create"), submissions.authorize("get"))?;
        let request = parse_driver_description(description, spark_version).map_err(RequestError::Invalid)?;
        // The submit time distinguishes processes that reuse a port. The key's hash is part of the job's public name,
        // so the key must contain no secret.
        let submit_time = request.properties.get("spark.app.submitTime");
        let key =
            json!([submissions.principal.namespace, process_id, submit_time, resolve_app_name(&request)]).to_string();
        let result = self.service.deduplicator.get_shared_result(&key);
        result.get_or_init(|| submissions.submit_driver(request, "rpc", key, deadline)).await.clone()
    }
}

/// The error message is sent as the exception, which makes a waiting spark-submit exit with a non-zero code.
fn build_status_reply(status: Option<DriverStatus>) -> Reply {
    let state = status.as_ref().map(|status| match status.state {
        DriverState::Submitted => WireState::Submitted,
        DriverState::Running => WireState::Running,
        DriverState::Relaunching => WireState::Relaunching,
        DriverState::Finished => WireState::Finished,
        DriverState::Failed => WireState::Failed,
        DriverState::Killed => WireState::Killed,
        DriverState::Error => WireState::Error,
    });
    let (node, exception) = status.map(|status| (status.node, status.message)).unwrap_or_default();
    Reply::DriverStatus {
        state,
        worker_host_port: node.as_ref().map(|node| format!("{node}:0")),
        worker_id: node,
        exception,
    }
}
