//! Sets up the container as an image's entry point and a Spark Worker would.
use std::collections::BTreeMap;
use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result};
use rustix::fs::{Access, access};
use rustix::process::{getgid, getuid};
use spark_standalone_launch_protocol::variables;

use crate::environment::{Environment, join_path_list};
use crate::http::format_host;
use crate::pod::{Pod, list_visible_entries};

/// Set while `spark-env.sh` runs. It holds the job's variables that the script must not override, as JSON.
const PRESERVED_VARIABLES: &str = "STANDALONE_PRESERVED_VARIABLES";
/// Runs in the launcher's own process, so that the script's `ulimit`, `umask` and `cd` apply to the JVM.
const SOURCE_SPARK_ENV: &str = r#"trap 'exit 143' TERM; set -a; source "$SPARK_CONF_DIR/spark-env.sh"; exec "$0" run"#;

/// If the image has a `spark-env.sh`, the first call does not return: bash replaces the launcher, sources the script
/// and starts the launcher again.
pub fn prepare_container(pod: &mut Pod) -> Result<()> {
    if let Some(json) = pod.environment.remove(PRESERVED_VARIABLES) {
        for (name, value) in serde_json::from_slice::<BTreeMap<String, String>>(json.as_encoded_bytes())? {
            pod.environment.set(&name, value);
        }
    } else {
        set_default_variables(&mut pod.environment);
        ensure_writable_directories(pod)?;
        ensure_user_name(pod)?;
        source_spark_env(pod)?;
    }
    let environment = &mut pod.environment;
    environment.set("SPARK_ENV_LOADED", "1");
    environment.set("SPARK_DIST_CLASSPATH", build_distribution_class_path(environment));
    // A pod's name does not resolve in other pods, so Spark must advertise its IP address.
    environment.set("SPARK_LOCAL_HOSTNAME", format_host(environment.get(variables::POD_IP)));
    Ok(())
}

fn set_default_variables(environment: &mut Environment) {
    environment.set_default("SPARK_HOME", "/opt/spark");
    environment.set_default("SPARK_CONF_DIR", environment.get_path("SPARK_HOME").join("conf"));
    // Without a locale the JVM decodes its arguments as ASCII.
    environment.set_default("LANG", "C.UTF-8");
}

fn ensure_writable_directories(pod: &mut Pod) -> Result<()> {
    let (home, work) = (pod.create_scratch_directory("home")?, pod.create_scratch_directory("work")?);
    if access(pod.environment.get("HOME"), Access::WRITE_OK).is_err() {
        pod.environment.set("HOME", home);
    }
    if access(".", Access::WRITE_OK).is_err() {
        std::env::set_current_dir(&work)?;
        pod.environment.set("PWD", work);
    }
    Ok(())
}

/// Gives an arbitrary UID a name, without which Hadoop's login fails.
fn ensure_user_name(pod: &mut Pod) -> Result<()> {
    // `id` uses the image's name services, as the JVM will.
    let lookup = pod.environment.create_command("id").arg("-un").output();
    if lookup.is_ok_and(|output| output.status.success()) {
        return Ok(());
    }
    let (uid, gid) = (getuid().as_raw(), getgid().as_raw());
    let entry = format!("spark:x:{uid}:{gid}:Spark:{}:/bin/false\n", pod.environment.get("HOME"));
    if let Some(wrapper) = find_nss_wrapper() {
        let preload = join_path_list([&wrapper.to_string_lossy(), pod.environment.get("LD_PRELOAD")]);
        pod.environment.set("NSS_WRAPPER_PASSWD", pod.write_scratch_file("passwd", entry)?);
        pod.environment.set("NSS_WRAPPER_GROUP", pod.write_scratch_file("group", format!("spark:x:{gid}:\n"))?);
        pod.environment.set("LD_PRELOAD", preload);
    } else if let Ok(mut passwd) = OpenOptions::new().append(true).open("/etc/passwd") {
        passwd.write_all(entry.as_bytes()).context("cannot append to /etc/passwd")?;
    } else {
        eprintln!("UID {uid} has no name in this image, which Hadoop needs: install libnss_wrapper, or set runAsUser");
    }
    Ok(())
}

fn find_nss_wrapper() -> Option<PathBuf> {
    let directories = ["/usr/lib64", "/usr/lib", "/lib64", "/lib"]
        .into_iter()
        .flat_map(|root| list_visible_entries(root).map(|entry| entry.path()).chain([PathBuf::from(root)]));
    let mut candidates = directories.map(|directory| directory.join("libnss_wrapper.so"));
    candidates.find(|path| path.metadata().is_ok_and(|metadata| metadata.len() > 0))
}

fn source_spark_env(pod: &Pod) -> Result<()> {
    let environment = &pod.environment;
    if !environment.get_path("SPARK_CONF_DIR").join("spark-env.sh").is_file() {
        return Ok(());
    }
    let mut names = Vec::new();
    if !environment.get("SPARK_LOCAL_DIRS").is_empty() {
        names.push("SPARK_LOCAL_DIRS");
    }
    if pod.config.has_hadoop_config {
        names.extend(["HADOOP_CONF_DIR", "YARN_CONF_DIR"]);
    }
    let preserved: BTreeMap<_, _> = names.into_iter().map(|name| (name, environment.get(name))).collect();
    let mut bash = environment.create_command("bash");
    bash.env(PRESERVED_VARIABLES, serde_json::to_string(&preserved)?);
    Err(bash.args(["-c", SOURCE_SPARK_ENV]).arg(std::env::current_exe()?).exec()).context("cannot run bash")
}

fn build_distribution_class_path(environment: &Environment) -> String {
    let mut class_path = environment.get("SPARK_DIST_CLASSPATH").to_owned();
    let hadoop_home = environment.get("HADOOP_HOME");
    if class_path.is_empty() && !hadoop_home.is_empty() {
        let mut hadoop = environment.create_command(Path::new(hadoop_home).join("bin/hadoop"));
        if let Ok(output) = hadoop.arg("classpath").stderr(Stdio::inherit()).output() {
            class_path = String::from_utf8_lossy(&output.stdout).trim_end().to_owned();
        }
    }
    join_path_list([&class_path, environment.get("SPARK_EXTRA_CLASSPATH")])
}
