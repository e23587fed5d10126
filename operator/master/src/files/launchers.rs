//! The launchers in the operator's image, each named after its architecture as `uname -m` prints it.
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::routing::get;
use axum::{Router, extract};
use sha2::{Digest, Sha256};

use super::response::stream_file;

#[derive(Clone)]
pub struct Launchers {
    paths_by_architecture: BTreeMap<String, PathBuf>,
}

impl Launchers {
    /// Lists the directory `launchers` beside this program, which `make build` creates.
    pub fn find() -> io::Result<Self> {
        Self::from_directory(&std::env::current_exe()?.with_file_name("launchers"))
    }

    pub fn from_directory(directory: &Path) -> io::Result<Self> {
        let entries = fs::read_dir(directory).and_then(Iterator::collect::<io::Result<Vec<_>>>).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot list the launchers in {}: {error}", directory.display()))
        })?;
        let paths = entries.iter().map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()));
        Ok(Self { paths_by_architecture: paths.collect() })
    }

    /// Returns their SHA-256 digests in hexadecimal.
    pub fn compute_digests(&self) -> io::Result<Vec<String>> {
        let compute_digest = |path| {
            let (mut file, mut hasher, mut buffer) = (File::open(path)?, Sha256::new(), [0; 16 * 1024]);
            while let byte_count @ 1.. = file.read(&mut buffer)? {
                hasher.update(&buffer[..byte_count]);
            }
            Ok(hex::encode(hasher.finalize()))
        };
        self.paths_by_architecture.values().map(compute_digest).collect()
    }

    /// Copies the launcher for this machine to `destination`.
    pub fn install(&self, destination: &Path) -> io::Result<()> {
        let architecture = std::env::consts::ARCH;
        let source = self.paths_by_architecture.get(architecture);
        let source =
            source.ok_or_else(|| io::Error::other(format!("this image has no launcher for {architecture}")))?;
        fs::copy(source, destination).map(drop)
    }

    pub fn into_router(self) -> Router {
        let get_launcher = async move |extract::Path(architecture): extract::Path<String>| {
            let path = self.paths_by_architecture.get(&architecture);
            path.map_or_else(|| StatusCode::NOT_FOUND.into_response(), |path| stream_file(path))
        };
        Router::new().route("/v1/launchers/{architecture}", get(get_launcher))
    }
}
