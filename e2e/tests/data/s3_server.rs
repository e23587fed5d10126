//! SeaweedFS, with an S3 API that requires credentials.

use std::process::Command;

use e2e::command::must;
use e2e::json;
use tempfile::TempDir;

use crate::server::Server;
use crate::tools::{get_program, send_request};

pub const ACCESS_KEY: &str = "e2e-access-key";
pub const SECRET_KEY: &str = "e2e-secret-key";
const BUCKET: &str = "lake";
const S3_PORT: u16 = 8333;

pub struct S3Server {
    pub endpoint: String,
    _server: Server,
    _directory: TempDir,
}

impl S3Server {
    /// Returns when the bucket `lake` accepts objects.
    pub fn start(address: &str) -> Self {
        let directory = tempfile::tempdir().expect("a temporary directory");
        let identities = json!({"identities": [{
            "name": "e2e",
            "credentials": [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}],
            "actions": ["Admin", "Read", "Write", "List"],
        }]});
        std::fs::write(directory.path().join("s3.json"), identities.to_string()).expect("a writable directory");
        let mut command = Command::new(get_program("weed"));
        command
            .args(["-logtostderr", "server", "-dir=.", &format!("-ip={address}"), "-master.telemetry=false"])
            .args(["-master.peers=none", "-master.volumeSizeLimitMB=64", "-volume.max=32", "-volume.minFreeSpace=0"])
            .args(["-s3", &format!("-s3.port={S3_PORT}"), "-s3.config=s3.json", "-s3.port.iceberg=0"])
            .env("AWS_EC2_METADATA_DISABLED", "true");
        let mut server = Server::start("seaweedfs", directory.path(), &command);

        let endpoint = format!("http://{address}:{S3_PORT}");
        for path in ["", "/ready"] {
            server.wait_until(&format!("PUT {BUCKET}{path}"), || send_s3_request(&endpoint, "PUT", path, &[]).is_ok());
        }
        let anonymous = send_request(&format!("{endpoint}/{BUCKET}/ready"), &[], &[]);
        assert!(anonymous.is_err_and(|error| error.contains("403")), "the server accepts anonymous requests");
        Self { endpoint, _server: server, _directory: directory }
    }

    pub fn put_object(&self, key: &str, content: impl AsRef<[u8]>) {
        must(send_s3_request(&self.endpoint, "PUT", &format!("/{key}"), content.as_ref()));
    }

    pub fn get_object(&self, key: &str) -> Vec<u8> {
        // The signature covers the percent-encoded path.
        must(send_s3_request(&self.endpoint, "GET", &format!("/{}", key.replace('=', "%3D")), &[]))
    }

    pub fn get_text(&self, key: &str) -> String {
        String::from_utf8(self.get_object(key)).expect("a UTF-8 object")
    }

    /// Returns the sorted keys that start with `prefix` and end with `suffix`.
    pub fn list_keys(&self, prefix: &str, suffix: &str) -> Vec<String> {
        let listing = must(send_s3_request(&self.endpoint, "GET", "?list-type=2", &[]));
        let mut keys: Vec<_> = String::from_utf8_lossy(&listing)
            .split("<Key>")
            .filter_map(|element| Some(element.split_once("</Key>")?.0.to_owned()))
            .filter(|key| key.starts_with(prefix) && key.ends_with(suffix))
            .collect();
        keys.sort();
        keys
    }
}

fn send_s3_request(endpoint: &str, method: &str, path: &str, body: &[u8]) -> Result<Vec<u8>, String> {
    let credentials = format!("{ACCESS_KEY}:{SECRET_KEY}");
    let mut options = vec!["--request", method, "--aws-sigv4", "aws:amz:us-east-1:s3", "--user", &credentials];
    if method == "PUT" {
        options.extend(["--header", "Content-Type: application/octet-stream", "--data-binary", "@-"]);
    }
    send_request(&format!("{endpoint}/{BUCKET}{path}"), &options, body)
}
