//! A server on ephemeral ports of 127.0.0.1, and clients for it.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use spark_rpc::frame::Frame;
use spark_standalone_controller::{Peer, PeerView};
use spark_standalone_job_config::JobNamespaces;
use spark_standalone_server::{ControllerHandle, Dependencies, Listeners, Request, Role, Server, Settings};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{mpsc, watch};
use tokio::time::timeout;

use crate::fakes::{FakeCluster, FixedLeadership, NAMESPACE};

const LOOPBACK: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);
pub const TEST_TIMEOUT: Duration = Duration::from_secs(10);
/// The node of every replica.
pub const REPLICA_NODE: &str = "node-a";

pub struct Replica {
    pub rpc_address: SocketAddr,
    pub relay_address: SocketAddr,
    http_address: SocketAddr,
    peers: watch::Sender<PeerView>,
    role: watch::Sender<Role>,
}

impl Replica {
    /// Also returns the requests that the event loop would receive.
    pub async fn start_leader(cluster: &Arc<FakeCluster>) -> (Self, mpsc::Receiver<Request>) {
        let (leader, (sender, requests)) = (Self::start(cluster, Default::default(), None).await, mpsc::channel(16));
        leader.role.send_replace(Role::Alive(ControllerHandle::new(sender, Default::default())));
        (leader, requests)
    }

    pub async fn start_standby(cluster: &Arc<FakeCluster>, leader: &Self) -> Self {
        leader.add_loopback_peer();
        Self::start(cluster, FixedLeadership { remote_leader: Some(LOOPBACK), is_api_down: false }, Some(leader)).await
    }

    /// Without a `peer`, the peer ports are the replica's own. Callers from 127.0.0.1 have full access to `NAMESPACE`.
    pub async fn start(cluster: &Arc<FakeCluster>, leadership: FixedLeadership, peer: Option<&Self>) -> Self {
        let bind = async || TcpListener::bind((LOOPBACK, 0)).await.unwrap();
        let listeners = Listeners { rpc: bind().await, relay: bind().await, http: bind().await, ui: bind().await };
        let replica = Self {
            rpc_address: listeners.rpc.local_addr().unwrap(),
            relay_address: listeners.relay.local_addr().unwrap(),
            http_address: listeners.http.local_addr().unwrap(),
            peers: watch::Sender::new(PeerView { is_synced: true, ..PeerView::default() }),
            role: watch::Sender::new(Role::Standby),
        };
        if peer.is_some() {
            replica.add_loopback_peer();
        }
        let access = json!({"addressRanges": [{"cidr": LOOPBACK, "namespace": NAMESPACE}]});
        let settings = Settings {
            node_name: REPLICA_NODE.to_owned(),
            job_namespaces: JobNamespaces {
                names: vec![NAMESPACE.to_owned()],
                defaults: serde_json::from_value(json!({"image": "spark:4.3.0"})).unwrap(),
                namespace_defaults: Default::default(),
            },
            access: serde_json::from_value(access).unwrap(),
            rpc: spark_rpc::Settings::new(spark_rpc::Address {
                host: LOOPBACK.to_string(),
                port: replica.rpc_address.port(),
            }),
            peer_http_port: peer.unwrap_or(&replica).http_address.port(),
            peer_relay_port: peer.unwrap_or(&replica).relay_address.port(),
        };
        let dependencies = Dependencies {
            auth_api: cluster.clone(),
            job_store: cluster.clone(),
            leadership: Box::new(leadership),
            peers: replica.peers.subscribe(),
            role: replica.role.subscribe(),
            metrics: Arc::new(|_, _| String::new()),
            extra_routes: axum::Router::new(),
        };
        Server::start(listeners, Arc::new(settings), dependencies);
        replica
    }

    fn add_loopback_peer(&self) {
        let peer = Peer { ip: LOOPBACK, node_name: REPLICA_NODE.to_owned(), is_terminating: false };
        self.peers.send_modify(|view| drop(view.peers_by_uid.insert("peer".to_owned(), peer)));
    }

    /// `request_line` is a method and a path. Returns the response's status and body.
    pub async fn send_http(&self, request_line: &str, headers: &[&str], body: &str) -> (u16, String) {
        let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
        let length = body.len();
        let request =
            format!("{request_line} HTTP/1.1\r\nConnection: close\r\nContent-Length: {length}\r\n{headers}\r\n{body}");
        let (mut stream, mut response) = (TcpStream::connect(self.http_address).await.unwrap(), String::new());
        stream.write_all(request.as_bytes()).await.unwrap();
        timeout(TEST_TIMEOUT, stream.read_to_string(&mut response)).await.unwrap().unwrap();
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        (head.split(' ').nth(1).unwrap().parse().unwrap(), body.to_owned())
    }

    /// Sends the frames of a recorded spark-submit, and returns the driver ID in the reply.
    pub async fn submit_over_rpc(&self) -> String {
        let mut stream = TcpStream::connect(self.rpc_address).await.unwrap();
        let mut reply = Vec::new();
        for name in ["17-to_master-CheckExistence", "19-to_master-RequestSubmitDriver"] {
            stream.write_all(&read_capture(name)).await.unwrap();
            reply = timeout(TEST_TIMEOUT, read_frame(&mut stream)).await.unwrap().body;
        }
        let text = String::from_utf8_lossy(&reply);
        let (_, rest) = text.split_once("Driver successfully submitted as ").expect(&text);
        rest[.."driver-20270101000000-000000000".len()].to_owned()
    }
}

pub fn read_capture(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../spark-rpc/tests/captures/4.3.0/{name}.bin", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

async fn read_frame(stream: &mut TcpStream) -> Frame {
    let length = stream.read_u64().await.unwrap();
    let mut bytes = length.to_be_bytes().to_vec();
    stream.take(length - 8).read_to_end(&mut bytes).await.unwrap();
    Frame::decode(&bytes, usize::MAX).unwrap().unwrap().0
}
