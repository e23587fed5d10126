//! This replica's role, leader discovery, and HTTP requests to the other replicas.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::{Method, Request, StatusCode};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use spark_standalone_controller::PeerView;
use tokio::sync::watch;
use tokio::time::timeout;

use crate::controller::ControllerHandle;
use crate::kubernetes::Leadership;

/// Marks a request from another replica, which must not be relayed again.
pub const RELAYED_HEADER: &str = "x-spark-relayed";
/// Two sequential requests fit in the watchdog's 3 s timeout.
const PEER_QUERY_TIMEOUT: Duration = Duration::from_millis(1200);
/// Less than `READ_TIMEOUT`, after which the other replica closes an idle connection.
const POOL_IDLE_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_QUERY_RESPONSE_BYTES: usize = 64;

#[derive(Clone)]
pub enum Role {
    Standby,
    Recovering,
    Alive(ControllerHandle),
}

pub enum Leader {
    Local(ControllerHandle),
    Remote(IpAddr),
}

pub struct Replicas {
    pub leadership: Box<dyn Leadership>,
    pub peers: watch::Receiver<PeerView>,
    role: watch::Receiver<Role>,
    http_client: Client<HttpConnector, Body>,
    peer_http_port: u16,
}

impl Replicas {
    pub fn new(
        leadership: Box<dyn Leadership>,
        peers: watch::Receiver<PeerView>,
        role: watch::Receiver<Role>,
        peer_http_port: u16,
    ) -> Self {
        let http_client = Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(POOL_IDLE_TIMEOUT)
            .build_http();
        Self { leadership, peers, role, http_client, peer_http_port }
    }

    /// The name of Spark's corresponding `RecoveryState`.
    pub fn get_role_name(&self) -> &'static str {
        match *self.role.borrow() {
            Role::Standby => "STANDBY",
            Role::Recovering => "RECOVERING",
            Role::Alive(_) => "ALIVE",
        }
    }

    pub fn is_alive(&self) -> bool {
        matches!(*self.role.borrow(), Role::Alive(_))
    }

    pub fn is_peer(&self, ip: IpAddr) -> bool {
        self.peers.borrow().peers_by_uid.values().any(|peer| peer.ip == ip)
    }

    pub async fn wait_until_alive(&self) -> ControllerHandle {
        let mut role = self.role.clone();
        loop {
            if let Role::Alive(controller) = &*role.borrow_and_update() {
                return controller.clone();
            }
            if role.changed().await.is_err() {
                std::future::pending::<()>().await;
            }
        }
    }

    /// Waits until this replica is ALIVE or another holds the Lease.
    pub async fn wait_for_leader(&self) -> Leader {
        let remote_leader = async {
            loop {
                match self.leadership.get_remote_leader() {
                    Some(ip) => return ip,
                    None => self.leadership.wait_for_leader_change(None).await,
                }
            }
        };
        tokio::select! {
            biased;
            controller = self.wait_until_alive() => Leader::Local(controller),
            ip = remote_leader => Leader::Remote(ip),
        }
    }

    /// Returns a short text response, or `None` after an error or `PEER_QUERY_TIMEOUT`.
    pub async fn query_peer(&self, peer: IpAddr, method: Method, path: &str) -> Option<String> {
        let body = timeout(PEER_QUERY_TIMEOUT, self.call_peer(peer, method, path, MAX_QUERY_RESPONSE_BYTES)).await;
        String::from_utf8(body.ok()??.into()).ok()
    }

    /// Returns the body of a successful response of at most `max_bytes`.
    pub async fn call_peer(&self, peer: IpAddr, method: Method, path: &str, max_bytes: usize) -> Option<Bytes> {
        let (status, body) = self.relay_request(peer, method, path, max_bytes).await?;
        status.is_success().then_some(body)
    }

    /// Returns a response of any status whose body has at most `max_bytes`.
    pub async fn relay_request(
        &self,
        peer: IpAddr,
        method: Method,
        path: &str,
        max_bytes: usize,
    ) -> Option<(StatusCode, Bytes)> {
        let uri = format!("http://{}{path}", SocketAddr::new(peer, self.peer_http_port));
        let request = Request::builder().method(method).uri(uri).header(RELAYED_HEADER, "true");
        let (head, body) = self.http_client.request(request.body(Body::empty()).ok()?).await.ok()?.into_parts();
        Some((head.status, axum::body::to_bytes(Body::new(body), max_bytes).await.ok()?))
    }
}
