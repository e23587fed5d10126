//! Starts an executor's JVM from the command in its driver's registration, as a Spark Worker would.
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use spark_standalone_launch_protocol::{ExecutorConfig, ExecutorSpec, LaunchKey, LaunchSpec, variables};

use crate::archives::{Archive, ArchiveClient};
use crate::environment::{Environment, join_path_list};
use crate::master::MasterClient;
use crate::pod::Pod;
use crate::supervisor::Supervisor;
use crate::tuning::select_tuning_options;

/// A prestarted executor exits after this long without a valid response, which covers a change of leader.
const MASTER_OUTAGE_TIMEOUT: Duration = Duration::from_secs(20);
/// The same before the first valid response. It is short, because a network policy may block the Master's port.
const FIRST_RESPONSE_TIMEOUT: Duration = Duration::from_secs(5);
const RETRY_INTERVAL: Duration = Duration::from_millis(200);

pub fn run_executor(pod: Pod, config: &ExecutorConfig, supervisor: &Supervisor) -> Result<i32> {
    let (master, archives) = (MasterClient::new(&pod), ArchiveClient::new(&pod));
    let spec = match &config.app_id {
        Some(app_id) => ExecutorSpec::from_files(app_id, |name| pod.read_launch_file(name))?,
        None => {
            archives.prefetch_archive();
            // The Master replaces this pod with one that mounts its specification, and so needs no request.
            let Some(spec) = wait_for_launch_spec(&pod, &master) else { return Ok(0) };
            spec
        }
    };
    let spec = complete_spec(spec, &pod, config)?;
    let environment = pod.environment.with_assignments(&spec.environment);
    let job_options = [spec.java_options.join(" "), spec.environment.join(" "), pod.read_inherited_java_options()];
    let job_options = job_options.join(" ");
    let archive = archives.select_archive(&environment, &job_options, &spec.class_path);
    let command = build_command(&pod, &spec, &environment, &job_options, archive.as_ref().ok())?;
    thread::scope(|scope| {
        match archive {
            Ok(archive) => archive.monitor_mapping(master),
            Err(miss) => drop(scope.spawn(move || master.report_archive_miss(miss))),
        }
        Ok(supervisor.run_commands(vec![command])?.exit_code)
    })
}

/// Polls until the Master activates this executor. Returns `None` if the Master is unreachable or rejects the pod.
fn wait_for_launch_spec(pod: &Pod, master: &MasterClient) -> Option<ExecutorSpec> {
    let key = LaunchKey::derive(pod.environment.get(variables::AUTH_SECRET));
    let mut deadline = Instant::now() + FIRST_RESPONSE_TIMEOUT;
    loop {
        let request_start = Instant::now();
        match master.poll_launch_spec(&key) {
            Ok(Some(LaunchSpec::Executor(spec))) => return Some(spec),
            Ok(None) => deadline = Instant::now() + MASTER_OUTAGE_TIMEOUT,
            Err(error) if Instant::now() >= deadline => {
                eprintln!("Cannot get the launch specification from the Master at {}: {error:#}", master.authority);
                return None;
            }
            Err(_) => {}
        }
        thread::sleep(RETRY_INTERVAL.saturating_sub(request_start.elapsed()));
    }
}

/// Replaces Spark's placeholders, and adds the pod's devices, configuration directories and library path.
fn complete_spec(mut spec: ExecutorSpec, pod: &Pod, config: &ExecutorConfig) -> Result<ExecutorSpec> {
    // As in Spark, a placeholder is a whole argument, or any part of a JVM option.
    for argument in &mut spec.arguments {
        *argument = match argument.as_str() {
            "{{EXECUTOR_ID}}" => config.id.to_string(),
            "{{APP_ID}}" => spec.app_id.clone(),
            "{{HOSTNAME}}" => pod.environment.get("SPARK_LOCAL_HOSTNAME").to_owned(),
            "{{CORES}}" => config.cores.to_string(),
            "{{RESOURCE_PROFILE_ID}}" => config.profile.to_string(),
            _ => continue,
        };
    }
    for option in &mut spec.java_options {
        *option = option.replace("{{APP_ID}}", &spec.app_id).replace("{{EXECUTOR_ID}}", &config.id.to_string());
    }
    if let Some(path) = pod.write_resources_file("spark.executor")? {
        spec.arguments.extend(["--resourcesFile".to_owned(), path.display().to_string()]);
    }
    spec.class_path.splice(..0, pod.get_hadoop_config_directory().map(String::from));
    spec.class_path.push(pod.environment.get("SPARK_CONF_DIR").to_owned());
    if !spec.library_path.is_empty() {
        let environment = pod.environment.with_assignments(&spec.environment);
        let entries = spec.library_path.iter().map(String::as_str).chain([environment.get("LD_LIBRARY_PATH")]);
        spec.environment.push(format!("LD_LIBRARY_PATH={}", join_path_list(entries)));
    }
    Ok(spec)
}

fn build_command(
    pod: &Pod,
    spec: &ExecutorSpec,
    environment: &Environment,
    job_options: &str,
    archive: Option<&Archive>,
) -> Result<Command> {
    let (jars, working_directory) = (pod.environment.format_jars_wildcard(), std::env::current_dir()?);
    let mut class_path: Vec<_> = spec.class_path.iter().map(String::as_str).collect();
    class_path.insert(if archive.is_some() { 0 } else { class_path.len() }, &jars);
    class_path.extend(["HADOOP_CONF_DIR", "YARN_CONF_DIR", "SPARK_DIST_CLASSPATH"].map(|it| pod.environment.get(it)));
    class_path.extend(working_directory.to_str());

    let mut command = environment.create_command(environment.find_java());
    command
        .args(select_tuning_options(job_options, pod.config.heap_mb))
        .args(archive.into_iter().flat_map(Archive::format_jvm_options))
        .args(pod.read_image_java_options().split_whitespace())
        .args(["-cp", &join_path_list(class_path), &format!("-Xmx{}M", pod.config.heap_mb)])
        .args(&spec.java_options)
        .args(&spec.arguments);
    Ok(command)
}
