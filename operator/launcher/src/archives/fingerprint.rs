//! Identifies the installation of Spark and Java that an archive is valid for.
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// The result is equal only for the very same files, because a file's ctime is when this node unpacked its layer.
///
/// The jars are hashed in directory order, in which `java` expands a wildcard.
pub fn compute_fingerprint(spark_home: &Path, java: &Path) -> String {
    let jars = fs::read_dir(spark_home.join("jars")).into_iter().flatten().flatten().map(|entry| entry.path());
    let programs = [spark_home.join("bin/spark-submit"), spark_home.join("bin/spark-class"), java.to_owned()];
    let mut hasher = blake3::Hasher::new();
    for path in jars.chain(programs) {
        let Some(file) = path.metadata().ok().filter(|metadata| metadata.is_file()) else { continue };
        hasher.update(path.as_os_str().as_encoded_bytes()).update(b"\0").update(&file.len().to_le_bytes());
        for time in [file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()] {
            hasher.update(&time.to_le_bytes());
        }
    }
    hasher.finalize().to_string()
}
