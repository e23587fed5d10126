//! The answers of Spark's own Master, recorded from Spark 4.3.0.

use serde::Deserialize;
use spark_standalone_api::{ExecutorResources, Resources};
use spark_standalone_scheduler::{CoreDemand, assign_cores};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Vector {
    name: String,
    workers: Vec<Worker>,
    app: App,
    spread_out: bool,
    assigned_cores: Vec<i64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Worker {
    cores: i64,
    memory_mb: i64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct App {
    cores_per_executor: Option<i64>,
    memory_per_executor_mb: i64,
    max_cores: Option<i64>,
    executor_limit: Option<i64>,
    cores_granted: i64,
    existing_executors: i64,
}

#[test]
fn placement_vectors() {
    let recorded = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/placement-vectors.jsonl");
    let path = std::env::var("PLACEMENT_VECTORS").unwrap_or(recorded.to_owned());
    let text = std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{path}: {error}"));
    let vectors: Vec<Vector> = serde_json::Deserializer::from_str(&text).into_iter().map(Result::unwrap).collect();
    assert!(!vectors.is_empty(), "{path} has no vectors");
    for Vector { name, workers, app, spread_out, assigned_cores } in vectors {
        let cores = app.cores_per_executor.unwrap_or(1);
        let executor = ExecutorResources {
            pod: Resources { cores, memory_mb: app.memory_per_executor_mb, ..Resources::default() },
            elastic_cpu_millis: app.cores_per_executor.is_none().then_some(0),
        };
        let demand = CoreDemand {
            executor: &executor,
            max_cores: app.max_cores.unwrap_or(Resources::UNLIMITED) - app.cores_granted,
            max_executors: app.executor_limit.unwrap_or(Resources::UNLIMITED) - app.existing_executors,
            quota: Resources::unlimited(),
        };
        let free = workers.into_iter().map(|Worker { cores, memory_mb }| Resources {
            cores,
            memory_mb,
            ..Resources::default()
        });
        assert_eq!(assign_cores(free.collect(), demand, spread_out), assigned_cores, "{name}");
    }
}
