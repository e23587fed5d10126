//! The launcher's view of its pod: the configuration, the environment and the mounted directories.
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::json;
use spark_standalone_launch_protocol::{PodConfig, variables};

use crate::environment::Environment;

pub struct Pod {
    pub config: PodConfig,
    /// The container's variables, without those of the launch specification.
    pub environment: Environment,
}

impl Pod {
    pub fn from_process_environment() -> Result<Self> {
        let environment = Environment::from_process();
        let config = serde_json::from_str(environment.get(variables::CONFIG));
        Ok(Self { config: config.with_context(|| format!("{} is invalid", variables::CONFIG))?, environment })
    }

    pub fn read_launch_file(&self, name: &str) -> Result<Vec<u8>> {
        read_file(&self.config.launch_directory.join(name))
    }

    pub fn get_scratch_path(&self, name: &str) -> PathBuf {
        self.config.scratch_directory.join(name)
    }

    pub fn write_scratch_file(&self, name: &str, content: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.get_scratch_path(name);
        fs::write(&path, content).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }

    pub fn create_scratch_directory(&self, name: &str) -> Result<PathBuf> {
        let path = self.get_scratch_path(name);
        fs::create_dir_all(&path).with_context(|| format!("cannot create {}", path.display()))?;
        Ok(path)
    }

    /// Writes Spark's resources file for `component`, if the pod has devices. A container numbers them from 0.
    pub fn write_resources_file(&self, component: &str) -> Result<Option<PathBuf>> {
        if self.config.devices.is_empty() {
            return Ok(None);
        }
        let allocations = self.config.devices.iter().map(|(name, count)| {
            let addresses: Vec<_> = (0..*count).map(|index| index.to_string()).collect();
            json!({"id": {"componentName": component, "resourceName": name}, "addresses": addresses})
        });
        self.write_scratch_file("resources.json", serde_json::Value::from_iter(allocations).to_string()).map(Some)
    }

    /// Returns the job's own Hadoop configuration directory, which goes first on the class path.
    pub fn get_hadoop_config_directory(&self) -> Option<&str> {
        self.config.has_hadoop_config.then(|| self.environment.get("HADOOP_CONF_DIR"))
    }

    /// Returns the content of a file in the image's `SPARK_CONF_DIR`, or `None` if there is no such file.
    pub fn read_spark_conf_file(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let path = self.environment.get_path("SPARK_CONF_DIR").join(name);
        path.is_file().then(|| read_file(&path)).transpose()
    }

    /// Returns the content of `conf/java-opts`.
    pub fn read_image_java_options(&self) -> String {
        let content = self.read_spark_conf_file("java-opts").ok().flatten().unwrap_or_default();
        String::from_utf8_lossy(&content).into_owned()
    }

    /// Returns the options that the image or the pod gives every JVM, separated by spaces.
    pub fn read_inherited_java_options(&self) -> String {
        let options = ["JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"].map(|name| self.environment.get(name));
        format!("{} {}", options.join(" "), self.read_image_java_options())
    }
}

pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Returns the entries of `directory` that a shell's `*` matches, or none if it cannot be listed.
pub fn list_visible_entries(directory: impl AsRef<Path>) -> impl Iterator<Item = fs::DirEntry> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
}
