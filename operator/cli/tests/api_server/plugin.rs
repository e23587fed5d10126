//! Runs the plugin in a temporary home directory, with an empty environment.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::mock::{IDENTITY, MockServer};

/// A process that is forked while another thread writes a script keeps it open, so that it cannot be executed.
static SPAWN_LOCK: Mutex<()> = Mutex::new(());

pub struct Plugin {
    home: TempDir,
    /// Written to `~/.kube/config` before each run. Its current context has the namespace `team`.
    pub kubeconfig: Value,
    pub variables: Vec<(&'static str, String)>,
}

#[derive(Debug)]
pub struct Output {
    pub exit_code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn assert_success(self) -> Self {
        assert_eq!(self.exit_code, 0, "{self:?}");
        self
    }

    #[track_caller]
    pub fn assert_failure(&self, exit_code: i32, expected: &str) {
        assert!(self.exit_code == exit_code && self.stderr.contains(expected), "expected {expected:?}: {self:?}");
    }
}

impl Plugin {
    pub fn new(server: &MockServer) -> Self {
        let cluster = json!({"server": format!("https://{}", server.address), "certificate-authority": "../ca.pem"});
        let kubeconfig = json!({
            "current-context": "main",
            "contexts": [{"name": "main", "context": {"cluster": "mock", "user": "user", "namespace": "team"}}],
            "clusters": [{"name": "mock", "cluster": cluster}],
            "users": [{"name": "user", "user": {"token": "static-token"}}],
        });
        let plugin = Self { home: tempfile::tempdir().unwrap(), kubeconfig, variables: Vec::new() };
        fs::create_dir(plugin.get_path(".kube")).unwrap();
        plugin.write_file("ca.pem", &IDENTITY.cert.pem());
        plugin
    }

    pub fn cluster_mut(&mut self) -> &mut Value {
        &mut self.kubeconfig["clusters"][0]["cluster"]
    }

    pub fn user_mut(&mut self) -> &mut Value {
        &mut self.kubeconfig["users"][0]["user"]
    }

    pub fn get_path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn read_file(&self, name: &str) -> String {
        fs::read_to_string(self.get_path(name)).unwrap()
    }

    pub fn write_file(&self, name: &str, content: &str) {
        fs::write(self.get_path(name), content).unwrap();
    }

    /// The script is on the plugin's `PATH`, and can run other commands from `/usr/bin` and `/bin`.
    pub fn write_script(&self, name: &str, body: &str) {
        let _guard = SPAWN_LOCK.lock().unwrap();
        self.write_file(name, &format!("#!/bin/sh\nPATH=/usr/bin:/bin\n{body}\n"));
        fs::set_permissions(self.get_path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn spawn(&self, command_line: &str, stdin: Stdio) -> Child {
        self.write_file(".kube/config", &self.kubeconfig.to_string());
        let mut command = Command::new(env!("CARGO_BIN_EXE_kubectl-spark"));
        command.args(command_line.split(' ')).current_dir(&self.home).env_clear().envs(self.variables.clone());
        command.env("HOME", self.home.path()).env("PATH", self.home.path());
        let _guard = SPAWN_LOCK.lock().unwrap();
        command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    pub fn run(&self, command_line: &str) -> Output {
        wait_for_output(self.spawn(command_line, Stdio::null()))
    }
}

pub fn wait_for_output(child: Child) -> Output {
    let output = child.wait_with_output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Output { exit_code: output.status.code().unwrap(), stdout, stderr }
}
