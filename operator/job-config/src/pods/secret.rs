//! The entries of a job's Secret that its pods start from. Their keys and contents are part of stored format 1.
use std::collections::BTreeMap;

use spark_rpc::Command;
use spark_standalone_api::stored::Plan;
use spark_standalone_api::stored::secret::SecretFile;
use spark_standalone_launch_protocol::spec::files;
use spark_standalone_launch_protocol::{ExecutorSpec, LaunchSpec, StopToken, variables};

use crate::submission::FILE_LISTS;
use crate::submission::files::{encode_list, encode_properties};

/// Half of what a Secret can hold. The plan and the driver's entries need the rest.
const MAX_COMMAND_BYTES: usize = 512 * 1024;

/// An entry of the Secret, and the name of its file in the pod's launch directory.
pub(super) type LaunchFile = (SecretFile, &'static str);

pub(super) const DRIVER_FILES: [LaunchFile; 5] = [
    (SecretFile::DriverProperties, files::PROPERTIES),
    (SecretFile::DriverArguments, files::ARGUMENTS),
    (SecretFile::DriverDependencies, files::DEPENDENCIES),
    (SecretFile::DriverEnvironment, files::ENVIRONMENT),
    (SecretFile::DriverStopToken, files::STOP_TOKEN),
];
pub(super) const EXECUTOR_FILES: [LaunchFile; 5] = [
    (SecretFile::ExecutorOptions, files::OPTIONS),
    (SecretFile::ExecutorArguments, files::ARGUMENTS),
    (SecretFile::ExecutorEnvironment, files::ENVIRONMENT),
    (SecretFile::ExecutorClassPath, files::CLASS_PATH),
    (SecretFile::ExecutorLibraryPath, files::LIBRARY_PATH),
];

/// Returns the entries that the Secret must hold before the driver pod with this `sequence` is created.
pub fn build_driver_secret_data(plan: &Plan, sequence: u32, auth_secret: &str) -> BTreeMap<String, Vec<u8>> {
    let mut driver_properties = plan.properties.clone();
    // Always set, so that a larger heap in the image's own defaults cannot exceed the container's memory.
    driver_properties.insert("spark.driver.memory".into(), format!("{}m", plan.driver_size().heap_mb));
    match &plan.master {
        Some(master) => driver_properties.insert("spark.master".into(), master.clone()),
        // A SparkContext requires this property, and then prefers the environment variable.
        None => driver_properties.insert("spark.authenticate.secret".into(), "placeholder".into()),
    };
    let (properties_file, mut arguments) = encode_properties(driver_properties);
    arguments.extend(plan.submit_arguments.iter().cloned());
    let urls = FILE_LISTS.iter().filter_map(|key| plan.properties.get(*key)).flat_map(|urls| urls.split(','));
    // In the order of `DRIVER_FILES`.
    let contents = [
        properties_file,
        encode_list(arguments),
        encode_list(urls.map(str::trim)),
        encode_list(format_assignments(&plan.driver_env)),
        StopToken::derive(auth_secret).into_bytes(),
    ];
    let mut data = build_entries(DRIVER_FILES, sequence, contents);
    data.insert(SecretFile::Auth.format_key(sequence), auth_secret.into());
    data
}

/// Returns the entries that all executors of an attempt start from, or why `command` cannot be run.
pub fn build_executor_secret_data(sequence: u32, command: &Command) -> Result<BTreeMap<String, Vec<u8>>, String> {
    if command.main_class.is_empty() {
        return Err("the executor command has no main class".into());
    }
    if command.environment.keys().any(|name| name.is_empty() || name.contains('=')) {
        return Err("the name of a spark.executorEnv variable is empty or contains =".into());
    }
    let mut arguments = vec![command.main_class.clone()];
    arguments.extend(command.arguments.iter().cloned());
    // Given a Worker URL, the executor would exit when it cannot connect to it.
    if let Some(start) = arguments.windows(2).position(|pair| pair[0] == "--worker-url") {
        arguments.drain(start..start + 2);
    }
    let options = command.java_opts.iter().filter(|option| !option.starts_with("-Dspark.authenticate.secret"));
    // In the order of `EXECUTOR_FILES`.
    let lists = [
        options.cloned().collect(),
        arguments,
        format_assignments(&command.environment).collect(),
        command.class_path_entries.clone(),
        command.library_path_entries.clone(),
    ];
    if lists.iter().flatten().any(|item| item.contains('\0')) {
        return Err("the executor command contains a NUL character".into());
    }
    if lists.iter().flatten().map(|item| item.len() + 1).sum::<usize>() > MAX_COMMAND_BYTES {
        return Err("the executor command and its environment exceed 512 KiB".into());
    }
    Ok(build_entries(EXECUTOR_FILES, sequence, lists.map(encode_list)))
}

/// Returns what a prestarted executor is sent in place of the files that other executors mount, or `None` if the
/// Secret lacks the entries of that attempt. `get_entry` takes a key of the Secret.
pub fn build_executor_launch_spec<'a>(
    get_entry: impl Fn(&str) -> Option<&'a [u8]>,
    sequence: u32,
    app_id: &str,
) -> Option<LaunchSpec> {
    let read_file = |file_name: &str| {
        let file = EXECUTOR_FILES.into_iter().find(|(_, name)| *name == file_name);
        file.and_then(|(entry, _)| get_entry(&entry.format_key(sequence))).map(<[u8]>::to_vec).ok_or(())
    };
    ExecutorSpec::from_files(app_id, read_file).ok().map(LaunchSpec::Executor)
}

fn build_entries(files: [LaunchFile; 5], sequence: u32, contents: [Vec<u8>; 5]) -> BTreeMap<String, Vec<u8>> {
    files.into_iter().map(|(entry, _)| entry.format_key(sequence)).zip(contents).collect()
}

/// Returns `NAME=value` items, without one that would replace the attempt's authentication secret.
fn format_assignments(variables: &BTreeMap<String, String>) -> impl Iterator<Item = String> {
    let allowed = variables.iter().filter(|(name, _)| *name != variables::AUTH_SECRET);
    allowed.map(|(name, value)| format!("{name}={value}"))
}
