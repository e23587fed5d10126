//! The encodings of the Secret entries that the launcher reads.
use std::collections::BTreeMap;

/// Where a driver finds the private part of its submission, if there is one.
pub const SUBMISSION_DIR: &str = "/var/run/spark-submission";

/// Items that each end in NUL, the one byte that no argument can hold.
pub fn encode_list(items: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<u8> {
    items.into_iter().flat_map(|item| [item.as_ref().as_bytes(), b"\0"].concat()).collect()
}

/// A Java properties file, which Spark reads as UTF-8, and `--conf` options for the values that it would trim there.
pub fn encode_properties(mut properties: BTreeMap<String, String>) -> (Vec<u8>, Vec<String>) {
    let padded = properties.extract_if(.., |_, value| value.trim_matches(|c| c <= ' ') != value);
    let options = padded.flat_map(|(key, value)| ["--conf".into(), format!("{key}={value}")]).collect();
    let lines = properties.iter().map(|(key, value)| format!("{}={}\n", escape(key, " :=#!"), escape(value, "")));
    (lines.collect::<String>().into_bytes(), options)
}

fn escape(text: &str, special: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\n' => escaped.push_str("\\n"),
            '\r' => escaped.push_str("\\r"),
            '\t' => escaped.push_str("\\t"),
            '\x0c' => escaped.push_str("\\f"),
            c if c == '\\' || special.contains(c) => escaped.extend(['\\', c]),
            c => escaped.push(c),
        }
    }
    escaped
}
