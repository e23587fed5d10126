//! The objects that the mock serves.

use serde_json::{Value, json};
use spark_standalone_api::stored::Checkpoint;

use crate::mock::{MockServer, Request, Response};

/// A SparkApplication whose `status.record` has the fields of `record`, and defaults for the others.
pub fn build_job(name: &str, resource_version: u32, message: &str, record: Value) -> Value {
    let mut full_record = json!(Checkpoint::default());
    full_record.as_object_mut().unwrap().extend(record.as_object().unwrap().clone());
    json!({
        "apiVersion": "sparkstandalone.io/v1alpha1",
        "kind": "SparkApplication",
        "metadata": {
            "name": name, "namespace": "team", "uid": format!("uid-{name}"), "generation": 1,
            "resourceVersion": resource_version.to_string(), "managedFields": [{"manager": "operator"}],
        },
        "spec": {},
        "status": {"observedGeneration": 1, "message": message, "record": full_record},
    })
}

/// A job whose first attempt runs.
pub fn build_running_job(name: &str, resource_version: u32) -> Value {
    let attempt = json!({"node": "node", "watched": false, "podUid": "pod-uid", "startedAt": 0});
    build_job(name, resource_version, "the driver is running", json!({"serial": 1, "startedAt": 0, "attempt": attempt}))
}

/// A job whose `attempt_count` attempts have all ended with this `reason` and `exit_code`.
pub fn build_finished_job(
    name: &str,
    resource_version: u32,
    attempt_count: u32,
    reason: &str,
    exit_code: i32,
) -> Value {
    let message = format!("the driver exited with code {exit_code}");
    let termination = json!({"reason": reason, "message": message, "exitCode": exit_code, "at": 0});
    let attempts = (1..=attempt_count)
        .map(|number| json!({"number": number, "serial": number, "node": "node", "ending": termination}));
    let record = json!({
        "serial": attempt_count, "pastAttempts": attempt_count, "lastAttempts": Vec::from_iter(attempts),
        "outcome": termination,
    });
    build_job(name, resource_version, &message, record)
}

pub fn build_pod(name: &str, phase: &str) -> Value {
    let status = json!({"phase": phase, "conditions": [{"type": "Ready", "status": "True"}]});
    json!({"metadata": {"name": name}, "status": status})
}

/// Answers gets and lists in a cluster that has these SparkApplications and no other object.
pub fn serve_jobs(request: &Request, jobs: &[Value]) -> Response {
    let mut segments = request.path.rsplit('/');
    match (segments.next().unwrap(), segments.next().unwrap()) {
        ("sparkapplications", _) => Response::from_items(jobs),
        ("sparkdrivers" | "pods", _) => Response::from_items(&[]),
        (name, resource) => match jobs.iter().find(|job| job["metadata"]["name"] == name) {
            Some(job) if resource == "sparkapplications" => Response::from_json(job.clone()),
            _ => Response::from_status(404, "not found"),
        },
    }
}

pub fn start_job_server(jobs: Vec<Value>) -> MockServer {
    MockServer::start(move |request| serve_jobs(request, &jobs))
}
