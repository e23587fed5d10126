//! Connections over any byte stream: the handshake, then a reading and a writing half.

mod handshake;
mod incoming;
mod outgoing;
mod transport;

use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::time::timeout;

pub use incoming::{Incoming, Received};
pub use outgoing::{Outgoing, ReplyTo};

use crate::{Address, Dialect, Encryption, Error, Secret, Settings};
use handshake::Greeting;
use outgoing::Peer;
use transport::Transport;

/// How long a refused peer has to hang up by itself.
const READING_TIME: Duration = Duration::from_secs(1);

/// The socket closes once both halves, and every [`ReplyTo`], are dropped and what was queued is written.
#[derive(Debug)]
pub struct Connection {
    pub incoming: Incoming,
    pub outgoing: Outgoing,
    /// Present if the peer used the AES handshake. Pass it to [`dial`] to reach the same peer again.
    pub encryption: Option<Encryption>,
}

impl Connection {
    fn start(transport: Transport, settings: &Settings, peer: Peer, encryption: Option<Encryption>) -> Self {
        let Transport { mut reader, writer } = transport;
        reader.limit = settings.limits.frame_bytes;
        let outgoing = Outgoing::spawn(writer, settings, peer);
        Self { incoming: Incoming::new(reader, outgoing.clone(), settings), outgoing, encryption }
    }
}

/// Authenticates a peer that has connected to the Master, and returns the key of the secret that it holds.
///
/// The handshake names no application, so `candidates` gives the secrets to try, in order. It is called once the
/// peer's proof has arrived, and iteration stops at the first match. Any other peer is sent `refusal`, which Spark
/// prints, and is disconnected.
///
/// The AES handshake's first message can be replayed, though nothing readable can follow it. So take a peer to be
/// alive only once it has sent a message.
pub async fn accept<K, F: Future<Output: IntoIterator<Item = (K, Secret)>>>(
    stream: impl AsyncRead + AsyncWrite + Send + 'static,
    settings: &Settings,
    refusal: &str,
    candidates: impl FnOnce() -> F,
) -> Result<(K, Connection), Error> {
    accept_or_anonymous(stream, settings, refusal, candidates, || async { None }).await
}

/// Like [`accept`], but lets in a peer that starts no handshake if `anonymous` gives a key for it.
pub async fn accept_or_anonymous<
    K,
    F: Future<Output: IntoIterator<Item = (K, Secret)>>,
    A: Future<Output = Option<K>>,
>(
    stream: impl AsyncRead + AsyncWrite + Send + 'static,
    settings: &Settings,
    refusal: &str,
    candidates: impl FnOnce() -> F,
    anonymous: impl FnOnce() -> A,
) -> Result<(K, Connection), Error> {
    let mut transport = Transport::new(stream, settings);
    let admitted = in_time(settings, async {
        let mut server = handshake::Server { transport: &mut transport, refusal };
        Ok(match server.greeting().await? {
            Greeting::Sasl(id) => (server.sasl(id, candidates).await?, None),
            Greeting::Aes(id, message) => {
                (server.aes(id, &message, candidates, settings.encryption).await?, Some(settings.encryption))
            }
            Greeting::Message(frame) => (server.without_handshake(frame, anonymous().await).await?, None),
        })
    })
    .await;
    if matches!(admitted, Err(Error::NotAuthenticated | Error::WrongSecret)) {
        // A JVM that sees the connection close first reports only that, and not the refusal.
        let _ = timeout(READING_TIME, transport.reader.next()).await;
    }
    let (key, encryption) = admitted?;
    Ok((key, Connection::start(transport, settings, Peer::default(), encryption)))
}

/// Authenticates to the driver at `peer`, to which `stream` is connected: with AES if `encryption` is given, else
/// with SASL. `secret` is `None` only for a driver that was let in without one.
pub async fn dial(
    stream: impl AsyncRead + AsyncWrite + Send + 'static,
    settings: &Settings,
    secret: Option<&Secret>,
    dialect: Dialect,
    peer: Address,
    encryption: Option<Encryption>,
) -> Result<Connection, Error> {
    let mut transport = Transport::new(stream, settings);
    match (secret, encryption) {
        (Some(secret), Some(cipher)) => {
            in_time(settings, handshake::aes_client(&mut transport, secret, cipher)).await?
        }
        (Some(secret), None) => in_time(settings, handshake::sasl_client(&mut transport, secret)).await?,
        (None, Some(_)) => return Err(Error::NotAuthenticated),
        (None, None) => {}
    }
    let peer = Peer { dialect: Some(dialect.into()), address: Some(peer) };
    Ok(Connection::start(transport, settings, peer, encryption))
}

async fn in_time<T>(settings: &Settings, handshake: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    let limit = settings.limits.handshake_time;
    timeout(limit, handshake).await.map_err(|_| Error::HandshakeTimeout(limit))?
}
