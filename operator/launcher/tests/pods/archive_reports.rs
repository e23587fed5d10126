//! A pod reports why its JVM has no CDS archive.
use std::sync::Arc;

use spark_standalone_launch_protocol::ArchiveMiss;

use crate::container::{Container, build_command};
use crate::server::{ATTEMPT_PATH, wait_until};
use crate::worker::{Worker, get_worker_mut};

/// Starts a driver and an executor with archives enabled.
fn start_both_roles(create_container: &dyn Fn() -> Container, java_option: &str, class_path: &str) -> [Container; 2] {
    let [mut driver, mut executor] = [create_container(), create_container()];
    for container in [&mut driver, &mut executor] {
        Arc::make_mut(&mut container.context.launcher).archives_enabled = true;
    }
    let spec = format!(
        "sparkConf: {{spark.driver.extraJavaOptions: '{java_option}', spark.driver.extraClassPath: {class_path}}}"
    );
    let mut command = build_command();
    (command.java_opts, command.class_path_entries) = (vec![java_option.into()], vec![class_path.into()]);
    [driver.start_driver(&spec), executor.start_executor(&command)]
}

fn format_report(miss: ArchiveMiss) -> String {
    format!("POST {ATTEMPT_PATH}/archive?node=node-1&archive={} HTTP/1.1", miss.name())
}

#[track_caller]
fn assert_reported(containers: [Container; 2], miss: ArchiveMiss) {
    let [driver, executor] = containers.map(|container| container.assert_exits_with(0));
    // The driver sends no request besides the one for its start permission.
    let expected = format!("GET {ATTEMPT_PATH}?node=node-1&archive={} HTTP/1.1", miss.name());
    assert_eq!(driver.master.list_requests(), [expected]);
    assert_eq!(executor.master.list_requests(), [format_report(miss)]);
}

#[test]
fn each_cause_that_is_known_before_the_jvm_starts_is_reported() {
    let worker = Worker::start();
    let create_container = || worker.create_container("", |_| {});
    let with_index_digest = |digest: Option<String>| {
        let mut container = create_container();
        get_worker_mut(&mut container).builds[0].index_digest = digest;
        container
    };
    let without_archives =
        || worker.create_container("", |index| (index.driver_digest, index.executor_digest) = ("0".into(), "0".into()));
    let cases: [(&dyn Fn() -> Container, _); 5] = [
        (&|| Container::new(""), ArchiveMiss::NotServed),
        (&|| with_index_digest(None), ArchiveMiss::BuildFailed),
        (&|| worker.create_container("", |index| index.fingerprint = "other".into()), ArchiveMiss::ImageMismatch),
        (&|| with_index_digest(Some("0".repeat(64))), ArchiveMiss::DownloadFailed),
        (&without_archives, ArchiveMiss::DownloadFailed),
    ];
    for (create_container, miss) in cases {
        assert_reported(start_both_roles(create_container, "-Dx=y", "/nonexistent"), miss);
    }
    assert_reported(start_both_roles(&create_container, "-Xshare:off", "/nonexistent"), ArchiveMiss::JvmOptions);
    assert_reported(start_both_roles(&create_container, "-Dx=y", "/etc/passwd"), ArchiveMiss::ClassPath);
}

#[test]
fn a_jvm_that_has_not_mapped_its_archive_is_reported() {
    // Spark's launcher moves these options to the JVM's command line. HotSpot then starts its VM Thread.
    let jvm = "[[ $SPARK_SUBMIT_OPTS ]] && SPARK_SUBMIT_OPTS= exec $0 $SPARK_SUBMIT_OPTS
        printf 'VM Thread' >/proc/$$/comm; while true; do sleep 0.1; done";
    let worker = Worker::start();
    for container in start_both_roles(&|| worker.create_container(jvm, |_| {}), "-Dx=y", "/nonexistent") {
        let expected = format_report(ArchiveMiss::Rejected);
        wait_until("the pod reports", || container.master.list_requests().contains(&expected));
    }
}

#[test]
fn nothing_is_reported_when_archives_are_disabled() {
    let driver = Container::new("").start_driver("{}").assert_exits_with(0);
    assert_eq!(driver.master.list_requests(), [format!("GET {ATTEMPT_PATH}?node=node-1 HTTP/1.1")]);
    let executor = Container::new("").start_executor(&build_command()).assert_exits_with(0);
    assert_eq!(executor.master.list_requests(), [""; 0]);
}
