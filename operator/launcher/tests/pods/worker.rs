//! The operator's own Worker server, on loopback.
use std::fs;
use std::net::{SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use serde_json::json;
use spark_standalone::files::{Launchers, serve_worker_files};
use spark_standalone_job_config::pods::{ArchiveBuild, WorkerServer};
use spark_standalone_launch_protocol::ArchiveIndex;
use spark_standalone_launcher::compute_fingerprint;
use tempfile::TempDir;

use crate::container::Container;
use crate::server::LAUNCHER;

pub static LAUNCHERS: LazyLock<Launchers> = LazyLock::new(|| {
    let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join("launchers");
    fs::create_dir_all(&directory).unwrap();
    fs::copy(LAUNCHER, directory.join(std::env::consts::ARCH)).unwrap();
    Launchers::from_directory(&directory).unwrap()
});

pub struct Worker {
    pub address: SocketAddr,
    root: TempDir,
    _runtime: tokio::runtime::Runtime,
}

impl Worker {
    pub fn start() -> Self {
        Self::start_with_launchers(LAUNCHERS.clone())
    }

    pub fn start_with_launchers(launchers: Launchers) -> Self {
        let root = TempDir::new().unwrap();
        fs::create_dir(root.path().join("image-0")).unwrap();
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let address = listener.local_addr().unwrap();
        runtime.spawn(serve_worker_files(listener, launchers, root.path().to_owned()));
        Self { address, root, _runtime: runtime }
    }

    /// Returns a container whose pod names an index for its image, after `edit_index` has changed that.
    pub fn create_container(&self, jvm: &str, edit_index: impl Fn(&mut ArchiveIndex)) -> Container {
        let mut container = Container::new(jvm);
        let mut index = ArchiveIndex {
            driver_digest: self.publish_file("for drivers"),
            executor_digest: self.publish_file("for executors"),
            fingerprint: compute_fingerprint(container.get_root().as_ref(), &container.get_path("bin/java")),
            driver_class_path: "/spark/jars/*".into(),
            default_driver_options: vec!["--add-opens=x".into()],
            jar_entries: ["org".into()].into(),
        };
        edit_index(&mut index);
        set_worker(&mut container, self.address, Some(self.publish_file(&json!(index).to_string())));
        container
    }

    /// Returns the file's digest.
    pub fn publish_file(&self, content: &str) -> String {
        let digest = blake3::hash(content.as_bytes()).to_string();
        fs::write(self.get_path(&digest), content).unwrap();
        digest
    }

    pub fn get_path(&self, digest: &str) -> PathBuf {
        self.root.path().join("image-0").join(digest)
    }
}

pub fn set_worker(container: &mut Container, address: SocketAddr, index_digest: Option<String>) {
    let build = ArchiveBuild { image: "spark".into(), directory: "image-0".into(), index_digest };
    container.context.worker = Some(Arc::new(WorkerServer { address, builds: vec![build] }));
}

pub fn get_worker_mut(container: &mut Container) -> &mut WorkerServer {
    Arc::make_mut(container.context.worker.as_mut().unwrap())
}

/// Returns a listener that never accepts, and its address. The kernel still completes connections to it.
pub fn bind_idle_listener() -> (TcpListener, SocketAddr) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}
