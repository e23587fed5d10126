//! The generated CustomResourceDefinitions.
use serde_json::{Value, json};
use spark_standalone_job_config::crd;

fn assert_described(path: &str, schema: &Value) {
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        assert!(field["description"].is_string(), "{path}.{name} has no description");
        assert!(field.get("anyOf").is_none(), "{path}.{name} is not structural");
        assert_described(&format!("{path}.{name}"), field.get("items").unwrap_or(field));
    }
}

#[test]
fn crds_are_small_described_and_refuse_by_rule() {
    let files = crd::render_crds().unwrap();
    assert_eq!(files.len(), 3);
    for (name, yaml) in files {
        assert!(yaml.len() < 100_000, "{name} has {} bytes", yaml.len());
        let crd: Value = serde_yaml::from_str(&yaml).unwrap();
        let root = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"];
        assert_eq!(root["status"]["default"], json!({"observedGeneration": -1}));
        assert_described("spec", &root["spec"]);
        let job = root["spec"]["properties"].get("template").unwrap_or(&root["spec"]);
        let host_network = &job["properties"]["executor"]["properties"]["hostNetwork"];
        assert_eq!(host_network["x-kubernetes-validations"][0]["rule"], "self == false");
    }
}
