//! Serves the files that a job's pod downloads when it starts: its launcher, from its Worker or from any replica, and
//! its CDS archive, from its Worker. They hold nothing of any job, and the pod verifies them by their digests.
mod launchers;
mod response;
mod worker;

pub use self::launchers::Launchers;
pub use self::worker::serve_worker_files;
