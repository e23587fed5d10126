//! Spark's own Master and Worker, as plain processes that stay up between jobs.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use e2e::command::{must, run};
use e2e::wait;
use spark_standalone_launch_protocol::ArchiveIndex;
use spark_standalone_launcher::select_tuning_options;

use super::jobs::Properties;
use crate::cluster::program;
use crate::spark::{Process, Spark};

pub const RPC: &str = "127.0.0.1:17077";
pub const REST: &str = "127.0.0.1:16066";

pub fn start(spark: &Spark, folder: &Path) -> [Process; 2] {
    let master = spark.master();
    let log = folder.join("worker.log");
    let mut worker = spark.command("spark-class");
    worker.args(["org.apache.spark.deploy.worker.Worker", &format!("spark://{RPC}"), "--cores", "4", "--work-dir"]);
    worker.arg(folder.join("work")).stderr(File::create(&log).expect("a log file"));
    let worker = Process(worker.spawn().expect("spark-class"));
    wait::until("Spark's Worker", || fs::read_to_string(&log).is_ok_and(|log| log.contains("Successfully registered")));
    [worker, master]
}

/// Builds archives for this Spark with the launcher. Gives the properties that tune it as the operator would.
pub fn tuning(spark: &Spark, directory: &Path) -> Properties {
    let (archives, message_file) = (directory.join("archives"), directory.join("message"));
    fs::create_dir(&archives).expect("a directory for the archives");
    let mut launcher = Command::new(program("launchers").join(std::env::consts::ARCH));
    let message =
        must(run(launcher.env("SPARK_HOME", spark.home()).arg("build-archives").args([&archives, &message_file]), ""));
    let index_digest = fs::read_to_string(message_file).expect("the build's message");
    let index: ArchiveIndex =
        serde_json::from_slice(&fs::read(archives.join(index_digest)).expect(&message)).expect("an index");
    let tuning = select_tuning_options("", 1024).join(" ");
    let format_options = |digest| format!("{tuning} -XX:SharedArchiveFile={}", archives.join(digest).display());
    let properties = [
        ("spark.driver.extraJavaOptions", format_options(index.driver_digest)),
        ("spark.executor.extraJavaOptions", format_options(index.executor_digest)),
        ("spark.driver.extraClassPath", index.driver_class_path),
        ("spark.executor.extraClassPath", spark.home().join("jars/*").display().to_string()),
    ];
    properties.into_iter().map(|(key, value)| (key.into(), value)).collect()
}
