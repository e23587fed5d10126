//! TCP options and timeouts that all protocols share.

use std::io;
use std::net::IpAddr;
use std::time::Duration;

use tokio::net::TcpStream;

/// For a connection's first byte, and for each HTTP request's headers.
pub const READ_TIMEOUT: Duration = Duration::from_secs(10);
/// Spark sends no heartbeats to its Master, so only TCP keepalive detects a dead peer and keeps NAT entries alive.
const KEEPALIVE_INTERVAL: Duration = Duration::from_secs(10);

/// The request extension that holds the connection's source address.
#[derive(Clone, Copy)]
pub struct SourceIp(pub IpAddr);

pub fn set_socket_options(stream: &TcpStream) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let keepalive =
        socket2::TcpKeepalive::new().with_time(KEEPALIVE_INTERVAL).with_interval(KEEPALIVE_INTERVAL).with_retries(3);
    socket2::SockRef::from(stream).set_tcp_keepalive(&keepalive)
}
