//! The specs of pods, and the entries of their Secret.
use serde_json::json;
use spark_standalone_job_config::pods::{
    Executor, build_driver_pod, build_driver_secret_data, build_executor_pod, build_executor_secret_data,
};

use crate::{build_context, build_executor, resolve_plan};

#[test]
fn a_driver_is_pinned_sized_and_holds_no_user_text() {
    let plan = resolve_plan(
        "
arguments: [hunter2]
sparkConf: {spark.password: hunter2, spark.kubernetes.driverEnv.A: hunter2}
driver:
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
          - matchExpressions: [{key: a, operator: Exists}]
          - matchExpressions: [{key: b, operator: Exists}]",
    );
    let pod = json!(build_driver_pod(&plan, &build_context(), 2));
    assert_eq!(pod["metadata"]["name"], "pi-driver-2");
    let labels = json!({
        "spark-app-name": "pi",
        "spark-app-selector": "spark-abcdef1",
        "spark-role": "driver",
        "sparkstandalone.io/application": "pi",
        "sparkstandalone.io/attempt": "3",
        "sparkstandalone.io/job-uid": "abcdef-1",
    });
    assert_eq!(pod["metadata"]["labels"], labels);
    let resources = json!({"requests": {"cpu": "1000m", "memory": "1408Mi"}, "limits": {"memory": "1408Mi"}});
    assert_eq!(pod["spec"]["containers"][0]["resources"], resources);
    let pin = json!([{"key": "metadata.name", "operator": "In", "values": ["node-1"]}]);
    let term = |key| json!({"matchExpressions": [{"key": key, "operator": "Exists"}], "matchFields": pin});
    let required = &pod["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
    assert_eq!(required["nodeSelectorTerms"], json!([term("a"), term("b")]));
    assert!(!pod.to_string().contains("hunter2"));
}

#[test]
fn an_executor_gets_its_devices_its_drain_hook_and_none_of_the_drivers_files() {
    let plan = resolve_plan(
        "
sparkConf: {spark.decommission.enabled: true}
executor: {memoryLimit: 2g, coreLimit: 3, gpu: {name: nvidia.com/gpu, quantity: 1}, terminationGracePeriodSeconds: 90}",
    );
    let pod = json!(build_executor_pod(&plan, &build_context(), &build_executor(&plan)));
    assert_eq!(pod["metadata"]["name"], "pi-abcde-exec-7");
    assert_eq!(pod["metadata"]["labels"]["spark-exec-id"], "7");
    let annotations = json!({
        "karpenter.sh/do-not-disrupt": "true",
        "sidecar.istio.io/nativeSidecar": "true",
        "traffic.sidecar.istio.io/excludeOutboundPorts": "6066,7077,7080",
        "traffic.sidecar.istio.io/includeInboundPorts": "",
        "sparkstandalone.io/app-id": "app-1",
        "sparkstandalone.io/cores": "2",
        "sparkstandalone.io/format-version": "1",
        "sparkstandalone.io/node": "node-1",
        "sparkstandalone.io/profile": "0",
    });
    assert_eq!(pod["metadata"]["annotations"], annotations);
    let spark = &pod["spec"]["containers"][0];
    assert_eq!(spark["resources"]["requests"], json!({"cpu": "2000m", "memory": "1408Mi", "nvidia.com/gpu": "1"}));
    assert_eq!(spark["resources"]["limits"], json!({"cpu": "3000m", "memory": "2048Mi", "nvidia.com/gpu": "1"}));
    assert_eq!(spark["lifecycle"]["preStop"]["exec"]["command"], json!(["sleep", "90"]));
    assert!(!pod["spec"]["volumes"].to_string().contains("driver"));
}

#[test]
fn a_prestarted_executor_mounts_no_entry_of_the_secret() {
    let plan = resolve_plan("{}");
    let pod = build_executor_pod(&plan, &build_context(), &Executor { app_id: None, ..build_executor(&plan) });
    assert!(pod.spec.unwrap().volumes.unwrap().iter().all(|volume| volume.secret.is_none()));
}

#[test]
fn a_driver_keeps_its_node_from_autoscalers_unless_the_job_allows_eviction() {
    let annotations = |yaml| {
        let pod = build_driver_pod(&resolve_plan(yaml), &build_context(), 1);
        let annotations = pod.metadata.annotations.unwrap();
        ["cluster-autoscaler.kubernetes.io/safe-to-evict", "karpenter.sh/do-not-disrupt"]
            .map(|key| annotations[key].clone())
    };
    assert_eq!(annotations("{}"), ["false", "true"]);
    assert_eq!(annotations("driver: {annotations: {karpenter.sh/do-not-disrupt: 'false'}}"), ["false", "false"]);
}

#[test]
fn properties_are_escaped() {
    let data = build_driver_secret_data(&resolve_plan(r#"sparkConf: {"spark.a b:c": "é\\\n\r#=x"}"#), 3, "s3cret");
    assert_eq!(data["auth-3"], b"s3cret");
    let expected = "spark.a\\ b\\:c=é\\\\\\n\\r#=x\nspark.app.name=pi\nspark.authenticate=true\n\
        spark.authenticate.secret=placeholder\nspark.driver.memory=1024m\n";
    assert_eq!(str::from_utf8(&data["driver-properties-3"]).unwrap(), expected);
}

#[test]
fn a_command_that_cannot_be_run_is_refused() {
    let valid = spark_rpc::Command { main_class: "Backend".into(), ..Default::default() };
    for (command, cause) in [
        (spark_rpc::Command::default(), "main class"),
        (spark_rpc::Command { java_opts: vec!["a\0b".into()], ..valid.clone() }, "NUL"),
        (spark_rpc::Command { java_opts: vec!["a".repeat(600_000)], ..valid.clone() }, "512 KiB"),
        (spark_rpc::Command { environment: [("A=B".into(), "c".into())].into(), ..valid.clone() }, "executorEnv"),
    ] {
        assert!(build_executor_secret_data(3, &command).unwrap_err().contains(cause), "{cause}");
    }
}
