//! Ships the files that a job names on this machine, in a Secret that its driver mounts.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde_json::json;
use spark_standalone_api::JobSpec;
use spark_standalone_job_config::submission::{DriverRequest, FILE_LISTS};

const MOUNT_PATH: &str = "/mnt/spark-files";
const VOLUME_NAME: &str = "spark-files";
/// Kubernetes' size limit for a Secret.
const MAX_TOTAL_BYTES: u64 = 1 << 20;

/// Contents by file name.
#[derive(Default, Hash)]
pub struct LocalFiles(BTreeMap<String, Vec<u8>>);

impl LocalFiles {
    /// Reads the request's local files, and points it at where the driver will find them.
    pub fn take_from(request: &mut DriverRequest) -> Result<Self> {
        let mut files = Self::default();
        if let Some(path) = get_local_path(&request.main_file) {
            request.main_file = files.add(Path::new(path))?;
        }
        for key in FILE_LISTS {
            let Some(list) = request.properties.get_mut(key) else { continue };
            let mut entries = Vec::new();
            for entry in list.split(',').map(str::trim).filter(|entry| !entry.is_empty()) {
                let Some(path) = get_local_path(entry) else {
                    entries.push(entry.to_owned());
                    continue;
                };
                // `env.zip#name` says where to unpack an archive.
                let (pattern, fragment) = path.split_at(path.find('#').unwrap_or(path.len()));
                for path in expand_pattern(pattern) {
                    entries.push(files.add(&path)? + fragment);
                }
            }
            *list = entries.join(",");
        }
        Ok(files)
    }

    fn add(&mut self, path: &Path) -> Result<String> {
        let shown = path.display();
        if path.is_dir() {
            bail!("{shown} is a directory; zip it, and name the zip file");
        }
        let mut content = Vec::new();
        File::open(path).and_then(|file| file.take(MAX_TOTAL_BYTES + 1).read_to_end(&mut content)).with_context(
            || format!("cannot read {shown} on this machine (for a file in the image, write local:///PATH)"),
        )?;
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if *self.0.entry(name.clone()).or_insert_with(|| content.clone()) != content {
            bail!("two different files are named {name}, and Spark keeps a job's files in one directory");
        }
        if self.0.values().map(|content| content.len() as u64).sum::<u64>() > MAX_TOTAL_BYTES {
            bail!(
                "with {shown} the local files exceed 1 MiB, which is the most that ships with a job; \
                 put large files in the image (local:///PATH) or in storage (s3a://, https://)"
            );
        }
        Ok(format!("{MOUNT_PATH}/{name}"))
    }

    /// Mounts the files in the driver, which serves them to its executors. Gives the Secret, if there are any.
    pub fn mount(self, secret: &str, job: &mut JobSpec) -> Option<Secret> {
        if self.0.is_empty() {
            return None;
        }
        // A Secret's keys allow fewer characters than file names do.
        let key = |index: usize| format!("file-{index}");
        let items = self.0.keys().enumerate().map(|(index, name)| json!({"key": key(index), "path": name}));
        job.volumes.push(
            json!({"name": VOLUME_NAME, "secret": {"secretName": secret, "items": Vec::from_iter(items)}}).into(),
        );
        job.driver.volume_mounts.push(json!({"name": VOLUME_NAME, "mountPath": MOUNT_PATH, "readOnly": true}).into());
        Some(Secret {
            metadata: ObjectMeta { name: Some(secret.to_owned()), ..ObjectMeta::default() },
            data: Some(self.0.into_values().enumerate().map(|(index, it)| (key(index), ByteString(it))).collect()),
            immutable: Some(true),
            ..Secret::default()
        })
    }
}

/// A path or a `file:` URL is on this machine. Any other scheme is for the driver to fetch.
fn get_local_path(entry: &str) -> Option<&str> {
    // One letter is a Windows drive.
    let is_scheme = |word: &str| word.len() > 1 && word.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
    match entry.split_once(':') {
        Some(("file", path)) => Some(path.strip_prefix("//").unwrap_or(path)),
        Some((scheme, rest)) if is_scheme(scheme) && rest.starts_with('/') => None,
        _ => Some(entry),
    }
}

/// A pattern that matches nothing stands for itself, so that the error names it.
fn expand_pattern(pattern: &str) -> Vec<PathBuf> {
    let matches: Vec<PathBuf> = glob::glob(pattern).into_iter().flatten().flatten().collect();
    if matches.is_empty() || Path::new(pattern).exists() { vec![pattern.into()] } else { matches }
}
