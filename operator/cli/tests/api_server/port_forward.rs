//! The commands that reach a pod's port.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;

use serde_json::json;
use spark_standalone_api::Resources;
use spark_standalone_diagnostics::{AttemptView, JobView, Overview, Worker};

use crate::mock::{MockServer, Request, Response};
use crate::objects::{build_pod, serve_jobs};
use crate::plugin::{Plugin, wait_for_output};

/// Starts a server that lists one pod of the operator, and answers port-forward requests with `serve_port`.
fn start_master_server(serve_port: impl Fn(&Request) -> Response + Send + Sync + 'static) -> MockServer {
    MockServer::start(move |request| match request.path.strip_prefix("/api/v1/namespaces/spark-system/pods") {
        Some("") => Response::from_items(&[build_pod("master", "Running")]),
        Some("/master/portforward") => serve_port(request),
        _ => serve_jobs(request, &[]),
    })
}

#[test]
fn workers_are_read_through_a_websocket_and_a_proxy() {
    let server = start_master_server(|_| {
        let workers = vec![Worker { name: "node-a".into(), ..Worker::default() }];
        Response::PortForward(json!(Overview { workers, ..Overview::default() }).to_string())
    });
    let (proxy, mut plugin) = (MockServer::start_proxy(server.address), Plugin::new(&server));
    plugin.cluster_mut()["proxy-url"] = json!(format!("http://{}", proxy.address));
    assert!(plugin.run("workers").assert_success().stdout.contains("\nnode-a "));
    assert_eq!(server.list_requests("/portforward")[0].get_parameter("ports"), "8080");
    assert_eq!(proxy.list_requests("").len(), 2);
}

#[test]
fn plan_is_pending_when_max_drivers_is_reached() {
    for (max_drivers, expected_exit_code, expected) in [(1, 3, "queued: maxDrivers allows 1"), (2, 0, "start at once")]
    {
        let capacity = Resources { cores: 8, cpu_millis: 8000, memory_mb: 8192, pods: 10, ..Resources::default() };
        let mut worker =
            Worker { name: "a".into(), available: capacity.clone(), allocatable: capacity, ..Worker::default() };
        worker.attributes.labels = [("kubernetes.io/os".into(), "linux".into())].into_iter().collect();
        let termination = serde_json::from_value(json!({"reason": "Completed", "message": "", "at": 0})).unwrap();
        let finished_attempt = AttemptView { termination: Some(termination), ..AttemptView::default() };
        let attempts = [vec![finished_attempt.clone(), AttemptView::default()], vec![finished_attempt], vec![]];
        let jobs = attempts.map(|attempts| JobView { attempts, ..JobView::default() }).to_vec();
        let mut overview = Overview { workers: vec![worker], jobs, ..Overview::default() };
        overview.placement.max_drivers = Some(max_drivers);
        let server = start_master_server(move |_| Response::PortForward(json!(overview).to_string()));
        let output = Plugin::new(&server).run("plan");
        assert!(output.exit_code == expected_exit_code && output.stdout.contains(expected), "{output:?}");
    }
}

#[test]
fn error_of_the_kubelet_is_reported() {
    let server = start_master_server(|_| Response::PortForwardError("connection refused"));
    Plugin::new(&server).run("workers").assert_failure(1, "the Master does not answer: connection refused");
}

#[test]
fn ui_serves_connections_until_the_pod_is_deleted() {
    // Request 0 checks the permission.
    let server = start_master_server(|request| match request.index {
        0..=2 => Response::PortForward(format!("page {}", request.index)),
        _ => Response::from_status(404, "pods \"master\" not found"),
    });
    let plugin = Plugin::new(&server);
    let (mut child, mut url) = (plugin.spawn("ui --port 0", Stdio::null()), String::new());
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut url).unwrap();
    let address = url.strip_prefix("http://").and_then(|rest| rest.strip_suffix("/\n")).unwrap();
    let responses = [(); 3].map(|()| {
        let (mut stream, mut response) = (TcpStream::connect(address).unwrap(), String::new());
        let _ = stream.write_all(b"GET / HTTP/1.0\r\n\r\n").and_then(|()| stream.read_to_string(&mut response));
        response
    });
    wait_for_output(child).assert_failure(1, "the pod master has ended");
    assert!(responses[0].ends_with("page 1") && responses[1].ends_with("page 2"), "{responses:?}");
}

#[test]
fn forbidden_websocket_falls_back_to_kubectl() {
    let plugin = Plugin::new(&start_master_server(|_| Response::from_status(403, "cannot get pods/portforward")));
    plugin.write_script("kubectl", "echo \"$@\" >arguments; echo 'cannot create pods/portforward' >&2; exit 1");
    let expected = "cannot get pods/portforward (403 Forbidden); kubectl port-forward failed too: cannot create";
    plugin.run("workers --as alice").assert_failure(1, expected);
    let arguments = plugin.read_file("arguments");
    let expected = "--context=main --as=alice port-forward --address=127.0.0.1 --namespace=spark-system master ";
    assert!(arguments.starts_with(expected) && arguments.ends_with(":8080\n"), "{arguments}");
}
