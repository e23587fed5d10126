//! The operator as a plain process, with the chart's settings and service account.

use std::fs::File;
use std::net::Ipv4Addr;
use std::process::Command;
use std::time::{Duration, Instant};

use e2e::command::{get, kubectl};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};

use crate::cluster::program;
use crate::spark::Process;

/// This process's address in the cluster's network.
pub const MACHINE: Ipv4Addr = Ipv4Addr::new(172, 30, 0, 1);
pub const HTTP_PORT: u16 = 6066;
pub const RPC_PORT: u16 = 7077;
pub const UI_PORT: u16 = 8080;

impl Process {
    /// `VmRSS` is the resident size now, and `VmHWM` its peak.
    pub fn megabytes(&self, field: &str) -> f64 {
        let status = self.read("status");
        let size = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().nth(1));
        size.and_then(|size| size.parse::<f64>().ok()).expect("a live process") * 1024.0 / 1e6
    }

    pub fn cpu_seconds(&self) -> f64 {
        const TICKS_A_SECOND: f64 = 100.0;
        let stat = self.read("stat");
        let user_and_system = stat.rsplit(") ").next().into_iter().flat_map(|rest| rest.split(' ')).skip(11).take(2);
        user_and_system.map(|ticks| ticks.parse::<f64>().expect("a number")).sum::<f64>() / TICKS_A_SECOND
    }

    fn read(&self, file: &str) -> String {
        std::fs::read_to_string(format!("/proc/{}/{file}", self.0.id())).expect("a live process")
    }
}

/// What the chart's Deployment would give its pods.
pub struct Deployment {
    container: Value,
    folder: TempDir,
}

impl Deployment {
    pub fn read() -> Self {
        let folder = tempfile::tempdir().expect("a temporary folder");
        let token = kubectl(&["create", "token", "spark-master", "--namespace=spark-system", "--duration=24h"]);
        let mut config: Value = kubectl(&["config", "view", "--raw", "--output=json"]).parse().expect("JSON");
        config["users"][0]["user"] = json!({"token": token.trim()});
        std::fs::write(folder.path().join("kubeconfig"), config.to_string()).expect("a writable folder");
        let deployment = get(&["deployment", "spark-master", "--namespace=spark-system"]);
        Self { container: deployment["spec"]["template"]["spec"]["containers"][0].clone(), folder }
    }

    /// Returns once the replica is ALIVE.
    pub async fn start(&self) -> Process {
        let log = self.folder.path().join("log");
        let variables = self.container["env"].as_array().into_iter().flatten();
        let mut command = Command::new(program("spark-standalone"));
        command.arg("master").stdout(File::create(&log).expect("a writable folder"));
        command.envs(variables.filter_map(|variable| variable["name"].as_str().zip(variable["value"].as_str())));
        command.envs([("POD_NAME", "master"), ("POD_NAMESPACE", "spark-system"), ("NODE_NAME", "control-plane")]);
        command.env("POD_IP", MACHINE.to_string()).env("KUBECONFIG", self.folder.path().join("kubeconfig"));
        let (process, start) = (Process(command.spawn().expect("the operator's program")), Instant::now());
        while http(MACHINE, HTTP_PORT, "GET /state", "").await.as_deref() != Ok("ALIVE") {
            assert!(start.elapsed() < e2e::wait::PATIENCE, "not ALIVE: {:?}", std::fs::read_to_string(&log));
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        process
    }
}

pub async fn connect(source: Ipv4Addr, port: u16) -> std::io::Result<TcpStream> {
    let socket = TcpSocket::new_v4()?;
    socket.bind((source, 0).into())?;
    socket.connect((Ipv4Addr::LOCALHOST, port).into()).await
}

/// Sends the operator a request such as `GET /state` on a new connection. Gives the body of a success.
pub async fn http(source: Ipv4Addr, port: u16, request: &str, body: &str) -> Result<String, String> {
    let exchange = async {
        let (mut stream, mut reply) = (connect(source, port).await?, String::new());
        stream
            .write_all(format!("{request} HTTP/1.0\r\nContent-Length: {}\r\n\r\n{body}", body.len()).as_bytes())
            .await?;
        stream.read_to_string(&mut reply).await.map(|_| reply)
    };
    let reply = exchange.await.map_err(|error| error.to_string())?;
    let success = reply.split_once("\r\n\r\n").filter(|(head, _)| head.split(' ').nth(1) == Some("200"));
    success.map(|(_, body)| body.to_owned()).ok_or(reply)
}
