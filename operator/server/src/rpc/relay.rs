//! The relay from a standby to the leader: the client's source address as 16 bytes, then the unmodified RPC stream.

use std::io;
use std::net::{IpAddr, Ipv6Addr};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use crate::controller::ControllerHandle;
use crate::replicas::Leader;
use crate::socket::set_socket_options;
use crate::state::ServerState;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(1);
const CONNECT_RETRY_DELAY: Duration = Duration::from_millis(200);

pub enum Upstream {
    Local(ControllerHandle),
    Remote(LeaderConnection),
}

pub struct LeaderConnection {
    ip: IpAddr,
    stream: TcpStream,
}

/// Retries until this replica is ALIVE or a connection to the leader succeeds.
pub async fn connect_to_leader(state: &ServerState) -> Upstream {
    loop {
        let ip = match state.replicas.wait_for_leader().await {
            Leader::Local(controller) => return Upstream::Local(controller),
            Leader::Remote(ip) => ip,
        };
        match timeout(CONNECT_TIMEOUT, TcpStream::connect((ip, state.settings.peer_relay_port))).await {
            Ok(Ok(stream)) => return Upstream::Remote(LeaderConnection { ip, stream }),
            _ => sleep(CONNECT_RETRY_DELAY).await,
        }
    }
}

/// Copies both directions until one side closes, or until the leader has changed and `grace_deadline` has passed.
pub async fn forward_connection(
    state: &ServerState,
    mut client: TcpStream,
    source: IpAddr,
    mut leader: LeaderConnection,
    grace_deadline: Instant,
) -> io::Result<()> {
    set_socket_options(&leader.stream)?;
    let source = match source {
        IpAddr::V4(address) => address.to_ipv6_mapped(),
        IpAddr::V6(address) => address,
    };
    leader.stream.write_u128(source.to_bits()).await?;
    // A paused or partitioned leader never closes its end.
    let leader_replaced = async {
        state.replicas.leadership.wait_for_leader_change(Some(leader.ip)).await;
        sleep_until(grace_deadline).await;
    };
    let (mut from_client, mut to_client) = client.split();
    let (mut from_leader, mut to_leader) = leader.stream.split();
    tokio::select! {
        sent = tokio::io::copy(&mut from_client, &mut to_leader) => sent.map(drop),
        received = tokio::io::copy(&mut from_leader, &mut to_client) => received.map(drop),
        () = leader_replaced => Ok(()),
    }
}

pub async fn read_source_address(stream: &mut TcpStream) -> io::Result<IpAddr> {
    Ok(Ipv6Addr::from_bits(timeout(CONNECT_TIMEOUT, stream.read_u128()).await??).to_canonical())
}
