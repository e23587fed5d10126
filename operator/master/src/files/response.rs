//! A file as an HTTP response.
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use axum::body::Body;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};

const CHUNK_BYTES: usize = 128 * 1024;

/// Streams the file with blocking reads. These files are usually in the page cache, and a Worker's server has too
/// small a CPU share to pass each chunk between threads.
pub(super) fn stream_file(path: &Path) -> Response {
    let Ok((length, file)) = File::open(path).and_then(|file| Ok((file.metadata()?.len(), file))) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let chunks = (0..length.div_ceil(CHUNK_BYTES as u64)).map(move |_| {
        let mut chunk = Vec::with_capacity(CHUNK_BYTES);
        (&file).take(CHUNK_BYTES as u64).read_to_end(&mut chunk)?;
        io::Result::Ok(chunk)
    });
    // With a Content-Length the body is not chunked, which the pods' bootstrap could not decode.
    ([(header::CONTENT_LENGTH, length)], Body::from_stream(futures::stream::iter(chunks))).into_response()
}
