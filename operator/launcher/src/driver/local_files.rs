//! Checks the job's local files. `spark-submit` turns a path on the submitter's disk into a `file:` URL. If the
//! driver lacks that file, Spark only logs a warning, and then fails on a missing class.
use std::path::Path;

use anyhow::{Result, ensure};
use percent_encoding::percent_decode_str;
use spark_standalone_launch_protocol::MISSING_FILE_MESSAGE;

pub fn require_local_files<'a>(urls: impl Iterator<Item = &'a String>) -> Result<()> {
    for path in urls.filter_map(|url| parse_local_path(url)) {
        ensure!(
            Path::new(&path).exists(),
            "{path} {MISSING_FILE_MESSAGE}, and local files are not uploaded. \
             Put it in the image, or give a URL that the driver can fetch, such as s3a:// or https://"
        );
    }
    Ok(())
}

/// Returns `None` for a glob, for a URL of another scheme or host, and for a name such as `spark-internal`.
fn parse_local_path(url: &str) -> Option<String> {
    let url = url.split('#').next().filter(|url| !url.contains(['*', '?', '{', '[']))?;
    match url.strip_prefix("file:") {
        Some(rest) => {
            let path = Some(rest.strip_prefix("//").unwrap_or(rest)).filter(|path| path.starts_with('/'))?;
            Some(percent_decode_str(path).decode_utf8().ok()?.into_owned())
        }
        None => (!url.contains(':') && url.contains(['.', '/'])).then(|| url.to_owned()),
    }
}
