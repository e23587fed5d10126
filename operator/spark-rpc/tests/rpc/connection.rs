use std::time::Duration;

use std::assert_matches;

use serde_json::json;
use spark_rpc::frame::{Envelope, Frame, Kind};
use spark_rpc::java::Value;
use spark_rpc::{
    Connection, Encryption, Error, Reply, Secret, Settings, ToDriver, ToMaster, accept, accept_or_anonymous, dial,
};
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream, duplex};

use crate::support::{VERSIONS, capture, family, field, frame, local, message, value, with_suid};

const REFUSAL: &str = "ask the administrator for access";
const HANDSHAKES: [Option<Encryption>; 3] = [None, Some(Encryption::AesCtrV1), Some(Encryption::AesCtrV2)];

pub fn settings() -> Settings {
    Settings::new(local(7077))
}

async fn candidates() -> Vec<(&'static str, Secret)> {
    vec![("first", Secret::new("one")), ("second", Secret::new("two"))]
}

fn added(id: u32) -> ToDriver {
    ToDriver::ExecutorAdded { id, worker_id: "w".repeat(63), host_port: "10.0.0.1:1".into(), cores: 1, memory_mb: 1 }
}

pub async fn read_frame(peer: &mut DuplexStream) -> Option<Frame> {
    let size = peer.read_u64().await.ok()?;
    let mut bytes = size.to_be_bytes().to_vec();
    peer.take(size - 8).read_to_end(&mut bytes).await.unwrap();
    Some(Frame::decode(&bytes, usize::MAX).unwrap()?.0)
}

async fn read_failure(peer: &mut DuplexStream) -> String {
    let frame = read_frame(peer).await.unwrap();
    assert_matches!(frame.kind, Kind::Failure(_));
    String::from_utf8(frame.body).unwrap()
}

/// The two ends of a stream on which the peer has already sent `frames`.
async fn peer_sending(frames: &[Vec<u8>]) -> (DuplexStream, DuplexStream) {
    let (mut peer, stream) = duplex(1 << 16);
    peer.write_all(&frames.concat()).await.unwrap();
    (peer, stream)
}

pub async fn anonymous(frames: &[Vec<u8>]) -> (DuplexStream, Connection) {
    let (peer, stream) = peer_sending(frames).await;
    let accepted = accept_or_anonymous(stream, &settings(), REFUSAL, candidates, || async { Some("guest") }).await;
    let (key, connection) = accepted.unwrap();
    assert_eq!(key, "guest");
    (peer, connection)
}

pub async fn dialled(settings: &Settings) -> (DuplexStream, Connection) {
    let (peer, stream) = peer_sending(&[]).await;
    (peer, dial(stream, settings, None, family("4.3.0"), local(1), None).await.unwrap())
}

async fn handshake(
    secret: &str,
    encryption: Option<Encryption>,
) -> (Result<(&'static str, Connection), Error>, Result<Connection, Error>) {
    // A tiny buffer splits every frame over several reads.
    let (near, far) = duplex(7);
    let settings = Settings { encryption: encryption.unwrap_or_default(), ..settings() };
    let (secret, server_settings) = (Secret::new(secret), settings.clone());
    let server = tokio::spawn(async move { accept(near, &server_settings, REFUSAL, candidates).await });
    let client = dial(far, &settings, Some(&secret), family("4.3.0"), local(1), encryption).await;
    (server.await.unwrap(), client)
}

#[tokio::test]
async fn the_secret_identifies_the_peer_and_frames_follow() {
    for encryption in HANDSHAKES {
        let (server, client) = handshake("two", encryption).await;
        let ((key, mut server), client) = (server.unwrap(), client.unwrap());
        assert_eq!((key, server.encryption), ("second", encryption));
        for id in 0..3 {
            client.outgoing.send(added(id));
            // Both ends are Masters, so a frame that arrives intact is for an endpoint that is not there.
            let error = server.incoming.next().await.unwrap_err();
            assert!(!error.is_fatal() && error.to_string().contains("no endpoint AppClient"), "{error}");
        }
        drop(client);
        assert!(server.incoming.next().await.unwrap().is_none());
    }
}

#[tokio::test]
async fn a_wrong_secret_is_refused_with_the_callers_text() {
    for encryption in HANDSHAKES {
        let (server, client) = handshake("three", encryption).await;
        assert_matches!(server, Err(Error::WrongSecret));
        assert_matches!(client, Err(Error::Refused(text)) if text == REFUSAL);
    }
}

#[tokio::test]
async fn no_handshake_and_the_fallback_from_aes_are_refused_with_the_callers_text() {
    for numbers in [&[1][..], &[40, 36]] {
        let frames: Vec<_> = numbers.iter().map(|number| capture("4.3.0", *number)).collect();
        let (mut peer, stream) = peer_sending(&frames).await;
        let error = accept(stream, &settings(), REFUSAL, candidates).await.unwrap_err();
        assert_matches!(error, Error::NotAuthenticated | Error::WrongSecret);
        for _ in numbers {
            assert_eq!(read_failure(&mut peer).await, REFUSAL);
        }
        assert_eq!(read_frame(&mut peer).await, None);
    }
}

#[tokio::test]
async fn a_refused_peer_gets_time_to_hang_up_first() {
    let (mut peer, stream) = peer_sending(&[capture("4.3.0", 1)]).await;
    let server = tokio::spawn(async move { accept(stream, &settings(), REFUSAL, candidates).await.map(drop) });
    assert_eq!(read_failure(&mut peer).await, REFUSAL);
    assert!(!server.is_finished());
    drop(peer);
    assert_matches!(server.await.unwrap(), Err(Error::NotAuthenticated));
}

#[tokio::test]
async fn the_handshake_is_limited_in_time_and_size() {
    let mut settings = settings();
    settings.limits.handshake_time = Duration::from_millis(20);
    let (_peer, stream) = peer_sending(&[]).await;
    assert_matches!(accept(stream, &settings, REFUSAL, candidates).await, Err(Error::HandshakeTimeout(_)));
    let (_peer, stream) = peer_sending(&[8193_u64.to_be_bytes().into()]).await;
    assert_matches!(accept(stream, &settings, REFUSAL, candidates).await, Err(Error::Protocol(_)));
}

#[tokio::test]
async fn a_recorded_driver_is_served() {
    for version in VERSIONS {
        let (mut peer, Connection { mut incoming, outgoing, .. }) =
            anonymous(&[1, 3, 5].map(|number| capture(version, number))).await;
        let registration = incoming.next().await.unwrap().unwrap();
        assert!(registration.message == message(version, 3) && registration.reply.is_none());
        assert_eq!(value(&read_frame(&mut peer).await.unwrap()), value(&frame(version, 2)));

        outgoing.send(ToDriver::RegisteredApplication { app_id: "app".into() });
        let ToMaster::RegisterApplication { driver, .. } = registration.message else { panic!() };
        let expected = Envelope { sender: Some(local(7077)), receiver: Some(driver), endpoint: "AppClient".into() };
        assert_eq!(Envelope::open(&read_frame(&mut peer).await.unwrap().body).unwrap().0, expected);

        incoming.next().await.unwrap().unwrap().reply.unwrap().send(Reply::Boolean(true));
        drop((incoming, outgoing));
        assert_eq!(read_frame(&mut peer).await.unwrap().kind, frame(version, 6).kind);
        assert_eq!(read_frame(&mut peer).await, None);
    }
}

#[tokio::test]
async fn reference_suids_follow_the_registration() {
    let spark_4_0: i64 = 3898290494905438830;
    let (check, registration) = (capture("4.3.0", 1), with_suid(capture("4.3.0", 3), -6062078299962416402, spark_4_0));
    let (mut peer, mut connection) = anonymous(&[check.clone(), registration, check, capture("4.3.0", 30)]).await;
    for _ in 0..2 {
        connection.incoming.next().await.unwrap().unwrap();
        read_frame(&mut peer).await.unwrap();
    }
    connection.outgoing.send(ToDriver::RegisteredApplication { app_id: "app".into() });
    let registered = value(&read_frame(&mut peer).await.unwrap());
    assert_matches!(field(&registered, "master"), Value::Object(master) if master.layers[0].class.suid == spark_4_0);
}

/// The versions told by a registration and by the request that follows it.
async fn told_versions(settings: &Settings, version: &str, registration: Vec<u8>) -> [String; 2] {
    let (_peer, stream) = peer_sending(&[capture(version, 1), registration, capture(version, 5)]).await;
    let accepted = accept_or_anonymous(stream, settings, REFUSAL, candidates, || async { Some("guest") }).await;
    let mut incoming = accepted.unwrap().1.incoming;
    let registration = incoming.next().await.unwrap().unwrap();
    let ToMaster::RegisterApplication { driver, .. } = registration.message else { panic!() };
    assert_eq!(registration.sender, Some(driver));
    [registration.spark_version, incoming.next().await.unwrap().unwrap().spark_version]
}

fn registration_with_profile(suid: i64) -> Vec<u8> {
    with_suid(capture("4.3.0", 3), -1872747411836192885, suid)
}

#[tokio::test]
async fn a_registration_tells_the_release_and_any_message_the_family() {
    assert_eq!(told_versions(&settings(), "3.5.10", capture("3.5.10", 3)).await, ["3.5", "3.5"]);
    let spark_4_2 = registration_with_profile(-2517983430696660228);
    let mut spark_4_1 = spark_4_2.clone();
    let option = spark_4_1.windows(10).position(|text| text == b"--sun-misc").unwrap();
    spark_4_1[option] = b'+';
    for (registration, release) in [
        (with_suid(registration_with_profile(-6369593179083993645), -6062078299962416402, 3898290494905438830), "4.0"),
        (spark_4_1, "4.1"),
        (spark_4_2, "4.2"),
        (capture("4.3.0", 3), "4.3"),
        (registration_with_profile(42), "4"),
    ] {
        assert_eq!(told_versions(&settings(), "4.3.0", registration).await, [release, "4"]);
    }
}

#[tokio::test]
async fn an_added_release_leaves_the_rest_of_its_family_alone() {
    let mut entry = serde_json::to_value(family("4.3.0")).unwrap();
    entry["sparkVersion"] = json!("4.4");
    entry["releases"] = json!({"4.4": {"org.apache.spark.resource.ResourceProfile": "42"}});
    entry["suids"]["org.apache.spark.deploy.DeployMessages$ExecutorAdded"] = json!("7");
    let mut settings = settings();
    settings.versions.extend_from_yaml(&json!([entry]).to_string()).unwrap();
    for (registration, release, suid) in
        [(registration_with_profile(42), "4.4", 7), (capture("4.3.0", 3), "4.3", -249263137093654894)]
    {
        assert_eq!(told_versions(&settings, "4.3.0", registration.clone()).await, [release, "4"]);
        let (mut peer, mut connection) = dialled(&settings).await;
        peer.write_all(&registration).await.unwrap();
        connection.incoming.next().await.unwrap().unwrap();
        connection.outgoing.send(added(0));
        assert_matches!(value(&read_frame(&mut peer).await.unwrap()), Value::Object(sent) if sent.class.suid == suid);
    }
}

#[tokio::test]
async fn an_unknown_version_is_named_to_both_sides() {
    let (mut peer, mut connection) = anonymous(&[with_suid(capture("4.3.0", 1), 5378738997755484868, 42)]).await;
    let error = connection.incoming.next().await.unwrap_err();
    assert_matches!(&error, Error::UnknownVersion { class, suid: 42 } if class.ends_with("$CheckExistence"));
    assert_eq!(read_failure(&mut peer).await, error.to_string());
    assert_eq!(read_frame(&mut peer).await, None);
}

#[tokio::test]
async fn a_bad_ask_fails_and_the_connection_goes_on() {
    let (mut peer, mut connection) = dialled(&settings()).await;
    peer.write_all(&[Frame::new(Kind::Ask(1), "junk").encode(), capture("4.3.0", 32)].concat()).await.unwrap();
    let error = connection.incoming.next().await.unwrap_err();
    assert!(!error.is_fatal());
    assert_eq!(read_failure(&mut peer).await, error.to_string());
    assert_eq!(connection.incoming.next().await.unwrap().unwrap().message, message("4.3.0", 32));
}

#[tokio::test]
async fn a_cancelled_read_loses_nothing() {
    let (mut peer, mut connection) = dialled(&settings()).await;
    for piece in capture("4.3.0", 32).chunks(5) {
        assert!(tokio::time::timeout(Duration::ZERO, connection.incoming.next()).await.is_err());
        peer.write_all(piece).await.unwrap();
    }
    assert_eq!(connection.incoming.next().await.unwrap().unwrap().message, message("4.3.0", 32));
}

#[tokio::test]
async fn a_burst_is_flushed_in_order_on_close() {
    let (mut peer, mut connection) = dialled(&settings()).await;
    (0..50_000).for_each(|id| connection.outgoing.send(added(id)));
    connection.outgoing.close();
    for id in 0..50_000 {
        assert_eq!(field(&value(&read_frame(&mut peer).await.unwrap()), "id"), &Value::Int(id));
    }
    assert_eq!(read_frame(&mut peer).await, None);
    assert!(connection.incoming.next().await.unwrap().is_none());
}

#[tokio::test]
async fn a_peer_that_stops_reading_is_disconnected() {
    let (mut small_queue, mut impatient) = (settings(), settings());
    small_queue.limits.queue_bytes = 100_000;
    impatient.limits.stall_time = Duration::from_millis(20);
    for settings in [small_queue, impatient] {
        let (mut peer, mut connection) = dialled(&settings).await;
        (0..1000).for_each(|id| connection.outgoing.send(added(id)));
        assert_matches!(connection.incoming.next().await, Err(Error::Stalled));
        assert!(connection.outgoing.is_closed());
        assert!(peer.read_to_end(&mut Vec::new()).await.unwrap() <= 1 << 16);
    }
}
