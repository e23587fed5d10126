//! The launcher's use of CDS archives, against the real Worker server.
use std::io::copy;
use std::net::TcpStream;
use std::time::Duration;
use std::{fs, thread};

use crate::container::{Container, build_command};
use crate::worker::{Worker, bind_idle_listener, get_worker_mut};

/// Copies the archive that it was given, if any, to the file `loaded`.
const JVM: &str =
    r#"[[ "$* $SPARK_SUBMIT_OPTS" =~ -XX:SharedArchiveFile=(/dev[^ ]*) ]] && cp "${BASH_REMATCH[1]}" loaded; true"#;
const WITHOUT_IMAGE_DEFAULTS: (&str, &str) = ("SPARK_CONF_DIR", "/nonexistent");

fn run_driver(yaml: &str, env: &[(&str, &str)]) -> Container {
    let worker = Worker::start();
    let driver = worker.create_container(JVM, |_| {}).with_env(env).start_driver(yaml).assert_exits_with(0);
    assert_eq!(driver.read_file("stderr"), "");
    driver
}

fn run_executor(java_option: &str, class_path: &str, jar_entry: &str) -> Container {
    let (worker, mut command) = (Worker::start(), build_command());
    (command.java_opts, command.class_path_entries) = (vec![java_option.into()], vec![class_path.into()]);
    let executor = worker.create_container(JVM, |index| index.jar_entries = [jar_entry.into()].into());
    executor.start_executor(&command).assert_exits_with(0)
}

fn get_class_path(container: &Container, option: &str) -> String {
    container.get_option(option).unwrap().replace(container.get_root(), "~")
}

#[test]
fn a_driver_without_launcher_settings_runs_java_directly() {
    let driver = run_driver("{}", &[WITHOUT_IMAGE_DEFAULTS, ("HADOOP_CONF_DIR", "/hadoop")]);
    assert_eq!(driver.read_file("loaded"), "for drivers");
    assert_eq!(get_class_path(&driver, "-cp"), "/spark/jars/*:/nonexistent:/hadoop");
    let arguments = driver.read_list("arguments").join(" ");
    assert!(arguments.contains("-Xmx1024m --add-opens=x org.apache.spark.deploy.SparkSubmit --deploy-mode client"));
    assert_eq!(driver.get_variable("PYTHONHASHSEED").unwrap(), "0");
    assert!(!driver.get_path("scratch/archive").exists());
}

#[test]
fn any_other_driver_gets_its_archive_through_sparks_launcher() {
    for (yaml, variable) in [
        ("driver: {javaOptions: -Dx=y}", WITHOUT_IMAGE_DEFAULTS),
        ("sparkConf: {spark.driver.somethingNew: x}", WITHOUT_IMAGE_DEFAULTS),
        ("{}", ("SPARK_SUBMIT_OPTS", "-Dx=y")),
    ] {
        let driver = run_driver(yaml, &[WITHOUT_IMAGE_DEFAULTS, variable]);
        assert_eq!(driver.read_file("loaded"), "for drivers", "{yaml}");
        assert_eq!(get_class_path(&driver, "--driver-class-path"), "/spark/jars/*");
    }
}

#[test]
fn the_jars_go_first_only_if_no_earlier_entry_can_shadow_them() {
    let executor = run_executor("-Dx=y", "/nonexistent/*", "org");
    assert_eq!(executor.read_file("loaded"), "for executors");
    assert!(get_class_path(&executor, "-cp").starts_with("~/jars/*:/nonexistent/*:~/conf:"));

    for (entry, jar_entry) in [("/etc/passwd", "org"), ("/etc/*", "org"), ("/nonexistent", "spark-env.sh")] {
        let executor = run_executor("-Dx=y", entry, jar_entry);
        assert_eq!(executor.read_file("loaded"), "", "{entry}");
        assert!(get_class_path(&executor, "-cp").starts_with(&format!("{entry}:~/conf:~/jars/*:")));
    }
}

#[test]
fn a_class_path_that_only_sparks_launcher_can_resolve_is_left_to_it() {
    for property in ["extraClassPath: ' /padded'", "extraClassPath: '/back\\slash'", "defaultExtraClassPath: /a.jar"] {
        let driver = run_driver(&format!("sparkConf: {{spark.driver.{property}}}"), &[]);
        assert_eq!(driver.get_option("--driver-class-path"), None, "{property}");
    }
}

#[test]
fn the_jobs_own_options_take_precedence() {
    let get_arguments = |option| run_executor(option, "", "org").read_list("arguments").join(" ");
    assert!(!get_arguments("-XX:SharedArchiveFile=/own").contains("/dev/fd"));
    assert!(!get_arguments("-XX:Tier4InvocationThreshold=1").contains("Scaling"));
    assert!(get_arguments("-Dx=y").contains("Scaling"));
    assert!(get_arguments("-Dx=y").contains("-Xms128m"));
    for heap in ["-Xms1g", "-Xmn200m", "-XX:InitialHeapSize=1g", "-XX:NewSize=200m", "-XX:InitialRAMPercentage=50"] {
        assert!(!get_arguments(heap).contains("-Xms128m"), "{heap}");
    }
    assert!(get_arguments("-XX:+HeapDumpOnOutOfMemoryError").contains("-Xms128m"));
    let driver = run_driver("{}", &[("JAVA_TOOL_OPTIONS", "-Xshare:off -XX:-TieredCompilation -Xms64m")]);
    let expected = format!("-Dio.netty.jfr.enabled=false -javaagent:{}/scratch/agent.jar ", driver.get_root());
    assert_eq!(driver.get_variable("SPARK_SUBMIT_OPTS"), Some(expected));
}

#[test]
fn after_any_fault_the_driver_starts_without_an_archive() {
    let (_listener, unresponsive_address) = bind_idle_listener();
    let get_archive_path = |worker: &Worker| worker.get_path(&worker.publish_file("for drivers"));
    let get_index_digest = |driver: &mut Container| get_worker_mut(driver).builds[0].index_digest.clone().unwrap();
    type Fault<'a> = &'a dyn Fn(&Worker, &mut Container);
    let faults: [Fault; 6] = [
        &|worker, _| fs::write(get_archive_path(worker), "altered").unwrap(),
        &|worker, driver| {
            let path = worker.get_path(&get_index_digest(driver));
            fs::write(&path, fs::read_to_string(&path).unwrap().replace("--add-opens=x", "-Daltered")).unwrap();
        },
        &|worker, _| fs::remove_file(get_archive_path(worker)).unwrap(),
        &|_, driver| driver.write_file("jars/added.jar", ""),
        &|_, driver| get_worker_mut(driver).address = unresponsive_address,
        &|_, driver| get_worker_mut(driver).builds[0].directory = "image-0%2F..%2Fimage-0".into(),
    ];
    for (index, inject_fault) in faults.iter().enumerate() {
        let worker = Worker::start();
        let mut driver = worker.create_container(JVM, |_| {});
        inject_fault(&worker, &mut driver);
        let driver = driver.start_driver("{}").assert_exits_with(0);
        assert_eq!(driver.read_list("arguments")[0], "--deploy-mode", "fault {index}");
        assert!(!driver.get_path("loaded").exists(), "fault {index}");
    }
}

/// The server of a busy node accepts connections in the kernel at once, but gets CPU time late.
#[test]
fn a_slow_worker_still_provides_the_archive() {
    let (worker, (proxy, proxy_address)) = (Worker::start(), bind_idle_listener());
    let worker_address = worker.address;
    thread::spawn(move || {
        for mut client in proxy.incoming().flatten() {
            thread::sleep(Duration::from_secs(2));
            let mut server = TcpStream::connect(worker_address).unwrap();
            let (mut request, mut forwarded) = (client.try_clone().unwrap(), server.try_clone().unwrap());
            thread::spawn(move || copy(&mut request, &mut forwarded));
            copy(&mut server, &mut client).ok();
        }
    });
    let mut driver = worker.create_container(JVM, |_| {});
    get_worker_mut(&mut driver).address = proxy_address;
    assert_eq!(driver.start_driver("{}").assert_exits_with(0).read_file("loaded"), "for drivers");
}
