//! What one connection can make the Master hold, and for how long.

use std::assert_matches;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use spark_rpc::frame::{Frame, Kind};
use spark_rpc::{Error, MemoryAccount, Secret, Settings, accept, dial};
use tokio::io::{AsyncWriteExt, duplex};
use tokio::time::timeout;

use crate::connection::{dialled, read_frame, settings};
use crate::support::{capture, family, local};

#[derive(Debug)]
struct LimitedAccount {
    limit_bytes: usize,
    held_bytes: AtomicUsize,
}

impl MemoryAccount for LimitedAccount {
    fn try_resize(&self, byte_count: usize) -> Result<(), String> {
        self.held_bytes.store(byte_count, Ordering::Relaxed);
        if byte_count > self.limit_bytes { Err("over the limit".into()) } else { Ok(()) }
    }
}

fn limit_memory(limit_bytes: usize) -> (Settings, Arc<LimitedAccount>) {
    let account = Arc::new(LimitedAccount { limit_bytes, held_bytes: AtomicUsize::new(0) });
    (Settings { memory_account: Some(account.clone()), ..settings() }, account)
}

fn build_incomplete_frame(frame_bytes: usize) -> Vec<u8> {
    Frame::new(Kind::OneWay, vec![0; frame_bytes]).encode()[..frame_bytes].to_vec()
}

#[tokio::test]
async fn a_frame_is_charged_until_the_next_is_requested() {
    let (settings, account) = limit_memory(usize::MAX);
    let (mut peer, mut connection) = dialled(&settings).await;
    let registration = capture("4.3.0", 3);
    peer.write_all(&registration).await.unwrap();
    connection.incoming.next().await.unwrap().unwrap();
    assert_eq!(account.held_bytes.load(Ordering::Relaxed), registration.len());

    assert!(timeout(Duration::ZERO, connection.incoming.next()).await.is_err());
    assert_eq!(account.held_bytes.load(Ordering::Relaxed), 0);
}

#[tokio::test]
async fn an_incomplete_frame_over_the_memory_limit_ends_the_connection_before_and_after_authentication() {
    let (settings, _) = limit_memory(1000);
    let (mut peer, stream) = duplex(1 << 16);
    peer.write_all(&build_incomplete_frame(2000)).await.unwrap();
    let accepted = accept(stream, &settings, "", || async { [((), Secret::new("secret"))] }).await;
    assert_matches!(accepted, Err(Error::MemoryLimit(_)));

    let (mut peer, mut connection) = dialled(&settings).await;
    peer.write_all(&build_incomplete_frame(2000)).await.unwrap();
    assert_matches!(connection.incoming.next().await, Err(Error::MemoryLimit(message)) if message == "over the limit");
    assert_eq!(read_frame(&mut peer).await, None);
}

#[tokio::test]
async fn an_incomplete_frame_times_out_and_an_idle_connection_does_not() {
    let mut settings = settings();
    settings.limits.stall_time = Duration::from_millis(20);
    let (mut peer, mut connection) = dialled(&settings).await;
    assert!(timeout(Duration::from_millis(100), connection.incoming.next()).await.is_err());
    peer.write_all(&build_incomplete_frame(2000)).await.unwrap();
    assert_matches!(connection.incoming.next().await, Err(Error::FrameTimeout(_)));
}

#[tokio::test]
async fn no_request_is_read_while_replies_are_unread() {
    let (mut peer, mut connection) = dialled(&settings()).await;
    peer.write_all(&capture("4.3.0", 25).repeat(2)).await.unwrap();
    let reply = connection.incoming.next().await.unwrap().unwrap().reply.unwrap();
    reply.send(spark_rpc::Reply::KillDriver { success: false, driver_id: "x".repeat(1 << 20), message: String::new() });
    assert!(timeout(Duration::from_millis(50), connection.incoming.next()).await.is_err());

    read_frame(&mut peer).await.unwrap();
    assert_matches!(connection.incoming.next().await, Ok(Some(_)));
}

#[tokio::test]
async fn a_handshake_takes_no_candidate_after_the_match() {
    for encryption in [None, Some(Default::default())] {
        let (near, far) = duplex(1 << 16);
        let (settings, secret, taken_count) = (settings(), Secret::new("2"), AtomicUsize::new(0));
        let candidates = || async {
            (0..1000).map(|index| {
                taken_count.fetch_add(1, Ordering::Relaxed);
                (index, Secret::new(index.to_string()))
            })
        };
        let client = dial(far, &settings, Some(&secret), family("4.3.0"), local(1), encryption);
        let (accepted, _client) = tokio::join!(accept(near, &settings, "", candidates), client);
        assert_eq!((accepted.unwrap().0, taken_count.load(Ordering::Relaxed)), (2, 3));
    }
}
