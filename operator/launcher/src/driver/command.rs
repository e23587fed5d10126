//! The command that runs `SparkSubmit`: `java` itself where that is known to be equivalent, or else `spark-submit`.
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use spark_standalone_launch_protocol::{ArchiveMiss, DriverConfig};

use super::submission::Submission;
use crate::archives::{Archive, ArchiveClient};
use crate::environment::{Environment, join_path_list};
use crate::http::format_host;
use crate::pod::Pod;
use crate::tuning::{contains_any, select_tuning_options};

pub const PROPERTIES_FILE_NAME: &str = "spark.properties";
pub const SUBMIT_CLASS: &str = "org.apache.spark.deploy.SparkSubmit";
/// The `spark.driver.*` properties that Spark's launcher ignores, or that `build` applies as the launcher would.
const KNOWN_DRIVER_PROPERTIES: [&str; 7] =
    ["memory", "cores", "host", "bindAddress", "port", "maxResultSize", "supervise"];

/// The part of the command that precedes the job's own `spark-submit` options.
pub struct SubmitCommand {
    program: PathBuf,
    arguments: Vec<String>,
    environment: Environment,
}

impl SubmitCommand {
    /// Also returns the CDS archive that the command uses.
    pub fn build<'a>(
        pod: &Pod,
        config: &DriverConfig,
        submission: &Submission,
        archives: &'a ArchiveClient,
    ) -> (Self, Result<Archive<'a>, ArchiveMiss>) {
        let mut environment = pod.environment.with_assignments(&submission.environment);
        let job_options = format_job_options(pod, submission);
        let extra_class_path = submission.properties.get_raw_value("spark.driver.extraClassPath");
        let mut class_path: Vec<_> = pod.get_hadoop_config_directory().into_iter().collect();
        class_path.extend(extra_class_path.split(':'));

        // Only Spark's launcher can resolve a class path that is given by an option, with escapes, or as its default.
        let is_class_path_unknown = contains_any(&submission.submit_options.join(" "), &["ClassPath", "class-path"])
            || class_path.iter().any(|entry| entry.contains('\\'))
            || job_options.contains("ExtraClassPath");
        let archive = if is_class_path_unknown {
            Err(pod.config.archive_index.clone().err().unwrap_or(ArchiveMiss::ClassPath))
        } else {
            let entries = class_path.iter().copied().chain([environment.get("SPARK_CONF_DIR")]);
            archives.select_archive(&environment, &job_options, &entries.map(String::from).collect::<Vec<_>>())
        };
        let mut jvm_options = select_tuning_options(&job_options, pod.config.heap_mb);
        if let Ok(archive) = &archive {
            class_path.insert(0, &archive.index.driver_class_path);
            jvm_options.extend(archive.format_jvm_options());
        }
        jvm_options.extend(install_exit_agent(pod, submission, &environment));

        let mut submit_options = build_common_options(pod, config);
        let (program, mut arguments) = match &archive {
            Ok(archive) if can_skip_spark_launcher(pod, submission, &job_options) => {
                let variables = ["SPARK_CONF_DIR", "HADOOP_CONF_DIR", "YARN_CONF_DIR", "SPARK_DIST_CLASSPATH"];
                class_path.extend(variables.map(|name| pod.environment.get(name)));
                let mut arguments = vec!["-cp".to_owned(), join_path_list(class_path)];
                arguments.extend(jvm_options);
                arguments.push(format!("-Xmx{}m", pod.config.heap_mb));
                arguments.extend_from_slice(&archive.index.default_driver_options);
                arguments.push(SUBMIT_CLASS.to_owned());
                // As in `spark-submit`.
                environment.set("PYTHONHASHSEED", "0");
                (environment.find_java(), arguments)
            }
            _ => {
                let options = format!("{} {}", jvm_options.join(" "), environment.get("SPARK_SUBMIT_OPTS"));
                environment.set("SPARK_SUBMIT_OPTS", options);
                if archive.is_ok() || pod.config.has_hadoop_config {
                    submit_options.extend(["--driver-class-path".to_owned(), join_path_list(class_path)]);
                }
                (pod.environment.get_path("SPARK_HOME").join("bin/spark-submit"), Vec::new())
            }
        };
        arguments.extend(submit_options);
        (Self { program, arguments, environment }, archive)
    }

    pub fn create_command(&self, submit_options: &[String], application: &[String]) -> Command {
        let mut command = self.environment.create_command(&self.program);
        command.args(&self.arguments).args(submit_options).args(application);
        command
    }
}

/// Returns all text in which the job or its image can give the driver's JVM an option.
fn format_job_options(pod: &Pod, submission: &Submission) -> String {
    [
        submission.properties.format_driver_lines(),
        submission.submit_options.join(" "),
        submission.environment.join(" "),
        pod.environment.get("SPARK_SUBMIT_OPTS").to_owned(),
        pod.read_inherited_java_options(),
    ]
    .join(" ")
}

fn build_common_options(pod: &Pod, config: &DriverConfig) -> Vec<String> {
    let properties_file = pod.get_scratch_path(PROPERTIES_FILE_NAME).display().to_string();
    let mut options = vec!["--deploy-mode".into(), "client".into(), "--properties-file".into(), properties_file];
    if !config.has_external_master {
        let master = &pod.config.master;
        options.extend(["--master".into(), format!("spark://{}:{}", format_host(&master.host), master.rpc_port)]);
    }
    options
}

/// Whether Spark's launcher would start this driver as it starts one that has no settings. Any doubt gives false.
fn can_skip_spark_launcher(pod: &Pod, submission: &Submission, job_options: &str) -> bool {
    let is_known = |suffix: &str| KNOWN_DRIVER_PROPERTIES.iter().any(|name| suffix.starts_with(name));
    let launcher_variables = ["SPARK_SUBMIT_OPTS", "SPARK_DAEMON_JAVA_OPTS", "SPARK_DAEMON_MEMORY"];
    job_options.split("spark.driver.").skip(1).all(is_known)
        && !contains_any(job_options, &["--driver-", "remote", "spark.api.mode"])
        && !contains_any(&submission.environment.join(" "), &["SPARK_", "_CONF_DIR"])
        && !pod.environment.get_path("SPARK_CONF_DIR").join("java-opts").exists()
        && launcher_variables.iter().all(|name| pod.environment.get(name).is_empty())
}

/// Writes the jar of `ExitOnMainFailure.java`, and returns the JVM option that loads it.
///
/// `SparkSubmit` itself exits when a Python or R program fails, and a runtime that was linked without the
/// `java.instrument` module cannot start with an agent.
fn install_exit_agent(pod: &Pod, submission: &Submission, environment: &Environment) -> Option<String> {
    let main_file = submission.application.first()?;
    let release = fs::read_to_string(format!("{}/release", environment.get("JAVA_HOME"))).unwrap_or_default();
    let lacks_module = release.lines().any(|line| line.starts_with("MODULES=") && !line.contains("java.instrument"));
    if lacks_module || [".py", ".r", ".R"].iter().any(|extension| main_file.ends_with(extension)) {
        return None;
    }
    let path = pod.write_scratch_file("agent.jar", include_bytes!("../../java/agent.jar")).ok()?;
    Some(format!("-javaagent:{}", path.display()))
}
