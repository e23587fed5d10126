use serde_json::json;
use spark_standalone_job_config::submission::{ClientRequest, build_client_application};

use crate::parse_defaults;

#[test]
fn a_registration_becomes_a_client_mode_job() {
    let request = ClientRequest {
        app_name: "Spark shell".into(),
        user: "etl".into(),
        spark_version: "4.3".into(),
        pod_pull_secrets: vec!["pull".into()],
        host_alias: Some(("Notebook-0".into(), [10, 0, 0, 7].into())),
        max_cores: Some(64),
        executor_cores: Some(2),
        executor_memory_mb: Some(512),
        dynamic_allocation: true,
        ..ClientRequest::default()
    };
    let application = json!(build_client_application(&request, "1", &parse_defaults("clientMaxCores: 16")).unwrap());
    let metadata = json!({"name": "spark-shell-1", "annotations": {"sparkstandalone.io/user": "etl"}});
    assert_eq!(application["metadata"], metadata);
    let spec = json!({
        "mode": "client",
        "image": "apache/spark:4.3.0",
        "imagePullSecrets": ["pull"],
        "sparkConf": {"spark.app.name": "Spark shell"},
        "dynamicAllocation": {"enabled": true},
        "executor": {"cores": 2, "memory": "512m", "hostAliases": [{"ip": "10.0.0.7", "hostnames": ["notebook-0"]}]},
        "totalExecutorCores": 16,
    });
    assert_eq!(application["spec"], spec);
}

#[test]
fn executors_get_the_named_image_or_the_pods_or_the_default() {
    let image = |named: Option<&str>, pod: Option<&str>, version: &str| {
        let (named_image, pod_image) = (named.map(Into::into), pod.map(Into::into));
        let request = ClientRequest { named_image, pod_image, spark_version: version.into(), ..Default::default() };
        build_client_application(&request, "1", &parse_defaults("allowedImages: [listed]"))
            .map(|it| it.spec.job.image.unwrap())
    };
    assert_eq!(image(Some("listed"), Some("own"), "3.5").unwrap(), "listed");
    assert_eq!(image(Some("own"), Some("own"), "3.5").unwrap(), "own");
    assert_eq!(image(None, Some("own"), "3.5").unwrap(), "own");
    assert_eq!(image(None, None, "4.3").unwrap(), "apache/spark:4.3.0");
    assert!(image(Some("other"), Some("own"), "4.3").unwrap_err().contains("jobDefaults.allowedImages"));
    assert!(image(None, None, "3.5").unwrap_err().contains("jobDefaults.images"));
}

#[test]
fn a_size_that_cannot_run_is_refused() {
    let request = ClientRequest { executor_memory_mb: Some(100), ..ClientRequest::default() };
    assert!(build_client_application(&request, "1", &parse_defaults("{}")).unwrap_err().contains("at least 450m"));
}
