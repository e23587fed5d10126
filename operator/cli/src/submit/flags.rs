//! spark-submit's flags, which `submit` and `plan` share.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use spark_standalone_job_config::submission::{DriverRequest, SUBMIT_OPTION_PROPERTIES};

use super::{properties, unsupported_flags};

// Serialized under the flags' names, to look up the values for `SUBMIT_OPTION_PROPERTIES`.
#[derive(clap::Args, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
#[command(next_help_heading = "spark-submit's options", args = unsupported_flags::build_arguments())]
pub struct SparkFlags {
    /// The main class of a jar
    #[arg(long)]
    class: Option<String>,
    /// The application's name, which the job's name begins with
    #[arg(long)]
    name: Option<String>,
    /// A Spark property; may be repeated
    #[arg(short, long, value_name = "NAME=VALUE", value_parser = parse_assignment)]
    conf: Vec<(String, String)>,
    /// Spark properties, as in spark-defaults.conf; may be repeated
    #[arg(long, alias = "extra-properties-file", value_name = "FILE")]
    #[serde(skip)]
    properties_file: Vec<PathBuf>,
    /// The driver's cores [default: 1]
    #[arg(long, value_name = "CORES")]
    driver_cores: Option<String>,
    /// The driver's heap [default: 1g]
    #[arg(long, value_name = "SIZE")]
    driver_memory: Option<String>,
    /// Each executor's cores [default: 1]
    #[arg(long, value_name = "CORES")]
    executor_cores: Option<String>,
    /// Each executor's heap [default: 1g]
    #[arg(long, value_name = "SIZE")]
    executor_memory: Option<String>,
    /// How many executors to run [default: 1]
    #[arg(long, value_name = "COUNT")]
    num_executors: Option<String>,
    /// The most cores for all executors together
    #[arg(long, value_name = "CORES")]
    total_executor_cores: Option<String>,
    /// Jars for both class paths, separated by commas
    #[arg(long, value_name = "FILES")]
    jars: Option<String>,
    /// .py, .zip or .egg files for the Python path
    #[arg(long, value_name = "FILES")]
    py_files: Option<String>,
    /// Files for SparkFiles.get
    #[arg(long, value_name = "FILES")]
    files: Option<String>,
    /// Archives to unpack on every executor
    #[arg(long, value_name = "FILES")]
    archives: Option<String>,
    /// Maven packages, as group:artifact:version
    #[arg(long)]
    packages: Option<String>,
    /// Packages to leave out, as group:artifact
    #[arg(long, value_name = "PACKAGES")]
    exclude_packages: Option<String>,
    /// More Maven repositories
    #[arg(long, value_name = "URLS")]
    repositories: Option<String>,
    /// More options for the driver's JVM
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
    driver_java_options: Option<String>,
    /// More entries, in the image, for the driver's class path
    #[arg(long, value_name = "PATH")]
    driver_class_path: Option<String>,
    /// More entries, in the image, for the driver's library path
    #[arg(long, value_name = "PATH")]
    driver_library_path: Option<String>,
    /// Relaunch the driver whenever it fails
    #[arg(long)]
    supervise: bool,
    /// local[N] runs the job in its driver alone. spark:// and k8s:// addresses are ignored
    #[arg(long, value_name = "URL")]
    master: Option<String>,
    /// Ignored: the driver always runs in the cluster
    #[arg(long, value_name = "MODE", value_parser = ["cluster", "client"])]
    #[serde(skip)]
    deploy_mode: Option<String>,
    /// The image's spark-defaults.conf is always read
    #[arg(long, hide = true)]
    load_spark_defaults: bool,
}

fn parse_assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as name=value")?;
    Ok((name.trim().to_owned(), value.to_owned()))
}

impl SparkFlags {
    /// `program` is the main file and its arguments.
    pub fn build_request(&self, program: &[String]) -> Result<DriverRequest> {
        Ok(DriverRequest {
            main_file: program.first().cloned().unwrap_or_default(),
            main_class: self.class.clone().unwrap_or_default(),
            arguments: program.iter().skip(1).cloned().collect(),
            properties: self.merge_properties()?,
            ..DriverRequest::default()
        })
    }

    /// As in Spark, a flag wins over `--conf`, which wins over a file.
    fn merge_properties(&self) -> Result<BTreeMap<String, String>> {
        let mut properties = BTreeMap::new();
        for file in &self.properties_file {
            properties.extend(properties::read(file)?);
        }
        properties.extend(self.conf.iter().cloned());
        let values = serde_json::to_value(self)?;
        for (flag, property) in SUBMIT_OPTION_PROPERTIES {
            if let Some(value) = values[flag.trim_start_matches('-')].as_str() {
                properties.insert((*property).to_owned(), value.to_owned());
            }
        }
        if self.supervise {
            properties.insert("spark.driver.supervise".to_owned(), "true".to_owned());
        }
        Ok(properties)
    }
}

#[cfg(test)]
mod tests {
    use clap::{Args, FromArgMatches};

    use super::*;

    #[test]
    fn each_spark_submit_option_sets_its_property_or_is_unsupported() {
        for (flag, property) in SUBMIT_OPTION_PROPERTIES.iter().filter(|(flag, _)| *flag != "--deploy-mode") {
            let command = SparkFlags::augment_args(clap::Command::new("submit"));
            match command.try_get_matches_from(["submit", flag, "value"]) {
                Ok(matches) => {
                    let properties = SparkFlags::from_arg_matches(&matches).unwrap().merge_properties().unwrap();
                    assert_eq!(properties, [((*property).to_owned(), "value".to_owned())].into());
                }
                Err(error) => assert!(error.to_string().contains(&format!("{flag} is not supported")), "{error}"),
            }
        }
    }
}
