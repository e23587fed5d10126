//! Moves values that may contain credentials from a submission's spec to a Secret, which the driver's launcher reads.
use std::collections::BTreeMap;

use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::api::ObjectMeta;

use super::{APP_NAME, FILE_LISTS, files};
use crate::redaction::{may_contain_secret, redact_url};
use spark_standalone_api::value::amount_text;
use spark_standalone_api::{JobSpec, SecretMount};

/// Removes those values from `job`, and adds a mount of the returned Secret.
///
/// `environment` is `NAME=value` items for the driver.
pub fn extract_private(name: &str, job: &mut JobSpec, environment: Vec<String>) -> Option<Secret> {
    let (properties, options) = files::encode_properties(extract_properties(job));
    let entries = [
        ("properties", properties),
        ("options", files::encode_list(options)),
        ("application", files::encode_list(extract_application(job))),
        ("environment", files::encode_list(environment)),
    ];
    if entries.iter().all(|(_, bytes)| bytes.is_empty()) {
        return None;
    }
    let name = format!("{name}-submission");
    job.driver.secrets.push(SecretMount { name: name.clone(), path: files::SUBMISSION_DIR.into(), secret_type: None });
    Some(Secret {
        metadata: ObjectMeta { name: Some(name), ..Default::default() },
        data: Some(entries.into_iter().map(|(key, bytes)| (key.to_owned(), ByteString(bytes))).collect()),
        immutable: Some(true),
        ..Default::default()
    })
}

fn extract_properties(job: &mut JobSpec) -> BTreeMap<String, String> {
    let is_private = |key: &str, value: &str| key != APP_NAME && (may_contain_secret(key) || may_contain_secret(value));
    let private = job.spark_conf.extract_if(.., |key, value| is_private(key, &amount_text(&value.0)));
    let mut private: BTreeMap<_, _> = private.map(|(key, value)| (key, amount_text(&value.0))).collect();
    let Some(deps) = &mut job.deps else { return private };
    let lists = FILE_LISTS.into_iter().zip([&mut deps.jars, &mut deps.files, &mut deps.py_files, &mut deps.archives]);
    // A local path holds no credentials, and the launcher needs it to check that the file exists.
    let is_public = |url: &String| !url.contains("://") || url.starts_with("file:") || !may_contain_secret(url);
    for (key, urls) in lists.chain([("spark.jars.repositories", &mut deps.repositories)]) {
        if !urls.iter().all(is_public) {
            private.insert(key.to_owned(), urls.join(","));
            urls.retain(is_public);
        }
    }
    private
}

/// The main file and the arguments, if any is private. All move, since `--password X` is two arguments.
fn extract_application(job: &mut JobSpec) -> Vec<String> {
    let Some(file) = &mut job.main_application_file else { return Vec::new() };
    let redacted = redact_url(file);
    if redacted == *file && !job.arguments.iter().any(|argument| may_contain_secret(&amount_text(&argument.0))) {
        return Vec::new();
    }
    let arguments = job.arguments.drain(..).map(|argument| amount_text(&argument.0));
    [std::mem::replace(file, redacted)].into_iter().chain(arguments).collect()
}
