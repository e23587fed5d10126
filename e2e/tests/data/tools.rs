//! The files that `e2e/data-tools` installs.

use std::path::PathBuf;
use std::process::Command;

use e2e::command::{must, run, run_with_input};
use e2e::project_file;

fn run_script(arguments: &[&str]) -> String {
    must(run(Command::new(project_file("e2e/data-tools")).args(arguments), "")).trim().to_owned()
}

/// `name` is an argument of `e2e/data-tools path`.
pub fn get_directory(name: &str) -> PathBuf {
    run_script(&["path", name]).into()
}

pub fn get_program(name: &str) -> PathBuf {
    get_directory("programs").join(name)
}

pub fn read_job_jar(name: &str) -> Vec<u8> {
    std::fs::read(get_directory("job-jars").join(name)).expect("the jar that e2e/data-tools built")
}

/// Returns the name of a Spark image that has the site files of `foreign-cluster`, also in `/opt/app/job.jar`.
pub fn import_foreign_image() -> String {
    run_script(&["import-image"])
}

/// Returns the response body. An HTTP error status is an `Err`.
pub fn send_request(url: &str, curl_options: &[&str], body: &[u8]) -> Result<Vec<u8>, String> {
    let mut curl = Command::new(get_program("curl"));
    curl.args(["--silent", "--show-error", "--fail", "--location", "--max-time", "30"]).args(curl_options).arg(url);
    run_with_input(&mut curl, body)
}

/// Returns `Value::Null` if the request fails or the body is not JSON.
pub fn get_json(url: &str) -> e2e::Value {
    let body = send_request(url, &["--header", "Accept: application/json"], &[]).unwrap_or_default();
    serde_json::from_slice(&body).unwrap_or_default()
}
