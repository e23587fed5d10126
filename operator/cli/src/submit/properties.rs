//! Properties files, read as Spark reads them: `java.util.Properties` syntax in UTF-8, with values trimmed.
//!
//! The crate `java-properties` rejects files that Java accepts: a surrogate pair, or `\u` in a comment.

use std::path::Path;

use anyhow::{Context, Result, bail};
use encoding_rs::UTF_8;

const WHITESPACE: [char; 3] = [' ', '\t', '\x0c'];

pub fn read(file: &Path) -> Result<Vec<(String, String)>> {
    let bytes = std::fs::read(file).map_err(anyhow::Error::from);
    bytes.and_then(|bytes| parse(&bytes)).with_context(|| format!("cannot read {}", file.display()))
}

fn parse(bytes: &[u8]) -> Result<Vec<(String, String)>> {
    let (text, _, is_malformed) = UTF_8.decode(bytes);
    if text.contains('\0') {
        bail!("it is not text in UTF-8");
    }
    let mut properties = Vec::new();
    for (line_number, line) in split_logical_lines(&text) {
        let (key, value) = parse_entry(&line).with_context(|| format!("line {line_number}"))?;
        if !key.starts_with("spark.") {
            crate::output::print_warning(&format!(
                "line {line_number} is ignored: {key:.60} does not begin with spark."
            ));
        } else if is_malformed && line.contains(char::REPLACEMENT_CHARACTER) {
            // Spark would continue with the corrupted value.
            bail!("line {line_number} ({key:.60}) is not valid UTF-8; save the file as UTF-8");
        } else {
            properties.push((key, value));
        }
    }
    Ok(properties)
}

/// Joins continuation lines, and skips comments and blank lines. Each result has the number of its first line.
fn split_logical_lines(text: &str) -> Vec<(usize, String)> {
    let text = text.replace("\r\n", "\n");
    let mut lines = text.split(['\n', '\r']).map(|line| line.trim_start_matches(WHITESPACE)).zip(1..);
    let mut logical_lines = Vec::new();
    while let Some((mut line, line_number)) = lines.next() {
        if line.starts_with(['#', '!']) {
            continue;
        }
        let mut joined = String::new();
        while (line.len() - line.trim_end_matches('\\').len()) % 2 == 1 {
            joined.push_str(&line[..line.len() - 1]);
            line = lines.next().map_or("", |(next_line, _)| next_line);
        }
        joined.push_str(line);
        logical_lines.extend((!joined.is_empty()).then_some((line_number, joined)));
    }
    logical_lines
}

/// The key ends at the first whitespace, `=` or `:` that is not escaped.
fn parse_entry(line: &str) -> Result<(String, String)> {
    let mut is_escaped = false;
    let key_end = line.find(|character: char| {
        let is_separator = !is_escaped && (WHITESPACE.contains(&character) || "=:".contains(character));
        is_escaped = !is_escaped && character == '\\';
        is_separator
    });
    let (key, remainder) = line.split_at(key_end.unwrap_or(line.len()));
    let remainder = remainder.trim_start_matches(WHITESPACE);
    let value = unescape(remainder.strip_prefix(['=', ':']).unwrap_or(remainder))?;
    // As Spark's `Utils.trimExceptCRLF`.
    let value = value.trim_matches(|character| character <= ' ' && !matches!(character, '\r' | '\n'));
    Ok((unescape(key)?, value.to_owned()))
}

fn unescape(text: &str) -> Result<String> {
    let (mut code_units, mut characters) = (Vec::new(), text.chars());
    while let Some(character) = characters.next() {
        let unescaped = match (character == '\\').then(|| characters.next()).flatten() {
            None => character,
            Some('t') => '\t',
            Some('n') => '\n',
            Some('r') => '\r',
            Some('f') => '\x0c',
            Some('u') => {
                let digits: String = characters.by_ref().take(4).filter(char::is_ascii_hexdigit).collect();
                if digits.len() != 4 {
                    bail!("\\u must be followed by four hexadecimal digits; write a backslash as \\\\");
                }
                code_units.push(u16::from_str_radix(&digits, 16)?);
                continue;
            }
            Some(other) => other,
        };
        code_units.extend_from_slice(unescaped.encode_utf16(&mut [0; 2]));
    }
    String::from_utf16(&code_units).context("a \\u escape is an unpaired surrogate")
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn files_are_read_however_they_were_saved() {
        let text =
            "\u{feff}spark.a   1 \r\n# note\r\n\r\nspark.b=x=y żó\r\n  spark.c : -Da \\\r\n   -Db\r\nspark.d\t2\\";
        let expected = [("spark.a", "1"), ("spark.b", "x=y żó"), ("spark.c", "-Da -Db"), ("spark.d", "2")];
        let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.as_bytes(), &utf16] {
            assert_eq!(parse(bytes).unwrap(), expected.map(|(key, value)| (key.to_owned(), value.to_owned())));
        }
    }

    #[test]
    fn entries_are_parsed_as_by_spark() {
        let cases: [(&[u8], &str, &str); 10] = [
            (b"# caf\xe9\nspark.a 1", "spark.a", "1"),
            (b"! C:\\users\\\nspark.a 1", "spark.a", "1"),
            (br"spark.a \ud83d\ude00\u00e9", "spark.a", "😀é"),
            (b"spark.a 1\x0c\r", "spark.a", "1"),
            (br"spark.a \ \t1\n\f", "spark.a", "1\n"),
            (br"spark.a\ b\=c==d\\", "spark.a b=c", "=d\\"),
            (b"spark.a 1\\\n  #2", "spark.a", "1#2"),
            (b"spark.a 1\\\n\n", "spark.a", "1"),
            (b"spark.a \\\n\xc2\xa01", "spark.a", "\u{a0}1"),
            (b"spark.a", "spark.a", ""),
        ];
        for (bytes, key, value) in cases {
            assert_eq!(parse(bytes).unwrap(), [(key.to_owned(), value.to_owned())], "{}", bytes.escape_ascii());
        }
    }

    #[test]
    fn malformed_value_is_refused_with_its_line_number() {
        let cases: [(&[u8], &str); 3] = [
            (b"\nspark.a caf\xe9", "UTF-8"),
            (b"\nspark.a C:\\users", "hexadecimal"),
            (b"\nspark.a \\ud83d", "surrogate"),
        ];
        for (bytes, expected) in cases {
            let message = format!("{:#}", parse(bytes).unwrap_err());
            assert!(message.starts_with("line 2") && message.contains(expected), "{message}");
        }
    }
}
