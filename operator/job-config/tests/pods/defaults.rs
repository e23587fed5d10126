//! The labels, annotations and scheduling fields that a pod gets unless its job sets them.
use serde_json::{Value, json};
use spark_standalone_job_config::pods::{Executor, build_driver_pod, build_executor_pod};

use crate::{build_context, build_executor, resolve_plan};

/// Returns the driver pod and an executor pod of resource profile 2.
pub fn build_pods(yaml: &str) -> [Value; 2] {
    let plan = resolve_plan(yaml);
    let driver = build_driver_pod(&plan, &build_context(), 1);
    [
        json!(driver),
        json!(build_executor_pod(&plan, &build_context(), &Executor { profile: 2, ..build_executor(&plan) })),
    ]
}

#[test]
fn pods_have_sparks_labels_unless_the_job_sets_them() {
    let [driver, executor] = build_pods("{image: 'apache/spark:4.3.0', driver: {labels: {spark-app-name: Own.Name}}}");
    let (driver, executor) = (&driver["metadata"]["labels"], &executor["metadata"]["labels"]);
    assert_eq!([&driver["spark-app-name"], &executor["spark-app-name"]], ["Own.Name", "pi"]);
    assert_eq!([&driver["spark-app-selector"], &executor["spark-app-selector"]], ["spark-abcdef1"; 2]);
    assert_eq!([&driver["spark-version"], &executor["spark-version"]], ["4.3.0"; 2]);
    assert_eq!(executor["spark-exec-resourceprofile-id"], "2");
}

#[test]
fn the_app_name_label_is_sanitized_as_in_spark() {
    for (app_name, expected) in [
        (" Job+Spark-Pi 2021", "job-spark-pi-2021"),
        ("_daily.é--ETL_", "daily-etl"),
        ("日本語", ""),
        (&"a".repeat(64), &"a".repeat(63)),
        (&format!("{}-b", "a".repeat(62)), &"a".repeat(62)),
        (&format!("+{}", "a".repeat(63)), &"a".repeat(62)),
    ] {
        let [driver, _] = build_pods(&json!({"sparkConf": {"spark.app.name": app_name}}).to_string());
        assert_eq!(driver["metadata"]["labels"]["spark-app-name"], expected, "{app_name}");
    }
}

#[test]
fn only_an_image_named_like_the_official_one_gives_a_version_label() {
    for (image, expected) in [
        ("registry:5000/apache/spark:3.5.10-java17-python3", Some("3.5.10")),
        ("spark:4.0.1@sha256:00", Some("4.0.1")),
        ("team/etl:4.3.0", None),
        ("team/spark:1.2.3", None),
        ("spark:latest", None),
    ] {
        let [driver, _] = build_pods(&json!({"image": image}).to_string());
        assert_eq!(driver["metadata"]["labels"]["spark-version"].as_str(), expected, "{image}");
    }
}

#[test]
fn a_pod_tolerates_the_taint_of_each_extended_resource_that_it_requests() {
    let [driver, executor] = build_pods(
        "
executor:
  gpu: {name: nvidia.com/gpu, quantity: 1}
  tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
  initContainers:
    - {name: a, image: a, resources: {limits: {example.com/fpga: 1, hugepages-2Mi: 2Mi, kubernetes.io/batch: 1}}}",
    );
    let expected = ["nvidia.com/gpu", "example.com/fpga"]
        .map(|key| json!({"key": key, "operator": "Exists", "effect": "NoSchedule"}));
    assert_eq!(executor["spec"]["tolerations"], json!(expected));
    assert_eq!(driver["spec"]["tolerations"], Value::Null);
}

#[test]
fn a_pod_selects_linux_unless_the_job_selects_an_operating_system() {
    let [driver, executor] = build_pods("{nodeSelector: {a: b}, executor: {nodeSelector: {kubernetes.io/os: other}}}");
    assert_eq!(driver["spec"]["nodeSelector"], json!({"a": "b", "kubernetes.io/os": "linux"}));
    assert_eq!(executor["spec"]["nodeSelector"]["kubernetes.io/os"], "other");
}

#[test]
fn a_job_can_allow_karpenter_to_evict_its_executors() {
    let [_, executor] = build_pods("executor: {annotations: {karpenter.sh/do-not-disrupt: 'false'}}");
    assert_eq!(executor["metadata"]["annotations"]["karpenter.sh/do-not-disrupt"], "false");
}

#[test]
fn executors_outlast_the_grace_period_of_a_driver_that_stops_gracefully() {
    let hook = json!({"preStop": {"exec": {"command": ["drain"]}}});
    let long_grace = json!({"terminationGracePeriodSeconds": 90});
    for (driver, executor, expected) in [
        (json!({}), json!({}), json!([null, null])),
        (json!({"terminationGracePeriodSeconds": 0}), json!({}), json!([null, null])),
        (json!({"lifecycle": hook}), json!({}), json!([30, ["sleep", "30"]])),
        (long_grace.clone(), json!({}), json!([90, ["sleep", "90"]])),
        (long_grace.clone(), json!({"terminationGracePeriodSeconds": 10}), json!([10, ["sleep", "10"]])),
        (long_grace, json!({"lifecycle": hook}), json!([90, ["drain"]])),
    ] {
        let spec = json!({"driver": driver, "executor": executor}).to_string();
        let [_, pod] = build_pods(&spec);
        let command = &pod["spec"]["containers"][0]["lifecycle"]["preStop"]["exec"]["command"];
        assert_eq!(json!([pod["spec"]["terminationGracePeriodSeconds"], command]), expected, "{spec}");
    }
}
