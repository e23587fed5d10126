//! Merges the launch specification with the image's defaults and with the private part of a submission.
use std::path::Path;

use anyhow::Result;
use spark_standalone_launch_protocol::spec::decode_list;
use spark_standalone_launch_protocol::{DriverConfig, DriverSpec};

use super::properties::Properties;
use crate::pod::{Pod, read_file};

/// The input of `SparkSubmit`. The fields are those of [`DriverSpec`].
pub struct Submission {
    pub properties: Properties,
    pub submit_options: Vec<String>,
    pub application: Vec<String>,
    pub environment: Vec<String>,
    pub dependencies: Vec<String>,
    pub stop_token: String,
}

impl Submission {
    pub fn read(pod: &Pod, config: &DriverConfig) -> Result<Self> {
        let DriverSpec {
            properties: job_properties,
            submit_options,
            application,
            environment,
            dependencies,
            stop_token,
        } = DriverSpec::from_files(|name| pod.read_launch_file(name))?;
        let mut properties = build_default_properties(pod)?;
        properties.append_file(&job_properties);
        let mut submission = Self { properties, submit_options, application, environment, dependencies, stop_token };
        if config.submission_directory.is_dir() {
            submission.add_private_part(pod, &config.submission_directory)?;
        }
        Ok(submission)
    }

    /// Adds what a submitter sent that is kept out of the job's spec. The variables of the pod and of the job take
    /// precedence over the submitter's.
    fn add_private_part(&mut self, pod: &Pod, directory: &Path) -> Result<()> {
        let read_list = |name| read_file(&directory.join(name)).map(|content| decode_list(&content));
        self.properties.append_file(&read_file(&directory.join("properties"))?);
        self.submit_options.extend(read_list("options")?);
        let application = read_list("application")?;
        if !application.is_empty() {
            self.application = application;
        }
        let mut assignments = read_list("environment")?;
        assignments.retain(|assignment| !pod.environment.contains(assignment.split('=').next().unwrap_or_default()));
        self.environment.splice(..0, assignments);
        Ok(())
    }
}

/// Spark skips the image's `spark-defaults.conf` if it is given a properties file, so that file is included here.
fn build_default_properties(pod: &Pod) -> Result<Properties> {
    let mut properties = Properties::default();
    properties.append_property("spark.jars.ivy", &pod.get_scratch_path("ivy").to_string_lossy());
    if let Some(defaults) = pod.read_spark_conf_file("spark-defaults.conf")? {
        properties.append_file(&defaults);
        // The second newline ends a continuation line.
        properties.append_file(b"\n\n");
    }
    for key in ["spark.driver.host", "spark.driver.bindAddress"] {
        properties.append_property(key, pod.environment.get("SPARK_LOCAL_HOSTNAME"));
    }
    if let Some(path) = pod.write_resources_file("spark.driver")? {
        properties.append_property("spark.driver.resourcesFile", &path.to_string_lossy());
    }
    Ok(properties)
}
