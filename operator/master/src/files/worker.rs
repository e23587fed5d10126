//! The HTTP server of a Worker pod.
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use spark_standalone_job_config::pods::{is_archive_digest, is_archive_directory};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use super::launchers::Launchers;
use super::response::stream_file;

/// More than the pods that start on one node at once. Further connections wait in the listener's backlog.
const MAX_CONNECTIONS: usize = 64;
const HEADER_TIMEOUT: Duration = Duration::from_secs(5);
/// The launcher abandons a download after the same time.
const CONNECTION_TIMEOUT: Duration = Duration::from_secs(30);

/// Serves `launchers`, and the files in the builds' subdirectories of `archives_directory`. It never returns.
pub async fn serve_worker_files(mut listener: TcpListener, launchers: Launchers, archives_directory: PathBuf) {
    let get_archive = get(get_archive).with_state(archives_directory);
    let router = launchers.into_router().route("/v1/archives/{directory}/{digest}", get_archive);
    let connection_limit = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    while let Ok(permit) = connection_limit.clone().acquire_owned().await {
        let (stream, _) = Listener::accept(&mut listener).await;
        stream.set_nodelay(true).ok();
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(HEADER_TIMEOUT)
            .keep_alive(false)
            .serve_connection(TokioIo::new(stream), TowerToHyperService::new(router.clone()));
        tokio::spawn(async move {
            // A client detects a truncated response by its length and its digest.
            tokio::time::timeout(CONNECTION_TIMEOUT, connection).await.ok();
            drop(permit);
        });
    }
}

async fn get_archive(State(root): State<PathBuf>, Path((directory, digest)): Path<(String, String)>) -> Response {
    if is_archive_directory(&directory) && is_archive_digest(&digest) {
        stream_file(&root.join(directory).join(digest))
    } else {
        StatusCode::NOT_FOUND.into_response()
    }
}
