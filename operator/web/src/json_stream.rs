//! Streams JSON while serializing it. The complete text for a large cluster would take as much memory as its overview.

use std::iter::once;
use std::sync::Arc;

use axum::body::Body;
use serde::Serialize;
use serde_json::json;
use spark_standalone_diagnostics::Overview;

const CHUNK_BYTES: usize = 32 << 10;

/// The fragments of one JSON value's text.
pub type JsonStream<'a> = Box<dyn Iterator<Item = serde_json::Result<String>> + Send + 'a>;

pub fn stream_value<'a>(value: impl Serialize) -> JsonStream<'a> {
    Box::new(once(serde_json::to_string(&value)))
}

pub fn stream_array<'a>(items: impl Iterator<Item = impl Serialize + 'a> + Send + 'a) -> JsonStream<'a> {
    join_fragments("[", items.map(stream_value), "]")
}

pub fn stream_object<'a>(fields: Vec<(&str, JsonStream<'a>)>) -> JsonStream<'a> {
    let field = |(name, value)| Box::new(once(Ok(format!("{}:", json!(name)))).chain(value)) as JsonStream<'a>;
    join_fragments("{", Vec::from_iter(fields.into_iter().map(field)).into_iter(), "}")
}

fn join_fragments<'a>(
    open: &str,
    parts: impl Iterator<Item = JsonStream<'a>> + Send + 'a,
    close: &str,
) -> JsonStream<'a> {
    let text = |text: &str| Ok(text.to_owned());
    let parts = parts.enumerate().flat_map(move |(index, part)| (index > 0).then(|| text(",")).into_iter().chain(part));
    Box::new(once(text(open)).chain(parts).chain(once(text(close))))
}

/// The body is one line, so a reader detects its end without waiting for the connection to close.
pub fn stream_body(
    overview: Arc<Overview>,
    render: impl for<'a> FnOnce(&'a Overview) -> JsonStream<'a> + Send + 'static,
) -> Body {
    Body::from_stream(async_stream::stream! {
        let mut chunk = String::new();
        for fragment in render(&overview) {
            match fragment {
                Ok(fragment) => chunk += &fragment,
                Err(error) => yield Err(error),
            }
            if chunk.len() >= CHUNK_BYTES {
                yield Ok(std::mem::take(&mut chunk));
            }
        }
        yield Ok(chunk + "\n");
    })
}
