//! Problems that do not end a run.

use std::fmt;

use spark_standalone_api::stored::PodRole;
use spark_standalone_launch_protocol::ArchiveMiss;

use super::executor::ExecutorFailure;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RunWarning {
    /// The driver has not registered a SparkContext.
    NotRegistered,
    ExecutorEvicted(ExecutorFailure),
    ArchiveMiss(ArchiveMiss, PodRole),
}

impl RunWarning {
    /// The key in the checkpoint's warnings. A run keeps the first warning of each key.
    pub fn key(&self) -> &'static str {
        match self {
            Self::NotRegistered => "NotRegistered",
            Self::ExecutorEvicted(_) => "ExecutorEvicted",
            Self::ArchiveMiss(miss, _) => miss.name(),
        }
    }
}

impl fmt::Display for RunWarning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotRegistered => f.write_str(
                "the driver has not registered with the Master, so it has used no executor: if the program sets its \
                 own master, such as local[*], remove that setting",
            ),
            Self::ExecutorEvicted(failure) => failure.fmt(f),
            Self::ArchiveMiss(miss, role) => {
                let (name, role, explanation) = (miss.name(), role.as_str(), explain_archive_miss(*miss));
                write!(f, "a JVM started without its CDS archive ({name}, first in the {role} pod): {explanation}")
            }
        }
    }
}

fn explain_archive_miss(miss: ArchiveMiss) -> &'static str {
    match miss {
        ArchiveMiss::NotServed => "its node has no Ready spark-worker pod that serves archives",
        ArchiveMiss::BuildFailed => "the build failed on its node; see the logs of that node's spark-worker pod",
        ArchiveMiss::ImageMismatch => {
            "its image's Spark or Java is not that of the archive; list the image in the chart's archives.images"
        }
        ArchiveMiss::DownloadFailed => "the download from port 7080 of its node's spark-worker pod failed",
        ArchiveMiss::JvmOptions => "its JVM options set -Xshare, another archive or an AOT cache",
        ArchiveMiss::ClassPath => "a class path entry that could shadow Spark's jars precedes them; see extraClassPath",
        ArchiveMiss::Rejected => "the JVM rejected it, as it does with ZGC or a heap of 32 GB or more",
    }
}
