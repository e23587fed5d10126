//! The spec hash. A job whose hash changes is restarted.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use spark_standalone_job_config::{Defaults, resolve};

use crate::{decode_object, load_snapshots, read_golden_file};

/// Objects with the fields `description`, `kind`, `spec` and `hash`.
pub fn load_hash_cases() -> Vec<Value> {
    let cases: Vec<Value> = read_golden_file("spec-hashes.jsonl").lines().map(|line| line.parse().unwrap()).collect();
    assert!(cases.len() > 100, "only {} cases", cases.len());
    cases
}

#[test]
fn every_spec_keeps_its_hash_and_is_still_valid() {
    let defaults = Defaults { image: Some("spark:4.3.0".into()), ..Defaults::default() };
    for case in load_hash_cases() {
        let description = &case["description"];
        let object = decode_object(&json!({"kind": case["kind"], "metadata": {}, "spec": case["spec"]}));
        let (spec, master) = object.decode_spec().unwrap_or_else(|error| panic!("{description}: {error}"));
        assert_eq!(
            spark_standalone_api::stored::compute_spec_hash(&spec, master.as_deref()),
            case["hash"],
            "{description}"
        );
        let plan = resolve("job", &BTreeMap::new(), &spec, master.as_deref(), &defaults);
        assert_eq!(plan.err().map(|error| error.to_string()), None, "{description}");
    }
}

#[test]
fn every_recorded_job_has_the_hash_of_its_record() {
    for (state, snapshot) in load_snapshots().filter(|(state, _)| *state != "invalid") {
        let object = decode_object(&snapshot.job);
        let (spec, master) = object.decode_spec().unwrap();
        let expected = if object.deploy_mode == spark_standalone_api::DeployMode::Client {
            "client".to_owned()
        } else {
            spark_standalone_api::stored::compute_spec_hash(&spec, master.as_deref())
        };
        assert_eq!(snapshot.decode_record().spec_hash, expected, "{state}");
    }
}
