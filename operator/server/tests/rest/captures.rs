use serde_json::json;
use spark_rpc::frame::{Envelope, Frame};
use spark_rpc::{DriverDescription, Limits, ToMaster, Versions, java};
use spark_standalone_job_config::submission::build_cluster_submission;
use spark_standalone_server::parse_driver_description;

use crate::build_defaults;

fn read_capture(version: &str) -> DriverDescription {
    let read_value = |name: &str| {
        let path = format!("{}/../spark-rpc/tests/captures/{version}/{name}.bin", env!("CARGO_MANIFEST_DIR"));
        let (frame, _) = Frame::decode(&std::fs::read(path).unwrap(), usize::MAX).unwrap().unwrap();
        java::read(Envelope::open(&frame.body).unwrap().1, &Limits::default()).unwrap()
    };
    let java::Value::Object(check) = read_value("17-to_master-CheckExistence") else { panic!("not an object") };
    let dialect = Versions::default().find(check.class.suid).unwrap().clone();
    match ToMaster::from_value(&read_value("19-to_master-RequestSubmitDriver"), &dialect).unwrap() {
        ToMaster::RequestSubmitDriver { description } => description,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_real_submission_keeps_nothing_of_the_submitters_machine() {
    for (version, family) in [("3.5.10", "3.5"), ("4.3.0", "4")] {
        let request = parse_driver_description(read_capture(version), family.into()).unwrap();
        assert!(request.environment.contains_key("SPARK_SCALA_VERSION"));
        let submission = build_cluster_submission(&request, "1", &build_defaults()).unwrap();
        assert_eq!(submission.application.metadata.name.as_deref(), Some("job-1"));
        let expected = json!({
            "mode": "cluster",
            "image": format!("spark:{version}"),
            "mainApplicationFile": "file:/opt/x/rpc/app/job.jar",
            "mainClass": "Job",
            "arguments": ["job"],
            "driver": {"cores": 64},
            "sparkConf": {"spark.app.name": "Job", "spark.operator.podUid": "abc-123"},
        });
        assert_eq!(json!(submission.application.spec), expected);
        assert_eq!(submission.secret, None);
    }
}

#[test]
fn the_descriptions_own_fields_count_and_jvm_options_are_not_doubled() {
    let mut description = DriverDescription { memory_mb: 2048, supervise: true, ..read_capture("4.3.0") };
    description.resources.insert("gpu".into(), 2);
    description.command.java_opts =
        ["-Dspark.driver.extraJavaOptions=-Da=b -ea", "-Da=b", "-ea"].map(Into::into).into();
    let expected = json!({
        "spark.driver.cores": "64",
        "spark.driver.extraJavaOptions": "-Da=b -ea",
        "spark.driver.memory": "2048m",
        "spark.driver.resource.gpu.amount": "2",
        "spark.driver.supervise": "true",
    });
    assert_eq!(json!(parse_driver_description(description, "4".into()).unwrap().properties), expected);
}

#[test]
fn a_command_that_is_not_the_wrappers_is_rejected() {
    let (mut other_class, mut no_class) = (read_capture("4.3.0"), read_capture("4.3.0"));
    other_class.command.main_class = "Job".into();
    no_class.command.arguments.truncate(2);
    for description in [other_class, no_class] {
        assert!(parse_driver_description(description, "4".into()).is_err_and(|cause| cause.contains("DriverWrapper")));
    }
}
