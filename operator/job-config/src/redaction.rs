//! Detects and removes credentials. All user text that is copied to a spec, a status, an Event or a page passes here.
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

const MASK: &str = "***";

/// Parts of a name that mark its value as secret. They are compared in lower case, without `.`, `_` and `-`.
/// Spark's default `spark.redaction.regex` has the first four.
const SECRET_KEYWORDS: &[&str] = &[
    "secret",
    "password",
    "token",
    "accesskey",
    "accountkey",
    "apikey",
    "privatekey",
    "encryptionkey",
    "credential",
    "passwd",
    "passphrase",
    "authorization",
];
/// These also occur inside ordinary words, so they count only at the end of a name that is assigned a value.
const SECRET_SUFFIXES: &[&str] = &["pwd", "sig", "signature"];

/// A name and the separator before its value: `name=`, `name: `, `"name": `, `--name ` or `'--name', `.
static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    let flag = r#"(?<flag>--[A-Za-z0-9_.-]+)(?:["'], *| +)"#;
    let name = r#"(?<name>[A-Za-z0-9_.$-]+)(?<quote>\\?["'])? *(?<separator>[=:]) *"#;
    Regex::new(&format!("{flag}|{name}")).expect("a valid pattern")
});

/// A value: quoted, quoted inside a JSON string, in JDBC's braces, or else up to the next whitespace.
static VALUE: LazyLock<Regex> = LazyLock::new(|| {
    let quoted = r#""(?:[^"\\]|\\.)*(?:"|$)|'(?:[^'\\]|\\.)*(?:'|$)"#;
    let quoted_in_json = r#"\\"(?:[^\\]|\\[^"\\]|\\\\(?:\\\\|\\"|[^\\]))*(?:\\"|$)"#;
    // Text that follows the closing quote directly is still part of the value.
    let continuation = r"(?:[^\s,;\]})]\S*)?";
    let pattern = format!(r"^(?:(?:{quoted}|{quoted_in_json}){continuation}|\{{[^}}]*\S*|(?:Bearer +|Basic +)?\S+)");
    Regex::new(&pattern).expect("a valid pattern")
});

/// Whether a name or a value mentions a secret, or has a URL with a password or a query.
pub fn may_contain_secret(text: &str) -> bool {
    let normalized = normalize_name(text);
    SECRET_KEYWORDS.iter().any(|keyword| normalized.contains(keyword))
        || SECRET_SUFFIXES.iter().any(|suffix| normalized.contains(&format!("{suffix}=")))
        || !find_url_spans(text).is_empty()
}

/// Removes a URL's `user:password@` and its query, which holds the token of a signed URL.
///
/// The password need not be percent-encoded, except that `user:123/x@host` is read as a host, a port and a path.
pub fn redact_url(url: &str) -> String {
    apply_spans(url, find_credentials_in_url(url))
}

/// Applies [`redact_url`] to each URL in `text`, and masks the value of each name that denotes a secret.
pub fn redact_text(text: &str) -> String {
    // Both are located in the original text, because either replacement can remove what identifies the other.
    let mut spans = find_url_spans(text);
    spans.extend(find_secret_values(text));
    apply_spans(text, spans)
}

/// A byte range to replace.
struct Span {
    range: Range<usize>,
    replacement: &'static str,
}

/// Where spans overlap, their union is removed.
fn apply_spans(text: &str, mut spans: Vec<Span>) -> String {
    spans.sort_by_key(|span| span.range.start);
    let (mut output, mut position) = (String::new(), 0);
    for Span { range, replacement } in spans {
        if range.end > position {
            output.push_str(&text[position..range.start.max(position)]);
            if !output.ends_with(replacement) {
                output.push_str(replacement);
            }
            position = range.end;
        }
    }
    output + &text[position..]
}

fn find_url_spans(text: &str) -> Vec<Span> {
    let (mut spans, mut offset) = (Vec::new(), 0);
    for word in text.split_inclusive(char::is_whitespace) {
        let shift = |span: Span| Span { range: offset + span.range.start..offset + span.range.end, ..span };
        spans.extend(find_credentials_in_url(word.trim_end()).into_iter().map(shift));
        offset += word.len();
    }
    spans
}

/// `url` may also be a comma-separated list of URLs.
fn find_credentials_in_url(url: &str) -> Vec<Span> {
    let remove = |range| Span { range, replacement: "" };
    let find_query = |start: usize| Some(remove(start + url[start..].find('?')?..url.len()));
    let first_query = url.find("://").and_then(find_query);
    let Some(userinfo) = find_userinfo(url) else { return first_query.into_iter().collect() };
    let query = find_query(userinfo.end);
    // After `?name=` or `;name=`, the last `@` may be part of a parameter, so the text after it is no host name.
    let before_query = &url[userinfo.start..query.as_ref().map_or(url.len(), |query| query.range.start)];
    let parameters_start = before_query[..userinfo.len()].find(['?', ';']);
    let earlier_query = first_query.filter(|query| query.range.start < userinfo.start);
    if parameters_start.is_some_and(|index| before_query[index..].contains('=')) {
        let masked = Span { range: userinfo.start..url.len(), replacement: MASK };
        return earlier_query.into_iter().chain([masked]).collect();
    }
    earlier_query.into_iter().chain([remove(userinfo)]).chain(query).collect()
}

/// The range of `user:password@`. It ends at the last `@`, because the password may contain any character.
fn find_userinfo(url: &str) -> Option<Range<usize>> {
    const ORACLE_PREFIX: &str = "jdbc:oracle:thin:";
    let end = url.rfind('@')? + 1;
    let oracle_start = url[..end].find(ORACLE_PREFIX).map(|index| index + ORACLE_PREFIX.len());
    let start = oracle_start.filter(|start| !url[*start..].starts_with('@')).or_else(|| {
        let mut separators = url[..end].match_indices("://").map(|(index, _)| index);
        separators.find(|index| has_credentials(&url[..*index], &url[index + 3..end])).map(|index| index + 3)
    })?;
    Some(start..end)
}

/// `prefix` ends with the scheme. `remainder` runs from after `://` through the last `@`.
fn has_credentials(prefix: &str, remainder: &str) -> bool {
    let (authority, path) = remainder.split_at(remainder.find(['/', '?', '#']).unwrap_or(remainder.len()));
    let after_ipv6 = authority.strip_prefix('[').and_then(|rest| rest.split_once(']')).map_or(authority, |it| it.1);
    let is_port = |text: &str| path.starts_with('/') && !text.starts_with('+') && text.parse::<u16>().is_ok();
    let has_password = after_ipv6.split_once(':').is_some_and(|(_, after_colon)| !is_port(after_colon));
    // Over HTTP a user name alone is a token. In `abfss://container@account` it is not secret.
    let scheme = prefix.rsplit(|character: char| !character.is_ascii_alphabetic()).next().unwrap_or_default();
    has_password || (scheme.to_ascii_lowercase().starts_with("http") && authority.contains('@'))
}

fn find_secret_values(text: &str) -> Vec<Span> {
    let (mut spans, mut position) = (Vec::new(), 0);
    while let Some(assignment) = ASSIGNMENT.captures_at(text, position) {
        position = assignment.get_match().end();
        let is_secret = match (assignment.name("flag"), assignment.name("name")) {
            (Some(flag), _) => ends_with_secret_keyword(flag.as_str()),
            (_, Some(name)) if &assignment["separator"] == "=" || assignment.name("quote").is_some() => {
                is_secret_name(name.as_str())
            }
            // A colon also follows the name of an exception, such as `SecretManager$InvalidToken`.
            (_, name) => {
                name.is_some_and(|name| !name.as_str().contains('$') && ends_with_secret_keyword(name.as_str()))
            }
        };
        if is_secret && let Some(value) = VALUE.find(&text[position..]) {
            spans.push(Span { range: position..position + value.end(), replacement: MASK });
            position += value.end();
        }
    }
    spans
}

fn is_secret_name(name: &str) -> bool {
    let name = normalize_name(name);
    SECRET_KEYWORDS.iter().any(|keyword| name.contains(keyword))
        || SECRET_SUFFIXES.iter().chain(&["key"]).any(|suffix| name.ends_with(suffix))
}

fn ends_with_secret_keyword(name: &str) -> bool {
    let name = normalize_name(name);
    let mut keywords = SECRET_KEYWORDS.iter().chain(SECRET_SUFFIXES).chain(&["secretkey"]);
    keywords.any(|keyword| name.ends_with(keyword))
}

fn normalize_name(name: &str) -> String {
    name.to_ascii_lowercase().replace(['.', '_', '-'], "")
}
