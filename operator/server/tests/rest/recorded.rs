//! `exchanges.jsonl` was recorded from Spark 4.3.0's Master. Stack traces are cut, and an HTML reply is null.
use serde_json::{Value, json};
use spark_standalone_server::{DriverStatus, RequestError};

use crate::{StubBackend, send_request};

/// Where the response deliberately differs: the exchange, our status, and part of our message.
const DIFFERENCES: &[(&str, u16, &str)] = &[
    // JSON where Spark sends HTML.
    ("wrong-method-create", 405, "Use POST"),
    ("wrong-method-kill", 405, "Use POST"),
    ("wrong-method-killall", 405, "Use POST"),
    ("wrong-method-clear", 405, "Use POST"),
    ("wrong-method-status", 405, "Use GET"),
    ("wrong-method-readyz", 405, "Use GET"),
    // The cause where Spark sends a stack trace.
    ("create-not-json", 400, "Malformed request: key must be a string"),
    ("create-empty-body", 400, "Malformed request: EOF"),
    ("create-json-array", 400, "Malformed request: the body must be a JSON object"),
    ("create-without-action", 400, "Malformed request: action is missing"),
    ("create-without-clientSparkVersion", 400, "Malformed request: clientSparkVersion is missing"),
    ("create-without-appResource", 400, "Malformed request: appResource is missing"),
    ("create-without-mainClass", 400, "Malformed request: mainClass is missing"),
    ("create-without-sparkProperties", 400, "Malformed request: sparkProperties is missing"),
    ("create-bad-supervise", 400, "Malformed request: spark.driver.supervise must be"),
    ("create-bad-memory", 400, "Malformed request: spark.driver.memory must be"),
    ("create-bad-cores", 400, "Malformed request: spark.driver.cores must be"),
    ("create-bad-cores-max", 400, "Malformed request: spark.cores.max must be"),
    // Spark answers 500, 500 and 200.
    ("create-unknown-action", 400, "unexpected type Frobnicate"),
    ("create-fractional-cores", 400, "spark.driver.cores must be a whole number"),
    ("create-negative-cores", 400, "spark.driver.cores must be a whole number"),
    // Sizes may have a fraction, and the recorded Master had a limit of 8 KiB.
    ("create-fractional-memory", 200, "Driver successfully submitted"),
    ("create-too-large", 200, "Driver successfully submitted"),
    // Spark answers 200, on which Airflow fails its task.
    ("readyz-recovering", 503, "Master is not ready."),
    ("create-recovering", 503, "try again"),
    ("status-recovering", 503, "try again"),
    ("kill-recovering", 503, "try again"),
    ("killall-recovering", 503, "try again"),
    ("kill-standby", 503, "try again"),
    ("clear-standby", 503, "try again"),
];

/// A backend in the state of the recorded Master.
fn build_backend(name: &str, response: &Value) -> StubBackend {
    let text = |key: &str| response[key].as_str().map(String::from);
    let state = serde_json::from_value(response["driverState"].clone()).ok();
    let is_unavailable = name.ends_with("-recovering") || name.ends_with("-standby");
    StubBackend {
        id: text("submissionId").unwrap_or_default(),
        driver: state.map(|state| DriverStatus { state, node: text("workerId"), message: text("message") }),
        is_running: response["success"] == true,
        error: is_unavailable.then(|| RequestError::Unavailable("try again".into())),
        ..StubBackend::default()
    }
}

#[tokio::test]
async fn responses_match_sparks_except_where_listed() {
    let (mut same, mut different, mut byte_for_byte) = (0, 0, 0);
    for line in include_str!("exchanges.jsonl").lines() {
        let exchange: Value = serde_json::from_str(line).unwrap();
        let text = |key: &str| exchange[key].as_str().unwrap();
        let (name, mut expected) = (text("name"), exchange["reply"].clone());
        let body = match &exchange["request"] {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            json => json.to_string(),
        };
        let response = send_request(&build_backend(name, &expected), text("method"), text("path"), body).await;
        if let Some((_, status, message)) = DIFFERENCES.iter().find(|(listed, ..)| *listed == name) {
            assert_eq!(response.status, *status, "{name}: {}", response.text);
            assert!(response.json["message"].as_str().unwrap().contains(message), "{name}: {}", response.text);
            different += 1;
            continue;
        }
        if let Some(worker) = expected["workerId"].as_str() {
            expected["workerHostPort"] = json!(format!("{worker}:0"));
        }
        assert_eq!((json!(response.status), &response.json), (exchange["status"].clone(), &expected), "{name}");
        let keys: Vec<_> = response.text.lines().filter_map(|line| Some(line.split_once(" : ")?.0)).collect();
        assert_eq!((keys[0], keys.len()), ("  \"action\"", expected.as_object().unwrap().len()), "{name}");
        assert!(keys[1..].is_sorted(), "{name}");
        if let Some(bytes) = exchange["bytes"].as_str() {
            assert_eq!(response.text, bytes);
            byte_for_byte += 1;
        }
        same += 1;
    }
    assert_eq!((same, different, byte_for_byte), (45, DIFFERENCES.len(), 1));
}
