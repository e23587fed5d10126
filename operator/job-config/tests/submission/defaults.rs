use std::collections::BTreeMap;

use spark_standalone_api::JobSpec;
use spark_standalone_job_config::resolve;

use crate::parse_defaults;

#[test]
fn a_namespaces_defaults_merge_maps_and_replace_the_rest() {
    let base = "{images: {'3.5': a, '4': b}, sparkConf: {x: 1, y: 1}, allowedImages: ['*'], imagePullSecrets: [p], \
        serviceAccount: s, clientMaxCores: 8}";
    let own = "{images: {'4': c}, sparkConf: {y: 2}, allowedImages: [], clientMaxCores: 2}";
    let merged = "{images: {'3.5': a, '4': c}, sparkConf: {x: 1, y: 2}, allowedImages: [], imagePullSecrets: [p], \
        serviceAccount: s, clientMaxCores: 2}";
    assert_eq!(parse_defaults(own).merge_with_base(&parse_defaults(base)), parse_defaults(merged));
}

#[test]
fn the_longest_version_prefix_chooses_the_image() {
    let defaults = parse_defaults("images: {'3': three, '3.5': three-five, '4.1': four-one}");
    for (version, image) in [
        ("3.5.10", "three-five"),
        ("3.4.1", "three"),
        ("3.50", "three"),
        ("4.1.0-preview1", "four-one"),
        ("4.3.1", "apache/spark:4.3.0"),
        ("4", "apache/spark:4.3.0"),
        ("", "apache/spark:4.3.0"),
        ("any", "apache/spark:4.3.0"),
    ] {
        assert_eq!(defaults.select_image(version), Ok(image), "{version}");
    }
}

#[test]
fn only_an_official_image_of_another_series_is_rejected() {
    for (image, version, fits) in [
        ("apache/spark:4.3.0", "3.5", false),
        ("apache/spark:4.3.0", "4.0.1", false),
        ("host:5000/spark-py:v3.5.1-java17@sha256:00", "4", false),
        ("spark:3.5.1-python3", "3.5.10", true),
        ("host:5000/spark", "3.5", true),
        ("spark:latest", "3.5", true),
        ("team/spark:1.2", "3.5", true),
        ("team/etl:4.1.0", "3.5", true),
    ] {
        let chosen = parse_defaults(&format!("image: '{image}'")).select_image(version).map(String::from);
        assert_eq!(chosen.is_ok(), fits, "{image} for {version}");
        assert!(chosen.err().is_none_or(|cause| cause.contains("jobDefaults.images") && cause.contains(image)));
    }
    // Over RPC a submitter shows only its major version.
    assert_eq!(parse_defaults("{image: 'spark:3.5.1', images: {'4.0': a, '4.1': b}}").select_image("4"), Ok("b"));
}

#[test]
fn a_caller_may_name_listed_images_and_the_defaults_own() {
    let defaults = parse_defaults("{images: {'3.5': old}, allowedImages: ['hub/team/*', 'hub/one:1']}");
    for image in ["apache/spark:4.3.0", "old", "hub/team/a:1", "hub/one:1"] {
        assert_eq!(defaults.check_image(image), Ok(()));
    }
    for image in ["apache/spark:4.3.1", "hub/team-b/a", "hub/one:10", "x/hub/team/a"] {
        assert!(defaults.check_image(image).unwrap_err().contains("jobDefaults.allowedImages"), "{image}");
    }
}

#[test]
fn event_logs_go_to_the_default_directory_unless_the_job_overrides_it() {
    let event_log = |defaults_yaml, job_yaml| {
        let job: JobSpec = serde_yaml::from_str(job_yaml).unwrap();
        let plan = resolve("a", &BTreeMap::new(), &job, None, &parse_defaults(defaults_yaml)).unwrap();
        ["enabled", "dir"].map(|key| plan.properties.get(&format!("spark.eventLog.{key}")).cloned().unwrap_or_default())
    };
    assert_eq!(event_log("eventLogDir: s3a://logs/", "{}"), ["true", "s3a://logs/"]);
    assert_eq!(event_log("eventLogDir: s3a://logs/", "sparkConf: {spark.eventLog.dir: /a}"), ["true", "/a"]);
    assert_eq!(event_log("eventLogDir: /a", "sparkConf: {spark.eventLog.enabled: false}"), ["false", "/a"]);
    assert_eq!(event_log("eventLogDir: ''", "{}"), ["", ""]);
}
