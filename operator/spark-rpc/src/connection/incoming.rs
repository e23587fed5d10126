//! The reading half.

use std::fmt;
use std::sync::Arc;

use super::outgoing::{Outgoing, ReplyTo};
use super::transport::FrameReader;
use crate::frame::{Envelope, Frame, Kind};
use crate::java::{self, Value};
use crate::versions::CHECK_EXISTENCE;
use crate::{Address, Dialect, Error, Limits, Malformed, Reply, Settings, ToMaster, Versions};

const MASTER: &str = "Master";
const VERIFIER: &str = "endpoint-verifier";
/// Sent by Spark's 4.4 branch after each registration and failover. It only updates Spark's own Master web UI.
const HOLD_STATUS: &str = "org.apache.spark.deploy.DeployMessages$ApplicationHoldUpdated";

#[derive(Debug, Clone)]
pub struct Received {
    pub message: ToMaster,
    /// Present if the peer waits for an answer.
    pub reply: Option<ReplyTo>,
    /// Where the peer says that it listens.
    pub sender: Option<Address>,
    /// The version prefix that the SUIDs prove: the family's, such as `4`, or for a registration the release's, such
    /// as `4.3`. Empty if they prove none.
    pub spark_version: String,
    /// Whether this is a registration whose SUIDs match a release in [`Versions`].
    pub is_known_release: bool,
}

pub struct Incoming {
    /// Dropped at the end of the connection, to release the socket.
    reader: Option<FrameReader>,
    outgoing: Outgoing,
    versions: Versions,
    limits: Limits,
}

impl fmt::Debug for Incoming {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Incoming").field("outgoing", &self.outgoing).finish_non_exhaustive()
    }
}

impl Incoming {
    pub(super) fn new(reader: FrameReader, outgoing: Outgoing, settings: &Settings) -> Self {
        Self { reader: Some(reader), outgoing, versions: settings.versions.clone(), limits: settings.limits }
    }

    /// The next message, or `None` once either side has closed the connection. Cancel-safe.
    ///
    /// `CheckExistence` is answered here. After an error that [is not fatal](Error::is_fatal), call again.
    pub async fn next(&mut self) -> Result<Option<Received>, Error> {
        let result = self.receive().await;
        if result.as_ref().map_or_else(Error::is_fatal, Option::is_none) {
            self.reader = None;
            self.outgoing.close();
        }
        result
    }

    async fn receive(&mut self) -> Result<Option<Received>, Error> {
        while let Some(reader) = &mut self.reader {
            let outgoing = &self.outgoing;
            let read_frame = async {
                outgoing.wait_for_capacity().await;
                reader.next().await
            };
            let frame = tokio::select! {
                biased;
                ended = outgoing.ended() => ended.map(|()| None),
                frame = read_frame => frame,
            };
            let Some(frame) = frame? else { break };
            let ask = match frame.kind {
                Kind::Ask(id) => Some(id),
                Kind::OneWay => None,
                Kind::Answer(_) | Kind::Failure(_) => {
                    return Err(Error::BadMessage(Malformed::new("an answer, though nothing was asked")));
                }
            };
            let received = self.understand(&frame.body, ask).inspect_err(|error| {
                if let Some(id) = ask {
                    self.outgoing.push(&Frame::new(Kind::Failure(id), error.to_string()));
                }
            })?;
            if received.is_some() {
                return Ok(received);
            }
        }
        Ok(None)
    }

    fn understand(&self, body: &[u8], ask: Option<i64>) -> Result<Option<Received>, Error> {
        let (envelope, stream) = Envelope::open(body).map_err(Error::BadMessage)?;
        let value = java::read(stream, &self.limits).map_err(Error::BadMessage)?;
        self.outgoing.peer().address.clone_from(&envelope.sender);
        match (envelope.endpoint.as_str(), ask) {
            (MASTER, None) if value.class_name() == HOLD_STATUS => Ok(None),
            (MASTER, _) => self.message(&value, ask, envelope.sender).map(Some).map_err(Error::BadMessage),
            (VERIFIER, Some(id)) if value.class_name() == CHECK_EXISTENCE => {
                self.check_existence(&value, id).map(|()| None)
            }
            (other, _) => Err(Error::BadMessage(Malformed(format!("no endpoint {other:.200} takes this message")))),
        }
    }

    fn check_existence(&self, request: &Value, id: i64) -> Result<(), Error> {
        let suid = request.object().map_err(Error::BadMessage)?.class.suid;
        let known = self.outgoing.peer().dialect.clone();
        // A driver that registers again asks again, and its dialect is by then more exact than its family's.
        let dialect = known.or_else(|| self.versions.find(suid).cloned().map(Arc::new));
        let dialect = dialect.ok_or_else(|| Error::UnknownVersion { class: CHECK_EXISTENCE.into(), suid })?;
        let name = request.get("name", Value::string).map_err(Error::BadMessage)?;
        self.outgoing.peer().dialect = Some(dialect.clone());
        self.reply_to(id, dialect).send(Reply::Boolean(name == MASTER));
        Ok(())
    }

    fn message(&self, value: &Value, ask: Option<i64>, sender: Option<Address>) -> Result<Received, Malformed> {
        let dialect = self.outgoing.peer().dialect.clone();
        let dialect =
            dialect.ok_or_else(|| Malformed::new("CheckExistence must come first, to tell the Spark version"))?;
        let release = self.versions.release(&dialect, value);
        let is_known_release = release.is_some();
        let (version, entry) = release.unwrap_or((&dialect.spark_version, &dialect));
        let (message, spark_version) = (ToMaster::from_value(value, entry)?, version.to_owned());
        if let ToMaster::RegisterApplication { dialect, .. } = &message {
            self.outgoing.peer().dialect = Some(Arc::new(dialect.clone()));
        }
        Ok(Received {
            message,
            reply: ask.map(|id| self.reply_to(id, dialect)),
            sender,
            spark_version,
            is_known_release,
        })
    }

    fn reply_to(&self, id: i64, dialect: Arc<Dialect>) -> ReplyTo {
        ReplyTo { id, dialect, outgoing: self.outgoing.clone() }
    }
}
