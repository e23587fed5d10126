//! Executors that the kubelet evicts for their own usage.

use e2e::{Fields, Manifest, Namespace, json};

const PROGRAM: &str = r#"
import time
from pyspark import SparkContext

def fill_volume(_):
    with open("/scratch/big", "wb") as output:
        output.write(b"x" * 30_000_000)
    time.sleep(600)

SparkContext().parallelize([1], 1).foreach(fill_volume)
"#;

#[test]
#[ignore = "needs a cluster"]
fn a_task_that_always_outgrows_its_volume_fails_the_job_with_that_cause() {
    let namespace = Namespace::new("evicted");
    namespace.kubectl(&["create", "configmap", "program", &format!("--from-literal=main.py={PROGRAM}")]);
    let job = namespace.submit(Manifest::idle("job").with(json!({
        "mainApplicationFile": "local:///program/main.py",
        "sparkConf": {"spark.task.maxFailures": 1},
        "volumes": [
            {"name": "program", "configMap": {"name": "program"}},
            {"name": "spark-local-dir-1", "emptyDir": {"sizeLimit": "10Mi"}},
        ],
        "driver": {"volumeMounts": [{"name": "program", "mountPath": "/program"}]},
        "executor": {"volumeMounts": [{"name": "spark-local-dir-1", "mountPath": "/scratch"}]},
    })));
    let status = job.fails("DriverFailed");
    for text in [status.text("message"), &status["warnings"].to_string()] {
        assert!(text.contains("was evicted") && text.contains("10Mi"), "{status:#}");
    }
}
