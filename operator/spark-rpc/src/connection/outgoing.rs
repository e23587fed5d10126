//! The writing half: a queue that never blocks, and the task that empties it.

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::{Notify, mpsc};
use tokio_util::sync::CancellationToken;

use super::transport::Writer;
use crate::frame::{Envelope, Frame, Kind};
use crate::{Address, Dialect, Error, Reply, Settings, ToDriver, java};

/// Frames joined into one write.
const BATCH: usize = 64;
/// Above this many queued bytes no request is read, so that a peer cannot accumulate replies by not reading them.
const BACKPRESSURE_BYTES: usize = 4 << 10;

/// What has been learnt about the other side.
#[derive(Clone, Default)]
pub(super) struct Peer {
    pub dialect: Option<Arc<Dialect>>,
    pub address: Option<Address>,
}

struct Shared {
    master: Address,
    peer: Mutex<Peer>,
    queued_bytes: AtomicUsize,
    queue_limit: usize,
    write_completed: Notify,
    closing: CancellationToken,
    ended: CancellationToken,
    failure: Mutex<Option<Error>>,
}

impl Shared {
    fn fail(&self, error: Error) {
        lock(&self.failure).get_or_insert(error);
        self.ended.cancel();
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Sends without waiting. Delivery is not confirmed: a failure ends the connection, and [`super::Incoming`] reports it.
#[derive(Clone)]
pub struct Outgoing {
    queue: mpsc::UnboundedSender<Vec<u8>>,
    shared: Arc<Shared>,
}

impl fmt::Debug for Outgoing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Outgoing").field("peer", &self.peer().address).finish_non_exhaustive()
    }
}

impl Outgoing {
    pub(super) fn spawn(writer: Writer, settings: &Settings, peer: Peer) -> Self {
        let shared = Arc::new(Shared {
            master: settings.address.clone(),
            peer: Mutex::new(peer),
            queued_bytes: AtomicUsize::new(0),
            queue_limit: settings.limits.queue_bytes,
            write_completed: Notify::new(),
            closing: CancellationToken::new(),
            ended: CancellationToken::new(),
            failure: Mutex::new(None),
        });
        let (queue, frames) = mpsc::unbounded_channel();
        tokio::spawn(run(writer, frames, shared.clone()));
        Self { queue, shared }
    }

    /// Does nothing once the connection is closed, or while an accepted peer has yet to send its first message.
    pub fn send(&self, message: ToDriver) {
        let Peer { dialect: Some(dialect), address } = self.peer().clone() else { return };
        let master = &self.shared.master;
        let envelope = Envelope { sender: Some(master.clone()), receiver: address, endpoint: "AppClient".into() };
        self.push(&Frame::new(Kind::OneWay, envelope.wrap(&java::write(&message.to_value(&dialect, master)))));
    }

    /// Writes what is queued, then ends the connection.
    pub fn close(&self) {
        self.shared.closing.cancel();
    }

    pub fn is_closed(&self) -> bool {
        self.shared.closing.is_cancelled() || self.shared.ended.is_cancelled()
    }

    pub(super) fn push(&self, frame: &Frame) {
        if self.is_closed() {
            return;
        }
        let bytes = frame.encode();
        if self.shared.queued_bytes.fetch_add(bytes.len(), Ordering::Relaxed) + bytes.len() > self.shared.queue_limit {
            return self.shared.fail(Error::Stalled);
        }
        // This fails only if the writer has just ended, which the reading half reports.
        let _ = self.queue.send(bytes);
    }

    pub(super) fn peer(&self) -> MutexGuard<'_, Peer> {
        lock(&self.shared.peer)
    }

    /// Waits until at most `BACKPRESSURE_BYTES` are queued. Cancel-safe.
    pub(super) async fn wait_for_capacity(&self) {
        while self.shared.queued_bytes.load(Ordering::Relaxed) > BACKPRESSURE_BYTES {
            self.shared.write_completed.notified().await;
        }
    }

    /// Waits for writing to end, and tells why it did.
    pub(super) async fn ended(&self) -> Result<(), Error> {
        self.shared.ended.cancelled().await;
        lock(&self.shared.failure).take().map_or(Ok(()), Err)
    }
}

async fn run(mut writer: Writer, frames: mpsc::UnboundedReceiver<Vec<u8>>, shared: Arc<Shared>) {
    if let Some(Err(error)) = shared.ended.run_until_cancelled(drain(&mut writer, frames, &shared)).await {
        shared.fail(error);
    }
    writer.shut_down().await;
    shared.ended.cancel();
}

async fn drain(
    writer: &mut Writer,
    mut frames: mpsc::UnboundedReceiver<Vec<u8>>,
    shared: &Shared,
) -> Result<(), Error> {
    loop {
        let mut batch = Vec::new();
        tokio::select! {
            count = frames.recv_many(&mut batch, BATCH) => if count == 0 { return Ok(()) },
            () = shared.closing.cancelled(), if !frames.is_closed() => frames.close(),
        }
        let bytes = batch.concat();
        let size = bytes.len();
        writer.write(bytes).await?;
        shared.queued_bytes.fetch_sub(size, Ordering::Relaxed);
        shared.write_completed.notify_one();
    }
}

/// The way to answer one ask. The peer waits for the answer until its own timeout.
#[derive(Debug, Clone)]
pub struct ReplyTo {
    pub(super) id: i64,
    pub(super) dialect: Arc<Dialect>,
    pub(super) outgoing: Outgoing,
}

impl ReplyTo {
    pub fn send(self, reply: Reply) {
        self.outgoing.push(&reply.to_frame(self.id, &self.dialect));
    }
}
