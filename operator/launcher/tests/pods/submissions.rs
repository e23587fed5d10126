//! Jobs that come from `spark-submit`.
use std::fs;

use serde_json::json;
use spark_standalone_job_config::Defaults;
use spark_standalone_job_config::submission::{DriverRequest, build_cluster_submission};
use tempfile::TempDir;

use crate::container::Container;

#[test]
fn the_private_part_of_a_submission_reaches_the_driver_but_never_overrides_the_pod() {
    let pairs =
        |pairs: &[(&str, &str)]| pairs.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect();
    let request = DriverRequest {
        main_file: "https://me:pw@h/app.jar".into(),
        main_class: "App".into(),
        arguments: ["--token", "", "$(touch evaluated)"].map(Into::into).into(),
        properties: pairs(&[("spark.password", "a\nb"), ("spark.secret", " c"), ("spark.padded", "d ")]),
        environment: pairs(&[("NEW", "a\nb"), ("REGION", "laptop"), ("a[$(touch evaluated)]", "x"), ("-i", "y")]),
        ..DriverRequest::default()
    };
    let submission =
        build_cluster_submission(&request, "1", &Defaults { image: Some("spark".into()), ..Default::default() })
            .unwrap();
    let driver = Container::new("").with_env(&[("REGION", "pod")]);
    for (key, bytes) in submission.secret.unwrap().data.unwrap() {
        driver.write_file(&format!("submission/{key}"), bytes.0);
    }
    let spec = json!(submission.application.spec.job).to_string();
    let driver = driver.start_driver(&spec).assert_exits_with(0);

    let mut expected = vec!["--conf", "spark.padded=d ", "--class", "App", "--conf", "spark.secret= c"];
    expected.extend(["https://me:pw@h/app.jar", "--token", "", "$(touch evaluated)"]);
    assert_eq!(driver.read_list("arguments")[6..], expected);
    assert!(driver.read_file("scratch/spark.properties").ends_with("\nspark.password=a\\nb\n"));
    for variable in ["NEW=a\nb", "REGION=pod"] {
        assert!(driver.read_list("environment").contains(&variable.into()), "{variable}");
    }
    assert!(!driver.get_path("evaluated").exists());
}

#[test]
fn a_file_that_is_not_in_the_image_fails_the_driver_before_its_jvm() {
    let image = TempDir::new().unwrap();
    fs::write(image.path().join("my app.jar"), "").unwrap();
    let directory = image.path().display();
    let existing = format!("file:{directory}/my%20app.jar");
    let unchecked = ["local:///no.jar", "s3a://b/no.jar", "file:/no/*.jar", "file://host/no.jar"];
    let present = [format!("file://{directory}/my%20app.jar#alias"), format!("{directory}/my app.jar")];
    for (spec, missing) in [
        (json!({"mainApplicationFile": existing, "deps": {"jars": unchecked, "files": present}}), None),
        (json!({"mainApplicationFile": "spark-internal", "mainClass": "Server"}), None),
        (json!({"mainApplicationFile": "file:/home/me/a%20b.jar", "mainClass": "App"}), Some("/home/me/a b.jar")),
        (json!({"mainApplicationFile": "pi.py", "supervise": true}), Some("pi.py")),
        (json!({"deps": {"jars": [existing, "file:///no.jar"]}}), Some("/no.jar")),
        (json!({"deps": {"archives": ["/no.tgz#env"]}}), Some("/no.tgz")),
    ] {
        let driver = Container::new("").start_driver(&spec.to_string()).assert_exits_with(missing.is_some().into());
        assert_eq!(driver.has_started_jvm(), missing.is_none(), "{spec}");
        if let Some(path) = missing {
            let start = format!("Error: {path} is not in the driver's image, and local files are not uploaded.");
            assert!(driver.read_file("stderr").starts_with(&start), "{}", driver.read_file("stderr"));
        }
    }
}
