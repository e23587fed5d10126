//! The commands that the launcher builds.
use serde_json::json;

use crate::container::{Container, SHELL_SENSITIVE_STRINGS, build_command};
use crate::server::ATTEMPT_PATH;

#[test]
fn a_drivers_arguments_arrive_unchanged_and_its_exit_code_is_kept() {
    for supervise in [false, true] {
        let value = SHELL_SENSITIVE_STRINGS[5];
        let spec = json!({
            "supervise": supervise,
            "arguments": SHELL_SENSITIVE_STRINGS,
            "sparkConf": {"spark.padded": " a\n", "spark.kubernetes.driverEnv.RANDOM.X": value},
            "hadoopConfigMap": "h",
        });
        let driver = Container::new("exit 3").with_env(&[("STANDALONE_POD_IP", "fd00::1")]);
        let driver = driver.start_driver(&spec.to_string()).assert_exits_with(3);
        let properties = driver.get_path("scratch/spark.properties");
        let mut expected = vec!["--deploy-mode", "client", "--properties-file", properties.to_str().unwrap()];
        expected.extend(["--master", "spark://localhost:7077", "--driver-class-path", "/etc/hadoop/conf:/image.jar"]);
        expected.extend(["--conf", "spark.padded= a\n", "local:///app.jar"].iter().chain(SHELL_SENSITIVE_STRINGS));
        assert_eq!(driver.read_list("arguments"), expected);
        assert_eq!(driver.get_variable("RANDOM.X").unwrap(), value);
        assert!(driver.read_file("scratch/spark.properties").contains("/image.jar\n\nspark.driver.host=[fd00::1]\n"));
        assert!(!driver.get_path("evaluated").exists());
        assert_eq!(driver.master.list_requests(), [format!("GET {ATTEMPT_PATH}?node=node-1 HTTP/1.1")]);
    }
}

#[test]
fn an_executor_runs_the_drivers_command() {
    let mut java_opts = vec!["-Dlog={{APP_ID}}/{{EXECUTOR_ID}}".to_owned(), "-Dspark.authenticate.secret=x".into()];
    java_opts.extend(SHELL_SENSITIVE_STRINGS.iter().map(|text| text.to_string()));
    let command = spark_rpc::Command {
        java_opts,
        environment: [("A".into(), SHELL_SENSITIVE_STRINGS.concat()), ("LD_LIBRARY_PATH".into(), "/b".into())].into(),
        class_path_entries: vec!["/my lib/*".into()],
        library_path_entries: vec!["/a".into()],
        ..build_command()
    };
    let executor = Container::new("exit 56").with_env(&[("SPARK_EXTRA_CLASSPATH", "/extra")]);
    let executor = executor.start_executor(&command).assert_exits_with(56);
    let home = executor.get_root();
    let class_path = format!("/my lib/*:{home}/conf:{home}/jars/*:/image/hadoop:/extra:{home}");
    let mut expected = vec!["-cp", &class_path, "-Xmx1024M", "-Dlog=app-1/7"];
    expected.extend(SHELL_SENSITIVE_STRINGS);
    expected.extend("Backend --executor-id 7 --hostname 127.0.0.1 --cores 2 --app-id app-1".split(' '));
    expected.extend(["--resourceProfileId", "0"]);
    let mut arguments = executor.read_list("arguments");
    assert_eq!(arguments.split_off(arguments.len() - expected.len()), expected);
    assert!(arguments.iter().all(|tuning| ["-XX:", "-Xms128m", "-Dio.netty."].iter().any(|it| tuning.starts_with(it))));
    assert_eq!(executor.get_variable("A").unwrap(), SHELL_SENSITIVE_STRINGS.concat());
    assert_eq!(executor.get_variable("LD_LIBRARY_PATH").unwrap(), "/a:/b");
    assert!(!executor.get_path("evaluated").exists());
    assert_eq!(executor.master.list_requests(), [""; 0]);
}

#[test]
fn an_executor_gets_the_images_java_options_and_hadoop_class_path() {
    let executor = Container::new("");
    executor.write_file("conf/java-opts", "-Da=1\n-Xms1g\n");
    executor.write_program("bin/hadoop", "echo /hadoop/$1");
    let home = executor.get_root().to_owned();
    let executor = executor.with_env(&[("HADOOP_HOME", &home)]).start_executor(&build_command()).assert_exits_with(0);
    let arguments = executor.read_list("arguments").join(" ");
    assert!(arguments.contains("-Da=1 -Xms1g -cp") && !arguments.contains("-Xms128m"), "{arguments}");
    assert!(arguments.contains(":/hadoop/classpath:"), "{arguments}");
}
