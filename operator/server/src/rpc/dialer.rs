//! Connections from the leader to registered drivers. A driver never reconnects to its Master by itself.

use std::io::ErrorKind;
use std::sync::Arc;
use std::time::Duration;

use spark_rpc::{Connection, Error, Received, ToDriver, ToMaster};
use spark_standalone_api::stored::SequenceId;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tracing::debug;

use super::endpoint::{get_address, get_encryption};
use super::session::receive_messages;
use crate::controller::{ControllerHandle, DriverEndpoint, DriverIdentity, Request, Session, SessionEvent};
use crate::memory;
use crate::settings::Settings;
use crate::socket::set_socket_options;

const DIAL_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct DriverDialer {
    controller: ControllerHandle,
    settings: Arc<Settings>,
}

impl DriverDialer {
    pub fn new(controller: ControllerHandle, settings: Arc<Settings>) -> Self {
        Self { controller, settings }
    }

    /// Starts a task that announces this leader to the driver and then serves it. The controller receives either
    /// `SessionEvent::Acknowledged` or `Request::ReconnectFailed`.
    pub fn reconnect(&self, driver: Arc<DriverIdentity>, endpoint: DriverEndpoint, application_id: SequenceId) {
        let cancellation = driver.job.get_cancellation_token().clone();
        let task = Box::pin(self.clone().dial_and_serve(driver, endpoint, application_id));
        tokio::spawn(cancellation.run_until_cancelled_owned(task));
    }

    /// Starts a task that stops the SparkContext of a driver without a session, if the driver is reachable. The task
    /// outlives the job.
    pub fn remove_application(
        &self,
        driver: Arc<DriverIdentity>,
        endpoint: DriverEndpoint,
        application_id: SequenceId,
        message: String,
    ) {
        let dialer = self.clone();
        tokio::spawn(self.controller.cancellation.clone().run_until_cancelled_owned(async move {
            if let Ok(connection) = dialer.dial_with_timeout(&driver, endpoint, application_id).await {
                connection.outgoing.send(ToDriver::ApplicationRemoved { message });
            }
        }));
    }

    async fn dial_and_serve(self, driver: Arc<DriverIdentity>, endpoint: DriverEndpoint, application_id: SequenceId) {
        let (address, route) = (endpoint.address.to_string(), endpoint.route);
        match self.dial_with_timeout(&driver, endpoint, application_id).await {
            Ok(connection) => {
                let session = Arc::new(Session { driver, outgoing: connection.outgoing.clone(), route });
                let event = Box::new(SessionEvent::Acknowledged(application_id));
                self.controller.send(Request::SessionEvent(session.clone(), event)).await;
                receive_messages(&self.controller, session, connection, None).await;
            }
            Err(error) => {
                debug!(job = driver.job.get_path(), address, %error, "cannot reach the driver");
                let is_refused = matches!(&error, Error::Io(error) if error.kind() == ErrorKind::ConnectionRefused);
                let job_id = driver.job_id;
                self.controller.send(Request::ReconnectFailed { job_id, application_id, is_refused }).await;
            }
        }
    }

    async fn dial_with_timeout(
        &self,
        driver: &DriverIdentity,
        endpoint: DriverEndpoint,
        application_id: SequenceId,
    ) -> Result<Connection, Error> {
        let result = timeout(DIAL_TIMEOUT, Box::pin(self.announce_master(driver, endpoint, application_id))).await;
        result.unwrap_or_else(|elapsed| Err(Error::Io(elapsed.into())))
    }

    async fn announce_master(
        &self,
        driver: &DriverIdentity,
        endpoint: DriverEndpoint,
        application_id: SequenceId,
    ) -> Result<Connection, Error> {
        let (address, encryption) = (get_address(&endpoint), get_encryption(&endpoint));
        let stream = match endpoint.route {
            Some(route) => TcpStream::connect((route, address.port)).await?,
            None => TcpStream::connect(address.to_string()).await?,
        };
        set_socket_options(&stream)?;
        let settings = memory::build_rpc_settings(&self.settings.rpc, stream.peer_addr()?.ip().to_canonical());
        let mut connection =
            spark_rpc::dial(stream, &settings, driver.secret.as_ref(), endpoint.dialect, address, encryption).await?;
        connection.outgoing.send(ToDriver::MasterChanged { web_ui_url: String::new() });
        // The driver's endpoint handles messages serially, so its acknowledgement precedes any request.
        let Some(Received { message: ToMaster::MasterChangeAcknowledged { app_id }, .. }) =
            connection.incoming.next().await?
        else {
            return Err(Error::ClosedInHandshake);
        };
        // A later SparkContext may listen on a client's fixed port. If it has no ID yet, it will register by itself.
        if driver.is_client() && app_id != application_id.to_application_id() {
            let kind = if app_id.is_empty() { ErrorKind::NotConnected } else { ErrorKind::ConnectionRefused };
            return Err(Error::Io(kind.into()));
        }
        Ok(connection)
    }
}
