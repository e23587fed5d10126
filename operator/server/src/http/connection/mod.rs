//! One HTTP connection: its header and memory limits, and a close that does not discard the last response.

#[cfg(test)]
mod tests;

use std::convert::Infallible;
use std::io;
use std::net::IpAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::Router;
use axum::http::{HeaderValue, header};
use hyper::body::Incoming;
use hyper::service::Service;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use spark_rpc::MemoryAccount;
use tokio::io::{AsyncRead, AsyncWriteExt, ReadBuf};
use tokio::net::TcpStream;
use tokio::sync::oneshot;
use tokio::time::timeout;

use crate::memory::{Account, SMALL_REQUEST_BYTES};
use crate::rest;
use crate::socket::{READ_TIMEOUT, SourceIp};

const MAX_HEADER_BYTES: usize = 32 << 10;
/// A divisor of `MAX_HEADER_BYTES`. hyper checks that limit only between reads, so one read must end exactly on it.
const READ_BYTES: usize = 4 << 10;
/// How long a client may keep sending after the last response.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(5);

/// Serves requests until the connection ends. Each is charged to `account` until its response is ready.
pub async fn serve_requests(
    stream: TcpStream,
    source: IpAddr,
    router: Router,
    account: Arc<Account>,
) -> io::Result<()> {
    let (router, request_account) = (TowerToHyperService::new(router), account.clone());
    let service = hyper::service::service_fn(move |mut request: hyper::Request<Incoming>| {
        request.extensions_mut().insert(SourceIp(source));
        let (response, account) = (router.call(request), request_account.clone());
        async move {
            let mut response = response.await?;
            // hyper does not shrink its read buffer, which would otherwise stay allocated and uncharged.
            if account.get_byte_count() > SMALL_REQUEST_BYTES {
                response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
            }
            account.release_all();
            Ok::<_, Infallible>(response)
        }
    });
    let (read_half, write_half) = stream.into_split();
    let (rejection_sender, rejection) = oneshot::channel();
    let reader = MeteredReader { stream: read_half, account, rejection_sender: Some(rejection_sender) };
    let mut builder = hyper::server::conn::http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(READ_TIMEOUT).max_buf_size(MAX_HEADER_BYTES);
    let mut connection = builder.serve_connection(TokioIo::new(tokio::io::join(reader, write_half)), service);
    let outcome = tokio::select! {
        biased;
        result = &mut connection => Ok(result),
        Ok(message) = rejection => Err(message),
    };
    // Frees hyper's buffers and the account before draining.
    let stream = {
        let (reader, write_half) = connection.into_parts().io.into_inner().into_inner();
        reader.stream.reunite(write_half).map_err(io::Error::other)?
    };
    match outcome {
        Err(message) => reject_request(stream, &message).await,
        Ok(Err(error)) if error.is_timeout() => Err(io::Error::other(error)),
        Ok(result) => {
            drain_and_close(stream).await;
            result.map_err(io::Error::other)
        }
    }
}

/// Answers 503 without reading the request.
pub async fn reject_request(mut stream: TcpStream, message: &str) -> io::Result<()> {
    let body = rest::format_unavailable_body(message);
    let response = format!(
        "HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\nContent-Type: application/json;charset=utf-8\r\n\
         Content-Length: {}\r\n\r\n{body}",
        body.len()
    );
    timeout(DRAIN_TIMEOUT, stream.write_all(response.as_bytes())).await??;
    drain_and_close(stream).await;
    Ok(())
}

/// Discards input until the client closes. Closing with unread input resets the connection, and a client that is
/// still sending would see that instead of the response.
async fn drain_and_close(mut stream: TcpStream) {
    let _ = stream.shutdown().await;
    let _ = timeout(DRAIN_TIMEOUT, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await;
}

/// Charges each byte that it reads to `account`. Over a limit it reports the reason and stays pending.
struct MeteredReader<R> {
    stream: R,
    account: Arc<Account>,
    rejection_sender: Option<oneshot::Sender<String>>,
}

impl<R: AsyncRead + Unpin> AsyncRead for MeteredReader<R> {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, output: &mut ReadBuf) -> Poll<io::Result<()>> {
        if self.rejection_sender.is_none() {
            return Poll::Pending;
        }
        let held_bytes = self.account.get_byte_count();
        let read_limit = output.remaining().min(READ_BYTES - held_bytes % READ_BYTES);
        let mut chunk = ReadBuf::new(output.initialize_unfilled_to(read_limit));
        ready!(Pin::new(&mut self.stream).poll_read(context, &mut chunk))?;
        let read_bytes = chunk.filled().len();
        if let Err(message) = self.account.try_resize(held_bytes + read_bytes) {
            let _ = self.rejection_sender.take().map(|sender| sender.send(message));
            return Poll::Pending;
        }
        output.advance(read_bytes);
        Poll::Ready(Ok(()))
    }
}
