//! Watches and log streams, across dropped connections.

use kube::api::ObjectMeta;
use serde_json::{Value, json};
use spark_standalone_api::names;
use spark_standalone_api::stored::{ExecutorMetadata, PodMetadata};

use crate::mock::{MockServer, Request, Response, StreamEnd};
use crate::objects::{build_finished_job, build_job, build_pod, build_running_job, serve_jobs};
use crate::plugin::Plugin;

/// The first three lines share a timestamp.
const LOG: &str = "2030-01-01T00:00:10.500000000Z one\n2030-01-01T00:00:10.500000000Z two\n\
                   2030-01-01T00:00:10.500000000Z three\n2030-01-01T00:00:11.000000000Z four\n";

fn serve_log_until(end_marker: &str, end: StreamEnd) -> Response {
    Response::Stream(LOG[..LOG.find(end_marker).unwrap() + end_marker.len()].to_owned(), end)
}

/// Serves the pending job `etl` at resource version 1, and answers its watches with `serve_watch`.
fn serve_pending_job(request: &Request, serve_watch: impl Fn() -> Response) -> Response {
    let job = build_job("etl", 1, "", json!({}));
    match (&*request.method, request.get_parameter("watch")) {
        (_, "true") => serve_watch(),
        ("POST", _) => Response::from_json(job),
        _ => serve_jobs(request, &[job]),
    }
}

#[test]
fn submit_prints_each_line_once_and_exits_with_the_drivers_code() {
    let server = MockServer::start(|request| match (request.path.rsplit("/pods/").next().unwrap(), request.index) {
        ("etl-driver", 0 | 1) => Response::from_json(build_pod("etl-driver", "Running")),
        (name @ ("etl-driver" | "etl-driver-2"), _) => Response::from_json(build_pod(name, "Failed")),
        ("etl-driver/log", 0) => serve_log_until("thr", StreamEnd::Dropped),
        // The API server ends its response normally when it loses the kubelet.
        ("etl-driver/log", 1) => serve_log_until("fo", StreamEnd::Complete),
        ("etl-driver/log", 2) => Response::from_status(500, "the kubelet is unreachable"),
        ("etl-driver/log", _) => serve_log_until("four\n", StreamEnd::Complete),
        ("etl-driver-2/log", _) => serve_log_until("one", StreamEnd::Complete),
        _ => serve_pending_job(request, || match (request.get_parameter("resourceVersion"), request.index) {
            ("1", _) => Response::from_events(&[("MODIFIED", build_running_job("etl", 2))], StreamEnd::Dropped),
            (_, 2) => Response::from_status(503, "the API server is restarting"),
            _ => Response::from_events(
                &[("MODIFIED", build_finished_job("etl", 3, 2, "DriverFailed", 7))],
                StreamEnd::Idle,
            ),
        }),
    });
    let output = Plugin::new(&server).run("submit --job-name etl local:///job.py");
    assert_eq!((output.exit_code, &*output.stdout), (7, "one\ntwo\nthree\nfour\none\n"), "{output:?}");
    for expected in
        ["Running: the driver is running\n", "trying again to watch", "Failed: the driver exited with code 7\n"]
    {
        assert_eq!(output.stderr.matches(expected).count(), 1, "{expected}: {output:?}");
    }
    assert_eq!(server.list_requests("/sparkapplications").pop().unwrap().get_parameter("resourceVersion"), "2");
    assert_eq!(server.list_requests("/log")[1].get_parameter("sinceTime"), "2030-01-01T00:00:09Z");
}

#[test]
fn executor_log_is_followed_from_its_tail() {
    for (tail_count, expected) in [(0, "three\nfour\n"), (1, "two\nthree\nfour\n")] {
        let server = MockServer::start(|request| {
            let mut pod = build_pod("executor", if request.index < 3 { "Running" } else { "Succeeded" });
            let mut metadata = ObjectMeta { name: Some("executor".to_owned()), ..ObjectMeta::default() };
            let executor = Some(ExecutorMetadata { id: 0, profile_id: 0, application_id: None });
            PodMetadata { job_uid: "uid-etl", driver_pod_sequence: 1, node: "node", cores: 1, executor }
                .write_to(&mut metadata, "etl");
            pod["metadata"] = json!(metadata);
            match (request.path.rsplit('/').next().unwrap(), request.index) {
                ("pods", _) => Response::from_items(&[pod]),
                ("executor", _) => Response::from_json(pod),
                ("log", _) if request.get_parameter("tailLines") == "1" => {
                    Response::Stream(format!("{}\n", LOG.lines().nth(1).unwrap()), StreamEnd::Complete)
                }
                ("log", 1) => serve_log_until("three\n", StreamEnd::Dropped),
                ("log", _) => serve_log_until("four\n", StreamEnd::Complete),
                _ => serve_jobs(request, &[build_running_job("etl", 1)]),
            }
        });
        let output = Plugin::new(&server).run(&format!("logs etl --executor 0 --follow --tail {tail_count}"));
        assert_eq!(output.assert_success().stdout, expected);
    }
}

#[test]
fn idle_or_forbidden_log_does_not_prevent_the_exit() {
    for is_forbidden in [false, true] {
        let server = MockServer::start(move |request| match request.path.rsplit('/').next().unwrap() {
            "etl-driver" => Response::from_json(build_pod("etl-driver", "Running")),
            "log" if is_forbidden => Response::from_status(403, "pods/log is forbidden"),
            "log" => serve_log_until("one\n", StreamEnd::Idle),
            _ => serve_pending_job(request, || {
                Response::from_events(&[("MODIFIED", build_finished_job("etl", 2, 1, "Completed", 0))], StreamEnd::Idle)
            }),
        });
        let output = Plugin::new(&server).run("submit --job-name etl local:///job.py").assert_success();
        assert_eq!(output.stdout, if is_forbidden { "" } else { "one\n" });
        assert_eq!(output.stderr.contains("cannot read the log of etl-driver"), is_forbidden, "{output:?}");
    }
}

#[test]
fn forbidden_watch_exits_with_69() {
    let server = MockServer::start(|request| serve_pending_job(request, || Response::from_status(403, "cannot watch")));
    Plugin::new(&server).run("submit local:///job.py").assert_failure(69, "may still be running: cannot watch");
}

#[test]
fn deletion_is_an_error_unless_the_run_had_ended() {
    let run_until_deleted = |job: Value| {
        let server = MockServer::start(move |request| {
            serve_pending_job(request, || Response::from_events(&[("DELETED", job.clone())], StreamEnd::Idle))
        });
        Plugin::new(&server).run("submit --no-logs local:///job.py")
    };
    run_until_deleted(build_running_job("etl", 2)).assert_failure(1, "etl was deleted");
    run_until_deleted(build_finished_job("etl", 2, 1, "Completed", 0)).assert_success();
}

#[test]
fn deletion_during_an_expired_watch_is_noticed() {
    let server = MockServer::start(|request| match request.index {
        2.. => Response::from_items(&[]),
        _ => serve_pending_job(request, || {
            Response::from_events(&[("ERROR", json!({"kind": "Status", "code": 410}))], StreamEnd::Complete)
        }),
    });
    Plugin::new(&server).run("kill etl").assert_failure(1, "etl was deleted");
    let patch = server.list_requests("/sparkapplications/etl").pop().unwrap();
    assert!(patch.body["metadata"]["annotations"][names::KILL_ANNOTATION].is_string(), "{patch:?}");
}
