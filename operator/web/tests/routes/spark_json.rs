//! `/json`, against recordings of Spark 4.3.0's Master.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Value, json};
use spark_standalone_diagnostics::Overview;

use crate::fixtures::build_small_overview;
use crate::get;

async fn get_json(overview: &Arc<Overview>, path: &str) -> Value {
    serde_json::from_str(&get(overview, path).await).unwrap()
}

fn load_variant(name: &str) -> Value {
    serde_json::from_str::<Value>(include_str!("../data/master-json-variants.json")).unwrap()[name].take()
}

/// The path and type of every value.
fn list_typed_paths(path: &str, value: &Value) -> BTreeSet<String> {
    let (kind, parts): (_, Vec<_>) = match value {
        Value::Object(fields) => (
            "object",
            fields.iter().flat_map(|(key, value)| list_typed_paths(&format!("{path}.{key}"), value)).collect(),
        ),
        Value::Array(items) => {
            ("array", items.iter().flat_map(|item| list_typed_paths(&format!("{path}[]"), item)).collect())
        }
        Value::String(_) => ("string", Vec::new()),
        other if other.is_i64() => ("integer", Vec::new()),
        _ => ("other", Vec::new()),
    };
    parts.into_iter().chain([format!("{path}: {kind}")]).collect()
}

#[tokio::test]
async fn the_fields_and_their_types_are_sparks() {
    let recorded: Value = serde_json::from_str(include_str!("../data/master-json.json")).unwrap();
    for path in ["/json", "/json/"] {
        assert_eq!(
            list_typed_paths("", &get_json(&build_small_overview(), path).await),
            list_typed_paths("", &recorded)
        );
    }
}

#[tokio::test]
async fn the_values_describe_the_cluster() {
    let all = get_json(&build_small_overview(), "/json/").await;
    let column =
        |list: &str, key: &str| -> Value { all[list].as_array().unwrap().iter().map(|row| row[key].clone()).collect() };
    assert_eq!([&all["cores"], &all["coresused"], &all["memoryused"]], [6, 2, 2048]);
    assert_eq!(column("workers", "coresfree"), json!([4]));
    assert_eq!(all["workers"][0]["resourcesfree"], json!({"gpu": {"name": "gpu", "addresses": ["0"]}}));
    assert_eq!(column("activeapps", "cores"), json!([1]));
    assert_eq!(column("completedapps", "state"), json!(["FINISHED", "FAILED"]));
    assert_eq!(column("completedapps", "duration"), json!([5000, 5000]));
    assert_eq!(column("activedrivers", "state"), json!(["RUNNING", "SUBMITTED"]));
    assert_eq!(column("activedrivers", "worker"), json!(["w0", "None"]));
    assert_eq!(all["completeddrivers"][1]["submitdate"], "Thu Jan 01 00:00:05 UTC 1970");
}

#[tokio::test]
async fn single_fields_and_an_empty_cluster_are_as_recorded() {
    let cluster = build_small_overview();
    for path in ["/json/status", "/json/aliveworkers", "/json/nonsense"] {
        assert_eq!(get_json(&cluster, path).await, load_variant(path));
    }
    let path = "/json/clusterutilization";
    let utilization = get_json(&cluster, path).await;
    assert_eq!(list_typed_paths("", &utilization), list_typed_paths("", &load_variant(path)));
    assert_eq!([&utilization["waitingDrivers"], &utilization["coresutilization"]], [1, 33]);

    let empty = Arc::new(Overview { url: "spark://127.0.0.1:18077".into(), ..Overview::default() });
    assert_eq!(get_json(&empty, "/json/").await, load_variant("/json/ with no workers"));
    assert_eq!(get_json(&empty, path).await["memoryutilization"], 100);
}
