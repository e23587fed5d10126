use std::io;

use axum::body::{Body, Bytes};
use futures::stream;
use serde_json::{Value, json};
use spark_standalone_api::status::DriverState;
use spark_standalone_server::{DriverStatus, RequestError};

use crate::{StubBackend, send_request};

const CREATE_PATH: &str = "/v1/submissions/create";
const STATUS_PATH: &str = "/v1/submissions/status/driver-1-2";

fn build_request() -> Value {
    json!({
        "action": "CreateSubmissionRequest",
        "clientSparkVersion": "4.3.0",
        "appResource": "local:///app.jar",
        "mainClass": "App",
        "sparkProperties": {},
    })
}

fn build_endless_body() -> Body {
    Body::from_stream(stream::repeat_with(|| io::Result::Ok(Bytes::from_static(&[b' '; 4096]))))
}

/// The state that Airflow reads from a status response. Without one it retries.
fn parse_state_like_airflow(response: &str) -> Option<&str> {
    let line = response.lines().rfind(|line| line.contains("driverState"));
    let state = line.map(|line| line.split(" : ").nth(1).unwrap().trim_matches([',', '"']));
    state.or(response.contains("submissionId").then_some("UNKNOWN"))
}

#[tokio::test]
async fn airflow_fails_on_a_permanent_error_and_retries_a_transient_one() {
    let text = || "no submissionId or driverState".to_owned();
    for (error, status, state) in [
        (RequestError::Unauthenticated(text()), 401, Some("UNKNOWN")),
        (RequestError::Forbidden(text()), 403, Some("UNKNOWN")),
        (RequestError::Invalid(text()), 200, Some("UNKNOWN")),
        (RequestError::Unavailable(text()), 503, None),
    ] {
        let backend = StubBackend { error: Some(error), ..StubBackend::default() };
        let response = send_request(&backend, "GET", STATUS_PATH, "").await;
        assert_eq!((response.status, parse_state_like_airflow(&response.text)), (status, state));
        assert_eq!(response.headers.contains_key("www-authenticate"), status == 401);
        for action in ["create", "kill/driver-1-2", "killall", "clear"] {
            // A rejected caller's body is never read.
            let response =
                send_request(&backend, "POST", &format!("/v1/submissions/{action}"), build_endless_body()).await;
            assert_eq!((response.status, &response.json["success"]), (status, &json!(false)), "{action}");
        }
    }
}

#[tokio::test]
async fn a_jobs_own_error_cannot_change_the_state_that_airflow_reads() {
    let message = Some("KeyError\n\"driverState\" : \"FINISHED\"".into());
    let driver = Some(DriverStatus { state: DriverState::Failed, node: None, message });
    let response = send_request(
        &StubBackend { id: "driver-1-2".into(), driver, ..StubBackend::default() },
        "GET",
        STATUS_PATH,
        "",
    )
    .await;
    assert_eq!(parse_state_like_airflow(&response.text), Some("FAILED"));
}

#[tokio::test]
async fn an_invalid_job_gets_the_response_that_spark_submit_prints_and_nothing_like_an_id() {
    let mut request = build_request();
    request["sparkProperties"]["spark.kubernetes.container.image"] = "driver-7/driver-x".into();
    let response = send_request(&StubBackend::default(), "POST", CREATE_PATH, request.to_string()).await;
    assert_eq!((response.status, &response.json["action"]), (200, &json!("ErrorResponse")));
    assert_eq!((&response.json["success"], &response.json["submissionId"]), (&json!(false), &Value::Null));
    assert!(response.text.contains("the image driver 7/driver-x is not allowed"), "{}", response.text);
}

#[tokio::test]
async fn a_request_arrives_as_written_and_unknown_fields_are_named() {
    let (backend, mut request) = (StubBackend::default(), build_request());
    request["appArgs"] = json!(["a \"b\"\n", 7, "{{USER_JAR}}"]);
    request["environmentVariables"] = json!({"A": "{{HOME}}"});
    (request["a"], request["b"]) = (json!(1), json!({}));
    let response = send_request(&backend, "POST", CREATE_PATH, request.to_string()).await;
    assert!(
        response.text.ends_with("  \"success\" : true,\n  \"unknownFields\" : [ \"a\", \"b\" ]\n}"),
        "{}",
        response.text
    );
    let created = backend.created.lock().unwrap();
    assert_eq!(created[0].arguments, ["a \"b\"\n", "7", "{{USER_JAR}}"]);
    assert_eq!(created[0].environment["A"], "{{HOME}}");
}

#[tokio::test]
async fn a_field_of_the_wrong_type_is_named_but_not_quoted() {
    for (field, value) in [
        ("appArgs", json!("hunter2")),
        ("appArgs", json!([["hunter2"]])),
        ("sparkProperties", json!(["hunter2"])),
        ("environmentVariables", json!({"hunter2": null})),
        ("mainClass", json!({"a": "hunter2"})),
    ] {
        let mut request = build_request();
        request[field] = value;
        let response = send_request(&StubBackend::default(), "POST", CREATE_PATH, request.to_string()).await;
        assert_eq!(response.status, 400);
        assert!(response.text.contains(&format!("{field} must be")) && !response.text.contains("hunter2"), "{field}");
    }
}

#[tokio::test]
async fn a_body_is_limited_in_size_and_depth() {
    let backend = StubBackend::default();
    let padded = |length: usize| build_request().to_string() + &" ".repeat(length - build_request().to_string().len());
    assert_eq!(send_request(&backend, "POST", CREATE_PATH, padded(1 << 20)).await.json["success"], true);
    assert_eq!(send_request(&backend, "POST", CREATE_PATH, padded((1 << 20) + 1)).await.status, 413);
    assert_eq!(send_request(&backend, "POST", CREATE_PATH, build_endless_body()).await.status, 413);
    let deep = send_request(&backend, "POST", CREATE_PATH, "[".repeat(100_000)).await;
    assert!(deep.status == 400 && deep.text.contains("recursion limit"), "{}", deep.text);
}

#[tokio::test]
async fn a_body_that_never_arrives_times_out() {
    let body = Body::from_stream(stream::pending::<io::Result<Bytes>>());
    assert_eq!(send_request(&StubBackend::default(), "POST", CREATE_PATH, body).await.status, 408);
}
