//! Gives a downloaded archive to a JVM, and checks that the JVM has mapped it.
use std::fs::{self, File};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::MetadataExt;
use std::thread;
use std::time::Duration;

use rustix::process::Pid;
use spark_standalone_launch_protocol::{ArchiveIndex, ArchiveMiss};

use crate::master::MasterClient;
use crate::supervisor::list_processes;

pub const ARCHIVE_FILE_NAME: &str = "archive";
const CHECK_INTERVAL: Duration = Duration::from_secs(1);
const MAX_CHECK_COUNT: usize = 120;

pub struct Archive<'a> {
    pub index: &'a ArchiveIndex,
    /// It has no path, and child processes inherit its descriptor.
    pub(super) file: &'a File,
}

impl Archive<'_> {
    /// The JVM ignores an archive that does not suit its options, and would log that to standard output.
    pub fn format_jvm_options(&self) -> [String; 2] {
        [format_file_option(self.file.as_raw_fd()), "-Xlog:cds*=off".to_owned()]
    }

    /// Starts a thread that reports `ArchiveRejected` if the JVM initializes without mapping the archive.
    pub fn monitor_mapping(&self, master: MasterClient) {
        let descriptor = self.file.as_raw_fd();
        thread::spawn(move || {
            let jvm = (0..MAX_CHECK_COUNT).find_map(|_| {
                thread::sleep(CHECK_INTERVAL);
                list_processes().find(|pid| is_initialized_jvm(*pid, descriptor))
            });
            // A process that has exited has no mappings.
            let mappings = jvm.map(|pid| read_process_file(pid, "maps")).unwrap_or_default();
            if !mappings.is_empty() && !mappings.contains(&format!("/{ARCHIVE_FILE_NAME} (deleted)")) {
                master.report_archive_miss(ArchiveMiss::Rejected);
            }
        });
    }
}

fn format_file_option(descriptor: RawFd) -> String {
    format!("-XX:SharedArchiveFile=/dev/fd/{descriptor}")
}

/// The JVM of Spark's launcher inherits the descriptor too, but lacks the option. HotSpot starts its `VM Thread` after
/// it has validated the archive.
fn is_initialized_jvm(pid: Pid, descriptor: RawFd) -> bool {
    let get_file_id = |process: &str| {
        fs::metadata(format!("/proc/{process}/fd/{descriptor}")).ok().map(|file| (file.dev(), file.ino()))
    };
    let is_vm_thread = |task: fs::DirEntry| fs::read(task.path().join("comm")).is_ok_and(|name| name == b"VM Thread\n");
    get_file_id(&pid.to_string()) == get_file_id("self")
        && read_process_file(pid, "cmdline").contains(&format_file_option(descriptor))
        && fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten().any(is_vm_thread)
}

fn read_process_file(pid: Pid, name: &str) -> String {
    String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/{name}")).unwrap_or_default()).into_owned()
}
