//! The commands that read and create jobs, and their errors.

use std::net::{Ipv4Addr, TcpListener};

use serde_json::{Value, json};

use crate::mock::{MockServer, Request, Response};
use crate::objects::{build_finished_job, build_job, build_pod, serve_jobs, start_job_server};
use crate::plugin::Plugin;

/// Returns one column of `list`.
fn list_column(plugin: &Plugin, column_index: usize) -> Vec<String> {
    let table = plugin.run("list --no-headers").assert_success().stdout;
    table.lines().map(|row| row.split_whitespace().nth(column_index).unwrap().to_owned()).collect()
}

#[test]
fn unreadable_status_affects_only_its_own_row() {
    let jobs =
        vec![build_finished_job("a", 1, 1, "AddedInNewerVersion", 0), build_finished_job("b", 1, 1, "Completed", 0)];
    let plugin = Plugin::new(&start_job_server(jobs));
    assert_eq!(list_column(&plugin, 1), ["Unknown", "Completed"]);
    plugin.run("status a").assert_failure(1, "older than the operator");
}

#[test]
fn executor_count_shows_the_desired_count_unless_it_is_exceeded() {
    let build_registered_job = |name, desired_count: Option<u32>| {
        let application = json!({"ticket": 1, "address": "a", "firstExecutor": 0, "profiles": []});
        let mut job = build_job(name, 1, "", json!({"application": application, "lastApplication": 1}));
        job["status"]["executors"] = json!({"running": 2, "starting": 0, "desired": desired_count});
        job
    };
    let jobs = [("a", Some(2)), ("b", Some(8)), ("c", Some(0)), ("d", None)];
    let mut jobs = jobs.map(|(name, desired_count)| build_registered_job(name, desired_count)).to_vec();
    jobs.push(build_job("e", 1, "", json!({})));
    assert_eq!(list_column(&Plugin::new(&start_job_server(jobs)), 2), ["2/2", "2/8", "2", "2", "-"]);
}

#[test]
fn status_shows_the_cause_and_the_hint_on_separate_lines() {
    let mut job = build_finished_job("etl", 1, 2, "DriverFailed", 7);
    job["status"]["messageParts"] = json!({"text": "the text. Next: more text", "hint": "the hint"});
    let output = Plugin::new(&start_job_server(vec![job])).run("status etl").assert_success();
    let expected =
        "State:       Failed (DriverFailed)\nCause:       the text. Next: more text\nNext:        the hint\n";
    assert!(output.stdout.contains(expected), "{output:?}");
    assert!(output.stdout.ends_with("2         node   DriverFailed   the driver exited with code 7\n"), "{output:?}");
}

#[test]
fn companion_is_hidden_and_job_is_found_by_its_id() {
    let mut job = build_finished_job("etl", 1, 1, "Completed", 0);
    job["status"]["driverId"] = json!("driver-19700101000000-00000");
    let mut companion = job.clone();
    companion["kind"] = json!("SparkDriver");
    companion["metadata"]["labels"] = json!({spark_standalone_api::names::JOB_UID_LABEL: "uid-etl"});
    companion["metadata"]["ownerReferences"] =
        json!([{"apiVersion": job["apiVersion"], "kind": "SparkApplication", "name": "etl", "uid": "uid-etl"}]);
    let mut expected = job.clone();
    expected["metadata"].as_object_mut().unwrap().remove("managedFields");
    let plugin = Plugin::new(&MockServer::start(move |request| match request.path.ends_with("/sparkdrivers") {
        true => Response::from_items(std::slice::from_ref(&companion)),
        false => serve_jobs(request, std::slice::from_ref(&job)),
    }));
    assert_eq!(plugin.run("list -o name").stdout, "sparkapplication.sparkstandalone.io/etl\n");
    assert_eq!(plugin.run("__complete logs e").stdout, "etl\n:4\n");
    let output = plugin.run("status driver-19700101000000-00000 -o json").assert_success();
    assert_eq!(serde_json::from_str::<Value>(&output.stdout).unwrap(), expected);
}

#[test]
fn logs_print_the_selected_attempt_or_name_the_cause_of_its_deletion() {
    let server = MockServer::start(|request| match request.path.rsplit("/pods/").next().unwrap() {
        "a-driver-2" => Response::from_json(build_pod("a-driver-2", "Failed")),
        "a-driver-2/log" => Response::Complete(200, "", "first\nno newline".to_owned()),
        _ => serve_jobs(request, &[build_finished_job("a", 1, 2, "DriverFailed", 7)]),
    });
    let plugin = Plugin::new(&server);
    assert_eq!(plugin.run("logs a --tail 2").assert_success().stdout, "first\nno newline");
    assert_eq!(server.list_requests("/log")[0].get_parameter("tailLines"), "2");
    let expected = "error: the log was deleted with the pod a-driver: the driver exited with code 7\n";
    plugin.run("logs a --previous").assert_failure(1, expected);
}

#[test]
fn errors_name_the_cause() {
    let server = MockServer::start(|request| match request.path.split('/').nth(5).unwrap() {
        "forbidden" => Response::from_status(403, "User \"alice\" cannot list resource"),
        "no-crd" => Response::Complete(404, "", "404 page not found".to_owned()),
        _ if request.method == "POST" => Response::from_status(404, "namespaces \"team\" not found"),
        _ => serve_jobs(request, &[]),
    });
    let mut plugin = Plugin::new(&server);
    for (command_line, expected) in [
        ("list -n forbidden", "cannot read the jobs: User \"alice\" cannot list resource (403 Forbidden)"),
        ("list -n no-crd", ".sparkstandalone.io is not installed"),
        ("status etl -n no-crd", ".sparkstandalone.io is not installed"),
        ("submit -n no-crd local:///a.py", "the CRD sparkapplications.sparkstandalone.io is not installed"),
        ("submit local:///a.py", "the job was not created: namespaces \"team\" not found"),
        ("status etl", "there is no job etl in namespace team"),
        ("workers", "no pod of the operator is Ready in namespace spark-system"),
    ] {
        plugin.run(command_line).assert_failure(1, expected);
    }
    // This listener closes each connection at once.
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || listener.incoming().for_each(drop));
    plugin.cluster_mut()["server"] = json!(url);
    plugin.run("list").assert_failure(1, &format!("the API server {url} is unreachable"));
}

#[test]
fn throttled_request_is_repeated_and_verbose_prints_it() {
    let server = MockServer::start(|request| match request.index {
        0 => Response::Complete(429, "Retry-After: 0\r\n", String::new()),
        _ => serve_jobs(request, &[]),
    });
    let output = Plugin::new(&server).run("list --verbose").assert_success();
    let line = "+ GET /apis/sparkstandalone.io/v1alpha1/namespaces/team/sparkapplications?";
    assert_eq!(output.stderr.matches(line).count(), 2, "{output:?}");
}

/// Returns the object of a POST with a UID, and with a warning.
fn accept_object(request: &Request) -> Response {
    let mut object = request.body.clone();
    object["metadata"]["uid"] = json!("new-uid");
    object["metadata"]["namespace"] = json!("team");
    Response::Complete(201, "Warning: 299 - \"label \\\"team\\\" is missing\"\r\n", object.to_string())
}

#[test]
fn submit_creates_the_job_and_a_secret_that_it_owns() {
    let server = MockServer::start(accept_object);
    let plugin = Plugin::new(&server);
    plugin.write_file("job.py", "print(1)");
    let output = plugin.run("submit --no-wait --job-name etl job.py").assert_success();
    assert_eq!((&*output.stdout, &*output.stderr), ("etl\n", "warning: label \"team\" is missing\n"));
    let [job, secret] = &server.list_requests("")[..] else { panic!("expected two requests") };
    assert_eq!((job.get_parameter("fieldValidation"), job.get_parameter("dryRun")), ("Strict", ""));
    assert_eq!(secret.path, "/api/v1/namespaces/team/secrets");
    let owner =
        json!({"apiVersion": job.body["apiVersion"], "kind": "SparkApplication", "name": "etl", "uid": "new-uid"});
    assert_eq!(secret.body["metadata"]["ownerReferences"], json!([owner]));

    assert!(plugin.run("submit --dry-run=server job.py").assert_success().stdout.contains("kind: List"));
    assert_eq!(Vec::from_iter(server.list_requests("")[2..].iter().map(|it| it.get_parameter("dryRun"))), ["All"; 2]);
}

#[test]
fn job_is_deleted_when_its_secret_is_forbidden() {
    let server = MockServer::start(|request| match &*request.method {
        "DELETE" => Response::from_json(json!({"kind": "Status", "status": "Success"})),
        _ if request.path.ends_with("/secrets") => Response::from_status(403, "secrets is forbidden"),
        _ => accept_object(request),
    });
    let plugin = Plugin::new(&server);
    plugin.write_file("job.py", "print(1)");
    plugin.run("submit --job-name etl job.py").assert_failure(1, "etl was removed: secrets is forbidden");
    assert_eq!(server.list_requests("/sparkapplications/etl")[0].method, "DELETE");
}
