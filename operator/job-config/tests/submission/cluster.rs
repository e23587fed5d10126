use serde_json::{Value, json};
use spark_standalone_job_config::submission::{DriverRequest, Submission, build_cluster_submission, slugify};

use crate::parse_defaults;

fn build_request(properties: Value) -> DriverRequest {
    DriverRequest {
        spark_version: "4.3.0".into(),
        main_file: "s3a://jobs/app.jar".into(),
        main_class: "com.example.App".into(),
        properties: serde_json::from_value(properties).unwrap(),
        ..DriverRequest::default()
    }
}

fn submit(request: &DriverRequest) -> Submission {
    build_cluster_submission(request, "1", &parse_defaults("allowedImages: [mine]")).unwrap()
}

fn get_error(request: &DriverRequest) -> String {
    build_cluster_submission(request, "1", &parse_defaults("clientMaxCores: 8")).err().unwrap()
}

fn get_secret_entry(submission: &Submission, key: &str) -> String {
    String::from_utf8(submission.secret.as_ref().unwrap().data.as_ref().unwrap()[key].0.clone()).unwrap()
}

#[test]
fn spark_submit_flags_become_fields_and_submitter_settings_are_removed() {
    let submission = submit(&build_request(json!({
        "spark.driver.supervise": "TRUE", "spark.driver.cores": "2", "spark.driver.memory": "2G",
        "spark.executor.cores": "3", "spark.executor.memory": "1.5g", "spark.cores.max": "6",
        "spark.jars": "file:/a.jar,s3a://jobs/app.jar", "spark.files": "https://h/a#b", "spark.submit.pyFiles": "",
        "spark.jars.packages": "g:a:1,g:b:2", "spark.sql.x": "y", "spark.kubernetes.container.image": "mine",
        "spark.master": "spark://m:7077", "spark.submit.deployMode": "cluster", "spark.master.rest.enabled": "true",
        "spark.authenticate": "false", "spark.authenticate.secret": "s", "spark.driver.host": "laptop",
        "spark.app.submitTime": "1", "spark.standalone.submit.waitAppCompletion": "true", "spark.jars.ivy": "/home/i",
    })));
    let expected = json!({
        "mode": "cluster",
        "image": "mine",
        "mainApplicationFile": "s3a://jobs/app.jar",
        "mainClass": "com.example.App",
        "supervise": true,
        "driver": {"cores": 2, "memory": "2048m"},
        "executor": {"cores": 3, "memory": "1536m"},
        "totalExecutorCores": 6,
        "deps": {"jars": ["file:/a.jar"], "files": ["https://h/a#b"], "packages": ["g:a:1", "g:b:2"]},
        "sparkConf": {"spark.sql.x": "y"},
    });
    assert_eq!(json!(submission.application.spec), expected);
    assert_eq!(submission.application.metadata.name.unwrap(), "com-example-app-1");
    assert_eq!(submission.secret, None);
}

#[test]
fn what_may_be_secret_is_only_in_the_secret() {
    let mut request = build_request(json!({
        "spark.hadoop.fs.s3a.access.key": "hunter2",
        "spark.hadoop.fs.azure.account.key.a": "hunter2 ",
        "spark.db": "jdbc:x://me:hunter2@db/a",
        "spark.driver.extraJavaOptions": "-DPassword=hunter2",
        "spark.jars": "file:/tokenizer.jar,https://h/a.jar?sig=hunter2",
    }));
    request.main_file = "https://me:hunter2@h/app.jar".into();
    request.arguments = vec!["a".into()];
    let dropped = "PATH HOME JAVA_HOME HADOOP_CONF_DIR SPARK_HOME LD_PRELOAD BASH_ENV KUBERNETES_SERVICE_HOST \
        PYTHONPATH STANDALONE_POD_UID _SPARK_AUTH_SECRET SPARK_LOCAL_IP SPARK_DIST_CLASSPATH JAVA_TOOL_OPTIONS";
    request.environment = dropped.split(' ').chain(["KEPT"]).map(|name| (name.into(), "hunter2".into())).collect();
    let submission = submit(&request);

    let application = json!(submission.application);
    assert!(!application.to_string().contains("hunter2"), "{application}");
    assert_eq!(application["spec"]["mainApplicationFile"], "https://h/app.jar");
    assert_eq!(application["spec"]["deps"], json!({"jars": ["file:/tokenizer.jar"]}));
    let name = &submission.secret.as_ref().unwrap().metadata.name;
    assert_eq!(application["spec"]["driver"]["secrets"], json!([{"name": name, "path": "/var/run/spark-submission"}]));
    let properties = "spark.db=jdbc:x://me:hunter2@db/a\nspark.driver.extraJavaOptions=-DPassword=hunter2\n\
        spark.hadoop.fs.s3a.access.key=hunter2\nspark.jars=file:/tokenizer.jar,https://h/a.jar?sig=hunter2\n";
    assert_eq!(get_secret_entry(&submission, "properties"), properties);
    assert_eq!(get_secret_entry(&submission, "options"), "--conf\0spark.hadoop.fs.azure.account.key.a=hunter2 \0");
    assert_eq!(get_secret_entry(&submission, "application"), "https://me:hunter2@h/app.jar\0a\0");
    assert_eq!(get_secret_entry(&submission, "environment"), "KEPT=hunter2\0");
}

#[test]
fn encryption_keys_and_signatures_are_secret_too() {
    let properties =
        json!({"spark.hadoop.fs.s3a.encryption.key": "hunter2", "spark.hadoop.fs.azure.sas.a": "sv=1&sig=hunter2"});
    assert!(!json!(submit(&build_request(properties)).application).to_string().contains("hunter2"));
}

#[test]
fn one_private_argument_moves_all_arguments_to_the_secret() {
    let submission =
        submit(&DriverRequest { arguments: vec!["--password".into(), "x".into()], ..build_request(json!({})) });
    assert_eq!(submission.application.spec.job.arguments, []);
    assert_eq!(get_secret_entry(&submission, "application"), "s3a://jobs/app.jar\0--password\0x\0");
}

#[test]
fn a_bad_submission_is_refused_with_its_cause() {
    for (key, value, cause) in [
        ("spark.kubernetes.authenticate.driver.serviceAccountName", "admin", "serviceAccountName is refused"),
        (" spark.kubernetes.driver.secrets.db", "/db", "secrets.db is refused"),
        ("spark.kubernetes.driver.secrets.db", "/db", "secrets.db is refused"),
        ("spark.kubernetes.executor.container.image", "other", "executor.container.image is refused"),
        ("spark.kubernetes.container.image", "other", "jobDefaults.allowedImages"),
        ("spark.shuffle.service.enabled", "true", "no shuffle service"),
        ("spark.driver.supervise", "maybe", "true or false"),
        ("spark.executor.cores", "0", "spark.executor.cores"),
        ("spark.executor.memory", "lots", "spark.executor.memory"),
        ("spark.executor.cores", "9", "jobDefaults.clientMaxCores"),
        ("spark.task.cpus", "9", "jobDefaults.clientMaxCores"),
        ("spark.remote", "sc://h/;token=a", "spark.remote"),
        ("spark.password", "a\0b", "NUL"),
        ("spark.long", &"x".repeat(300_000), "240 KiB"),
    ] {
        let refusal = get_error(&build_request(json!({key: value})));
        assert!(refusal.contains(cause), "{key}: {refusal}");
    }
    let plain = || build_request(json!({}));
    assert!(get_error(&DriverRequest { spark_version: "3.5".into(), ..plain() }).contains("jobDefaults.images"));
    assert!(get_error(&DriverRequest { main_file: String::new(), ..plain() }).contains("mainApplicationFile"));
    assert!(get_error(&DriverRequest { environment: [("A=B".into(), "c".into())].into(), ..plain() }).contains("A=B"));
}

#[test]
fn ignored_kubernetes_properties_are_accepted() {
    let properties = json!({"spark.kubernetes.namespace": "a", "spark.kubernetes.authenticate.oauthToken": "hunter2"});
    let application = json!(submit(&build_request(properties)).application);
    assert_eq!(application["spec"]["sparkConf"], json!({"spark.kubernetes.namespace": "a"}));
}

#[test]
fn client_max_cores_lowers_or_sets_the_core_limit() {
    let total = |properties, yaml| {
        build_cluster_submission(&build_request(properties), "1", &parse_defaults(yaml))
            .unwrap()
            .application
            .spec
            .job
            .total_executor_cores
    };
    assert_eq!(total(json!({}), "clientMaxCores: 8"), Some(8));
    assert_eq!(total(json!({"spark.cores.max": "9"}), "clientMaxCores: 8"), Some(8));
    assert_eq!(total(json!({"spark.cores.max": "7"}), "clientMaxCores: 8"), Some(7));
    assert_eq!(total(json!({}), "{clientMaxCores: 8, sparkConf: {spark.cores.max: 2}}"), Some(2));
    assert_eq!(total(json!({}), "clientMaxCores: 0"), None);
}

#[test]
fn python_runs_through_spark_submit_as_the_main_class() {
    let wrapped = |arguments: &str| DriverRequest {
        main_file: String::new(),
        main_class: "org.apache.spark.deploy.SparkSubmit".into(),
        arguments: arguments.split_whitespace().map(Into::into).collect(),
        ..build_request(json!({"spark.master": "spark://m:7077"}))
    };
    let line = "--executor-cores 2 -c spark.executor.cores=5 --conf=spark.a=b=c -v --py-files=/l.zip /pi.py --name 1";
    let application = submit(&wrapped(line)).application;
    let expected = json!({
        "mode": "cluster",
        "image": "apache/spark:4.3.0",
        "mainApplicationFile": "/pi.py",
        "arguments": ["--name", "1"],
        "executor": {"cores": 2},
        "deps": {"pyFiles": ["/l.zip"]},
        "sparkConf": {"spark.a": "b=c"},
    });
    assert_eq!(json!(application.spec), expected);
    assert_eq!(application.metadata.name.unwrap(), "pi-py-1");
    for (line, cause) in [
        ("", "must name the file"),
        ("--jars", "--jars needs a value"),
        ("--conf a /pi.py", "name=value"),
        ("--properties-file /p /pi.py", "--properties-file is not supported"),
        ("--conf spark.kubernetes.driver.label.a=b /pi.py", "label.a is refused"),
    ] {
        assert!(get_error(&wrapped(line)).contains(cause), "{line}");
    }
}

#[test]
fn any_name_makes_a_slug() {
    assert_eq!(slugify(" Daily ETL: orders_v2 (é) "), "daily-etl-orders-v2");
    assert_eq!(slugify("日報"), "spark");
    assert_eq!(slugify(&format!("{} b", "a".repeat(39))), "a".repeat(39));
}
