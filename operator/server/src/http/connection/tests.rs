//! Real sockets on the loopback interface. Like Python's client, these send a whole request before they read.

use axum::body::Bytes;
use axum::routing::{get, post};
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tokio::io::AsyncReadExt;
use tokio::net::TcpListener;

use super::*;
use crate::memory::{ADDRESS_LIMIT_BYTES, Budget};

const FIRST_ADDRESS: [u8; 4] = [10, 0, 0, 1];
const SECOND_ADDRESS: [u8; 4] = [10, 0, 0, 2];
const BODY_BYTES: usize = 1 << 20;

/// Returns the client's end of a connection that is served as if it came from `source`.
async fn connect_from(source: [u8; 4], budget: &Arc<Budget>) -> TcpStream {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
    let router = Router::new().route("/", get("ok")).route("/upload", post(async |body: Bytes| body.len().to_string()));
    let stream = listener.accept().await.unwrap().0;
    tokio::spawn(serve_requests(stream, source.into(), router, budget.open_account(source.into())));
    client
}

async fn read_response(mut client: TcpStream) -> String {
    let mut response = String::new();
    client.read_to_string(&mut response).await.unwrap();
    response
}

async fn send_request(source: [u8; 4], budget: &Arc<Budget>, request: &str) -> String {
    let mut client = connect_from(source, budget).await;
    client.write_all(request.as_bytes()).await.unwrap();
    read_response(client).await
}

fn build_post(path: &str, body_bytes: usize) -> String {
    format!("POST {path} HTTP/1.1\r\nContent-Length: {body_bytes}\r\n\r\n{}", " ".repeat(body_bytes))
}

fn build_get(header_bytes: usize) -> String {
    let start = "GET / HTTP/1.1\r\nConnection: close\r\nPadding: ";
    format!("{start}{}\r\n\r\n", "x".repeat(header_bytes - start.len() - 4))
}

#[track_caller]
fn assert_status(response: &str, expected_status: u16) {
    assert!(response.starts_with(&format!("HTTP/1.1 {expected_status} ")), "{response}");
}

#[tokio::test]
async fn the_header_limit_is_exact() {
    for (header_bytes, expected_status) in [(32 << 10, 200), ((32 << 10) + 1, 431), (40_000, 431), (8 << 20, 431)] {
        assert_status(&send_request(FIRST_ADDRESS, &Arc::default(), &build_get(header_bytes)).await, expected_status);
    }
}

#[tokio::test]
async fn a_client_that_is_still_sending_receives_the_response() {
    let request = build_post("/upload", 12 << 20);
    assert_status(&send_request(FIRST_ADDRESS, &Arc::default(), &request).await, 413);

    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
    tokio::spawn(reject_request(listener.accept().await.unwrap().0, "too many connections"));
    client.write_all(request.as_bytes()).await.unwrap();
    let response = read_response(client).await;
    assert_status(&response, 503);
    assert!(response.contains("ErrorResponse") && response.contains("too many connections"), "{response}");
}

#[tokio::test]
async fn unfinished_bodies_over_the_address_limit_get_503_while_others_are_served() {
    const CONNECTION_COUNT: usize = 24;
    let (budget, request) = (Arc::default(), build_post("/upload", BODY_BYTES));
    let mut responses = FuturesUnordered::new();
    for _ in 0..CONNECTION_COUNT {
        let mut client = connect_from(FIRST_ADDRESS, &budget).await;
        client.write_all(&request.as_bytes()[..request.len() - 1]).await.unwrap();
        responses.push(read_response(client));
    }
    for _ in 0..CONNECTION_COUNT - ADDRESS_LIMIT_BYTES / BODY_BYTES {
        let response = timeout(READ_TIMEOUT, responses.next()).await.expect("a rejection").unwrap();
        assert_status(&response, 503);
        assert!(response.contains("unfinished requests from 10.0.0.1 exceed 16 MiB"), "{response}");
    }

    assert_status(&send_request(FIRST_ADDRESS, &budget, &build_get(300)).await, 200);
    assert!(send_request(SECOND_ADDRESS, &budget, &request).await.ends_with("1048576"));
}

#[tokio::test]
async fn headers_are_charged_to_the_budget() {
    let budget = Arc::<Budget>::default();
    let other_connection = budget.open_account(FIRST_ADDRESS.into());
    other_connection.try_resize(ADDRESS_LIMIT_BYTES).unwrap();
    assert_status(&send_request(FIRST_ADDRESS, &budget, &build_get(30_000)[..29_000]).await, 503);
    drop(other_connection);
    assert_status(&send_request(FIRST_ADDRESS, &budget, &build_get(30_000)).await, 200);
}

#[tokio::test]
async fn an_answered_request_is_released_on_a_persistent_connection() {
    let budget = Arc::<Budget>::default();
    let other_connection = budget.open_account(FIRST_ADDRESS.into());
    other_connection.try_resize(ADDRESS_LIMIT_BYTES).unwrap();
    let requests = build_post("/upload", 5000).repeat(20) + &build_get(300);
    let responses = send_request(FIRST_ADDRESS, &budget, &requests).await;
    assert_eq!(responses.matches("HTTP/1.1 200 ").count(), 21, "{responses}");
}
