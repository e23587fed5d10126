//! The session with one authenticated driver, whichever side opened the connection.

use std::cmp::Reverse;
use std::net::IpAddr;
use std::sync::Arc;

use spark_rpc::{Address, Connection, DriverState, Encryption, Error, Received, Reply, ToMaster};
use spark_standalone_controller::Registration;
use spark_standalone_diagnostics::TerminationCause;
use tracing::warn;

use super::endpoint::build_endpoint;
use crate::controller::{ControllerHandle, DriverIdentity, Request, Session, SessionEvent};

/// Without it, a firewall in front of a client blocks each executor for six minutes. The client's own value overrides it.
const CLIENT_CONNECT_TIMEOUT_OPTION: &str = "-Dspark.rpc.io.connectionCreationTimeout=20s";
const EXECUTOR_REQUESTS_ONLY: &str = "a driver's connection gives it executors and nothing else";
const UNKNOWN_RELEASE_WARNING: &str = "the driver's serialVersionUIDs match no known Spark release: using those of its \
    family. If the driver logs InvalidClassException, add its build to the chart value sparkVersions";
const MAX_PROFILES_PER_REQUEST: usize = 1024;

/// The first message of a client-mode driver, which was read in order to find its job.
pub struct ClientRegistration {
    pub message: Box<Received>,
    pub route: IpAddr,
}

/// Serves a connection that the driver opened, until it closes or the job is deleted.
pub async fn serve_driver(
    controller: &ControllerHandle,
    driver: Arc<DriverIdentity>,
    connection: Connection,
    client: Option<ClientRegistration>,
) {
    let (first_message, route) = client.map(|client| (client.message, client.route)).unzip();
    let session = Arc::new(Session { driver, outgoing: connection.outgoing.clone(), route });
    let receive = Box::pin(receive_messages(controller, session.clone(), connection, first_message));
    session.driver.job.get_cancellation_token().run_until_cancelled(receive).await;
}

pub async fn receive_messages(
    controller: &ControllerHandle,
    session: Arc<Session>,
    mut connection: Connection,
    mut first_message: Option<Box<Received>>,
) {
    let job = session.driver.job.get_path();
    loop {
        let next = match first_message.take() {
            Some(received) => Ok(Some(received)),
            None => connection.incoming.next().await.map(|next| next.map(Box::new)),
        };
        let event = match next {
            Ok(Some(received)) => Box::pin(handle_message(&session, *received, connection.encryption)).await,
            // The next read reports the end of the connection.
            Err(error @ Error::UnknownVersion { .. }) => {
                warn!(job, %error, "cannot serve the driver");
                Some(SessionEvent::Failed(TerminationCause::UnsupportedSparkVersion(error.to_string())))
            }
            Err(error) if !error.is_fatal() => {
                warn!(job, %error, "ignoring a message from the driver");
                None
            }
            Err(error @ (Error::FrameTimeout(_) | Error::MemoryLimit(_))) => {
                warn!(job, %error, "closing the driver's connection");
                break;
            }
            Ok(None) | Err(_) => break,
        };
        if let Some(event) = event.map(Box::new) {
            controller.send(Request::SessionEvent(session.clone(), event)).await;
        }
    }
    controller.send(Request::SessionEvent(session, Box::new(SessionEvent::Closed))).await;
}

/// The session identifies the application, so the untrusted IDs in its messages are ignored.
async fn handle_message(
    session: &Session,
    Received { message, reply, is_known_release, .. }: Received,
    encryption: Option<Encryption>,
) -> Option<SessionEvent> {
    let job = &session.driver.job;
    Some(match message {
        ToMaster::RegisterApplication { driver, .. } if is_loopback(&driver) => {
            SessionEvent::Failed(TerminationCause::LoopbackDriverAddress(driver.to_string()))
        }
        ToMaster::RegisterApplication { mut description, driver: address, dialect } => {
            if !is_known_release {
                warn!(job = job.get_path(), family = dialect.family(), "{UNKNOWN_RELEASE_WARNING}");
            }
            if session.driver.is_client() {
                description.command.java_opts.insert(0, CLIENT_CONNECT_TIMEOUT_OPTION.to_owned());
            }
            let default_profile = (&description.default_profile, description.initial_executor_limit);
            let registration = Registration {
                address: address.to_string(),
                max_cores: description.max_cores,
                profile: job.resolve_profiles(&[default_profile])?.pop()?,
            };
            let endpoint = build_endpoint(address, session.route, dialect, encryption);
            match job.store_registration(description.command, &endpoint).await {
                Ok(()) => SessionEvent::Register(registration, endpoint),
                Err(error) => SessionEvent::Failed(TerminationCause::RegistrationNotStored(error.message)),
            }
        }
        ToMaster::UnregisterApplication { .. } => SessionEvent::Unregister,
        ToMaster::RequestExecutors { mut totals, .. } => {
            // A driver resends every profile that it has ever used. Keep those in use first, and then the newest.
            totals.sort_by_key(|(profile, total)| (*total == 0 && profile.id != 0, Reverse(profile.id)));
            totals.truncate(MAX_PROFILES_PER_REQUEST);
            let profiles: Vec<_> = totals.iter().map(|(profile, total)| (profile, Some(*total))).collect();
            SessionEvent::RequestExecutors(job.resolve_profiles(&profiles)?, reply)
        }
        ToMaster::KillExecutors { executor_ids, .. } => SessionEvent::KillExecutors(executor_ids, reply),
        ToMaster::MasterChangeAcknowledged { .. } => return None,
        // These are rejected with their own reply types, because spark-submit retries an RPC failure indefinitely.
        ToMaster::RequestSubmitDriver { .. } => {
            let message = EXECUTOR_REQUESTS_ONLY.to_owned();
            reply?.send(Reply::SubmitDriver { success: false, driver_id: None, message });
            return None;
        }
        ToMaster::RequestKillDriver { driver_id } => {
            reply?.send(Reply::KillDriver { success: false, driver_id, message: EXECUTOR_REQUESTS_ONLY.to_owned() });
            return None;
        }
        ToMaster::RequestDriverStatus { .. } => {
            reply?.send(build_status_error(EXECUTOR_REQUESTS_ONLY.to_owned()));
            return None;
        }
    })
}

/// spark-submit prints `message` and exits.
pub fn build_status_error(message: String) -> Reply {
    let state = Some(DriverState::Unknown);
    Reply::DriverStatus { state, worker_id: None, worker_host_port: None, exception: Some(message) }
}

fn is_loopback(driver: &Address) -> bool {
    let ip = driver.host.trim_matches(['[', ']']).parse::<IpAddr>();
    driver.host == "localhost" || ip.is_ok_and(|ip| ip.is_loopback() || ip.is_unspecified())
}
