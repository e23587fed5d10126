//! Class-data sharing (CDS) archives, which shorten the start of a JVM.
//!
//! A Worker's init containers each build the archives of one image, and exit with the digest of their index as the
//! termination message. So the digest reaches a job's pod through the kubelet and the API server, and the pod verifies
//! what it downloads without trusting the network.
use std::collections::BTreeSet;
use std::net::SocketAddr;

use serde::{Deserialize, Serialize};

/// The index is at `http://{server}/v1/archives/{directory}/{index_digest}`, beside the archives that it names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ArchiveLocation {
    pub server: SocketAddr,
    pub directory: String,
    pub index_digest: String,
}

/// The result of one image's build. Digests are BLAKE3, in hexadecimal.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ArchiveIndex {
    pub driver_digest: String,
    pub executor_digest: String,
    /// Identifies the files of Spark and Java that the archives were built from.
    pub fingerprint: String,
    /// The class path of the driver's archive. It must be a prefix of the driver's class path.
    pub driver_class_path: String,
    /// The JVM options that Spark's launcher gives a driver that has no settings.
    pub default_driver_options: Vec<String>,
    /// The top-level names in Spark's jars.
    pub jar_entries: BTreeSet<String>,
}

/// Why a JVM starts without its archive.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ArchiveMiss {
    NotServed,
    BuildFailed,
    ImageMismatch,
    DownloadFailed,
    JvmOptions,
    ClassPath,
    Rejected,
}

impl ArchiveMiss {
    pub const ALL: [Self; 7] = [
        Self::NotServed,
        Self::BuildFailed,
        Self::ImageMismatch,
        Self::DownloadFailed,
        Self::JvmOptions,
        Self::ClassPath,
        Self::Rejected,
    ];

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|miss| miss.name() == name)
    }

    /// The name in a pod's report, in the job's status and in the metric's `cause` label.
    pub fn name(self) -> &'static str {
        match self {
            Self::NotServed => "ArchiveNotServed",
            Self::BuildFailed => "ArchiveBuildFailed",
            Self::ImageMismatch => "ArchiveImageMismatch",
            Self::DownloadFailed => "ArchiveDownloadFailed",
            Self::JvmOptions => "ArchiveJvmOptions",
            Self::ClassPath => "ArchiveClassPath",
            Self::Rejected => "ArchiveRejected",
        }
    }
}
