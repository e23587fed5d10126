//! Spark's RPC protocol. The leader authenticates each connection, and a standby relays it to the leader.

mod client_mode;
mod dialer;
mod driver_description;
mod endpoint;
mod principal_session;
mod relay;
mod session;
mod spark_contexts;

use std::io;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use spark_rpc::Secret;
use tokio::net::TcpStream;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tracing::info;

pub use self::dialer::DriverDialer;
pub use self::driver_description::parse_driver_description;
use self::principal_session::PrincipalSession;
use self::relay::Upstream;
use self::spark_contexts::SparkContextRegistry;
use crate::auth::{Principal, UNAUTHENTICATED_MESSAGE};
use crate::controller::{ControllerHandle, DriverIdentity, Request};
use crate::error::RequestError;
use crate::state::ServerState;
use crate::submissions::Deduplicator;
use crate::{memory, source_warnings};

/// Longer than a failover, and shorter than the driver's 20 s registration retry interval.
const LEADER_TIMEOUT: Duration = Duration::from_secs(15);
const AUTHENTICATION_RETRY_DELAY: Duration = Duration::from_secs(1);
/// spark-submit requests the status 5 s after submitting, and fails if the connection has closed by then.
const SUBMITTER_GRACE_PERIOD: Duration = Duration::from_secs(8);

pub struct RpcService {
    state: Arc<ServerState>,
    spark_contexts: SparkContextRegistry,
    deduplicator: Deduplicator,
    /// The end of the latest submitter's `SUBMITTER_GRACE_PERIOD`.
    submitter_deadline: watch::Sender<Instant>,
}

enum Identity {
    Driver(Arc<DriverIdentity>),
    /// With its shared secret, which is empty if it was authenticated by address.
    Principal(Box<Principal>, String),
}

impl RpcService {
    pub fn new(state: Arc<ServerState>) -> Self {
        Self {
            state,
            spark_contexts: SparkContextRegistry::default(),
            deduplicator: Deduplicator::default(),
            submitter_deadline: watch::Sender::new(Instant::now()),
        }
    }

    pub async fn wait_for_submitters(&self) {
        let deadline = *self.submitter_deadline.borrow();
        sleep_until(deadline).await;
    }

    pub async fn serve_direct_connection(&self, stream: TcpStream, source: IpAddr) -> io::Result<()> {
        match timeout(LEADER_TIMEOUT, Box::pin(relay::connect_to_leader(&self.state))).await? {
            Upstream::Local(controller) => self.serve_as_leader(controller, stream, source).await,
            Upstream::Remote(leader) => {
                // A standby does not decode messages, so it treats every connection as a submitter's.
                let grace_deadline = self.start_submitter_grace_period();
                relay::forward_connection(&self.state, stream, source, leader, grace_deadline).await
            }
        }
    }

    /// Only another replica is trusted to state a connection's original source address.
    pub async fn serve_relayed_connection(&self, mut stream: TcpStream, peer: IpAddr) -> io::Result<()> {
        if !self.state.replicas.is_peer(peer) {
            source_warnings::warn_of_rejected_relay(peer);
            return Err(io::Error::other("only replicas may use the relay port"));
        }
        let source = relay::read_source_address(&mut stream).await?;
        let controller = timeout(LEADER_TIMEOUT, self.state.replicas.wait_until_alive()).await?;
        self.serve_as_leader(controller, stream, source).await
    }

    fn start_submitter_grace_period(&self) -> Instant {
        let deadline = Instant::now() + SUBMITTER_GRACE_PERIOD;
        self.submitter_deadline.send_replace(deadline);
        deadline
    }

    async fn serve_as_leader(&self, controller: ControllerHandle, stream: TcpStream, source: IpAddr) -> io::Result<()> {
        let settings = memory::build_rpc_settings(&self.state.settings.rpc, source);
        let handshake = Box::pin(spark_rpc::accept_or_anonymous(
            stream,
            &settings,
            UNAUTHENTICATED_MESSAGE,
            || self.list_candidates(&controller, source),
            || self.authenticate_address(source),
        ));
        match handshake.await {
            Ok((Identity::Driver(driver), connection)) => {
                Box::pin(session::serve_driver(&controller, driver, connection, None)).await;
            }
            Ok((Identity::Principal(principal, auth_secret), connection)) => {
                let session = PrincipalSession {
                    service: self,
                    controller: &controller,
                    submissions: self.state.open_submissions(*principal),
                    auth_secret: &auth_secret,
                    source,
                    has_killed_driver: false,
                };
                Box::pin(session.serve_connection(connection)).await;
            }
            Err(spark_rpc::Error::ClosedInHandshake) => {}
            Err(error) => info!(%source, %error, "refused an RPC connection"),
        }
        Ok(())
    }

    /// Shared secrets come first, because for their holders' addresses `FindDrivers` returns every live attempt. An
    /// attempt's secret is cloned only when it is tried.
    async fn list_candidates(
        &self,
        controller: &ControllerHandle,
        source: IpAddr,
    ) -> Box<dyn Iterator<Item = (Identity, Secret)> + Send> {
        let drivers = controller.call(|reply| Request::FindDrivers(source, reply)).await.unwrap_or_default();
        let drivers = drivers
            .into_iter()
            .filter_map(|driver| driver.secret.clone().map(|secret| (Identity::Driver(driver), secret)));
        let principals = self.state.authenticator.read_shared_secrets().map(|(namespace, secret)| {
            (Identity::Principal(Box::new(Principal::with_full_access(namespace)), secret.clone()), Secret::new(secret))
        });
        Box::new(principals.collect::<Vec<_>>().into_iter().chain(drivers))
    }

    /// Retries until the handshake times out while the API server is unavailable. Reporting that as a failed
    /// authentication would mislead an authorized caller.
    async fn authenticate_address(&self, source: IpAddr) -> Option<Identity> {
        loop {
            match self.state.authenticator.authenticate_address(source).await {
                Err(RequestError::Unavailable(_)) => sleep(AUTHENTICATION_RETRY_DELAY).await,
                principal => return Some(Identity::Principal(Box::new(principal.ok()?), String::new())),
            }
        }
    }
}
