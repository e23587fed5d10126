use serde_json::json;
use spark_standalone_job_config::FieldError;

use crate::{resolve_plan, try_resolve};

fn get_only_error(yaml: &str) -> FieldError {
    let mut errors = try_resolve(yaml, None, "{}").unwrap_err().0;
    assert_eq!(errors.len(), 1, "{errors:?}");
    errors.remove(0)
}

#[test]
fn bad_fields_are_named_with_the_cause() {
    for (yaml, field, cause) in [
        ("executor: {memory: lots}", "executor.memory", "not a size"),
        ("driver: {memory: 100m}", "driver.memory", "at least 450m"),
        ("executor: {cores: 0.5}", "executor.cores", "coreRequest"),
        ("executor: {cores: 2, coreLimit: 1200m}", "executor.coreLimit", "2000m"),
        ("executor: {memoryLimit: 1g}", "executor.memoryLimit", "1408m"),
        ("{executor: {cores: 4}, totalExecutorCores: 2}", "totalExecutorCores", "4 cores"),
        ("arguments: [a, 3.10]", "arguments[1]", "quotes"),
        (r#"arguments: ["a\0b"]"#, "arguments[0]", "NUL"),
        ("mainApplicationFile: --version", "mainApplicationFile", "path or URL"),
        ("pythonVersion: 2", "pythonVersion", "Python 3"),
        ("executor: {coreRequest: lots, coreLimit: 500m}", "executor.coreRequest", "lots"),
        (
            "{volumes: [{name: a, emptyDir: 1}], driver: {volumeMounts: [{name: a, mountPath: /a}]}}",
            "volumes[0].emptyDir",
            "invalid type",
        ),
        ("sparkConf: {spark.password=hunter2: a}", "sparkConf[spark.password]", "name: value"),
        ("executor: {hostNetwork: true}", "executor.hostNetwork", "Service"),
        ("{supervise: true, restartPolicy: {type: Never}}", "supervise", "restartPolicy"),
        ("driver: {javaOptions: -Xmx2g}", "driver.javaOptions", "memory"),
        ("driver: {template: {spec: {nodeName: a}}}", "driver.template.spec.nodeName", "nodeSelector"),
        ("driver: {template: {spec: {containers: [{args: [a]}]}}}", "driver.template.spec.containers[0].args", "Spark"),
        ("driver: {tolerations: [{tolerationSeconds: soon}]}", "driver.tolerations[0].tolerationSeconds", "string"),
        ("driver: {env: [{value: a}]}", "driver.env[0].name", "required"),
        ("driver: {sidecars: [{name: a}]}", "driver", "image"),
        (
            "driver: {sidecars: [{resources: {limits: {memory: 2g}}}]}",
            "driver.sidecars[0].resources.limits.memory",
            "4Gi",
        ),
        ("driver: {volumeMounts: [{name: data, mountPath: /d}]}", "volumes", "\"data\""),
    ] {
        let error = get_only_error(yaml);
        assert_eq!(error.field, format!("spec.{field}"), "{error}");
        assert!(error.cause.contains(cause), "{error}");
    }
}

#[test]
fn properties_that_cannot_work_are_refused() {
    for (key, value) in [
        ("spark.master", "yarn"),
        ("spark.authenticate.enableSaslEncryption", "true"),
        ("spark.executor.memory", "https://me:hunter2@host"),
        ("spark.shuffle.service.enabled", "true"),
        ("spark.dynamicAllocation.enabled", "sometimes"),
        ("spark.kubernetes.driver.podTemplateFile", "/t.yaml"),
        ("spark.kubernetes.kerberos.tokenSecret.name", "tokens"),
        ("spark.executor.resource.fpga.amount", "1"),
        ("spark.sql.hive.metastore.version", "2.10"),
        ("spark.network.crypto.authEngineVersion", "2"),
        ("spark.network.crypto.cipher", "AES/GCM/NoPadding"),
        ("spark.kubernetes.executor.volumes.hostPath.a.options.path", "/a"),
    ] {
        let error = get_only_error(&format!("sparkConf:\n  {key}: {value}"));
        assert_eq!(error.field, format!("spec.sparkConf[{key}]"));
        assert!(!error.cause.contains("hunter2"), "{error}");
    }
}

#[test]
fn validation_depends_on_the_master() {
    let yaml = "sparkConf: {spark.master: yarn, spark.shuffle.service.enabled: true, spark.authenticate: false}";
    let plan = try_resolve(yaml, Some("yarn"), "{}").unwrap();
    assert_eq!(plan.properties["spark.shuffle.service.enabled"], "true");
    assert_eq!(plan.properties["spark.authenticate"], "false");
}

#[test]
fn another_master_runs_the_executors() {
    let yaml = "{executor: {memory: 2g, envVars: {A: b}}, sparkConf: {spark.kubernetes.namespace: elsewhere}}";
    let plan = try_resolve(yaml, Some("k8s://https://other:6443"), "{}").unwrap();
    assert_eq!(plan.warnings, ["spec.executor.envVars is ignored: spec.master runs the executors"]);
    assert_eq!(plan.properties["spark.executor.memory"], "2048m");
    assert_eq!(plan.properties["spark.kubernetes.namespace"], "elsewhere");
}

#[test]
fn class_loader_that_shadows_the_hadoop_config_map_gives_a_warning() {
    let first = "sparkConf: {spark.executor.userClassPathFirst: true}";
    assert_eq!(resolve_plan(first).warnings, [""; 0]);
    assert!(resolve_plan(&format!("{{hadoopConfigMap: east, {first}}}")).warnings[0].contains("spec.hadoopConfigMap"));
}

#[test]
fn settings_without_effect_give_at_most_a_warning() {
    let plan = resolve_plan(
        "
sparkVersion: 3.5
pythonVersion: '3'
labels: {dag_id: d}
sparkConf: {spark.submit.deployMode: cluster, spark.kubernetes.allocation.batch.size: 5}
driver: {hostNetwork: false, serviceLabels: {a: b}, podSecurityContext: {capabilities: {}}}",
    );
    let expected = [
        "ignored, as they matter only with a k8s:// master: spark.kubernetes.allocation.batch.size",
        "spec.driver.podSecurityContext.capabilities is ignored: Kubernetes has no such field",
        "spec.driver.serviceLabels is ignored: the operator makes no Service for a job",
    ];
    assert_eq!(plan.warnings, expected);
    assert_eq!(plan.properties.keys().collect::<Vec<_>>(), ["spark.app.name", "spark.authenticate"]);
}

#[test]
fn all_invalid_settings_are_reported_at_once() {
    let yaml = "
arguments: [3.10, 1.10]
pythonVersion: 2
nodeSelector: {version: 1.10}
sparkConf: {spark.master: yarn, spark.kubernetes.driver.podTemplateFile: /t.yaml}
driver: {memory: lots, javaOptions: -Xmx1g, env: [{value: a}]}
executor: {cores: 0.5, memory: 1m}";
    let invalid = try_resolve(yaml, None, "{}").unwrap_err();
    let mut fields: Vec<&str> = invalid.0.iter().map(|error| &error.field["spec.".len()..]).collect();
    fields.sort_unstable();
    let expected = "arguments[0] arguments[1] driver.env[0].name driver.javaOptions driver.memory executor.cores \
        executor.memory nodeSelector.version pythonVersion sparkConf[spark.kubernetes.driver.podTemplateFile] \
        sparkConf[spark.master]";
    assert_eq!(fields.join(" "), expected);
    let message = invalid.to_string();
    assert!(message.starts_with("11 invalid settings: (1) spec.pythonVersion: Spark runs only"), "{message}");
    assert!(message.len() < 800 && fields.iter().all(|field| message.contains(field)), "{message}");
}

#[test]
fn ignored_properties_give_a_warning_and_do_not_reach_spark() {
    let expected = resolve_plan("{}");
    for (key, value) in [
        ("spark.master", "k8s://https://kubernetes.default.svc"),
        ("spark.authenticate", "false"),
        ("spark.authenticate.secret", "hunter2"),
        ("spark.driver.host", "0.0.0.0"),
        ("spark.kubernetes.authenticate.caCertFile", "/certs/ca.crt"),
        ("spark.kubernetes.authenticate.driver.oauthToken", "hunter2"),
        ("spark.kubernetes.authenticate.driver.volumes.emptyDir.a.mount.path", "/a"),
        ("spark.kubernetes.driver.pod.name", "pi-driver"),
        ("spark.kubernetes.executor.deleteOnTermination", "false"),
        ("spark.kubernetes.executor.memoryOverheadFactor", "0.2"),
        ("spark.kubernetes.kerberos.krb5.path", "/etc/krb5.conf"),
        ("spark.kubernetes.request.cores", "2"),
        ("spark.kubernetes.scheduler.name", "yunikorn"),
    ] {
        let mut plan = resolve_plan(&json!({"sparkConf": {key: value}}).to_string());
        let warnings = std::mem::take(&mut plan.warnings);
        assert!(warnings.len() == 1 && warnings[0].contains(key) && !warnings[0].contains("hunter2"), "{warnings:?}");
        assert_eq!(plan, expected, "{key}");
    }
}

#[test]
fn ignored_fields_give_a_warning_and_change_nothing() {
    let expected = resolve_plan("{}");
    for (yaml, field) in [
        ("batchScheduler: volcano", "batchScheduler"),
        ("batchSchedulerOptions: {queue: a}", "batchSchedulerOptions"),
        ("monitoring: {exposeDriverMetrics: false}", "monitoring"),
        ("sparkUIOptions: {serviceType: NodePort}", "sparkUIOptions"),
        ("driverIngressOptions: [{servicePort: 1}]", "driverIngressOptions"),
        ("driver: {podName: x}", "driver.podName"),
        ("executor: {schedulerName: yunikorn}", "executor.schedulerName"),
        ("executor: {deleteOnTermination: false}", "executor.deleteOnTermination"),
        ("driver: {template: {spec: {schedulerName: yunikorn}}}", "driver.template.spec.schedulerName"),
    ] {
        let mut plan = resolve_plan(yaml);
        let warnings = std::mem::take(&mut plan.warnings);
        assert!(warnings.len() == 1 && warnings[0].starts_with(&format!("spec.{field} is ignored")), "{warnings:?}");
        assert_eq!(plan, expected, "{yaml}");
    }
}

#[test]
fn variable_reference_in_argument_is_kept_with_a_warning() {
    let plan = resolve_plan("arguments: ['$(date +%F)', '$(AREA)/out', '$(AREA)/in', '${HOME}']");
    assert_eq!(plan.submit_arguments[2], "$(AREA)/out");
    assert_eq!(plan.warnings.len(), 1);
    assert!(plan.warnings[0].starts_with("spec.arguments[1]: $(AREA) is not expanded"), "{:?}", plan.warnings);
}

#[test]
fn oversize_settings_are_refused_with_field_and_limit() {
    let build_spec = |entry_count: usize| {
        let entries = (0..entry_count).map(|index| (format!("spark.text{index}"), json!("x".repeat(100_000))));
        json!({"sparkConf": serde_json::Map::from_iter(entries)}).to_string()
    };
    assert_eq!(resolve_plan(&build_spec(5)).properties["spark.text4"].len(), 100_000);
    let error = get_only_error(&build_spec(6));
    assert!(error.field == "spec.sparkConf" && error.cause.contains("limit of 500 KiB"), "{error}");
}

#[test]
fn zero_executor_instances_are_not_passed_to_spark_submit() {
    for yaml in ["executor: {instances: 0}", "sparkConf: {spark.executor.instances: 0}"] {
        let mut plan = resolve_plan(yaml);
        assert_eq!(plan.properties.get("spark.executor.instances"), None);
        plan.keep_spark_defaults();
        assert_eq!(plan.counts.instances, Some(0));
        assert!(try_resolve(yaml, Some("local[2]"), "{}").is_ok());
        assert!(try_resolve(yaml, Some("yarn"), "{}").unwrap_err().to_string().contains("at least 1"));
    }
}
