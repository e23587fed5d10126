use serde_json::json;

use spark_standalone_api::stored::compute_spec_hash;

use crate::{parse_job, resolve_plan};

#[test]
fn only_fields_that_need_a_restart_change_the_hash() {
    let hash = |yaml| compute_spec_hash(&parse_job(yaml), None);
    for same in [
        "{executor: {instances: 5}, totalExecutorCores: 9, sparkConf: {spark.cores.max: 3}}",
        "{suspend: true, runId: 2, timeToLiveSeconds: 1, queueDeadlineSeconds: 1, activeDeadlineSeconds: 1}",
        "{sparkVersion: 4, driver: {kubernetesMaster: a, serviceLabels: {a: b}}}",
        "{supervise: false, arguments: [], driver: {labels: {a: b}}}",
    ] {
        assert_eq!(hash(same), hash("{}"), "{same}");
    }
    for other in ["image: a", "arguments: ['']", "executor: {memory: 2g}", "supervise: true"] {
        assert_ne!(hash(other), hash("{}"), "{other}");
    }
    assert_eq!(hash("arguments: [10]"), hash("arguments: ['10']"));
    assert_ne!(compute_spec_hash(&parse_job("{}"), Some("yarn")), hash("{}"));
    // A different value here would restart every running job at an upgrade.
    assert_eq!(hash("{}"), "a6a5af808b691417");
}

#[test]
fn a_summary_holds_no_secret() {
    let job = parse_job(
        "
mainApplicationFile: https://me:pw@example.org/a.jar?sig=s
arguments: [s]
sparkConf: {spark.password: s}
driver: {memory: 2g, envVars: {A: s}}",
    );
    let expected = json!({"mainApplicationFile": "https://example.org/a.jar", "driver": {"memory": "2g"}});
    assert_eq!(json!(spark_standalone_job_config::summarize_spec(&job)), expected);
}

#[test]
fn supervise_and_restart_policy_are_one_mechanism() {
    for (yaml, retries, on_success) in [
        ("{}", Some(0), false),
        ("supervise: true", None, false),
        ("restartPolicy: {type: OnFailure}", Some(0), false),
        ("restartPolicy: {type: OnFailure, onFailureRetries: 3}", Some(3), false),
        ("restartPolicy: {type: Always}", None, true),
    ] {
        let restart = resolve_plan(yaml).restart;
        assert_eq!((restart.on_failure_retries, restart.on_success), (retries, on_success), "{yaml}");
    }
}

#[test]
fn fields_become_properties_and_arguments() {
    let plan = resolve_plan(
        "
mainClass: a.B
arguments: [10, true, --name]
hadoopConf: {fs.defaultFS: 'hdfs://a'}
deps: {packages: ['a:b:1', 'c:d:2']}
dynamicAllocation: {enabled: true}",
    );
    assert_eq!(plan.submit_arguments, ["--class", "a.B", "local:///app.jar", "10", "true", "--name"]);
    assert_eq!(plan.properties["spark.hadoop.fs.defaultFS"], "hdfs://a");
    assert_eq!(plan.properties["spark.jars.packages"], "a:b:1,c:d:2");
    assert_eq!(plan.properties["spark.dynamicAllocation.shuffleTracking.enabled"], "true");
}

#[test]
fn property_names_and_values_are_normalized() {
    let plan = resolve_plan(
        "
sparkConf: {spark.memory.storageFraction: 0.30, 'spark.sql.shuffle.partitions ': 8}
hadoopConf: {spark.hadoop.fs.defaultFS: 'hdfs://a'}",
    );
    assert_eq!(plan.properties["spark.memory.storageFraction"], "0.3");
    assert_eq!(plan.properties["spark.sql.shuffle.partitions"], "8");
    assert_eq!(plan.properties["spark.hadoop.fs.defaultFS"], "hdfs://a");
}

#[test]
fn driver_serves_local_files_but_not_jars_or_directories() {
    let plan = resolve_plan(
        "deps: {jars: ['local:///a.jar'], files: ['local:/a'], pyFiles: ['local:///a.zip', 'local:///b']}",
    );
    assert_eq!(plan.properties["spark.jars"], "local:///a.jar");
    assert_eq!(plan.properties["spark.files"], "file:/a");
    assert_eq!(plan.properties["spark.submit.pyFiles"], "file:///a.zip,local:///b");
}
