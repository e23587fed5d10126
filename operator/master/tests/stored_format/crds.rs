//! The API server applies today's schema whenever it reads a stored object: it prunes unknown fields and adds
//! defaults. In a spec, either would change the hash.

use serde_json::Value;

use crate::hashes::load_hash_cases;
use crate::load_snapshots;

/// The schemas of the top-level fields of `kind`.
fn load_schemas(kind: &Value) -> Value {
    let files = spark_standalone_job_config::crd::render_crds().unwrap();
    let mut crds = files.iter().map(|(_, yaml)| serde_yaml::from_str::<Value>(yaml).unwrap());
    let crd = crds.find(|crd| crd["spec"]["names"]["kind"] == *kind).unwrap();
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"].clone()
}

fn assert_read_unchanged(schema: &Value, value: &Value, path: &str) {
    if let Some(allowed) = schema["enum"].as_array() {
        assert!(allowed.contains(value), "{path}: {value} is no longer allowed");
    }
    for item in value.as_array().into_iter().flatten() {
        assert_read_unchanged(&schema["items"], item, path);
    }
    let Some(fields) = value.as_object() else { return };
    for (key, property) in schema["properties"].as_object().into_iter().flatten() {
        assert!(property["default"].is_null() || fields.contains_key(key), "{path}.{key} would get a default");
    }
    for key in schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str) {
        assert!(fields.contains_key(key), "{path}.{key} is now required");
    }
    for (key, field) in fields {
        match schema["properties"].get(key).or(schema.get("additionalProperties")) {
            Some(field_schema) => assert_read_unchanged(field_schema, field, &format!("{path}.{key}")),
            None => assert_eq!(schema["x-kubernetes-preserve-unknown-fields"], true, "{path}.{key} would be pruned"),
        }
    }
}

#[test]
fn the_crds_neither_prune_nor_default_a_stored_field() {
    let (hash_cases, snapshots) = (load_hash_cases(), load_snapshots().collect::<Vec<_>>());
    for kind in ["SparkApplication", "SparkDriver"].map(Value::from) {
        let schemas = load_schemas(&kind);
        for case in hash_cases.iter().filter(|case| case["kind"] == kind) {
            assert_read_unchanged(&schemas["spec"], &case["spec"], &format!("{}: spec", case["description"]));
        }
        for (state, snapshot) in snapshots.iter().filter(|(_, snapshot)| snapshot.job["kind"] == kind) {
            for field in ["spec", "status"] {
                assert_read_unchanged(&schemas[field], &snapshot.job[field], &format!("{state}: {field}"));
            }
        }
    }
}
