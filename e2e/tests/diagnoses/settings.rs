//! How settings are validated, and a job without executors.

use e2e::{Fields, Manifest, Namespace, json};

use crate::shell::has;

#[test]
#[ignore = "needs a cluster"]
fn job_with_ignored_settings_runs_without_executors_until_it_is_resized() {
    let namespace = Namespace::new("driver-only");
    let ignored_properties = json!({
        "spark.authenticate": "false",
        "spark.driver.host": "0.0.0.0",
        "spark.kubernetes.authenticate.caCertFile": "/certs/ca.crt",
        "spark.kubernetes.driver.pod.name": "job-driver",
        "spark.kubernetes.executor.deleteOnTermination": "false",
        "spark.kubernetes.kerberos.krb5.path": "/etc/krb5.conf",
    });
    let steps = ["context", "wait=$(AREA)", "shuffle=100"];
    let job = namespace.submit(Manifest::steps("job", &steps).executors(0).with(json!({
        "sparkConf": ignored_properties,
        "sparkUIOptions": {"serviceType": "ClusterIP"},
        "monitoring": {"exposeDriverMetrics": false},
        "driver": {"envVars": {"AREA": "sales"}},
    })));
    let driver = job.at_gate("$(AREA)");
    assert_eq!(job.pods("executor"), []);
    let warnings = job.status()["warnings"].to_string();
    has(&warnings, &["spec.sparkUIOptions", "spec.monitoring", "spec.arguments[1]: $(AREA) is not expanded"]);
    has(&warnings, &Vec::from_iter(ignored_properties.as_object().unwrap().keys().map(String::as_str)));

    job.edit(json!({"executor": {"instances": 1}}));
    driver.open("$(AREA)");
    assert_eq!(job.succeeds().number("attempts"), 1);
    job.assert_result(100);
}

#[test]
#[ignore = "needs a cluster"]
fn status_names_every_invalid_setting() {
    let namespace = Namespace::new("invalid-settings");
    let entries = (0..12).map(|index| (format!("spark.text{index}"), json!("x".repeat(100_000))));
    let manifest = Manifest::idle("job").with(json!({
        "sparkConf": serde_json::Map::from_iter(entries),
        "driver": {"javaOptions": "-Xmx1g"},
        "executor": {"memory": "100m"},
    }));
    // `apply` would copy the manifest to an annotation, which is limited to 256 KiB.
    let mut create = e2e::command::kubectl_command(&["-n", &namespace.name, "create", "-f", "-"]);
    e2e::command::must(e2e::command::run(&mut create, &manifest.0.to_string()));
    let status = namespace.job(&manifest).fails("Invalid");
    let expected = ["spec.driver.javaOptions: ", "spec.executor.memory: ", "spec.sparkConf: ", "limit of 500 KiB"];
    has(status.text("message"), &expected);
}
