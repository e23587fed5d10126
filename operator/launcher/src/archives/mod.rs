//! Class-data sharing (CDS) archives: building them on a Worker, and using them in a job's pod.
mod build;
mod client;
mod fingerprint;
mod mapping;

pub use self::build::build_archives;
pub use self::client::ArchiveClient;
pub use self::fingerprint::compute_fingerprint;
pub use self::mapping::Archive;
