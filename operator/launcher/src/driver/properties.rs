//! The driver's Java properties file, in which the last line for a key takes precedence.
//!
//! The content is kept as it was written, so that Spark alone interprets the image's `spark-defaults.conf`.

#[derive(Default)]
pub struct Properties(Vec<u8>);

impl Properties {
    pub fn append_file(&mut self, content: &[u8]) {
        self.0.extend(content);
    }

    /// `value` must already be escaped.
    pub fn append_property(&mut self, key: &str, value: &str) {
        self.0.extend(format!("{key}={value}\n").bytes());
    }

    /// Returns the last value of `key` with its escapes and without continuation lines, or else an empty string.
    pub fn get_raw_value(&self, key: &str) -> String {
        let is_separator = |character: char| character.is_ascii_whitespace() || matches!(character, '=' | ':');
        let text = String::from_utf8_lossy(&self.0);
        let mut remainders = text.lines().rev().filter_map(|line| line.trim_ascii_start().strip_prefix(key));
        let remainder = remainders.find(|remainder| remainder.starts_with(is_separator)).unwrap_or_default();
        remainder.trim_start_matches(is_separator).trim_ascii_end().to_owned()
    }

    /// Returns the lines other than those of `spark.executor` properties.
    pub fn format_driver_lines(&self) -> String {
        let text = String::from_utf8_lossy(&self.0);
        text.split_inclusive('\n').filter(|line| !line.starts_with("spark.executor")).collect()
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}

#[test]
fn the_last_line_of_the_exact_key_gives_the_value() {
    let properties = Properties(b"a.b=1\n  a.b : x\\ y \r\na.bc=2\n#a.b=3\nempty=4\nempty=\n".to_vec());
    assert_eq!(["a.b", "a.bc", "empty", "a"].map(|key| properties.get_raw_value(key)), ["x\\ y", "2", "", ""]);
}
