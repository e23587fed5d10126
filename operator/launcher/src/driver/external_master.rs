//! Adapts a driver to a `spec.master` whose executors run neither the job's image nor the launcher.
use std::os::unix::fs::symlink;
use std::path::Path;

use anyhow::{Context, Result};

use super::submission::Submission;
use crate::environment::join_path_list;
use crate::pod::{Pod, list_visible_entries};

/// Where Spark puts the uploaded Hadoop configuration directory in a YARN container.
const UPLOADED_HADOOP_CONFIG: &str = "{{PWD}}/__spark_conf__/__hadoop_conf__";

pub fn adapt_submission(pod: &mut Pod, submission: &mut Submission) -> Result<()> {
    let master = submission.properties.get_raw_value("spark.master");
    if master == "yarn" || master.starts_with("spark://") {
        serve_main_file(submission);
    }
    if master == "yarn" && pod.config.has_hadoop_config {
        exclude_overridden_site_files(pod)?;
        prepend_uploaded_hadoop_config(submission);
    }
    Ok(())
}

/// Executors open a `local:` URL on their own host, but download a `file:` URL from the driver.
fn serve_main_file(submission: &mut Submission) {
    if let Some(url) = submission.application.first_mut()
        && let Some(path) = url.strip_prefix("local:")
        && path.starts_with('/')
        && Path::new(&path.replace("%20", " ")).is_file()
    {
        *url = format!("file:{path}");
    }
}

/// Spark's YARN client uploads the XML files of `SPARK_CONF_DIR` in place of those of `HADOOP_CONF_DIR` with the same
/// name. This points `SPARK_CONF_DIR` to a directory of links to the other files.
fn exclude_overridden_site_files(pod: &mut Pod) -> Result<()> {
    let directory = pod.create_scratch_directory("conf")?;
    for entry in list_visible_entries(pod.environment.get("SPARK_CONF_DIR")) {
        let (path, name) = (entry.path(), entry.file_name());
        let is_overridden = path.extension().is_some_and(|extension| extension == "xml")
            && pod.environment.get_path("HADOOP_CONF_DIR").join(&name).exists();
        if path.exists() && !is_overridden {
            symlink(&path, directory.join(name)).with_context(|| format!("cannot link to {}", path.display()))?;
        }
    }
    pod.environment.set("SPARK_CONF_DIR", directory);
    Ok(())
}

/// Spark puts that directory last on a YARN container's class path, after the image's jars. The ApplicationMaster gets
/// the driver's extra class path.
fn prepend_uploaded_hadoop_config(submission: &mut Submission) {
    for key in ["spark.driver.extraClassPath", "spark.executor.extraClassPath"] {
        let class_path = join_path_list([UPLOADED_HADOOP_CONFIG, &submission.properties.get_raw_value(key)]);
        submission.properties.append_property(key, &class_path);
    }
}
