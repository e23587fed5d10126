//! Today's code against format 1: what the released commit stored on a real cluster, in `v1`.
//!
//! `recorder/record.py` made those files. They never change: a failure here means that an upgrade would restart, rerun
//! or lose jobs.

mod crds;
mod hashes;
mod pods;
mod records;
mod secrets;
mod statuses;

use std::path::{Path, PathBuf};

use k8s_openapi::api::core::v1::{Pod, Secret};
use serde::Deserialize;
use serde_json::Value;
use spark_standalone::stored::{JobObject, Kind};
use spark_standalone_api::stored::Checkpoint;

/// One job's objects at one moment.
#[derive(Deserialize)]
struct Snapshot {
    job: Value,
    companion: Option<Value>,
    secrets: Vec<Secret>,
    pods: Vec<Pod>,
}

impl Snapshot {
    fn decode_record(&self) -> Checkpoint {
        decode_object(&self.job).decode_checkpoint().unwrap().expect("a record")
    }
}

fn get_golden_path(file_name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored_format/v1").join(file_name)
}

fn read_golden_file(file_name: &str) -> String {
    std::fs::read_to_string(get_golden_path(file_name)).unwrap()
}

fn load_snapshot(state: &str) -> Snapshot {
    serde_json::from_str(&read_golden_file(&format!("{state}.json"))).unwrap()
}

fn load_snapshots() -> impl Iterator<Item = (&'static str, Snapshot)> {
    records::EXPECTED_RECORDS.iter().map(|expected| (expected.0, load_snapshot(expected.0)))
}

fn decode_object(object: &Value) -> JobObject {
    let kind = if object["kind"] == "SparkDriver" { Kind::Driver } else { Kind::Application };
    JobObject::new(kind, serde_json::from_value(object.clone()).unwrap())
}

/// Allows `actual` to have further fields, which a later release may add.
#[track_caller]
fn assert_contains_fields(actual: &Value, expected: &Value, path: &str) {
    match (actual, expected) {
        (Value::Object(_), Value::Object(fields)) => {
            for (key, value) in fields {
                assert_contains_fields(&actual[key], value, &format!("{path}.{key}"));
            }
        }
        (Value::Array(actual_items), Value::Array(items)) if actual_items.len() == items.len() => {
            for (index, item) in items.iter().enumerate() {
                assert_contains_fields(&actual_items[index], item, &format!("{path}[{index}]"));
            }
        }
        _ => assert_eq!(actual, expected, "{path}"),
    }
}
