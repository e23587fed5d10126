//! Prints a container's log. A followed log resumes after a dropped connection, with no lost or repeated line.

use std::cell::Cell;
use std::collections::HashMap;
use std::io::Write;
use std::pin::pin;
use std::time::Duration;

use anyhow::{Context, Result};
use futures::{AsyncBufRead, AsyncBufReadExt};
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use kube::Api;
use kube::api::LogParams;
use tokio::time::{Instant, sleep, timeout};

use crate::cluster::RequestError;
use crate::pod::{has_terminated, select_log_container};

const RETRY_INTERVAL: Duration = Duration::from_millis(300);
/// An idle stream is reopened after this time, because a connection may be dropped without a FIN or RST.
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);

/// Prints the log as it is now. `tail_lines` limits it to its last lines.
pub async fn print_log(pods: &Api<Pod>, pod_name: &str, container: &str, tail_lines: Option<i64>) -> Result<()> {
    let params = LogParams { container: Some(container.to_owned()), tail_lines, ..LogParams::default() };
    let describe_failure = || format!("cannot read the log of {pod_name}");
    let stream = pods.log_stream(pod_name, &params).await.map_err(RequestError::from).with_context(describe_failure)?;
    let mut stream = pin!(stream);
    loop {
        let chunk = stream.fill_buf().await.map_err(RequestError::from).with_context(describe_failure)?;
        let length = chunk.len();
        if length == 0 {
            return Ok(std::io::stdout().flush()?);
        }
        std::io::stdout().write_all(chunk)?;
        stream.consume_unpin(length);
    }
}

#[derive(Debug, thiserror::Error)]
pub enum FollowError {
    #[error(transparent)]
    Request(#[from] RequestError),
    #[error(transparent)]
    Output(std::io::Error),
}

pub struct LogFollower<'a> {
    pods: &'a Api<Pod>,
    pod_name: &'a str,
    spark_container: &'a str,
    /// Cleared once the last lines have been read.
    tail_lines: Option<i64>,
    cursor: LogCursor,
    /// The latest error and the time of the first, if requests have failed since the log was last opened.
    failure: Option<(RequestError, Instant)>,
}

impl<'a> LogFollower<'a> {
    pub fn new(pods: &'a Api<Pod>, pod_name: &'a str, spark_container: &'a str, tail_lines: Option<i64>) -> Self {
        Self { pods, pod_name, spark_container, tail_lines, cursor: LogCursor::default(), failure: None }
    }

    pub fn into_last_error(self) -> Option<RequestError> {
        self.failure.map(|(error, _)| error)
    }

    /// Prints the log until the container has terminated or the pod is deleted, and sets `last_line_at` for each line.
    ///
    /// Fails if the log is forbidden, or cannot be opened for `retry_timeout`.
    pub async fn follow(&mut self, retry_timeout: Duration, last_line_at: &Cell<Instant>) -> Result<(), FollowError> {
        loop {
            // Read before the log: only a stream that was opened after the termination is certain to be complete.
            let pod = match self.pods.get_opt(self.pod_name).await {
                Ok(None) => return Ok(()),
                result => result.ok().flatten().unwrap_or_default(),
            };
            match self.print_stream(&pod, last_line_at).await {
                Ok(()) if self.tail_lines.take().is_some() => continue,
                Ok(()) if has_terminated(&pod) => return Ok(()),
                Ok(()) => {}
                Err(FollowError::Request(error)) => {
                    let failing_since = self.failure.take().map_or_else(Instant::now, |(_, time)| time);
                    if error.is_forbidden() || failing_since.elapsed() > retry_timeout {
                        return Err(error.into());
                    }
                    self.failure = Some((error, failing_since));
                }
                Err(error) => return Err(error),
            }
            sleep(RETRY_INTERVAL).await;
        }
    }

    /// Makes one request, and prints the lines that follow the cursor.
    async fn print_stream(&mut self, pod: &Pod, last_line_at: &Cell<Instant>) -> Result<(), FollowError> {
        let since_time = self.cursor.start_replay();
        if since_time.is_some() {
            self.tail_lines = None;
        }
        // The last lines are a request of their own, which sets the cursor even if `tail_lines` is 0.
        let params = LogParams {
            container: Some(select_log_container(pod, self.spark_container).to_owned()),
            follow: self.tail_lines.is_none(),
            tail_lines: self.tail_lines.map(|count| count.max(1)),
            since_time,
            timestamps: true,
            ..LogParams::default()
        };
        let mut stream = pin!(self.pods.log_stream(self.pod_name, &params).await.map_err(RequestError::from)?);
        self.failure = None;
        let mut line = Vec::new();
        while read_line(&mut stream, &mut line).await? {
            // A line without its newline was cut off, unless it is the end of a complete log.
            let Some(line) = line.strip_suffix(b"\n").or(has_terminated(pod).then_some(&line[..])) else { break };
            // The kubelet reports its own errors in the stream, without a timestamp.
            let Some((timestamp, text)) = split_timestamp(line) else { continue };
            if self.cursor.advance(timestamp, text) && self.tail_lines != Some(0) {
                std::io::stdout().write_all(&[text, b"\n"].concat()).map_err(FollowError::Output)?;
                last_line_at.set(Instant::now());
            }
        }
        Ok(())
    }
}

/// Replaces the content of `line`. Returns false at the end of the stream.
async fn read_line(stream: &mut (impl AsyncBufRead + Unpin), line: &mut Vec<u8>) -> Result<bool, RequestError> {
    line.clear();
    match timeout(IDLE_TIMEOUT, stream.read_until(b'\n', line)).await {
        Ok(result) => Ok(result? > 0),
        Err(_) => Err(RequestError::Other(format!("the log stream was idle for {} s", IDLE_TIMEOUT.as_secs()))),
    }
}

fn split_timestamp(line: &[u8]) -> Option<(Timestamp, &[u8])> {
    let mut parts = line.splitn(2, |byte| *byte == b' ');
    Some((str::from_utf8(parts.next()?).ok()?.parse().ok()?, parts.next().unwrap_or_default()))
}

/// The position of the last line that was read.
///
/// `sinceTime` has a resolution of one second, so a resumed stream first replays some lines. Timestamps alone cannot
/// identify those: consecutive lines may share one, and lines of stdout and stderr may be slightly out of order.
#[derive(Default)]
struct LogCursor {
    last_line: Option<(Timestamp, Vec<u8>)>,
    latest_timestamp: Timestamp,
    /// How often each text has occurred with the timestamp of `last_line`.
    occurrence_counts: HashMap<Vec<u8>, usize>,
    /// How many occurrences of `last_line` the current stream has yet to replay.
    replay_count: usize,
}

impl LogCursor {
    /// Prepares for a new stream, and returns its `sinceTime`.
    fn start_replay(&mut self) -> Option<Timestamp> {
        let (timestamp, text) = self.last_line.as_ref()?;
        self.replay_count = self.occurrence_counts[text];
        timestamp.checked_sub(SignedDuration::from_secs(1)).ok()
    }

    /// Returns whether the line is new.
    fn advance(&mut self, timestamp: Timestamp, text: &[u8]) -> bool {
        let last_text = self.last_line.as_ref().filter(|line| line.0 == timestamp).map(|line| &line.1[..]);
        // A later timestamp also ends the replay, because the kubelet may have rotated `last_line` out of the log.
        if self.replay_count > 0 && timestamp <= self.latest_timestamp {
            self.replay_count -= usize::from(last_text == Some(text));
            return false;
        }
        if last_text.is_none() {
            self.occurrence_counts.clear();
        }
        self.replay_count = 0;
        self.latest_timestamp = self.latest_timestamp.max(timestamp);
        *self.occurrence_counts.entry(text.to_vec()).or_default() += 1;
        self.last_line = Some((timestamp, text.to_vec()));
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Line = (i64, &'static str);

    /// Milliseconds and text: with equal timestamps, equal lines, and a timestamp that is out of order.
    const LOG: [Line; 9] = [
        (1000, "a"),
        (5000, "b"),
        (5000, ""),
        (5000, "c"),
        (5000, ""),
        (5000, ""),
        (6001, "d"),
        (5999, "e"),
        (9000, "f"),
    ];

    /// Returns the new lines of a stream that serves `lines`, filtered by `sinceTime`.
    fn read_stream(cursor: &mut LogCursor, lines: &[Line]) -> Vec<Line> {
        let since_second = cursor.start_replay().map_or(0, Timestamp::as_second);
        let served = lines.iter().copied().filter(|(millis, _)| millis / 1000 >= since_second);
        served
            .filter(|(millis, text)| cursor.advance(Timestamp::from_millisecond(*millis).unwrap(), text.as_bytes()))
            .collect()
    }

    #[test]
    fn each_line_is_new_once_wherever_two_streams_are_dropped() {
        for first_end in 0..=LOG.len() {
            for second_end in 0..=LOG.len() {
                let mut cursor = LogCursor::default();
                let lines = [first_end, second_end, LOG.len()].map(|end| read_stream(&mut cursor, &LOG[..end]));
                assert_eq!(lines.concat(), LOG, "dropped after {first_end} and {second_end} lines");
            }
        }
    }

    #[test]
    fn lines_before_the_tail_are_not_new() {
        let mut cursor = LogCursor::default();
        read_stream(&mut cursor, &LOG[3..4]);
        assert_eq!(read_stream(&mut cursor, &LOG), LOG[4..]);
    }

    #[test]
    fn replay_ends_when_the_last_line_was_rotated_out() {
        let mut cursor = LogCursor::default();
        read_stream(&mut cursor, &LOG[..2]);
        assert_eq!(read_stream(&mut cursor, &LOG[6..]), LOG[6..]);
    }
}
