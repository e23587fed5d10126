//! Bounds on what a peer may send, and on how long it may take.

use std::time::Duration;

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub frame_bytes: usize,
    /// The size of a frame before the peer has authenticated.
    pub handshake_frame_bytes: usize,
    pub handshake_time: Duration,
    /// Nesting of an object stream, followed through back-references.
    pub depth: usize,
    /// Objects, strings and classes in one object stream.
    pub handles: usize,
    /// Elements of one array.
    pub elements: usize,
    /// The size of one decoded message, with each back-reference counted as a copy.
    pub decoded_bytes: usize,
    /// Bytes waiting to be written to one peer.
    pub queue_bytes: usize,
    /// Timeout for the peer to receive one write, of at most a few dozen frames, or to finish sending one frame.
    pub stall_time: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            // A registration is about 6 KB, plus the user's environment and options, which Linux caps near 2 MiB.
            frame_bytes: 8 << 20,
            handshake_frame_bytes: 8 << 10,
            handshake_time: Duration::from_secs(20),
            depth: 64,
            handles: 500_000,
            elements: 250_000,
            decoded_bytes: 32 << 20,
            // Enough for a message about each of 50,000 executors at once.
            queue_bytes: 64 << 20,
            // Spark's own network timeout, which allows for a driver's longest garbage collections.
            stall_time: Duration::from_secs(120),
        }
    }
}
