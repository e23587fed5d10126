//! Environment variables. They reach a child process through `execve` alone, because every user of a node can read
//! a command line.
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(Clone)]
pub struct Environment(BTreeMap<OsString, OsString>);

impl Environment {
    pub fn from_process() -> Self {
        Self(std::env::vars_os().collect())
    }

    pub fn contains(&self, name: &str) -> bool {
        self.0.contains_key(OsStr::new(name))
    }

    /// Returns an empty string if the variable is unset or is not UTF-8.
    pub fn get(&self, name: &str) -> &str {
        self.0.get(OsStr::new(name)).and_then(|value| value.to_str()).unwrap_or_default()
    }

    pub fn get_path(&self, name: &str) -> &Path {
        Path::new(self.get(name))
    }

    pub fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.0.insert(name.into(), value.into());
    }

    /// Sets the variable if it is unset or empty.
    pub fn set_default(&mut self, name: &str, value: impl Into<OsString>) {
        if self.get(name).is_empty() {
            self.set(name, value);
        }
    }

    pub fn remove(&mut self, name: &str) -> Option<OsString> {
        self.0.remove(OsStr::new(name))
    }

    /// Returns a copy with the `NAME=value` items of `assignments` applied in order.
    pub fn with_assignments(&self, assignments: &[String]) -> Self {
        let mut environment = self.clone();
        for (name, value) in assignments.iter().filter_map(|assignment| assignment.split_once('=')) {
            environment.set(name, value);
        }
        environment
    }

    pub fn create_command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.0);
        command
    }

    /// Returns the `java` in `JAVA_HOME` if that is set, and otherwise the first in `PATH`.
    pub fn find_java(&self) -> PathBuf {
        match self.get("JAVA_HOME") {
            "" => {
                let mut candidates = std::env::split_paths(self.get("PATH")).map(|directory| directory.join("java"));
                candidates.find(|path| path.is_file()).unwrap_or_else(|| "java".into())
            }
            java_home => Path::new(java_home).join("bin/java"),
        }
    }

    /// Returns the class path entry for all of Spark's jars.
    pub fn format_jars_wildcard(&self) -> String {
        format!("{}/jars/*", self.get("SPARK_HOME"))
    }
}

/// Joins the non-empty `entries` with colons.
pub fn join_path_list<'a>(entries: impl IntoIterator<Item = &'a str>) -> String {
    entries.into_iter().filter(|entry| !entry.is_empty()).collect::<Vec<_>>().join(":")
}
