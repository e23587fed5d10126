//! Downloads the archive that the pod's Worker has for its image. After any failure the JVM starts without it.
use std::cell::OnceCell;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use rustix::io::{FdFlags, fcntl_setfd};
use spark_standalone_launch_protocol::{ArchiveIndex, ArchiveLocation, ArchiveMiss, RoleConfig};

use super::fingerprint::compute_fingerprint;
use super::mapping::{ARCHIVE_FILE_NAME, Archive};
use crate::environment::Environment;
use crate::http::configure_client;
use crate::pod::{Pod, list_visible_entries};
use crate::tuning::contains_any;

/// What a pod loses if a network policy blocks the Worker's port. The kernel completes a connection even while the
/// server gets no CPU time.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(1);
/// The server requests almost no CPU, so it is slow while several JVMs start on its node.
const READ_TIMEOUT: Duration = Duration::from_secs(10);
const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(30);
/// These limit what an unverified response can make the pod store.
const MAX_INDEX_BYTES: u64 = 4 << 20;
const MAX_ARCHIVE_BYTES: u64 = 1 << 30;
/// A job whose JVM options contain one of these has chosen its own archive, or none.
const ARCHIVE_OPTIONS: [&str; 6] = ["-Xshare", "SharedArchive", "ArchiveClasses", "-XX:AOT", "-XX:+AOT", "-XX:-AOT"];

/// Tries each download only once.
pub struct ArchiveClient<'a> {
    pod: &'a Pod,
    index: OnceCell<Option<ArchiveIndex>>,
    file: OnceCell<Option<File>>,
}

impl<'a> ArchiveClient<'a> {
    pub fn new(pod: &'a Pod) -> Self {
        Self { pod, index: OnceCell::new(), file: OnceCell::new() }
    }

    /// Downloads the archive before the JVM's options are known. `select_archive` reports any failure.
    pub fn prefetch_archive(&self) {
        self.select_archive(&self.pod.environment, "", &[]).ok();
    }

    /// Returns the archive for a JVM that runs in `environment`. An archive needs Spark's jars first on the class
    /// path, so it is used only if they can move before `preceding_entries` with no effect.
    pub fn select_archive(
        &self,
        environment: &Environment,
        job_options: &str,
        preceding_entries: &[String],
    ) -> Result<Archive<'_>, ArchiveMiss> {
        let location = self.pod.config.archive_index.as_ref().map_err(|miss| *miss)?;
        if contains_any(job_options, &ARCHIVE_OPTIONS) {
            return Err(ArchiveMiss::JvmOptions);
        }
        let index = self.index.get_or_init(|| log_failure(download_index(location)));
        let index = index.as_ref().ok_or(ArchiveMiss::DownloadFailed)?;
        let spark_home = self.pod.environment.get_path("SPARK_HOME");
        if compute_fingerprint(spark_home, &environment.find_java()) != index.fingerprint {
            return Err(ArchiveMiss::ImageMismatch);
        }
        if preceding_entries.iter().any(|entry| can_shadow_jars(entry, index)) {
            return Err(ArchiveMiss::ClassPath);
        }
        let file = self.file.get_or_init(|| log_failure(self.download_archive(location, index)));
        Ok(Archive { index, file: file.as_ref().ok_or(ArchiveMiss::DownloadFailed)? })
    }

    fn download_archive(&self, location: &ArchiveLocation, index: &ArchiveIndex) -> Result<File> {
        let digest = match self.pod.config.role {
            RoleConfig::Driver(_) => &index.driver_digest,
            RoleConfig::Executor(_) => &index.executor_digest,
        };
        let path = self.pod.get_scratch_path(ARCHIVE_FILE_NAME);
        let mut file = File::create_new(&path)?;
        // An unlinked file does not count towards the pod's ephemeral storage. The JVM inherits its descriptor.
        fs::remove_file(path)?;
        download_file(location, digest, MAX_ARCHIVE_BYTES, &mut file)?;
        fcntl_setfd(&file, FdFlags::empty())?;
        Ok(file)
    }
}

/// The message names no exception or error, so that it is never taken for the cause of a job's failure.
fn log_failure<T>(result: Result<T>) -> Option<T> {
    result.inspect_err(|error| eprintln!("Starting without a CDS archive, whose download failed: {error:#}")).ok()
}

fn download_index(location: &ArchiveLocation) -> Result<ArchiveIndex> {
    let mut json = Vec::new();
    download_file(location, &location.index_digest, MAX_INDEX_BYTES, &mut json)?;
    Ok(serde_json::from_slice(&json)?)
}

/// Fails unless the content has `digest`.
fn download_file(location: &ArchiveLocation, digest: &str, max_bytes: u64, output: &mut impl Write) -> Result<()> {
    let url = format!("http://{}/v1/archives/{}/{digest}", location.server, location.directory);
    let client = configure_client(DOWNLOAD_TIMEOUT).timeout_connect(Some(CONNECT_TIMEOUT));
    let response = client.timeout_per_read(Some(READ_TIMEOUT)).build().new_agent().get(&url).call()?;
    ensure!(response.status().is_success(), "{url} has status {}", response.status());
    let mut body = response.into_body().into_reader().take(max_bytes);
    let (mut hasher, mut buffer) = (blake3::Hasher::new(), vec![0; 128 * 1024]);
    while let byte_count @ 1.. = body.read(&mut buffer)? {
        hasher.update(&buffer[..byte_count]);
        output.write_all(&buffer[..byte_count])?;
    }
    ensure!(hasher.finalize().to_hex().as_str() == digest, "the content of {url} has another digest");
    Ok(())
}

/// Whether a class path entry is a jar or a wildcard, or a directory with a name that Spark's jars have too.
fn can_shadow_jars(entry: &str, index: &ArchiveIndex) -> bool {
    let is_in_jars = |file: fs::DirEntry| index.jar_entries.contains(&*file.file_name().to_string_lossy());
    Path::new(entry.strip_suffix('*').unwrap_or(entry)).exists()
        && (!Path::new(entry).is_dir() || list_visible_entries(entry).any(is_in_jars))
}
