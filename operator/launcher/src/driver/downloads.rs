//! Downloads the job's files when their file system connector may be one of `spark.jars.packages`.
//!
//! With any master but `k8s://`, `SparkSubmit` and the executors fetch files before they load the packages.
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use super::command::{PROPERTIES_FILE_NAME, SUBMIT_CLASS, SubmitCommand};
use super::submission::Submission;
use crate::pod::Pod;

const FILE_LIST_KEYS: [&str; 4] = ["spark.jars", "spark.files", "spark.submit.pyFiles", "spark.archives"];
/// The URL schemes that Spark reads without a connector.
const BUILT_IN_SCHEMES: [&str; 10] =
    ["file", "local", "http", "https", "ftp", "hdfs", "webhdfs", "swebhdfs", "viewfs", "ivy"];

/// Replaces the connector URLs in `submission` with local ones, and returns the commands that download those files.
pub fn build_download_commands(pod: &Pod, submission: &mut Submission, submit: &SubmitCommand) -> Result<Vec<Command>> {
    let has_packages = submission.submit_options.iter().any(|option| option.contains("spark.jars.packages="))
        || !submission.properties.get_raw_value("spark.jars.packages").is_empty();
    if !has_packages {
        return Ok(Vec::new());
    }
    let mut downloads = Downloads { directory: pod.get_scratch_path("downloads"), batches: vec![Vec::new()] };
    if let Some(main_file) = submission.application.first_mut()
        && let Some(local_url) = downloads.redirect_url(main_file)
    {
        *main_file = local_url;
    }
    for key in FILE_LIST_KEYS {
        downloads.redirect_property(submission, key);
    }
    let batches = downloads.batches.iter().enumerate().filter(|(_, urls)| !urls.is_empty());
    batches
        .map(|(index, urls)| {
            let mut command = submit.create_command(&submission.submit_options, &build_download_arguments(pod, urls));
            command.current_dir(pod.create_scratch_directory(&format!("downloads/{index}"))?);
            Ok(command)
        })
        .collect()
}

/// The outer `SparkSubmit` loads the packages. The inner one runs Spark's download step for drivers on Kubernetes,
/// which copies `--files` to the working directory and never contacts the master. Its application does nothing.
fn build_download_arguments(pod: &Pod, urls: &[String]) -> Vec<String> {
    let empty_lists = FILE_LIST_KEYS.map(|key| format!("{key}="));
    let without_files: Vec<_> = empty_lists.iter().flat_map(|property| ["--conf", property]).collect();
    let properties_file = pod.get_scratch_path(PROPERTIES_FILE_NAME).display().to_string();
    let arguments: [&[&str]; 7] = [
        &without_files,
        &["--master", "local", "--class", SUBMIT_CLASS, "spark-internal"],
        &["--properties-file", &properties_file],
        &without_files,
        &["--conf", "spark.jars.packages=", "--master", "k8s://https://unused.invalid"],
        &["--conf", "spark.kubernetes.submitInDriver=true", "--files", &urls.join(",")],
        &["--class", "org.apache.ivy.Main", "spark-internal", "-version"],
    ];
    arguments.concat().into_iter().map(String::from).collect()
}

struct Downloads {
    directory: PathBuf,
    /// Each batch is downloaded to a subdirectory named by its index. The first has every URL that is not a glob. A
    /// glob has a batch of its own, so that it matches no other download.
    batches: Vec<Vec<String>>,
}

impl Downloads {
    /// Redirects the `--conf` option for `key`, or else its line of the properties file.
    fn redirect_property(&mut self, submission: &mut Submission, key: &str) {
        let prefix = format!("{key}=");
        if let Some(option) = submission.submit_options.iter_mut().find(|option| option.starts_with(&prefix)) {
            if let Some(list) = self.redirect_list(&option[prefix.len()..]) {
                *option = prefix + &list;
            }
            return;
        }
        let value = submission.properties.get_raw_value(key);
        // A trailing backslash continues the value on the next line, which `get_raw_value` omits.
        if !value.ends_with('\\')
            && let Some(list) = self.redirect_list(&value)
        {
            submission.properties.append_property(key, &list);
        }
    }

    /// Redirects comma-separated URLs. Returns `None` if none of them needs a connector.
    fn redirect_list(&mut self, list: &str) -> Option<String> {
        let urls: Vec<_> = list.split(',').map(|url| self.redirect_url(url).unwrap_or_else(|| url.into())).collect();
        Some(urls.join(",")).filter(|redirected| redirected != list)
    }

    /// If `entry` is a URL that needs a connector, adds it to a batch and returns the URL of its local copy.
    fn redirect_url(&mut self, entry: &str) -> Option<String> {
        let entry = trim_escaped_whitespace(entry);
        let (url, fragment) = entry.split_at(entry.find('#').unwrap_or(entry.len()));
        let (scheme, location) = url.split_once("://")?;
        let (_, file_name) = location.rsplit_once('/')?;
        let is_scheme =
            !scheme.is_empty() && scheme.bytes().all(|it| it.is_ascii_alphanumeric() || b"+.-".contains(&it));
        let is_built_in = BUILT_IN_SCHEMES.contains(&scheme.to_ascii_lowercase().as_str());
        if !is_scheme || is_built_in || file_name.is_empty() || url.contains('\\') {
            return None;
        }
        let mut index = 0;
        if url.contains(['*', '?', '[']) {
            index = self.batches.len();
            self.batches.push(Vec::new());
        }
        self.batches[index].push(url.to_owned());
        Some(format!("file://{}/{index}/{file_name}{fragment}", self.directory.display()))
    }
}

/// Removes leading whitespace, and its escapes in a properties file.
fn trim_escaped_whitespace(mut text: &str) -> &str {
    loop {
        text = text.trim_ascii_start();
        match ["\\n", "\\r", "\\t"].iter().find_map(|escape| text.strip_prefix(escape)) {
            Some(remainder) => text = remainder,
            None => return text,
        }
    }
}
