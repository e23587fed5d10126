//! What cannot work here is refused with the alternative, and what is harmless runs with a warning.

use e2e::{Fields, json};

use crate::support::{list_spec_warnings, namespace, stand_in};

#[test]
#[ignore = "needs a cluster"]
fn kubeflow_fields_that_cannot_work_are_refused_on_apply() {
    let namespace = namespace("unsupported");
    for (spec, field, alternative) in [
        (json!({"driverPodDisruptionBudget": true}), "driverPodDisruptionBudget", "create a PodDisruptionBudget"),
        (json!({"driver": {"hostNetwork": true}}), "driver.hostNetwork", "Service"),
        (json!({"executor": {"cores": "500m"}}), "executor.cores", "coreRequest"),
        (json!({"executor": {"instances": "2"}}), "executor.instances", "integer"),
        (json!({"supervise": true, "restartPolicy": {"type": "Never"}}), "supervise", "restartPolicy"),
    ] {
        let error = namespace.try_apply(&stand_in("bad", &[]).with(spec).0).expect_err(field);
        assert!(error.contains(&format!("spec.{field}")) && error.contains(alternative), "{error}");
    }
}

#[test]
#[ignore = "needs a cluster"]
fn other_mistakes_fail_the_job_before_any_pod() {
    let namespace = namespace("mistakes");
    let property = |name: &str, value: &str| json!({"sparkConf": {name: value}});
    let cases = [
        (json!({"mode": "client"}), "spec.mode", "cluster"),
        (json!({"pythonVersion": "2"}), "spec.pythonVersion", "Python 3"),
        (json!({"arguments": [3.5]}), "spec.arguments[0]", "quotes"),
        (json!({"driver": {"template": {"spec": {"nodeName": "a"}}}}), "nodeName", "nodeSelector"),
        (property("spark.master", "yarn"), "spark.master", "SparkDriver"),
        (property("spark.kubernetes.driver.podTemplateFile", "/t"), "podTemplateFile", "driver.template"),
        (property("spark.executor.resource.fpga.amount", "1"), "fpga.amount", "fpga.vendor"),
        (property("spark.network.crypto.cipher", "AES/GCM/NoPadding"), "crypto.cipher", "AES/CTR/NoPadding"),
    ];
    for (number, (spec, field, alternative)) in cases.into_iter().enumerate() {
        let job = namespace.submit(stand_in(&format!("bad-{number}"), &[]).with(spec));
        let message = job.fails("Invalid").text("applicationState.errorMessage").to_owned();
        assert!(message.contains(field) && message.contains(alternative), "{message}");
    }
    assert_eq!(namespace.kubectl(&["get", "pods", "-o", "name"]), "");
}

#[test]
#[ignore = "needs a cluster"]
fn harmless_leftovers_run_with_a_warning() {
    let namespace = namespace("warnings");
    let job = namespace.submit(stand_in("job", &[]).with(json!({
        "pythonVersion": "3",
        "failureRetries": 3,
        "batchScheduler": "volcano",
        "monitoring": {"exposeDriverMetrics": false},
        "sparkUIOptions": {"serviceType": "ClusterIP"},
        "sparkConf": {"spark.kubernetes.allocation.batch.size": 10, "fs.s3a.endpoint": "storage"},
        "driver": {"serviceLabels": {"a": "b"}, "podSecurityContext": {"allowPrivilegeEscalation": false}},
        "executor": {"deleteOnTermination": false},
    })));
    let status = job.succeeds();
    let ignored = [
        "batchScheduler",
        "monitoring",
        "deleteOnTermination",
        "sparkUIOptions",
        "batch.size",
        "fs.s3a.endpoint",
        "serviceLabels",
        "allowPrivilegeEscalation",
    ];
    assert_eq!(list_spec_warnings(&status).len(), ignored.len(), "{status:#}");
    assert!(ignored.iter().all(|part| status["warnings"].to_string().contains(part)), "{status:#}");
}
