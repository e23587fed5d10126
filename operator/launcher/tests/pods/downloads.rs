//! Files whose file system connector may be in `deps.packages`. The end-to-end suite `data` runs this with real Spark.
use serde_json::{Value, json};

use crate::container::Container;

/// Appends the working directory and the `--files` option of each download to `$SPARK_HOME/downloads`.
const RECORD_DOWNLOAD: &str = r#"while (($#)); do
  [[ $1 != --files ]] || { printf '%s %s\0' "${PWD##*/}" "$2" >>"$SPARK_HOME/downloads"; exit "${DOWNLOAD_EXIT_CODE:-0}"; }
  shift
done"#;

fn run_driver(spec: &Value, env: &[(&str, &str)], expected_exit_code: i32) -> Container {
    Container::new(RECORD_DOWNLOAD).with_env(env).start_driver(&spec.to_string()).assert_exits_with(expected_exit_code)
}

#[test]
fn connector_urls_are_downloaded_and_replaced_with_local_urls() {
    for supervise in [false, true] {
        let spec = json!({
            "supervise": supervise,
            "mainApplicationFile": "s3a://b/it's $(x).jar",
            "arguments": ["s3a://b/argument"],
            "deps": {
                "packages": ["g:a:1"],
                "jars": ["https://h/a.jar", "gs://b/lib/*.jar", "hdfs://n/c.jar", "local:///d.jar"],
                "archives": ["abfss://c@a/env.tar#env"],
            },
            // A value with a trailing newline is passed as an option.
            "sparkConf": {"spark.files": "s3a://b/e.txt\n", "spark.submit.pyFiles": "https://h/f.py,\ns3a://b/g.py"},
        });
        let driver = run_driver(&spec, &[], 0);
        let expected =
            ["0 s3a://b/it's $(x).jar,s3a://b/e.txt\n,s3a://b/g.py,abfss://c@a/env.tar", "1 gs://b/lib/*.jar"];
        assert_eq!(driver.read_list("downloads"), expected);

        let local = format!("file://{}", driver.get_path("scratch/downloads").display());
        let expected =
            [format!("spark.files={local}/0/e.txt\n"), format!("{local}/0/it's $(x).jar"), "s3a://b/argument".into()];
        assert!(driver.read_list("arguments").ends_with(&expected), "{:?}", driver.read_list("arguments"));
        for (key, expected) in [
            ("spark.jars", format!("https://h/a.jar,{local}/1/*.jar,hdfs://n/c.jar,local:///d.jar")),
            ("spark.submit.pyFiles", format!("https://h/f.py,{local}/0/g.py")),
            ("spark.archives", format!("{local}/0/env.tar#env")),
        ] {
            assert_eq!(driver.get_property(key), Some(expected));
        }
    }
}

#[test]
fn a_download_needs_both_packages_and_a_connector_url() {
    for (main_file, packages) in [("s3a://b/a.jar", json!([])), ("https://h/a.jar", json!(["g:a:1"]))] {
        let driver = run_driver(&json!({"mainApplicationFile": main_file, "deps": {"packages": packages}}), &[], 0);
        assert_eq!(driver.read_file("downloads"), "");
        assert_eq!(driver.read_list("arguments").last().unwrap(), main_file);
    }
}

#[test]
fn a_failed_download_ends_the_driver_with_its_exit_code() {
    let spec = json!({"mainApplicationFile": "s3a://b/a.jar", "deps": {"packages": ["g:a:1"]}});
    let driver = run_driver(&spec, &[("DOWNLOAD_EXIT_CODE", "7")], 7);
    assert!(!driver.has_started_jvm());
}
