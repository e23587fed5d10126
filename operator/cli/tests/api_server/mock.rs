//! A scripted HTTPS API server, and an HTTP proxy. Each connection serves one request.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, LazyLock, Mutex};
use std::thread;

use rcgen::{CertifiedKey, KeyPair};
use rustls::pki_types::PrivateKeyDer;
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};
use tungstenite::protocol::Role;
use tungstenite::{Message, WebSocket};

/// A name of the server that only the mock proxy resolves.
pub const PROXIED_HOST: &str = "api.cluster.test";

/// A self-signed certificate that the server presents, and also accepts from clients.
pub static IDENTITY: LazyLock<CertifiedKey<KeyPair>> =
    LazyLock::new(|| rcgen::generate_simple_self_signed(["127.0.0.1", PROXIED_HOST].map(String::from)).unwrap());

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub query: BTreeMap<String, String>,
    /// The names are in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: Value,
    pub has_client_certificate: bool,
    /// How many earlier requests had this method and path.
    pub index: usize,
}

impl Request {
    pub fn get_parameter(&self, name: &str) -> &str {
        self.query.get(name).map_or("", String::as_str)
    }

    pub fn get_header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }
}

pub enum Response {
    /// The status code, additional header lines, and the body.
    Complete(u16, &'static str, String),
    /// A chunked body.
    Stream(String, StreamEnd),
    /// A port-forward WebSocket to a server that answers an HTTP request with this body.
    PortForward(String),
    /// A port-forward WebSocket on which the kubelet reports this error.
    PortForwardError(&'static str),
}

pub enum StreamEnd {
    Complete,
    /// The connection is closed without the last chunk.
    Dropped,
    /// The connection stays open until the client closes it.
    Idle,
}

impl Response {
    pub fn from_json(body: impl Into<Value>) -> Self {
        Self::Complete(200, "", body.into().to_string())
    }

    pub fn from_items(items: &[Value]) -> Self {
        Self::from_json(json!({"metadata": {"resourceVersion": "1"}, "items": items}))
    }

    pub fn from_events(events: &[(&str, Value)], end: StreamEnd) -> Self {
        let lines = events.iter().map(|(kind, object)| format!("{}\n", json!({"type": kind, "object": object})));
        Self::Stream(lines.collect(), end)
    }

    pub fn from_status(code: u16, message: &str) -> Self {
        let status = json!({"kind": "Status", "code": code, "message": message, "details": {"name": "object"}});
        Self::Complete(code, "", status.to_string())
    }
}

pub struct MockServer {
    pub address: SocketAddr,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl MockServer {
    pub fn start(handler: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        let mut roots = RootCertStore::empty();
        roots.add(IDENTITY.cert.der().clone()).unwrap();
        #[expect(deprecated, reason = "kube's client uses this provider, and no other is compiled")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), Arc::clone(&provider));
        let verifier = verifier.allow_unauthenticated().build().unwrap();
        let key = PrivateKeyDer::Pkcs8(IDENTITY.signing_key.serialize_der().into());
        let builder = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
        let builder = builder.with_client_cert_verifier(verifier);
        let config = Arc::new(builder.with_single_cert(vec![IDENTITY.cert.der().clone()], key).unwrap());
        Self::listen(move |socket, requests| {
            let mut stream = StreamOwned::new(ServerConnection::new(Arc::clone(&config)).unwrap(), socket);
            let mut request = read_request(&mut stream)?;
            request.has_client_certificate = stream.conn.peer_certificates().is_some();
            record_request(requests, &mut request);
            write_response(&mut stream, &request, handler(&request))
        })
    }

    pub fn start_without_tls(handler: impl Fn(&Request) -> Response + Send + Sync + 'static) -> Self {
        Self::listen(move |mut socket, requests| {
            let mut request = read_request(&mut socket)?;
            record_request(requests, &mut request);
            write_response(&mut socket, &request, handler(&request))
        })
    }

    /// Starts a proxy that tunnels every CONNECT request to `target`.
    pub fn start_proxy(target: SocketAddr) -> Self {
        Self::listen(move |mut client, requests| {
            record_request(requests, &mut read_request(&mut client)?);
            let server = TcpStream::connect(target)?;
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            thread::scope(|scope| {
                scope.spawn(|| io::copy(&mut &client, &mut &server));
                io::copy(&mut &server, &mut &client).map(drop)
            })
        })
    }

    fn listen(serve: impl Fn(TcpStream, &Mutex<Vec<Request>>) -> io::Result<()> + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let server = Self { address: listener.local_addr().unwrap(), requests: Arc::default() };
        let (serve, requests) = (Arc::new(serve), Arc::clone(&server.requests));
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let (serve, requests) = (Arc::clone(&serve), Arc::clone(&requests));
                thread::spawn(move || serve(socket, &requests));
            }
        });
        server
    }

    pub fn list_requests(&self, path_suffix: &str) -> Vec<Request> {
        self.requests.lock().unwrap().iter().filter(|request| request.path.ends_with(path_suffix)).cloned().collect()
    }
}

fn record_request(requests: &Mutex<Vec<Request>>, request: &mut Request) {
    let mut requests = requests.lock().unwrap();
    request.index = requests.iter().filter(|old| old.method == request.method && old.path == request.path).count();
    requests.push(request.clone());
}

fn read_request(stream: &mut impl Read) -> io::Result<Request> {
    let (mut reader, mut head) = (BufReader::new(stream), String::new());
    while !head.ends_with("\r\n\r\n") {
        if reader.read_line(&mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let mut headers = [httparse::EMPTY_HEADER; 32];
    let mut parsed = httparse::Request::new(&mut headers);
    parsed.parse(head.as_bytes()).unwrap();
    let target = parsed.path.unwrap();
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let headers = parsed.headers.iter();
    let mut request = Request {
        method: parsed.method.unwrap().to_owned(),
        path: path.to_owned(),
        query: form_urlencoded::parse(query.as_bytes()).into_owned().collect(),
        headers: headers.map(|it| (it.name.to_lowercase(), String::from_utf8_lossy(it.value).into_owned())).collect(),
        ..Request::default()
    };
    let mut body = vec![0; request.get_header("content-length").parse().unwrap_or(0)];
    reader.read_exact(&mut body)?;
    request.body = serde_json::from_slice(&body).unwrap_or_default();
    Ok(request)
}

fn write_response(stream: &mut (impl Read + Write), request: &Request, response: Response) -> io::Result<()> {
    match response {
        Response::Complete(code, headers, body) => {
            let length = body.len();
            write!(stream, "HTTP/1.1 {code} \r\nConnection: close\r\n{headers}Content-Length: {length}\r\n\r\n{body}")?;
        }
        Response::Stream(body, end) => {
            write!(stream, "HTTP/1.1 200 OK\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n\r\n")?;
            if !body.is_empty() {
                write!(stream, "{:x}\r\n{body}\r\n", body.len())?;
            }
            match end {
                StreamEnd::Complete => write!(stream, "0\r\n\r\n")?,
                StreamEnd::Dropped => {}
                StreamEnd::Idle => drop(io::copy(stream, &mut io::sink())),
            }
        }
        Response::PortForward(body) => {
            let response = format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{body}", body.len());
            serve_port_forward(stream, request, 0, &response).map_err(io::Error::other)?;
        }
        Response::PortForwardError(message) => {
            serve_port_forward(stream, request, 1, message).map_err(io::Error::other)?
        }
    }
    stream.flush()
}

/// Speaks `v4.channel.k8s.io`: answers the client's first message with `reply` on `channel` (0 is data, 1 is errors).
fn serve_port_forward(
    stream: &mut (impl Read + Write),
    request: &Request,
    channel: u8,
    reply: &str,
) -> tungstenite::Result<()> {
    let accept_key = tungstenite::handshake::derive_accept_key(request.get_header("sec-websocket-key").as_bytes());
    write!(
        stream,
        "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\
         Sec-WebSocket-Protocol: v4.channel.k8s.io\r\nSec-WebSocket-Accept: {accept_key}\r\n\r\n"
    )?;
    let mut socket = WebSocket::from_raw_socket(stream, Role::Server, None);
    let port: u16 = request.get_parameter("ports").parse().unwrap();
    let build_message = |channel: u8, payload: &[u8]| Message::binary([&[channel], payload].concat());
    socket.send(build_message(0, &port.to_le_bytes()))?;
    socket.send(build_message(1, &port.to_le_bytes()))?;
    if socket.read()?.is_binary() {
        socket.send(build_message(channel, reply.as_bytes()))?;
    }
    socket.close(None)?;
    while socket.read().is_ok() {}
    Ok(())
}
