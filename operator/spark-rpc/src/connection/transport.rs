//! Frames over a byte stream, which may become encrypted on the way.

use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::{BufMut, BytesMut};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::time::{Instant, timeout, timeout_at};

use crate::auth::aes::Cipher;
use crate::frame::Frame;
use crate::{Error, Malformed, MemoryAccount, Settings};

const READ_BYTES: usize = 512;
/// Bounds the bytes that are read before the memory account is charged for them.
const MAX_READ_BYTES: usize = 16 << 10;

pub struct Transport {
    pub reader: FrameReader,
    pub writer: Writer,
}

impl Transport {
    pub fn new(stream: impl AsyncRead + AsyncWrite + Send + 'static, settings: &Settings) -> Self {
        let (read, write) = tokio::io::split(stream);
        let limits = &settings.limits;
        Self {
            reader: FrameReader {
                stream: Box::pin(read),
                buffer: BytesMut::new(),
                cipher: None,
                unread: None,
                limit: limits.handshake_frame_bytes,
                memory_account: settings.memory_account.clone(),
                frame_timeout: limits.stall_time,
                frame_deadline: None,
            },
            writer: Writer { stream: Box::pin(write), cipher: None, stall_time: limits.stall_time },
        }
    }

    pub fn encrypt(&mut self, mut inbound: Cipher, outbound: Cipher) {
        // Whatever was read past the handshake is already encrypted.
        inbound(&mut self.reader.buffer);
        self.reader.cipher = Some(inbound);
        self.writer.cipher = Some(outbound);
    }
}

pub struct FrameReader {
    stream: Pin<Box<dyn AsyncRead + Send>>,
    buffer: BytesMut,
    cipher: Option<Cipher>,
    /// A frame that was put back, to be read again.
    pub unread: Option<Frame>,
    pub limit: usize,
    memory_account: Option<Arc<dyn MemoryAccount>>,
    frame_timeout: Duration,
    /// Set while the buffer holds an incomplete frame.
    frame_deadline: Option<Instant>,
}

impl FrameReader {
    /// `None` at the end of the stream. Cancel-safe. The buffer grows with what arrives, not with what is announced.
    pub async fn next(&mut self) -> Result<Option<Frame>, Error> {
        if let Some(frame) = self.unread.take() {
            return Ok(Some(frame));
        }
        loop {
            let known = self.buffer.len();
            if let Some(account) = &self.memory_account {
                account.try_resize(known).map_err(Error::MemoryLimit)?;
            }
            if let Some((frame, size)) = Frame::decode(&self.buffer, self.limit)? {
                // Copying the remainder frees the capacity that the frame needed.
                self.buffer = BytesMut::from(&self.buffer[size..]);
                self.frame_deadline = None;
                return Ok(Some(frame));
            }
            match self.fill_buffer().await? {
                0 if known == 0 => return Ok(None),
                0 => return Err(Malformed::new("the connection closed inside a frame").into()),
                _ => {}
            }
            if let Some(decrypt) = &mut self.cipher {
                decrypt(&mut self.buffer[known..]);
            }
        }
    }

    /// Reads once. There is no timeout between frames, because a driver is idle for most of its life.
    async fn fill_buffer(&mut self) -> Result<usize, Error> {
        let frame_timeout = self.frame_timeout;
        let deadline =
            (!self.buffer.is_empty()).then(|| *self.frame_deadline.get_or_insert(Instant::now() + frame_timeout));
        self.buffer.reserve(READ_BYTES);
        let mut destination = (&mut self.buffer).limit(MAX_READ_BYTES);
        let read = self.stream.read_buf(&mut destination);
        Ok(match deadline {
            Some(deadline) => timeout_at(deadline, read).await.map_err(|_| Error::FrameTimeout(frame_timeout))??,
            None => read.await?,
        })
    }
}

pub struct Writer {
    stream: Pin<Box<dyn AsyncWrite + Send>>,
    cipher: Option<Cipher>,
    stall_time: Duration,
}

impl Writer {
    pub async fn write(&mut self, mut bytes: Vec<u8>) -> Result<(), Error> {
        if let Some(encrypt) = &mut self.cipher {
            encrypt(&mut bytes);
        }
        let write = async {
            self.stream.write_all(&bytes).await?;
            self.stream.flush().await
        };
        Ok(timeout(self.stall_time, write).await.map_err(|_| Error::Stalled)??)
    }

    pub async fn shut_down(&mut self) {
        // The connection is over whether or not the peer can still be told.
        let _ = timeout(self.stall_time, self.stream.shutdown()).await;
    }
}
