//! Launch specifications: the arguments, options and environment of a JVM. They can contain a job's secrets, so they
//! reach a pod as files of the job's Secret, or encrypted with a [`LaunchKey`](crate::LaunchKey).
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// How long the Master holds a request for `.../launch` before it responds with status 204.
pub const LAUNCH_POLL_TIMEOUT: Duration = Duration::from_secs(5);
/// An executor's command is limited to 512 KiB, and JSON escapes one byte with at most six.
pub const MAX_LAUNCH_SPEC_BYTES: usize = 4 * 1024 * 1024;

/// The names of the files in a pod's launch directory.
pub mod files {
    /// A Java properties file.
    pub const PROPERTIES: &str = "properties";
    pub const STOP_TOKEN: &str = "stop-token";
    // Each of the following is a list of NUL-terminated items.
    pub const ARGUMENTS: &str = "arguments";
    pub const CLASS_PATH: &str = "class-path";
    pub const DEPENDENCIES: &str = "dependencies";
    pub const ENVIRONMENT: &str = "environment";
    pub const LIBRARY_PATH: &str = "library-path";
    pub const OPTIONS: &str = "options";
}

/// What the Master sends to a pod that has already started.
///
/// The JSON tag is the version. The leader can be newer or older than the launcher, which rejects an unknown tag.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum LaunchSpec {
    #[serde(rename = "executor/v1")]
    Executor(ExecutorSpec),
}

/// The command from the driver's registration, in which Spark's `{{PLACEHOLDERS}}` have yet to be replaced.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ExecutorSpec {
    pub app_id: String,
    pub java_options: Vec<String>,
    /// Starts with the main class.
    pub arguments: Vec<String>,
    /// `NAME=value` items.
    pub environment: Vec<String>,
    pub class_path: Vec<String>,
    pub library_path: Vec<String>,
}

impl ExecutorSpec {
    /// `read_file` returns the content of one of [`files`].
    pub fn from_files<E>(app_id: &str, read_file: impl Fn(&str) -> Result<Vec<u8>, E>) -> Result<Self, E> {
        let read_list = |name| read_file(name).map(|content| decode_list(&content));
        Ok(Self {
            app_id: app_id.to_owned(),
            java_options: read_list(files::OPTIONS)?,
            arguments: read_list(files::ARGUMENTS)?,
            environment: read_list(files::ENVIRONMENT)?,
            class_path: read_list(files::CLASS_PATH)?,
            library_path: read_list(files::LIBRARY_PATH)?,
        })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct DriverSpec {
    /// The content of a Java properties file.
    pub properties: Vec<u8>,
    /// The options of `spark-submit`, each followed by its value.
    pub submit_options: Vec<String>,
    /// The main file and its arguments.
    pub application: Vec<String>,
    /// `NAME=value` items.
    pub environment: Vec<String>,
    /// The URLs of the job's jars, files and archives.
    pub dependencies: Vec<String>,
    pub stop_token: String,
}

impl DriverSpec {
    /// `read_file` returns the content of one of [`files`].
    pub fn from_files<E>(read_file: impl Fn(&str) -> Result<Vec<u8>, E>) -> Result<Self, E> {
        let read_list = |name| read_file(name).map(|content| decode_list(&content));
        let mut submit_options = read_list(files::ARGUMENTS)?;
        let option_count = submit_options.as_chunks().0.iter().take_while(|[name, _]| name.starts_with("--")).count();
        Ok(Self {
            properties: read_file(files::PROPERTIES)?,
            application: submit_options.split_off(option_count * 2),
            submit_options,
            environment: read_list(files::ENVIRONMENT)?,
            dependencies: read_list(files::DEPENDENCIES)?,
            stop_token: String::from_utf8_lossy(&read_file(files::STOP_TOKEN)?).into_owned(),
        })
    }
}

/// Splits a list of NUL-terminated items.
pub fn decode_list(content: &[u8]) -> Vec<String> {
    String::from_utf8_lossy(content).split_terminator('\0').map(String::from).collect()
}

#[test]
fn version_1_keeps_its_json_and_an_unknown_version_is_rejected() {
    let json = r#"{"executor/v1":{"appId":"a","javaOptions":["b"],"arguments":["c"],"environment":["D=e"],"classPath":["f"],"libraryPath":["g"]}}"#;
    let spec: LaunchSpec = serde_json::from_str(json).unwrap();
    assert_eq!(serde_json::to_string(&spec).unwrap(), json);
    assert!(serde_json::from_str::<LaunchSpec>(&json.replace("v1", "v2")).is_err());
}
