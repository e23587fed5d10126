//! A server process that cannot outlive its test.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use e2e::wait;

const LOG_TAIL_LINE_COUNT: usize = 40;

/// Runs in its own PID namespace. Dropping it, or the end of the test's thread, kills all of its descendants.
pub struct Server {
    process: Child,
    log_file: PathBuf,
}

impl Server {
    /// Runs `command` in `directory`, with its output in `<directory>/<name>.log`.
    pub fn start(name: &str, directory: &Path, command: &Command) -> Self {
        let log_file = directory.join(format!("{name}.log"));
        let log = File::create(&log_file).expect("a writable server directory");
        let process = Command::new("setpriv")
            .args(["--pdeathsig", "KILL", "unshare", "--pid", "--mount-proc", "--kill-child"])
            .arg(command.get_program())
            .args(command.get_args())
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .envs(command.get_envs().filter_map(|(key, value)| Some((key, value?))))
            .current_dir(directory)
            .stdin(Stdio::null())
            .stdout(log.try_clone().expect("a second descriptor of the log file"))
            .stderr(log)
            .spawn()
            .expect("setpriv and unshare from util-linux");
        Self { process, log_file }
    }

    /// Panics without waiting for the timeout if the process exits.
    #[track_caller]
    pub fn wait_until(&mut self, description: &str, mut condition: impl FnMut() -> bool) {
        wait::until(description, || {
            let exit_status = self.process.try_wait().expect("the server's exit status");
            assert_eq!(exit_status, None, "the server exited while waiting for {description}");
            condition()
        });
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // Both calls fail only if the process was already reaped.
        let _ = self.process.kill();
        let _ = self.process.wait();
        if std::thread::panicking() {
            let log = fs::read_to_string(&self.log_file).unwrap_or_default();
            let lines: Vec<_> = log.lines().collect();
            let tail = lines[lines.len().saturating_sub(LOG_TAIL_LINE_COUNT)..].join("\n");
            eprintln!("\n==== {}\n{tail}", self.log_file.display());
        }
    }
}
