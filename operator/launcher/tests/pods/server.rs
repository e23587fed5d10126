//! A mock of the Master or the API server.
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{fs, thread};

pub const LAUNCHER: &str = env!("CARGO_BIN_EXE_spark-standalone-launcher");
pub const ATTEMPT_PATH: &str = "/v1/attempts/jobs/abcdef-1/3/pod-uid";

/// An HTTP server on loopback. It serves the launcher, and gives every other request the same response.
///
/// As Envoy's connection manager does, it answers HTTP/1.0 with 426, and a request without a Host with 400.
pub struct Server {
    pub port: u16,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// If empty, the connection stays open without a response.
    response: Vec<u8>,
    request_lines: Vec<String>,
    launcher_request_count: usize,
}

impl Server {
    pub fn start(status: u16, body: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { port: listener.local_addr().unwrap().port(), state: Arc::default() };
        server.set_response(status, body);
        let state = server.state.clone();
        thread::spawn(move || {
            let mut open_streams = Vec::new();
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                let response = state.lock().unwrap().handle_request(&head);
                if response.is_empty() {
                    open_streams.push(stream);
                } else {
                    stream.write_all(&response).ok();
                }
            }
        });
        server
    }

    pub fn set_response(&self, status: u16, body: impl AsRef<[u8]>) {
        self.set_raw_response(&format_response(status, body.as_ref()));
    }

    pub fn set_raw_response(&self, response: &[u8]) {
        self.state.lock().unwrap().response = response.into();
    }

    pub fn stop_responding(&self) {
        self.set_raw_response(b"");
    }

    /// Returns the request lines, except those for the launcher.
    pub fn list_requests(&self) -> Vec<String> {
        self.state.lock().unwrap().request_lines.clone()
    }

    pub fn count_launcher_requests(&self) -> usize {
        self.state.lock().unwrap().launcher_request_count
    }

    pub fn wait_for_more_requests(&self, count: usize) {
        let expected_count = self.list_requests().len() + count;
        wait_until("the server has more requests", || self.list_requests().len() >= expected_count);
    }
}

impl State {
    fn handle_request(&mut self, head: &[String]) -> Vec<u8> {
        let request_line = head.first().cloned().unwrap_or_default();
        if request_line.ends_with("HTTP/1.0") {
            format_response(426, b"")
        } else if !head.iter().any(|line| line.to_lowercase().starts_with("host: ")) {
            format_response(400, b"")
        } else if request_line.starts_with(&format!("GET /v1/launchers/{} ", std::env::consts::ARCH)) {
            self.launcher_request_count += 1;
            format_response(200, &fs::read(LAUNCHER).unwrap())
        } else {
            self.request_lines.push(request_line);
            self.response.clone()
        }
    }
}

fn format_response(status: u16, body: &[u8]) -> Vec<u8> {
    [format!("HTTP/1.0 {status} X\r\ncontent-type: text/plain\r\n\r\n").as_bytes(), body].concat()
}

pub fn wait_until(description: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(30);
    while !condition() {
        assert!(Instant::now() < deadline, "timed out waiting until {description}");
        thread::sleep(Duration::from_millis(10));
    }
}
