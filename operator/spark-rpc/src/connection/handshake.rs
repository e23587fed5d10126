//! The order of frames in each handshake, for both roles.

use super::transport::Transport;
use crate::auth::aes::{self, PrivateKey, SealedKey};
use crate::auth::sasl::{self, Exchange};
use crate::frame::{Frame, Kind};
use crate::{Encryption, Error, Malformed, Secret};

impl Transport {
    async fn receive(&mut self) -> Result<Frame, Error> {
        self.reader.next().await?.ok_or(Error::ClosedInHandshake)
    }

    async fn send(&mut self, kind: Kind, body: impl Into<Vec<u8>>) -> Result<(), Error> {
        self.writer.write(Frame::new(kind, body).encode()).await
    }

    async fn ask(&mut self, id: i64, body: Vec<u8>) -> Result<Vec<u8>, Error> {
        self.send(Kind::Ask(id), body).await?;
        let Frame { kind, body } = self.receive().await?;
        match kind {
            Kind::Answer(answered) if answered == id => Ok(body),
            // A JVM follows the cause with its stack trace.
            Kind::Failure(_) => Err(Error::Refused(String::from_utf8_lossy(&body).lines().take(1).collect())),
            _ => Err(Malformed::new("expected the answer to a handshake step").into()),
        }
    }
}

/// What a peer sent before it was authenticated.
pub enum Greeting {
    Sasl(i64),
    Aes(i64, Vec<u8>),
    Message(Frame),
}

pub struct Server<'a> {
    pub transport: &'a mut Transport,
    pub refusal: &'a str,
}

impl Server<'_> {
    pub async fn greeting(&mut self) -> Result<Greeting, Error> {
        let frame = self.transport.receive().await?;
        Ok(match (frame.kind, frame.body.first()) {
            (Kind::Ask(id), Some(&sasl::TAG)) => Greeting::Sasl(id),
            (Kind::Ask(id), Some(&aes::TAG)) => Greeting::Aes(id, frame.body),
            _ => Greeting::Message(frame),
        })
    }

    /// Tells the peer, if it asked something and still listens.
    async fn refuse(&mut self, request: Kind) {
        if let Kind::Ask(id) = request {
            let _ = self.transport.send(Kind::Failure(id), self.refusal).await;
        }
    }

    pub async fn without_handshake<K>(&mut self, first: Frame, key: Option<K>) -> Result<K, Error> {
        let Some(key) = key else {
            self.refuse(first.kind).await;
            return Err(Error::NotAuthenticated);
        };
        self.transport.reader.unread = Some(first);
        Ok(key)
    }

    pub async fn sasl<K, F>(&mut self, id: i64, candidates: impl FnOnce() -> F) -> Result<K, Error>
    where
        F: Future<Output: IntoIterator<Item = (K, Secret)>>,
    {
        let nonce = sasl::nonce()?;
        self.transport.send(Kind::Answer(id), sasl::challenge(&nonce)).await?;
        let response = self.transport.receive().await?;
        let (Kind::Ask(id), Ok((exchange, proof))) = (response.kind, Exchange::from_response(nonce, &response.body))
        else {
            self.refuse(response.kind).await;
            return Err(Error::NotAuthenticated);
        };
        let holder = candidates().await.into_iter().find(|(_, secret)| exchange.client_knows(secret, &proof));
        let Some((key, secret)) = holder else {
            self.refuse(response.kind).await;
            return Err(Error::WrongSecret);
        };
        self.transport.send(Kind::Answer(id), exchange.confirmation(&secret)).await?;
        Ok(key)
    }

    pub async fn aes<K, F: Future<Output: IntoIterator<Item = (K, Secret)>>>(
        &mut self,
        id: i64,
        challenge: &[u8],
        candidates: impl FnOnce() -> F,
        encryption: Encryption,
    ) -> Result<K, Error> {
        let holder = match SealedKey::parse(challenge, &[]) {
            Ok(sealed) => {
                candidates().await.into_iter().find_map(|(key, secret)| Some((key, sealed.open(&secret)?, secret)))
            }
            Err(_) => None,
        };
        let Some((key, peer, secret)) = holder else {
            self.refuse(Kind::Ask(id)).await;
            // Spark now falls back to SASL, and reports only how that ends.
            if let Ok(fallback) = self.transport.receive().await {
                self.refuse(fallback.kind).await;
            }
            return Err(Error::WrongSecret);
        };
        let own = PrivateKey::generate()?;
        let response = own.seal(&secret, challenge)?;
        let ciphers = own.agree(peer, challenge, &response, encryption);
        self.transport.send(Kind::Answer(id), response).await?;
        self.transport.encrypt(ciphers.to_server, ciphers.to_client);
        Ok(key)
    }
}

pub async fn sasl_client(transport: &mut Transport, secret: &Secret) -> Result<(), Error> {
    let challenge = transport.ask(1, sasl::request("")).await?;
    let exchange = Exchange::from_challenge(&challenge, sasl::nonce()?)?;
    let confirmation = transport.ask(2, sasl::request(&exchange.response(secret))).await?;
    exchange.server_knows(secret, &confirmation).then_some(()).ok_or(Error::WrongSecret)
}

pub async fn aes_client(transport: &mut Transport, secret: &Secret, encryption: Encryption) -> Result<(), Error> {
    let own = PrivateKey::generate()?;
    let challenge = own.seal(secret, &[])?;
    let response = transport.ask(1, challenge.clone()).await?;
    let peer = SealedKey::parse(&response, &challenge)?.open(secret).ok_or(Error::WrongSecret)?;
    let ciphers = own.agree(peer, &challenge, &response, encryption);
    transport.encrypt(ciphers.to_client, ciphers.to_server);
    Ok(())
}
