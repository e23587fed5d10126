//! A job's environment variables reach its JVM, and no command line.
use serde_json::json;

use crate::container::{Container, SHELL_SENSITIVE_STRINGS, build_command};

/// bash can export only the first of these.
const NAMES: [&str; 4] = ["DB_PASSWORD", "db.password", "UID", "environment"];

/// The programs `env` and `tini` fail here, so the variables cannot have passed through their command lines either.
#[test]
fn variables_reach_the_jvm_and_no_command_line() {
    let value = format!("hunter2 ${{HOME}} \\_ #{}", SHELL_SENSITIVE_STRINGS.concat());
    let create_container = || {
        let container = Container::new("cat /proc/{$$,$PPID}/cmdline >command-lines");
        container.write_program("path/env", "exit 125");
        container.write_program("path/tini", "exit 125");
        let path = format!("{}/path:/usr/bin:/bin", container.get_root());
        container.with_env(&[("PATH", &path)])
    };
    let conf: serde_json::Map<_, _> =
        NAMES.iter().map(|name| (format!("spark.kubernetes.driverEnv.{name}"), json!(value))).collect();
    let [driver, supervised_driver] = [false, true].map(|supervise| {
        create_container().start_driver(&json!({"supervise": supervise, "sparkConf": conf}).to_string())
    });
    let environment = NAMES.map(|name| (name.to_owned(), value.clone())).into();
    let executor = create_container().start_executor(&spark_rpc::Command { environment, ..build_command() });
    for container in [driver, supervised_driver, executor] {
        let container = container.assert_exits_with(0);
        for name in NAMES {
            assert_eq!(container.get_variable(name).as_ref(), Some(&value), "{name}");
        }
        let command_lines = container.read_file("command-lines");
        assert!(command_lines.contains("/launcher\0run") && !command_lines.contains("hunter2"), "{command_lines}");
    }
}

#[test]
fn the_bootstrap_and_spark_env_leave_the_containers_variables_unchanged() {
    let variables = ["environment", "options", "source", "java", "REPLY", "a.b"].map(|name| (name, "the job's"));
    let driver = Container::new("").with_env(&variables).start_driver("supervise: true").assert_exits_with(0);
    for (name, value) in variables {
        assert_eq!(driver.get_variable(name).as_deref(), Some(value), "{name}");
    }
    assert_eq!(driver.get_variable("STANDALONE_PRESERVED_VARIABLES"), None);
}

#[test]
fn spark_env_sets_variables_and_limits_but_not_the_jobs_directories() {
    let driver = Container::new("echo $(umask) $(ulimit -n) >limits").with_env(&[("SPARK_LOCAL_DIRS", "/job")]);
    let script =
        "umask 027; ulimit -n 99; A=$((1 + 1)) SPARK_LOCAL_DIRS=/image HADOOP_CONF_DIR=/image YARN_CONF_DIR=/y";
    driver.write_file("conf/spark-env.sh", script);
    let driver = driver.start_driver("hadoopConfigMap: h").assert_exits_with(0);
    assert_eq!(driver.read_file("limits"), "0027 99\n");
    let names = ["A", "SPARK_LOCAL_DIRS", "HADOOP_CONF_DIR", "YARN_CONF_DIR", "SPARK_ENV_LOADED"];
    assert_eq!(names.map(|name| driver.get_variable(name).unwrap()), ["2", "/job", "/etc/hadoop/conf", "", "1"]);
}
