//! The start permission and the watchdog.
use std::fs;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use spark_standalone_launch_protocol::StopToken;

use crate::container::{AUTH_SECRET, Container};
use crate::server::{ATTEMPT_PATH, Server};

/// Its children leave its process group, drop its environment, or do both.
const JVM_WITH_CHILDREN: &str = "trap 'exit 9' TERM; setsid sleep 60 & a=$!; env -i sleep 60 & b=$!
    env -i setsid sleep 60 & echo $$ $a $b $! >pids; wait";

fn start_driver(supervise: bool, api_server: &Server, timeout_seconds: u64) -> Container {
    let env = [("KUBERNETES_SERVICE_HOST", "127.0.0.1"), ("KUBERNETES_SERVICE_PORT", &api_server.port.to_string())];
    let mut driver = Container::new(JVM_WITH_CHILDREN).with_env(&env);
    driver.watchdog_timeout = Duration::from_secs(timeout_seconds);
    let driver = driver.start_driver(&format!("supervise: {supervise}"));
    driver.wait_for_file("pids");
    driver
}

fn assert_stopped_and_reported(driver: &Container) {
    for pid in driver.read_file("pids").split_whitespace() {
        assert!(!fs::exists(format!("/proc/{pid}")).unwrap(), "{pid}");
    }
    let request = driver.master.list_requests().pop().unwrap();
    let token = request.strip_prefix(&format!("POST {ATTEMPT_PATH}/stopped?node=node-1&token=")).expect(&request);
    assert!(StopToken::derive(AUTH_SECRET).matches(token.trim_end_matches(" HTTP/1.1")), "{request}");
}

#[test]
fn only_run_permits_the_start() {
    let driver = Container::new("");
    driver.master.set_response(200, "wait");
    let driver = driver.start_driver("{}");
    for (status, body) in [(200, "wait"), (200, "alive"), (503, "run")] {
        driver.master.set_response(status, body);
        driver.master.wait_for_more_requests(2);
    }
    assert!(!driver.has_started_jvm());
    driver.master.set_response(200, "run");
    assert!(driver.assert_exits_with(0).has_started_jvm());
}

#[test]
fn a_superseded_driver_never_starts() {
    let driver = Container::new("");
    driver.master.set_response(200, "stop");
    let driver = driver.start_driver("{}").assert_exits_with(75);
    assert!(!driver.has_started_jvm());
    assert_eq!(driver.read_file("termination-log"), "watchdog: this driver was superseded before it started\n");
}

#[test]
fn the_jobs_proxy_is_not_used() {
    let proxy = Server::start(502, "");
    let url = format!("http://127.0.0.1:{}", proxy.port);
    let env = ["HTTP_PROXY", "http_proxy", "ALL_PROXY"].map(|name| (name, url.as_str()));
    Container::new("").with_env(&env).start_driver("{}").assert_exits_with(0);
    assert_eq!(proxy.list_requests(), [""; 0]);
}

#[test]
fn stop_kills_the_jvm_and_its_descendants_whether_or_not_it_is_supervised() {
    for driver in [false, true].map(|supervise| start_driver(supervise, &Server::start(400, ""), 40)) {
        driver.master.set_response(200, "stop");
        let driver = driver.assert_exits_with(75);
        assert_eq!(driver.read_file("termination-log"), "watchdog: the Master has superseded this driver\n");
        assert_stopped_and_reported(&driver);
    }
}

#[test]
fn the_watchdog_times_out_on_time_while_requests_hang() {
    let api_server = Server::start(400, "");
    api_server.stop_responding();
    let driver = start_driver(true, &api_server, 6);
    // The timeout runs from the start permission, which precedes this.
    let start = Instant::now();
    driver.master.stop_responding();
    driver.wait_for_file("termination-log");
    // Requests that ran to their own timeout would take until 8 s.
    assert!((5.0..7.5).contains(&start.elapsed().as_secs_f64()), "{:?}", start.elapsed());
    let driver = driver.assert_exits_with(75);
    let expected = "watchdog: neither the Master nor the API server answered for 6 s\n";
    assert_eq!(driver.read_file("termination-log"), expected);
    assert_stopped_and_reported(&driver);
}

/// A sidecar that cannot connect upstream answers for both servers, although the node is partitioned.
#[test]
fn a_proxys_error_does_not_prove_that_the_api_server_is_reachable() {
    let proxy = Server::start(503, "upstream connect error");
    let driver = start_driver(true, &proxy, 4);
    driver.master.set_response(503, "upstream connect error");
    assert_stopped_and_reported(&driver.assert_exits_with(75));
    assert!(!proxy.list_requests().is_empty());
}

/// Three polls take longer than the watchdog's timeout. The JVM then handles SIGTERM itself.
fn assert_survives(supervise: bool, api_server: &Server, master_response: (u16, &str), expects_probes: bool) {
    let mut driver = start_driver(supervise, api_server, 4);
    driver.master.set_response(master_response.0, master_response.1);
    driver.master.wait_for_more_requests(3);
    assert!(driver.is_running());
    assert_eq!(!api_server.list_requests().is_empty(), expects_probes);
    let signal_time = Instant::now();
    driver.send_signal(Signal::TERM);
    let driver = driver.assert_exits_with(9);
    assert!(signal_time.elapsed() < Duration::from_millis(1500), "the launcher waited for the next poll");
    assert_stopped_and_reported(&driver);
}

#[test]
fn an_outage_of_the_master_alone_kills_nothing() {
    assert_survives(true, &Server::start(400, ""), (503, ""), true);
}

#[test]
fn a_tls_alert_proves_that_the_api_server_is_reachable() {
    let api_server = Server::start(400, "");
    api_server.set_raw_response(b"\x15\x03\x01\x00\x02\x02\x46");
    assert_survives(true, &api_server, (503, ""), true);
}

#[test]
fn an_outage_of_the_api_server_alone_kills_nothing() {
    assert_survives(true, &Server::start(400, ""), (200, "alive"), false);
}

#[test]
fn an_unsupervised_driver_survives_a_partition() {
    assert_survives(false, &Server::start(503, ""), (503, ""), false);
}
