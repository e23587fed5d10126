//! Accepts connections within the limits, and dispatches each to its protocol.

mod limits;

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use spark_standalone_launch_protocol::{HTTP_PORT, RPC_PORT};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::time::{sleep, timeout};
use tracing::{debug, warn};

use self::limits::{ConnectionLimiter, MAX_CONNECTIONS, MAX_CONNECTIONS_PER_ADDRESS, RejectionTasks};
use crate::rpc::RpcService;
use crate::settings::{RELAY_PORT, UI_PORT};
use crate::socket::{READ_TIMEOUT, set_socket_options};
use crate::state::ServerState;
use crate::{http, memory, source_warnings};

const REJECTION_TIMEOUT: Duration = Duration::from_secs(1);
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(200);

pub struct Listeners {
    pub rpc: TcpListener,
    pub relay: TcpListener,
    pub http: TcpListener,
    pub ui: TcpListener,
}

impl Listeners {
    /// Binds all addresses in the family of `pod_ip`. Unless `expose_ui` is true, the web UI binds only loopback.
    pub fn bind(pod_ip: IpAddr, expose_ui: bool) -> io::Result<Self> {
        let any_ip: IpAddr = if pod_ip.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
        let ui_ip = if expose_ui { any_ip } else { Ipv4Addr::LOCALHOST.into() };
        Ok(Self {
            rpc: bind_listener((any_ip, RPC_PORT).into())?,
            relay: bind_listener((any_ip, RELAY_PORT).into())?,
            http: bind_listener((any_ip, HTTP_PORT).into())?,
            ui: bind_listener((ui_ip, UI_PORT).into())?,
        })
    }
}

/// Thousands of pods can connect at once. Beyond the default backlog of 128, each would wait 1 s or more.
fn bind_listener(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(MAX_CONNECTIONS as u32)
}

#[derive(Clone)]
pub enum Protocol {
    /// Airflow polls the REST API on the port to which it submitted over RPC.
    RpcOrHttp(Router),
    Http(Router),
    Relay,
}

/// Shared by all ports, so that the connection limits apply to their sum.
pub struct Acceptor {
    state: Arc<ServerState>,
    rpc: Arc<RpcService>,
    limiter: ConnectionLimiter,
}

impl Acceptor {
    pub fn new(state: Arc<ServerState>, rpc: Arc<RpcService>) -> Self {
        Self { state, rpc, limiter: ConnectionLimiter::default() }
    }

    pub async fn accept_connections(self: Arc<Self>, listener: TcpListener, protocol: Protocol) {
        let mut rejection_tasks = RejectionTasks::default();
        loop {
            let (stream, source) = match listener.accept().await {
                Ok((stream, address)) => (stream, address.ip().to_canonical()),
                Err(error) => {
                    warn!(%error, "cannot accept a connection");
                    sleep(ACCEPT_RETRY_DELAY).await;
                    continue;
                }
            };
            source_warnings::warn_if_sidecar(source);
            let (acceptor, protocol) = (self.clone(), protocol.clone());
            // A standby relays for many callers, and has already applied the per-address limit to each.
            let is_peer = self.state.replicas.is_peer(source);
            let address_limit = if is_peer { MAX_CONNECTIONS } else { MAX_CONNECTIONS_PER_ADDRESS };
            if let Some(permit) = self.limiter.try_acquire(source, address_limit) {
                tokio::spawn(async move {
                    if let Err(error) = acceptor.serve_connection(stream, source, protocol).await {
                        debug!(%source, %error, "a connection ended");
                    }
                    drop(permit);
                });
            } else {
                rejection_tasks.spawn_task(acceptor.reject_connection(stream));
            }
        }
    }

    /// A driver's connection lasts as long as its job. Futures of short-lived stages are boxed, here and in `rpc`, so
    /// that they do not add to the size of its task.
    async fn serve_connection(&self, stream: TcpStream, source: IpAddr, protocol: Protocol) -> io::Result<()> {
        set_socket_options(&stream)?;
        let router = match protocol {
            Protocol::Relay => return Box::pin(self.rpc.serve_relayed_connection(stream, source)).await,
            Protocol::RpcOrHttp(_) if !is_http(&stream).await? => {
                return self.rpc.serve_direct_connection(stream, source).await;
            }
            Protocol::RpcOrHttp(router) | Protocol::Http(router) => router,
        };
        Box::pin(http::connection::serve_requests(stream, source, router, memory::open_account(source))).await
    }

    async fn reject_connection(self: Arc<Self>, stream: TcpStream) -> io::Result<()> {
        let message = format!(
            "too many connections: the limit is {MAX_CONNECTIONS_PER_ADDRESS} from one address and {MAX_CONNECTIONS} \
             in all"
        );
        if timeout(REJECTION_TIMEOUT, is_http(&stream)).await?? {
            return http::connection::reject_request(stream, &message).await;
        }
        let no_candidates = || async { Vec::<((), _)>::new() };
        let handshake = spark_rpc::accept(stream, &self.state.settings.rpc, &message, no_candidates);
        let _ = timeout(REJECTION_TIMEOUT, handshake).await?;
        Ok(())
    }
}

/// An HTTP method starts with a letter, and an RPC frame with the most significant byte of its length.
async fn is_http(stream: &TcpStream) -> io::Result<bool> {
    let mut first_byte = [0];
    timeout(READ_TIMEOUT, stream.peek(&mut first_byte)).await??;
    Ok(first_byte[0].is_ascii_alphabetic())
}

#[tokio::test]
async fn the_backlog_holds_hundreds_of_unaccepted_connections() {
    let listener = bind_listener(([127, 0, 0, 1], 0).into()).unwrap();
    let connections = (0..300).map(|_| TcpStream::connect(listener.local_addr().unwrap()));
    let streams = timeout(READ_TIMEOUT, futures::future::try_join_all(connections)).await;
    assert_eq!(streams.expect("the backlog is too small").unwrap().len(), 300);
}
